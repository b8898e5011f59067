"""What counterpropagation, spline and RBF networks share: a layer and a read-out."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from .._core.base import make_rng
from .._core.blocks import row_blocks
from .._core.jit import kernel
from .._core.kmeans import kmeans
from .._core.params import COUNT, ESTIMATOR, N_JOBS, RATE, Constraints
from .._core.progress import Progress
from .._core.rows import Rows
from .._core.scaling import is_one_row
from .._core.types import Array
from ..modules._graph import Graph
from ..modules._job import Job
from ..modules._network import from_graph, to_graph
from ..modules._stream import Streaming
from ._layer import centers_of, fitted_layer, frozen_centers

# The default layer's k-means sees this many rows for each unit.
_ROWS_PER_UNIT = 100


class HybridNetwork(Streaming):
    """A network whose hidden units sit at the centres of a clustering."""

    layer: Any
    n_units: int | None
    refine: bool
    delta_rate: float
    n_jobs: int | None
    _parameter_constraints: Constraints = {
        **Streaming._parameter_constraints,
        "layer": [ESTIMATOR, None],
        "n_units": [COUNT, None],
        "refine": ["boolean"],
        "delta_rate": [RATE],
        "n_jobs": N_JOBS,
    }

    @property
    def centers_(self) -> Array:
        return self._scalings()[0].undo(self._weights[self._transform_node]["centers"])

    def _train(self, job: Job, refine: bool) -> Graph:
        """Build a graph whose units are the node that `transform` reads."""
        raise NotImplementedError

    def _suitable_size(self, rows: Rows) -> int:
        raise NotImplementedError

    def _readout_inputs(self, graph: Graph, X: Array) -> Array:
        """What the node "readout" is linear in, as ``coef.reshape(-1, n_outputs)``."""
        return graph.evaluate(self._transform_node, X)

    def _solve(self, job: Job) -> Graph:
        return self._train(job, self.refine)

    def _place(self, job: Job, rows: Rows, n_iter: int = 20) -> Array:
        """The layer's centres for `rows`, which are the job's or derived from them."""
        if self._layer_is_frozen:
            return frozen_centers(self.layer, job)
        if self.layer is not None:
            return centers_of(fitted_layer(self.layer, rows, job.rng))
        n_units = self.n_units or self._suitable_size(job.rows)
        rows = rows.first(max(2000, _ROWS_PER_UNIT * n_units))
        return kmeans(rows.X, rows.weight, n_units, job.rng, n_iter)

    @property
    def _layer_is_frozen(self) -> bool:
        return isinstance(self.layer, FrozenEstimator)

    def _refuse_if_frozen(self, setting: str) -> None:
        if self._layer_is_frozen:
            raise ValueError(
                f"{setting} would move the centres of a frozen layer. Leave it at its "
                "default, or pass the layer unfrozen."
            )

    def _learn_batch(self, rows: Rows, is_first: bool, progress: Progress) -> None:
        """The first batch is fitted stage by stage. Later ones teach the read-out."""
        rng = make_rng(self.random_state)
        if not is_first:
            self.network_ = from_graph(self._after_delta_rule(rows))
            return
        if is_one_row(rows.X) and not self._layer_is_frozen:
            raise ValueError(
                "The first batch places the units, but has only one distinct row. "
                "Start with a larger batch, or give a frozen layer."
            )
        rows = rows.subset(rng.permutation(len(rows)))
        job = self._job_on(rows, rng, progress, continues=False, is_batch=True)
        self._publish(job, self._train(job, refine=False))

    def _after_delta_rule(self, rows: Rows) -> Graph:
        graph, y_scaling = to_graph(self.network_), self._scalings()[1]
        targets = y_scaling.apply(rows.y) if y_scaling else rows.y
        readout = graph.weights["readout"]
        coef = readout["coef"].reshape(-1, targets.shape[1]).T.copy()
        has_softmax = graph.output == "probabilities"
        offset = np.array(readout.get("intercept", np.zeros(targets.shape[1])))
        for block in row_blocks(len(rows), coef.shape[1]):
            _delta_rule(
                self._readout_inputs(graph, rows.X[block]),
                np.array(targets[block], order="C"),
                self.delta_rate * rows.weight[block],
                coef,
                offset,
                has_softmax,
            )
        learned = {"coef": coef.T.copy().reshape(readout["coef"].shape)}
        if has_softmax:
            learned["intercept"] = offset
        return graph.extended(readout=readout | learned)


@kernel
def _delta_rule(
    inputs: Array,
    targets: Array,
    rates: Array,
    coef: Array,
    offset: Array,
    has_softmax: bool,
) -> None:
    """``z += rate * g * (y - output)`` for each row, over ``|g| ** 2`` above 1."""
    outputs = np.empty(len(offset))
    for i in range(len(inputs)):
        g, energy, top, total = inputs[i], 0.0, -np.inf, 0.0
        for k in range(len(g)):
            energy += g[k] * g[k]
        for m in range(len(outputs)):
            output = offset[m]
            for k in range(len(g)):
                output += g[k] * coef[m, k]
            outputs[m], top = output, max(top, output)
        if has_softmax:
            for m in range(len(outputs)):
                total += np.exp(outputs[m] - top)
            for m in range(len(outputs)):
                outputs[m] = np.exp(outputs[m] - top) / total
        for m in range(len(outputs)):
            step = min(rates[i], 1.0) / max(1.0, energy) * (targets[i, m] - outputs[m])
            # A softmax's offsets learn too, for a class that the first batch lacked.
            offset[m] += step * has_softmax
            for k in range(len(g)):
                coef[m, k] += step * g[k]
