"""Adaptive resonance and maximum entropy clustering."""

from ._art import ARTClusterer
from ._max_entropy import MaxEntropyClusterer

__all__ = ["ARTClusterer", "MaxEntropyClusterer"]
