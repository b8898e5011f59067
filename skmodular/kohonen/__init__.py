"""Kohonen's self-organising map."""

from ._grid import Grid
from ._map import KohonenMap

__all__ = ["Grid", "KohonenMap"]
