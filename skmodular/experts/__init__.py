"""Mixtures of experts, and networks of pairwise modules."""

from ._classifier import MixtureOfExpertsClassifier
from ._layout import has_zero_expert as has_zero_expert
from ._pairwise import PairwiseModuleClassifier
from ._regressor import MixtureOfExperts
from ._state import Covariances as Covariances
from ._state import Inference as Inference

__all__ = ["MixtureOfExperts", "MixtureOfExpertsClassifier", "PairwiseModuleClassifier"]
