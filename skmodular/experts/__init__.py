"""Mixtures of experts."""

from ._regressor import MixtureOfExperts

__all__ = ["MixtureOfExperts"]
