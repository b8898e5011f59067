"""Adaptive resonance theory."""

from ._artmap import ARTMAPClassifier
from ._clusterer import ARTClusterer
from ._evidence import Pooling as Pooling
from ._stream import CategoryHistory as CategoryHistory
from ._voters import Voter as Voter

__all__ = ["ARTClusterer", "ARTMAPClassifier"]
