"""Maximum entropy clustering."""

from ._clusterer import MaxEntropyClusterer

__all__ = ["MaxEntropyClusterer"]
