"""The distributions that a mixture's experts can have, a file for each."""

from .family import Family, Point, point_of
from .links import MAX_LOG_MEAN, MIN_MEAN, MIN_PROBABILITY
from .table import FAMILIES, FAMILY, FamilyLike, family_of, name_of
