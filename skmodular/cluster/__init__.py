"""Adaptive resonance and maximum entropy clustering."""

from ._art import ARTClusterer
from ._artmap import ARTMAPClassifier
from ._max_entropy import MaxEntropyClusterer

__all__ = ["ARTClusterer", "ARTMAPClassifier", "MaxEntropyClusterer"]
