"""What it takes to give a mixture's experts a distribution of your own."""

from .._families import Family, Point

__all__ = ["Family", "Point"]
