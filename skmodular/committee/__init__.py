"""Committees of different networks, weighed by their out-of-fold predictions."""

from ._estimators import CommitteeClassifier, CommitteeRegressor

__all__ = ["CommitteeClassifier", "CommitteeRegressor"]
