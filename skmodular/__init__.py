"""Modular and hybrid neural networks as scikit-learn estimators."""

from ._core.stored import publish
from .cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from .cluster import ARTClusterer, ARTMAPClassifier, MaxEntropyClusterer
from .experts import (
    MixtureOfExperts,
    MixtureOfExpertsClassifier,
    PairwiseModuleClassifier,
)
from .hybrid import CounterpropagationRegressor, RBFNetRegressor
from .network import (
    LVQClassifier,
    ModularNetworkClassifier,
    ModularNetworkClusterer,
    ModularNetworkRegressor,
)

__version__ = "0.1.0"

__all__ = [
    "ARTClusterer",
    "ARTMAPClassifier",
    "CascadeCorrelationClassifier",
    "CascadeCorrelationRegressor",
    "CounterpropagationRegressor",
    "LVQClassifier",
    "MaxEntropyClusterer",
    "MixtureOfExperts",
    "MixtureOfExpertsClassifier",
    "ModularNetworkClassifier",
    "ModularNetworkClusterer",
    "ModularNetworkRegressor",
    "PairwiseModuleClassifier",
    "RBFNetRegressor",
]

publish(globals())
