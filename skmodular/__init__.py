"""Modular and hybrid neural networks as scikit-learn estimators."""

from ._core.stored import publish
from .cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from .cluster import ARTClusterer, ARTMAPClassifier, KohonenMap, MaxEntropyClusterer
from .experts import (
    MixtureOfExperts,
    MixtureOfExpertsClassifier,
    PairwiseModuleClassifier,
)
from .hybrid import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    RBFNetClassifier,
    RBFNetRegressor,
    SplineNetRegressor,
)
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
    "CounterpropagationClassifier",
    "CounterpropagationRegressor",
    "KohonenMap",
    "LVQClassifier",
    "MaxEntropyClusterer",
    "MixtureOfExperts",
    "MixtureOfExpertsClassifier",
    "ModularNetworkClassifier",
    "ModularNetworkClusterer",
    "ModularNetworkRegressor",
    "PairwiseModuleClassifier",
    "RBFNetClassifier",
    "RBFNetRegressor",
    "SplineNetRegressor",
]

publish(globals())
