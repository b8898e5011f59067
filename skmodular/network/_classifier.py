"""Turning any network's output into the probabilities of classes."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy.optimize import minimize_scalar

from .._core.classes import CLASS_WEIGHT
from .._core.params import Constraints
from .._core.rows import Rows
from .._core.scaling import Scaling
from .._core.softmax import softmax
from .._core.types import Array
from ..modules._activations import Softmax
from ..modules._builder import Builder
from ..modules._costs import are_probabilities
from ..modules._distance import Minimum
from ..modules._graph import Graph
from ..modules._linear import Linear
from ..modules._lvq import GLVQError, LVQ1Error
from ..modules._stream import StreamingClassifier
from ..modules._training import Training
from ._base import GraphEstimator, reading, require_width

# A smaller batch of a stream leaves the calibration as it was.
_MIN_ROWS_TO_CALIBRATE = 50


class GraphClassifier(StreamingClassifier, GraphEstimator):
    """A classifier on any cost.

    A cost that does not read probabilities says nothing of their scale. The network's
    output then goes through a softmax whose sharpness is fitted after training, and
    under ``class_weight``, or where it clearly helps, an offset for each class.
    """

    _parameter_constraints: Constraints = {
        **GraphEstimator._parameter_constraints,
        **CLASS_WEIGHT,
    }

    def _add_output(
        self, builder: Builder, node: str, y_scaling: Scaling | None
    ) -> str:
        n_classes, reads = len(self.classes_), reading(builder.graph, node)
        if reads == "distances":
            node = builder.append("class distances", Minimum(n_classes), node)
        require_width(builder, node, n_classes, "class")
        is_bounded = builder.graph.origin(node).module._bounds is not None
        self._is_calibrated = (
            reads != "distances"
            if are_probabilities(builder.values[node])
            else reads == "probabilities" and not is_bounded
        )
        if self._is_calibrated:
            return builder.as_probabilities(node)
        self._is_seen = np.zeros(n_classes, dtype=bool)
        self._sign = -1.0 if reads == "distances" else 1.0
        weights = {
            "coef": self._sign * np.eye(n_classes),
            "intercept": np.zeros(n_classes),
        }
        node = builder.append(
            "calibration", Linear(n_classes), node, weights, frozen=True
        )
        return builder.append("probabilities", Softmax(), node)

    def _tuned(
        self, graph: Graph, rows: Rows, training: Training, is_batch: bool
    ) -> Graph:
        if self._is_calibrated:
            return graph
        step = graph[graph[graph.output].inputs[0]]
        coef, offsets = itemgetter("coef", "intercept")(graph.weights[step.name])
        offsets = np.where(self._is_seen, offsets, 0)
        self._is_seen = seen = self._is_seen | (rows.class_mass > 0)
        if len(rows) >= min(_MIN_ROWS_TO_CALIBRATE, self._n_rows) or not is_batch:
            rows = (training.held_out or rows).head(5000)
            judged = training.searched if training.held_out else graph
            scores = self._sign * judged.evaluate(step.inputs[0], rows.X)[:, seen]
            rows, textbook = replace(rows, y=rows.y[:, seen]), _is_textbook_lvq(graph)
            cost, sharpness, offsets[seen] = _calibration(
                scores, rows, with_offsets=False
            )
            if not is_batch and (self.class_weight is not None or not textbook):
                other = _calibration(scores, rows, with_offsets=True)
                clear_gain = 2 * seen.sum() + 0.05 * cost
                mass = rows.class_mass
                is_uneven = self.class_weight is not None or mass.max() > 3 * mass.min()
                if is_uneven or other[0] < cost - clear_gain:
                    _, sharpness, offsets[seen] = other
            coef = self._sign * sharpness * np.eye(len(offsets))
        # A class without rows has prototypes, but nothing has put them in their place.
        offsets[~seen] = -1e30
        return graph.extended(**{step.name: {"coef": coef, "intercept": offsets}})


def _is_textbook_lvq(graph: Graph) -> bool:
    """Whether the nearest prototype must decide, whatever the classes' frequencies."""
    return any(isinstance(step.module, LVQ1Error | GLVQError) for step in graph.costs)


def _calibration(
    scores: Array, rows: Rows, with_offsets: bool
) -> tuple[float, float, Array]:
    """The least cross-entropy, and the scores' factor and offsets that give it."""
    unit = np.ptp(scores, axis=1).mean() or 1.0
    # Platt's smoothing: without it, rows that are all right ask for certainty.
    targets = rows.weight[:, None] * (rows.y + 1 / rows.y.size)
    mass = targets.sum(axis=1)

    def offsets_for(logits: Array) -> Array:
        offsets = np.zeros(logits.shape[1])
        for _ in range(10 * with_offsets):  # iterative proportional fitting
            offsets += np.log(targets.sum(axis=0) / (mass @ softmax(logits + offsets)))
        return offsets

    def cost(log_factor: float) -> float:
        logits = scores * np.exp(log_factor) / unit
        return -float(np.vdot(targets, np.log(softmax(logits + offsets_for(logits)))))

    best = minimize_scalar(cost, bounds=(-3, 9), options={"xatol": 0.01})
    sharpness = float(np.exp(best.x) / unit)
    return best.fun, sharpness, offsets_for(sharpness * scores)
