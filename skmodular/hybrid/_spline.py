"""Spline networks: a polynomial on each tile."""

from dataclasses import replace
from itertools import product
from math import comb
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from .._core.chunks import AllRows
from .._core.inputs import row_by_row
from .._core.params import COUNT, NON_NEGATIVE, POSITIVE, Constraints, between, one_of
from .._core.ridge import (
    normal_equations,
    slopes_only,
    solve_ridge,
)
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.types import Array, Seed, Table
from ..modules._base import Weights
from ..modules._basis import GaussianBasis, basis_weights, neighbor_widths
from ..modules._distance import Winner
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear
from ..modules._network import to_graph
from ..modules._polynomial import Polynomial, factors
from ..modules._solvers import Descent
from ..modules._stream import StreamingRegressor
from ..modules._training import epochs_for
from ..modules._wiring import GatedSum
from ._base import HybridNetwork
from ._layer import adaptive_centers
from ._refinement import broad_units, holding, refine, tile_units

# A tile's least squares takes the cube of this.
_MAX_TERMS = 1000


class SplineNetRegressor(StreamingRegressor, HybridNetwork):
    """A spline network: a clustering layer, and a local polynomial on each tile.

    With ``blend=False, refine=False`` the nearest unit alone answers, as in Rojas's
    figure 16.8. By default Gaussian weights join the polynomials smoothly, and the
    tiles are trained together with them. `transform` gives each tile's weight.

    Parameters
    ----------
    n_units : int, default=None
        The size of the default layer, k-means. None means one for every eight rows, up
        to 32.
    layer : clusterer, default=None
        Anything that has ``cluster_centers_`` once fitted. It is cloned and fitted on
        the scaled columns. The centres of a ``FrozenEstimator`` never move.
    degree : {1, 2, 3}, default=1
        The degree of the polynomials. More than 1,000 terms is an error, except for the
        default, refined planes.
    blend : bool, default=True
        Whether the tiles overlap.
    refine : bool, default=True
        Whether to train the tiles together with the polynomials.
    tiling : {"uniform", "adaptive"}, default="uniform"
        "adaptive" puts more units where the target varies.
    alpha : float, default=0.1
        How strongly the polynomials are held back, which steadies a tile of few rows.
        Without refinement they are drawn towards one polynomial for all rows.
    max_iter : int, default=None
        The most epochs of refinement. None sizes them to the data.
    learning_rate : float, default=0.05
        The step size of refinement.
    delta_rate : float, default=0.1
        The learning constant of the delta rule, by which `partial_fit` trains the
        read-out. A first batch places the units, and is fitted without refinement.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    n_jobs : int, default=None
        The threads that work on blocks of rows, in all but the refinement.
    random_state : int, RandomState or None, default=None
        Seeds the layer and the refinement.

    Attributes
    ----------
    centers_ : ndarray of shape (n_units, n_features)
        The tiles' centres, in the units of ``X``.
    n_iter_ : int
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from skmodular import SplineNetRegressor
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, 2, 4, 30, 29, 28]
    >>> model = SplineNetRegressor(2, blend=False, refine=False, alpha=0).fit(X, y)
    >>> model.local_coefficients([[11]]).round(6)  # y = 40 - x
    array([[40., -1.]])
    """

    _transform_node = "tiles"
    _parameter_constraints: Constraints = {
        **HybridNetwork._parameter_constraints,
        "degree": [between(1, 3)],
        "blend": ["boolean"],
        "tiling": [one_of("uniform", "adaptive")],
        "alpha": [NON_NEGATIVE],
        "max_iter": [COUNT, None],
        "learning_rate": [POSITIVE],
    }

    def __init__(
        self,
        n_units: int | None = None,
        *,
        layer: Any = None,
        degree: int = 1,
        blend: bool = True,
        refine: bool = True,
        tiling: str = "uniform",
        alpha: float = 0.1,
        max_iter: int | None = None,
        learning_rate: float = 0.05,
        delta_rate: float = 0.1,
        standardize: bool = True,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_units = n_units
        self.layer = layer
        self.degree = degree
        self.blend = blend
        self.refine = refine
        self.tiling = tiling
        self.alpha = alpha
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.delta_rate = delta_rate
        self.standardize = standardize
        self.n_jobs = n_jobs
        self.random_state = random_state

    @row_by_row
    def local_coefficients(self, X: Table) -> Array:
        """Return the polynomial behind each prediction, in the user's units.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_terms) or (n_samples, n_outputs, n_terms)
            The tiles' coefficients, weighted as for that row. The terms are those of
            ``PolynomialFeatures(degree)``: the intercept, the slopes, then the
            products.
        """
        tiles = self._evaluate(X, "tiles")
        terms: Any = to_graph(self.network_)["terms"].module
        coef = (
            _expansion(self._scalings()[0], terms.degree)
            @ self._weights["readout"]["coef"]
        )
        coef = coef.reshape(len(coef), -1, self.n_outputs_) * self._y_scaling.scale
        coef[0] += self._y_scaling.mean
        return self._like_y(np.tensordot(tiles, coef.transpose(1, 2, 0), axes=1))

    def _suitable_size(self, rows: Rows) -> int:
        return min(32, 1 + rows.n_observations // 8)

    def _readout_inputs(self, graph: Graph, X: Array) -> Array:
        terms, tiles = graph.evaluate("terms", X), graph.evaluate("tiles", X)
        return (terms[:, :, None] * tiles[:, None]).reshape(len(X), -1)

    def _train(self, job: Job, refine: bool) -> Graph:
        rows, self.n_iter_ = job.rows, 1
        n_terms = comb(rows.X.shape[1] + self.degree, self.degree)
        is_solved = not (refine and self.blend and self.tiling == "uniform")
        if n_terms > _MAX_TERMS and (is_solved or self.degree > 1):
            raise ValueError(
                f"degree={self.degree} on {rows.X.shape[1]} columns makes {n_terms} "
                f"terms for each tile, and the limit is {_MAX_TERMS}. Lower the "
                "degree, or reduce the columns, for instance by PCA."
            )
        if self.tiling == "adaptive":
            self._refuse_if_frozen("tiling='adaptive'")
            rows = job.sampled().rows
            centers = adaptive_centers(
                rows,
                lambda rows: self._place(job, rows),
                lambda centers: self._solved({"centers": centers}, rows).evaluate(
                    "spline", rows.X
                ),
            )
        else:
            centers = self._place(job, rows, n_iter=3 if refine else 20)
        if refine and (self.blend or not self._layer_is_frozen):
            return self._refined(job, centers, n_terms)
        if not self.blend:
            return self._solved({"centers": centers}, job.table)
        tiles = basis_weights(centers, neighbor_widths(centers) / 2)
        return self._solved(tiles, job.table)

    def _graph(self, tiles: Weights, coef: Array) -> Graph:
        n_tiles = len(tiles["centers"])
        steps = [
            plain_step(
                "tiles",
                GaussianBasis(n_tiles) if "log_widths" in tiles else Winner(n_tiles),
                INPUT,
            ),
            plain_step("terms", Polynomial(self.degree, constant=True), INPUT),
            plain_step("readout", Linear(coef.shape[1], intercept=False), "terms"),
            plain_step("spline", GatedSum(), "tiles", "readout"),
        ]
        return Graph(steps, "spline", {"tiles": tiles, "readout": {"coef": coef}})

    def _solved(self, tiles: Weights, rows: AllRows) -> Graph:
        """Each tile's least squares on its share of the rows, around the common one."""
        graph = self._graph(tiles, np.zeros((1, 1)))

        def statistics(X: Array, y: Array, weight: Array) -> tuple[Array, ...]:
            terms, shares = graph.evaluate("terms", X), graph.evaluate("tiles", X)
            parts = []
            for share in (shares * weight[:, None]).T.copy():
                own = np.flatnonzero(share > 1e-12 * weight)
                parts.append(
                    normal_equations(
                        terms.take(own, 0), y.take(own, 0), share.take(own)
                    )
                )
            return tuple(map(np.array, zip(*parts, strict=True)))

        grams, moments = rows.sum(statistics, graph.width)
        penalty = slopes_only(self.alpha, grams.shape[1])[::-1]
        common = solve_ridge(grams.sum(axis=0), moments.sum(axis=0), penalty)
        coef = common + solve_ridge(grams, moments - grams @ common, penalty)
        return self._graph(tiles, np.hstack(list(coef)))

    def _refined(self, job: Job, centers: Array, n_terms: int) -> Graph:
        n_rows, job = job.rows.n_observations, job.tempered()
        rows = job.rows
        is_broad = self.blend and self.tiling == "uniform"
        if is_broad:
            start = self._graph(
                broad_units(centers, rows),
                np.zeros((n_terms, len(centers) * rows.y.shape[1])),
            )
        else:
            start = self._solved(tile_units(centers, rows), rows)
        coef = ("readout", "coef")
        decay = np.r_[0.01, np.ones(n_terms - 1)][:, None] * 10 * self.alpha / n_rows
        descent = Descent(
            self.max_iter or epochs_for(1200, rows),
            learning_rate=self.learning_rate * (1 if is_broad else 0.2),
            penalty={
                coef: decay,
                ("tiles", "log_widths"): 2 / n_rows,
                ("tiles", "centers"): 0.1 / n_rows,
            },
            pace={
                ("tiles", "log_scales"): 0.5,
                coef: np.r_[1, np.full(n_terms - 1, 0.5 / self.degree**2)][:, None],
            },
            follows_noise=True,
            relevance=(coef,),
        )
        if self._layer_is_frozen:
            descent = holding(descent, "tiles", "centers")
        if not self.blend:
            descent = holding(descent, "tiles", "log_widths", "log_scales")
        training = refine(job, start, descent, self.max_iter)
        self.n_iter_ = len(training.costs)
        weights = training.finish(rows, job.larger, descent).weights
        if self._layer_is_frozen:  # as they were before single precision
            weights["tiles"]["centers"] = centers
        if not self.blend:
            return self._solved({"centers": weights["tiles"]["centers"]}, job.table)
        return replace(start, weights=weights)


def _expansion(scaling: Scaling, degree: int) -> Any:
    """The matrix that takes coefficients on scaled terms to those on the raw terms."""
    width = len(scaling.mean)
    terms = [tuple(term[term < width]) for term in factors(width, degree).T]
    places = {term: place for place, term in enumerate(terms)}
    slopes, offsets = 1 / scaling.divisor, -scaling.mean / scaling.divisor
    entries = []
    for term in terms:
        # Each factor (x - mean) / scale gives either its column or its constant.
        for keeps in product([False, True], repeat=len(term)):
            pairs = list(zip(term, keeps, strict=True))
            value = np.prod([slopes[j] if keep else offsets[j] for j, keep in pairs])
            entries.append(
                (value, places[tuple(j for j, keep in pairs if keep)], places[term])
            )
    values, *index = zip(*entries, strict=True)
    return coo_array((values, tuple(index)), shape=(len(terms), len(terms))).tocsr()
