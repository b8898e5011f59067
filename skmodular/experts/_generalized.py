"""Experts that are generalised linear models, and the dispersion of any such expert."""

import numpy as np

from .._data import Rows
from .._engine import TARGET, Graph, plain_step
from .._families import FAMILIES, Family, Point, least_dispersion
from .._numerics import slopes_only, solve_ridge, with_ones
from .._utils import Array
from ..modules import FamilyLogDensity, Linear, Link
from ._layout import EXPERT_INPUT, SCORES, Layout

_MAX_HALVINGS = 20
# A larger step of a linear predictor or a log dispersion is not to be trusted.
_LONGEST_STEP = 3.0


class GeneralizedExperts:
    """`coef` has shape (n_columns + 1, n_experts, n_outputs), the intercept last."""

    def __init__(self, rows: Rows, layout: Layout, alpha: float, family: str) -> None:
        self._name, self._family = family, FAMILIES[family]
        self._design = np.asfortranarray(with_ones(rows.X[:, layout.expert_columns]))
        width, n_outputs = (
            self._design.shape[1],
            rows.y.shape[1] - self._family.is_count,
        )
        self.penalty = slopes_only(alpha * max(1, width / 5), width)
        self.coef = np.zeros((width, layout.n_experts, n_outputs))
        self.log_noise = np.zeros(self.coef.shape[1:])
        self.min_rows = 2 if alpha else width + 1
        # A vector for each expert and output, so that the work on it runs along memory.
        self._y = rows.y.T[:n_outputs].copy()
        self._exposure = (
            rows.y[:, -1].copy() if self._family.is_count else np.ones(len(rows))
        )
        self._constant = self._family.constant(self._y, self._exposure) + 0 * self._y
        self.coef[-1] = self._family.link(
            self._y @ rows.weight / (self._exposure @ rows.weight)
        )
        self._eta = self.coef[-1][..., None] + np.zeros(len(rows))
        self._kernels = self._family.log_kernel(
            Point(self._eta, self._y, self._exposure, self.log_noise[..., None])
        )

    def improve(self, counts: Array) -> Array:
        """Step each expert towards its share of the rows; give the log densities."""
        for k, weight in enumerate(counts.T.copy()):
            for m in range(len(self._y)):
                self._step(k, m, weight)
                if self._family.dispersion_name:
                    at = improved_dispersion(self._family, self._at(k, m), weight)
                    self.log_noise[k, m], self._kernels[k, m] = (
                        at.dispersion,
                        self._family.log_kernel(at),
                    )
        return (self._kernels + self._constant).sum(axis=1).T

    def log_prior(self) -> float:
        return -0.5 * float(self.penalty @ (self.coef**2).sum(axis=(1, 2)))

    def are_exact(self) -> Array:
        is_least = self.log_noise < least_dispersion(self._family) + 5
        return (is_least & (not self._family.is_count)).any(axis=-1).reshape(-1)

    def graph(self) -> Graph:
        coef = self.coef.reshape(len(self.coef), -1)
        steps = [plain_step(SCORES, Linear(coef.shape[1]), EXPERT_INPUT)]
        return with_family(
            Graph(steps, SCORES, {SCORES: Linear.weights_from(coef)}),
            self._name,
            self.log_noise,
        )

    def _at(self, k: int, m: int) -> Point:
        return Point(self._eta[k, m], self._y[m], self._exposure, self.log_noise[k, m])

    def _step(self, k: int, m: int, weight: Array) -> None:
        """One of Fisher's scoring, shortened until it gains."""
        at, coef, family = self._at(k, m), self.coef[:, k, m], self._family
        weighted = self._design * np.sqrt(weight * family.weights(at))[:, None]
        slope = (weight * family.scores(at)) @ self._design - self.penalty * coef
        step = solve_ridge(weighted.T @ weighted, slope, self.penalty)
        change, before = (
            self._design @ step,
            weight @ self._kernels[k, m] - self.penalty @ coef**2 / 2,
        )
        for length in 0.5 ** np.arange(_MAX_HALVINGS):
            trial, eta = coef + length * step, at.eta + length * change
            kernels = family.log_kernel(at._replace(eta=eta))
            if weight @ kernels - self.penalty @ trial**2 / 2 >= before:
                coef[:], self._eta[k, m], self._kernels[k, m] = trial, eta, kernels
                return


def improved_dispersion(family: Family, at: Point, weight: Array) -> Point:
    """An expert's point after a safeguarded Newton step on its log dispersion."""
    nearby = at._replace(dispersion=at.dispersion + 1e-3)
    slope, further = (weight @ family.dispersion_scores(own) for own in (at, nearby))
    curvature = max((slope - further) / 1e-3, abs(slope) / _LONGEST_STEP, 1e-300)
    before = weight @ family.log_kernel(at)
    for length in 0.5 ** np.arange(_MAX_HALVINGS // 4):
        value = max(
            at.dispersion + length * slope / curvature, least_dispersion(family)
        )
        if (
            weight
            @ family.log_kernel(trial := at._replace(dispersion=np.asarray(value)))
            >= before
        ):
            return trial
    return at


def with_family(scores: Graph, family: str, log_noise: Array) -> Graph:
    """Add the nodes "experts" and "densities" to a graph of linear predictors."""
    return scores.extended(
        plain_step("experts", Link(family, inverse=True), scores.output),
        plain_step("densities", FamilyLogDensity(family), scores.output, TARGET),
        densities={"log_noise": log_noise.ravel()},
    )
