"""Experts that are generalised linear models, and the dispersion of any such expert."""

from collections.abc import Callable

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._families import Family, FamilyLike, Point, family_of
from .._utils import Array
from ..modules import FamilyLogDensity, Linear, Link
from ._gaussian import design_matrix, fewest_rows, regression_penalty
from ._layout import EXPERT_INPUT, SCORES, Layout
from ._tying import solve_tied

# A line search halves a step at most this many times.
_COEF_HALVINGS = 20
_DISPERSION_HALVINGS = 5
# A loss of this share of the objective is rounding, and no reason for a shorter step.
_ROUNDING = 1e-13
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
        self.penalty = regression_penalty(alpha, layout)
        self._is_shared = layout.is_shared
        self.coef = np.zeros((width, layout.n_experts, n_outputs))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = fewest_rows(alpha, layout)
        # A vector for each expert and output, so that the work on it runs along memory.
        self._y = rows.y.T[:n_outputs].copy()
        self._exposure = rows.y[:, -1].copy() if is_count else np.ones(len(rows))
        self._constant = self._family.constant(self._y, self._exposure)
        mean = self._y @ rows.weight / (self._exposure @ rows.weight)
        self.coef[-1] = self._family.link(mean)
        self._eta = self.coef[-1][..., None] + np.zeros(len(rows))
        self._kernels = self._family.log_kernel(self._at)

    def improve(self, counts: Array) -> Array:
        """Step each expert towards its share of the rows; give the log densities."""
        weight = counts.T.copy()[:, None]
        self._step_coef(weight)
        if self._family.dispersion_name:
            at, self._kernels = improved_dispersion(self._family, self._at, weight)
            self.log_noise = at.dispersion[..., 0]
        return (self._kernels + self._constant).sum(axis=1).T

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        if self._family.is_count:  # their noise never vanishes
            return np.zeros(1, bool)
        floor = np.log(self._family.least_dispersion)
        return (self.log_noise < floor + _NEAR_FLOOR).any(axis=1)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step(SCORES, Linear(coef.shape[1]), EXPERT_INPUT)]
        scores = Graph(steps, SCORES, {SCORES: Linear.weights_from(coef)})
        return with_family(scores, self._name, self.log_noise)

    @property
    def _at(self) -> Point:
        """By expert, output and row."""
        return Point(self._eta, self._y, self._exposure, self.log_noise[..., None])

    def _step_coef(self, weight: Array) -> None:
        """One step of Fisher scoring, shortened until it gains."""
        at = self._at
        coef = np.moveaxis(self.coef, 0, -1)
        steps = self._scoring_steps(coef, weight)
        eta_steps = steps @ self._design.T

        def objectives(coef: Array, kernels: Array) -> Array:
            values = np.vecdot(weight, kernels) - coef**2 @ self.penalty / 2
            # Experts that share a coefficient must all take the same part of the step.
            return values.sum(axis=0) if self._is_shared.any() else values

        def objectives_after(lengths: Array) -> Array:
            self._eta = at.eta + lengths * eta_steps
            self._kernels = self._family.log_kernel(self._at)
            return objectives(coef + lengths * steps, self._kernels)

        before = objectives(coef, self._kernels)
        coef += steps * _line_search(objectives_after, before, _COEF_HALVINGS)

    def _scoring_steps(self, coef: Array, weight: Array) -> Array:
        slopes = (weight * self._family.scores(self._at)) @ self._design
        roots = np.sqrt(weight * self._family.weights(self._at))
        grams = np.empty((*coef.shape, coef.shape[-1]))
        for place in np.ndindex(coef.shape[:-1]):
            weighted = self._design * roots[place][:, None]
            grams[place] = weighted.T @ weighted
        slopes -= self.penalty * coef
        return solve_tied(grams, slopes, self.penalty, self._is_shared)


def _line_search(
    objectives_after: Callable[[Array], Array], before: Array, n_halvings: int
) -> Array:
    """The part of its step that each problem takes, which is also the last trial."""
    lengths = np.ones((*before.shape, 1))
    least = before - _ROUNDING * np.abs(before)
    for n_tried in range(1, n_halvings + 2):
        is_worse = ~(objectives_after(lengths) >= least)
        if not is_worse.any():
            break
        lengths[is_worse] *= 0.5 if n_tried < n_halvings else 0
    return lengths


def improved_dispersion(
    family: Family, at: Point, weight: Array
) -> tuple[Point, Array]:
    """The point and its log kernels, after a Newton step on each log dispersion.

    The last axis is that of the rows.
    """
    nearby = at._replace(dispersion=at.dispersion + _FINITE_DIFFERENCE)
    slopes = np.vecdot(weight, family.dispersion_scores(at))
    nearby_slopes = np.vecdot(weight, family.dispersion_scores(nearby))
    curvatures = (slopes - nearby_slopes) / _FINITE_DIFFERENCE
    least_curvatures = np.maximum(abs(slopes) / _LONGEST_STEP, _LEAST_CURVATURE)
    steps = (slopes / np.maximum(curvatures, least_curvatures))[..., None]
    moved = at
    kernels = family.log_kernel(at)

    def objectives_after(lengths: Array) -> Array:
        nonlocal moved, kernels
        dispersion = at.dispersion + lengths * steps
        moved = at._replace(
            dispersion=np.maximum(dispersion, np.log(family.least_dispersion))
        )
        kernels = family.log_kernel(moved)
        return np.vecdot(weight, kernels)

    _line_search(objectives_after, np.vecdot(weight, kernels), _DISPERSION_HALVINGS)
    return moved, kernels


def with_family(scores: Graph, family: FamilyLike, log_noise: Array) -> Graph:
    """Add the nodes "experts" and "densities" to a graph of linear predictors."""
    return scores.extended(
        plain_step("experts", Link(family, inverse=True), scores.output),
        plain_step("densities", FamilyLogDensity(family), scores.output, TARGET),
        densities={"log_noise": log_noise.ravel()},
    )
