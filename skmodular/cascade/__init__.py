"""Cascade correlation."""

from ._estimators import CascadeCorrelationRegressor

__all__ = ["CascadeCorrelationRegressor"]
