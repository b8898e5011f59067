"""Mixtures of experts, and networks of pairwise modules."""

from ._classifier import MixtureOfExpertsClassifier
from ._pairwise import PairwiseModuleClassifier
from ._regressor import MixtureOfExperts

__all__ = ["MixtureOfExperts", "MixtureOfExpertsClassifier", "PairwiseModuleClassifier"]
