"""Adaptive resonance, maximum entropy clustering and the Kohonen map."""

from ._art import ARTClusterer
from ._artmap import ARTMAPClassifier
from ._kohonen import KohonenMap
from ._max_entropy import MaxEntropyClusterer

__all__ = ["ARTClusterer", "ARTMAPClassifier", "KohonenMap", "MaxEntropyClusterer"]
