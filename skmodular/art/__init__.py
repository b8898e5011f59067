"""Adaptive resonance theory."""

from ._artmap import ARTMAPClassifier
from ._clusterer import ARTClusterer

__all__ = ["ARTClusterer", "ARTMAPClassifier"]
