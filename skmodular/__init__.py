"""Modular and hybrid neural networks as scikit-learn estimators."""

from . import _migrations, families, state, tables  # noqa: F401
from ._utils import new_instance as new_instance
from ._utils import register_public
from .art import ARTClusterer, ARTMAPClassifier
from .cascade import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from .committee import CommitteeClassifier, CommitteeRegressor
from .entropy import MaxEntropyClusterer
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
from .kohonen import KohonenMap
from .network import (
    LVQClassifier,
    ModularNetworkClassifier,
    ModularNetworkClusterer,
    ModularNetworkRegressor,
)

__version__ = "0.3.0"

__all__ = [
    "ARTClusterer",
    "ARTMAPClassifier",
    "CascadeCorrelationClassifier",
    "CascadeCorrelationRegressor",
    "CommitteeClassifier",
    "CommitteeRegressor",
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

register_public(globals())
