"""Cascade correlation."""

from ._estimators import CascadeCorrelationClassifier, CascadeCorrelationRegressor

__all__ = ["CascadeCorrelationClassifier", "CascadeCorrelationRegressor"]
