"""The distributions that a mixture's experts can have, a file for each."""

from .family import Family, Point, least_dispersion, point_of
from .table import FAMILIES
