"""A competitive layer, and a stored output for each of its units."""

from dataclasses import replace
from math import isqrt

import numpy as np
from sklearn.base import clone

from .._core.chunks import AllRows
from .._core.inputs import row_by_row
from .._core.kmeans import lloyd
from .._core.params import RATE, SHARE, Constraints, one_of
from .._core.prototypes import (
    cell_sums,
    completed,
    distances_to_own,
    masked_distances,
    nearest,
)
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.starts import first_best
from .._core.types import Array, Table
from .._core.views import derived
from ..cluster import KohonenMap
from ..modules._basis import GaussianBasis
from ..modules._distance import Winner
from ..modules._graph import INPUT, Graph, Step, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ..modules._solvers import Descent
from ..modules._training import epochs_for
from ._base import HybridNetwork
from ._layer import adaptive_centers, centers_of, fitted_layer
from ._refinement import holding, refine, tile_units

# The classes' frequencies count as one of these many rows of each tile.
_PRIOR_ROWS = (0.5, 1, 2, 4, 8, 16, 32)

# A map is trained on at most this many rows. Its outputs come from all.
_MAP_ROWS = 50_000
_EMPLOYMENT_ROUNDS = 4
_JUDGED_ROWS = 3000


class CompetitiveNetwork(HybridNetwork):
    """What counterpropagation's regressor and classifier share."""

    target_weight: float | None
    tiling: str
    domain_quantile: float
    _transform_node = "winner"
    _allows_nan = True
    _parameter_constraints: Constraints = {
        **HybridNetwork._parameter_constraints,
        "target_weight": [SHARE, None],
        "tiling": [one_of("uniform", "adaptive")],
        "domain_quantile": [RATE],
    }

    @row_by_row
    def winner_distance(self, X: Table) -> Array:
        """Return each row's distance from its winner, on the scaled columns.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._checked(X)
        X = derived(self._scalings()[0].apply, X, width=X.shape[1])
        centers = self._weights["winner"]["centers"]
        return np.sqrt(distances_to_own(X, centers, nearest(X, centers)))

    @row_by_row
    def in_domain(self, X: Table) -> Array:
        """Return whether each row is in the applicability domain: near enough a unit.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
        """
        return self.winner_distance(X) <= self.domain_radius_

    def _suitable_size(self, rows: Rows) -> int:
        n_rows = rows.n_observations
        return round(np.sqrt(min(4 * np.sqrt(n_rows), 1 + n_rows / 3, 900))) ** 2

    def _train(self, job: Job, refine: bool) -> Graph:
        job = job.sampled()
        rows = job.rows
        if self.tiling == "adaptive":
            self._refuse_if_frozen("tiling='adaptive'")
            centers = adaptive_centers(
                rows,
                lambda rows: self._fused(job, rows),
                lambda centers: _tile_outputs(rows, rows, centers)[0][
                    nearest(rows.X, centers)
                ],
            )
        else:
            centers = self._fused(job, rows)
        if refine and not self._layer_is_frozen:
            centers = _refined(job, centers)
        outputs, self._mass = _tile_outputs(job.table, rows, centers)
        self.domain_radius_ = _domain_radius(
            rows.first(_JUDGED_ROWS), centers, self._mass, self.domain_quantile
        )
        steps = [
            plain_step("winner", Winner(len(centers)), INPUT),
            plain_step("readout", Linear(outputs.shape[1], intercept=False), "winner"),
        ]
        return Graph(
            steps,
            "readout",
            {"winner": {"centers": centers}, "readout": {"coef": outputs}},
        )

    def _fused(self, job: Job, rows: Rows) -> Array:
        """The input side of a layer that is trained on the inputs and the targets."""
        share = self.target_weight
        if share is None:
            share = 0 if self._layer_is_frozen or self.tiling == "adaptive" else 0.18
        if share:
            self._refuse_if_frozen("A target_weight above 0")
            x_variance, y_variance = (
                np.sum(Scaling.of(part, rows.weight).scale ** 2)
                for part in (rows.X, rows.y)
            )
            factor = np.sqrt(share / (1 - share) * x_variance / (y_variance or 1))
            rows = replace(rows, X=np.hstack([rows.X, factor * rows.y]))
        return self._place(job, rows)[:, : job.rows.X.shape[1]].copy()

    def _place(self, job: Job, rows: Rows, n_iter: int = 20) -> Array:
        if not (self.layer is None or isinstance(self.layer, KohonenMap)):
            self._lattice = getattr(self.layer, "_lattice", None)  # a frozen map's
            return super()._place(job, rows)
        n_units = self.n_units or self._suitable_size(job.rows)
        side = max(n for n in range(1, isqrt(n_units) + 1) if n_units % n == 0)
        layer = clone(self.layer or KohonenMap((side, n_units // side)))
        # The winner alone will answer, so by the end the winner alone should learn.
        layer.set_params(
            final_radius=layer.final_radius or 0.05, n_jobs=layer.n_jobs or self.n_jobs
        )
        rows = rows[:_MAP_ROWS]
        layer = fitted_layer(layer, rows, job.rng)
        centers, self._lattice = centers_of(layer), layer._lattice
        return _employed(rows, centers) if layer.final_radius < 0.3 else centers


def _employed(rows: Rows, centers: Array) -> Array:
    """Give each idle unit of a map an ill-served row near it, which keeps the order."""
    X = completed(rows.X, centers)
    for _ in range(_EMPLOYMENT_ROUNDS):
        labels = nearest(X, centers)
        gaps = distances_to_own(X, centers, labels)
        is_idle = np.bincount(labels, minlength=len(centers)) == 0
        # The farthest row of each tile, the worst first. Rounding must not order ties.
        order = np.argsort(-np.round(gaps / (gaps.max() + 1e-12), 9), kind="stable")
        farthest = order[np.sort(np.unique(labels[order], return_index=True)[1])]
        before = is_idle.sum()
        for row in farthest[gaps[farthest] > 1e-12]:
            if not len(idle := np.flatnonzero(is_idle)):
                break
            unit = idle[nearest(X[row : row + 1], centers[idle])[0]]
            if np.sum((centers[unit] - X[row]) ** 2) < 4 * gaps[row]:
                centers[unit], is_idle[unit] = X[row], False
        if is_idle.sum() == before:
            break
        centers = lloyd(X, rows.weight, centers, n_iter=3)
    return centers


def _tile_outputs(table: AllRows, rows: Rows, centers: Array) -> tuple[Array, Array]:
    """Each unit's output, and the weight that it wins. `rows` are some of `table`."""
    sums, mass = table.total(
        lambda part: cell_sums(
            part.y, part.weight, nearest(part.X, centers), len(centers)
        )
    )
    donors, occupied = np.arange(len(centers)), np.flatnonzero(mass)
    if len(occupied) < len(centers):
        donors[mass == 0] = occupied[nearest(centers[mass == 0], centers[occupied])]
    if not rows.has_classes:
        return sums[donors] / mass[donors, None], mass
    shares, sample = sums.sum(axis=0) / mass.sum(), rows.first(_JUDGED_ROWS)
    winners = _left_out_distances(sample, centers, mass).argmin(axis=1)
    own = np.minimum(sample.weight, 1) * (winners == nearest(sample.X, centers))
    winners, classes = donors[winners], sample.y.argmax(axis=1)

    def left_out_likelihood(n_prior: float) -> float:
        hits = np.maximum(sums[winners, classes] - own, 0) + n_prior * shares[classes]
        return sample.weight @ np.log(hits / (mass[winners] - own + n_prior))

    n_prior = first_best(_PRIOR_ROWS, left_out_likelihood)
    return (sums[donors] + n_prior * shares) / (mass[donors, None] + n_prior), mass


def _refined(job: Job, centers: Array) -> Array:
    """The centres after soft competition has moved them down the error."""
    rows = replace(job.rows, X=completed(job.rows.X, centers)).tempered()
    outputs, _ = _tile_outputs(rows, rows, centers)
    readout = Linear(outputs.shape[1], intercept=False)
    graph = Graph(
        [
            plain_step("winner", GaussianBasis(len(centers)), INPUT),
            Step("readout", readout, ("winner",), "readout", frozen=rows.has_classes),
        ],
        "readout",
        {"winner": tile_units(centers, rows), "readout": {"coef": outputs}},
    )
    width = np.exp(graph.weights["winner"]["log_scales"][0])
    descent = Descent(epochs_for(200, rows), learning_rate=0.05 * width)
    descent = holding(descent, "winner", "log_widths", "log_scales")
    training = refine(
        replace(job, rows=rows), graph, descent, None, not rows.has_classes
    )
    return training.graph.weights["winner"]["centers"]


def _domain_radius(rows: Rows, centers: Array, mass: Array, quantile: float) -> float:
    distances = _left_out_distances(rows, centers, mass).min(axis=1)
    return float(
        np.quantile(distances, quantile, weights=rows.weight, method="inverted_cdf")
        * (1 + 1e-9)
        + 1e-6
    )


def _left_out_distances(rows: Rows, centers: Array, mass: Array) -> Array:
    """The distances to the units, had each row not pulled its winner towards it."""
    distances = np.sqrt(masked_distances(rows.X, centers))
    own = np.arange(len(rows)), distances.argmin(axis=1)
    others = mass[own[1]] - np.minimum(rows.weight, 1)
    distances[own] *= mass[own[1]] / np.maximum(others, 0.5)
    if len(centers) > 1:  # a unit of one row would not be there at all
        distances[own] = np.where(others > 0.5, distances[own], np.inf)
    return distances
