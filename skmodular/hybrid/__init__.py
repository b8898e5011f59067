"""Hybrid networks: a clustering layer and a read-out."""

from ._counterpropagation import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
)
from ._rbf import RBFNetClassifier, RBFNetRegressor
from ._spline import SplineNetRegressor

__all__ = [
    "CounterpropagationClassifier",
    "CounterpropagationRegressor",
    "RBFNetClassifier",
    "RBFNetRegressor",
    "SplineNetRegressor",
]
