"""The terms of a mixture that EM has fitted: their names, estimates and covariance."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .._families import family_of
from .._utils import Array
from ._layout import EXPERT_INPUT, GATE_INPUT, branching_of
from ._parameters import Tree
from ._scales import to_terms
from ._state import Covariances

if TYPE_CHECKING:
    from ._regressor import MixtureOfExperts

_INTERCEPT = "(intercept)"
_SHARED = "shared"


@dataclass(frozen=True)
class Terms:
    """Those of each expert and output, and then those of the gates' free branches.

    Each expert has its copy of a shared term. `listed` has the places of one copy.
    """

    model: "MixtureOfExperts"
    covariances: Covariances

    def covariance(self) -> Array:
        return self._unscaled(robust=False) * np.outer(self._scales, self._scales)

    def errors(self, robust: bool = False) -> Array:
        variances = self._unscaled(robust).diagonal()
        return np.sqrt(np.maximum(variances, 0)) * np.abs(self._scales)

    def expert_errors(self) -> Array:
        """Shape (n_experts, n_outputs, 1 + n_columns)."""
        return self.errors()[self._of_experts]

    def gate_errors(self) -> Array:
        """Shape (n_branches, 1 + n_columns). A gate's first branch has none."""
        errors = np.zeros_like(self._gate_estimates)
        found = self.errors()[self._of_experts.size :]
        errors[self._free_branches] = found.reshape(-1, errors.shape[1])
        return errors

    def estimates(self) -> Array:
        n_experts, n_outputs, _ = self._of_experts.shape
        intercepts = self.model.intercept_.reshape(n_experts, n_outputs, 1)
        coefs = self.model.coef_.reshape(n_experts, n_outputs, -1)
        of_gates = self._gate_estimates[self._free_branches]
        return np.r_[np.dstack([intercepts, coefs]).ravel(), of_gates.ravel()]

    def parts_and_names(self) -> tuple[Array, Array]:
        model = self.model
        names = [_INTERCEPT, *model.expert_feature_names_]
        pairs = []
        for k, m, j in np.ndindex(self._of_experts.shape):
            part = _SHARED if self._is_shared[j] else f"expert {k}"
            output = f", output {m}" if model.n_outputs_ > 1 else ""
            pairs.append((part + output, names[j]))
        for branch in self._free_branches:
            is_zero = model._has_zero_expert and branch == model.n_experts_
            part = "gate of zeros" if is_zero else f"gate {branch}"
            pairs += [(part, name) for name in (_INTERCEPT, *model.gate_feature_names_)]
        parts, terms = np.array(pairs).T
        return parts, terms

    @property
    def listed(self) -> Array:
        """The free terms of the experts, the shared ones, and those of the gates."""
        free = self._of_experts[..., ~self._is_shared]
        shared = self._of_experts[0][..., self._is_shared]
        n_terms = len(self.covariances.is_unbounded)
        of_gates = np.arange(self._of_experts.size, n_terms)
        return np.r_[free.ravel(), shared.ravel(), of_gates]

    def _unscaled(self, robust: bool) -> Array:
        """The terms' covariance, with NaN for any that has no finite estimate."""
        found = self.covariances
        encoded = found.robust if robust else found.matrix
        if encoded is None:
            raise ValueError(
                "This model was stored before it had robust errors. Fit it again."
            )
        model = self.model
        _, of_experts = model._tangents(EXPERT_INPUT)
        _, of_gates = model._tangents(GATE_INPUT)
        size = len(of_experts) + 1 + bool(family_of(model.family).dispersion_name)
        experts = model.n_experts_ * model.n_outputs_ * [(of_experts, size)]
        gates = len(self._free_branches) * [(of_gates, len(of_gates) + 1)]
        change = to_terms(experts + gates)
        matrix = change @ (change @ encoded).T
        matrix[found.is_unbounded] = np.nan
        matrix[:, found.is_unbounded] = np.nan
        return matrix

    @cached_property
    def _scales(self) -> Array:
        """The factors that take the terms to the user's scale."""
        model = self.model
        of_experts, _ = model._tangents(EXPERT_INPUT)
        of_gates, _ = model._tangents(GATE_INPUT)
        y_scales = np.tile(model._target_scaling.scale, model.n_experts_)
        experts = np.outer(y_scales, np.r_[1, of_experts])
        gates = np.tile(np.r_[1, of_gates], len(self._free_branches))
        return np.r_[experts.ravel(), gates]

    @cached_property
    def _is_shared(self) -> Array:
        return np.r_[False, self.covariances.is_shared]

    @cached_property
    def _of_experts(self) -> Array:
        shape = self.model.n_experts_, self.model.n_outputs_, len(self._is_shared)
        return np.arange(np.prod(shape)).reshape(shape)

    @cached_property
    def _gate_estimates(self) -> Array:
        return np.column_stack([self.model.gate_intercept_, self.model.gate_coef_])

    @cached_property
    def _free_branches(self) -> Array:
        return np.flatnonzero(Tree.of(branching_of(self.model._graph)).is_free)
