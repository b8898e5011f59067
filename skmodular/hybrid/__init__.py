"""Hybrid networks: a clustering layer and a read-out."""

from ._counterpropagation import CounterpropagationRegressor
from ._rbf import RBFNetRegressor

__all__ = ["CounterpropagationRegressor", "RBFNetRegressor"]
