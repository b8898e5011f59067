"""Estimators that train any network of modules, and LVQ."""

from ._clusterer import ModularNetworkClusterer
from ._lvq import LVQClassifier
from ._modular import ModularNetworkClassifier, ModularNetworkRegressor

__all__ = [
    "LVQClassifier",
    "ModularNetworkClassifier",
    "ModularNetworkClusterer",
    "ModularNetworkRegressor",
]
