"""Experts that are generalised linear models, and the dispersion of any such expert."""

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._families import Family, FamilyLike, Point, family_of, least_dispersion
from .._numerics import solve_ridge
from .._utils import Array
from ..modules import FamilyLogDensity, Linear, Link
from ._gaussian import design_matrix, regression_penalty
from ._layout import EXPERT_INPUT, SCORES, Layout

# The step lengths that a line search tries in turn.
_COEF_STEPS = 0.5 ** np.arange(20)
_DISPERSION_STEPS = 0.5 ** np.arange(5)
# A larger step of a log dispersion is not to be trusted.
_LONGEST_STEP = 3.0
_FINITE_DIFFERENCE = 1e-3
_LEAST_CURVATURE = 1e-300
# An expert whose log dispersion is this near its floor fits its rows exactly.
_NEAR_FLOOR = 5


class GeneralizedExperts:
    """`coef` has shape (n_columns + 1, n_experts, n_outputs), the intercept last."""

    def __init__(
        self, rows: Rows, layout: Layout, alpha: float, family: FamilyLike
    ) -> None:
        self._name = family
        self._family = family_of(family)
        self._design = design_matrix(rows, layout)
        width = self._design.shape[1]
        is_count = self._family.is_count
        n_outputs = rows.y.shape[1] - is_count  # counts end with their exposure
        self.penalty = regression_penalty(alpha, width)
        self.coef = np.zeros((width, layout.n_experts, n_outputs))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = 2 if alpha else width + 1
        # A vector for each expert and output, so that the work on it runs along memory.
        self._y = rows.y.T[:n_outputs].copy()
        self._exposure = rows.y[:, -1].copy() if is_count else np.ones(len(rows))
        self._constant = self._family.constant(self._y, self._exposure) + 0 * self._y
        mean = self._y @ rows.weight / (self._exposure @ rows.weight)
        self.coef[-1] = self._family.link(mean)
        self._eta = self.coef[-1][..., None] + np.zeros(len(rows))
        at = Point(self._eta, self._y, self._exposure, self.log_noise[..., None])
        self._kernels = self._family.log_kernel(at)

    def improve(self, counts: Array) -> Array:
        """Step each expert towards its share of the rows; give the log densities."""
        for k, weight in enumerate(counts.T.copy()):
            for m in range(len(self._y)):
                self._step_coef(k, m, weight)
                if self._family.dispersion_name:
                    self._step_dispersion(k, m, weight)
        return (self._kernels + self._constant).sum(axis=1).T

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        is_least = self.log_noise < least_dispersion(self._family) + _NEAR_FLOOR
        return (is_least & (not self._family.is_count)).any(axis=-1).reshape(-1)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step(SCORES, Linear(coef.shape[1]), EXPERT_INPUT)]
        scores = Graph(steps, SCORES, {SCORES: Linear.weights_from(coef)})
        return with_family(scores, self._name, self.log_noise)

    def _at(self, k: int, m: int) -> Point:
        return Point(self._eta[k, m], self._y[m], self._exposure, self.log_noise[k, m])

    def _step_coef(self, k: int, m: int, weight: Array) -> None:
        """One step of Fisher scoring, shortened until it gains."""
        family = self._family
        at = self._at(k, m)
        coef = self.coef[:, k, m]
        weighted = self._design * np.sqrt(weight * family.weights(at))[:, None]
        slope = (weight * family.scores(at)) @ self._design - self.penalty * coef
        step = solve_ridge(weighted.T @ weighted, slope, self.penalty)
        eta_step = self._design @ step
        before = weight @ self._kernels[k, m] - self.penalty @ coef**2 / 2
        for length in _COEF_STEPS:
            trial = coef + length * step
            eta = at.eta + length * eta_step
            kernels = family.log_kernel(at._replace(eta=eta))
            if weight @ kernels - self.penalty @ trial**2 / 2 >= before:
                self.coef[:, k, m] = trial
                self._eta[k, m] = eta
                self._kernels[k, m] = kernels
                return

    def _step_dispersion(self, k: int, m: int, weight: Array) -> None:
        at = improved_dispersion(self._family, self._at(k, m), weight)
        self._kernels[k, m] = self._family.log_kernel(at)
        self.log_noise[k, m] = at.dispersion


def improved_dispersion(family: Family, at: Point, weight: Array) -> Point:
    """An expert's point after a safeguarded Newton step on its log dispersion."""
    nearby = at._replace(dispersion=at.dispersion + _FINITE_DIFFERENCE)
    slope = weight @ family.dispersion_scores(at)
    nearby_slope = weight @ family.dispersion_scores(nearby)
    curvature = (slope - nearby_slope) / _FINITE_DIFFERENCE
    curvature = max(curvature, abs(slope) / _LONGEST_STEP, _LEAST_CURVATURE)
    floor = least_dispersion(family)
    before = weight @ family.log_kernel(at)
    for length in _DISPERSION_STEPS:
        dispersion = max(at.dispersion + length * slope / curvature, floor)
        trial = at._replace(dispersion=np.asarray(dispersion))
        if weight @ family.log_kernel(trial) >= before:
            return trial
    return at


def with_family(scores: Graph, family: FamilyLike, log_noise: Array) -> Graph:
    """Add the nodes "experts" and "densities" to a graph of linear predictors."""
    return scores.extended(
        plain_step("experts", Link(family, inverse=True), scores.output),
        plain_step("densities", FamilyLogDensity(family), scores.output, TARGET),
        densities={"log_noise": log_noise.ravel()},
    )
