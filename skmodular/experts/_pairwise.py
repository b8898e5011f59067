"""A network of two-class modules, one for each pair of classes."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import unique_labels

from .._core.base import fit_method
from .._core.blocks import map_blocks
from .._core.classes import CLASS_WEIGHT
from .._core.logistic import fit_softmax
from .._core.params import ESTIMATOR, N_JOBS, POSITIVE, Constraints
from .._core.progress import Progress
from .._core.ridge import slopes_only, with_ones
from .._core.scaling import Scaling
from .._core.types import Seed, Table
from ..modules._activations import Softmax
from ..modules._classifier import NetworkClassifier
from ..modules._costs import CrossEntropy
from ..modules._fitted import Fitted
from ..modules._graph import INPUT, Graph, plain_step
from ..modules._job import Job
from ..modules._linear import Linear, linear_weights
from ..modules._network import to_graph
from ..modules._units import Standardize
from ..modules._wiring import Concatenate
from ._pairs import logistic_modules, supplied_modules

# The output layer solves a system with a row and a column for every pair.
_MAX_CLASSES = 100


class PairwiseModuleClassifier(NetworkClassifier):
    """One two-class module for each pair of classes, and an output layer over them.

    This is the network of Rojas's section 16.1.2. Unlike one-against-one voting, a
    trained softmax layer reads the modules and the inputs, and gives probabilities.
    `add_classes` extends it without touching the modules that it has. `transform` gives
    each module's output: the probability of the second class of its pair.

    Parameters
    ----------
    estimator : classifier, default=None
        The module. Its clones are fitted on the scaled columns, with the classes 0 and
        1. None means one logistic unit. One that takes no ``sample_weight``
        gets whole weights as repeated rows; other weights reach only the output layer.
    alpha : float, default=1.0
        The weight decay of the logistic units, per 16 columns, and how strongly the
        output layer is held to plain voting.
    n_jobs : int, default=None
        The threads that train the modules, or for your own ``estimator`` the processes.
    class_weight : dict or "balanced", default=None
        A factor for the weight of each class's rows.
    standardize : bool, default=True
        Whether to give the columns equal variance.
    random_state : int, RandomState or None, default=None
        Seeds the order of the rows, and the clones of ``estimator``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pairs_ : ndarray of shape (n_pairs, 2)
        The classes of each module. Pairs that are added later come after the old ones.
    estimators_ : list of estimator
        The fitted clones of ``estimator``, one for each pair.
    network_ : Network
        The fitted modules.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skmodular import PairwiseModuleClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = PairwiseModuleClassifier(random_state=0).fit(X[y < 3], y[y < 3])
    >>> model.add_classes(X[y < 4], y[y < 4]).pairs_.tolist()
    [[0, 1], [0, 2], [1, 2], [0, 3], [1, 3], [2, 3]]
    """

    _transform_node = "pairs"
    _scales_in_graph = True
    _parameter_constraints: Constraints = {
        **NetworkClassifier._parameter_constraints,
        **CLASS_WEIGHT,
        "estimator": [ESTIMATOR, None],
        "alpha": [POSITIVE],
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        alpha: float = 1.0,
        n_jobs: int | None = None,
        class_weight: Any = None,
        standardize: bool = True,
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.standardize = standardize
        self.random_state = random_state

    @fit_method
    def add_classes(self, X: Table, y: Table, sample_weight: Table = None) -> Self:
        """Train modules for the pairs that hold a new class, and a new output layer.

        The old modules, and their scaling, stay exactly as they are.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Rows of every old class as well as the new ones. The output layer takes the
            classes' frequencies from these rows.
        sample_weight : array-like of shape (n_samples,), default=None

        Returns
        -------
        self
        """
        self._require_fitted()
        with Progress(self, X, y, sample_weight) as progress:
            labels = column_or_1d(y)
            self.classes_ = unique_labels(self.classes_, labels)
            job = self._job(X, y, sample_weight, progress, continues=True)
            if missing := self.classes_[job.rows.class_mass == 0].tolist():
                raise ValueError(
                    f"y has no row of the old classes {missing}, which the new modules "
                    "must be trained against. Give every class some weight."
                )
            self._publish(job, self._grow(job, to_graph(self.network_)))
        return self

    @property
    def estimators_(self) -> list[Any]:
        modules = (module for _, module, _ in self.network_.nodes)
        return [module.estimator for module in modules if isinstance(module, Fitted)]

    def _solve(self, job: Job) -> Graph:
        self.pairs_ = np.empty((0, 2), self.classes_.dtype)
        return self._grow(job, None)

    def _grow(self, job: Job, old: Graph | None) -> Graph:
        """Add the modules that are missing, and put a new output layer on them all."""
        if len(self.classes_) > _MAX_CLASSES:
            raise ValueError(
                f"y has {len(self.classes_)} classes, and a pairwise network takes at "
                f"most {_MAX_CLASSES}. Use a classifier without a module for each pair."
            )
        known = self.classes_.searchsorted(self.pairs_).tolist()
        every = ([i, j] for j in range(len(self.classes_)) for i in range(j))
        done = set(map(tuple, known))
        pairs = [pair for pair in every if tuple(pair) not in done]
        self.pairs_ = self.classes_[np.array(known + pairs)]

        outputs = old["pairs"].inputs if old else ()
        steps = old.upstream(outputs) if old else []
        weights = {s.owner: old.weights.get(s.owner, {}) for s in steps} if old else {}
        # A column that the old classes never used may tell the new ones apart, so each
        # generation of modules has a scaling of its own.
        scaled, scaling = f"scaled X {len(outputs) + 1}", self._measure_inputs(job.rows)
        steps.append(plain_step(scaled, Standardize(job.feature_names), INPUT))
        weights[scaled] = scaling._asdict()
        if pairs:
            modules = self._modules(job, scaling, pairs, scaled)
            steps, weights = steps + modules.steps, weights | modules.weights
            outputs = (*outputs, modules.output)
        steps.append(plain_step("pairs", Concatenate(), *outputs))
        steps.append(plain_step("features", Concatenate(), "pairs", scaled))
        graph = Graph(steps, "features", weights)
        return _with_output_layer(job, graph, known + pairs, self.alpha)

    def _modules(
        self, job: Job, scaling: Scaling, pairs: list[list[int]], source: str
    ) -> Graph:
        rows = job.rows.scaled(scaling)
        if self.estimator is None:
            return logistic_modules(replace(job, rows=rows), pairs, source, self.alpha)
        if not is_classifier(self.estimator):
            raise ValueError(f"estimator must be a classifier. Got {self.estimator!r}.")
        rows = replace(
            rows, weight=rows.weight * max(self._total_weight / rows.weight.sum(), 1)
        )
        return supplied_modules(replace(job, rows=rows), pairs, source, self.estimator)

    def _has_supplied_parts(self) -> bool:
        return self.estimator is not None


def _with_output_layer(
    job: Job, graph: Graph, pairs: list[list[int]], alpha: float
) -> Graph:
    """Add a softmax regression on the graph's output, whose prior is voting."""
    job = job.sampled((len(pairs) + job.rows.X.shape[1]) // 2)
    rows = job.rows
    design = map_blocks(
        lambda X: with_ones(graph.evaluate(graph.output, X).astype(np.float32)),
        rows.X,
        # Enough blocks to share out, since the user's modules may be slow to predict.
        width=max(graph.width, 2**20 // len(rows)),
    )
    n_pairs, n_classes = len(pairs), rows.y.shape[1]
    design[:, :n_pairs] -= 0.5
    voting = np.zeros((design.shape[1], n_classes))
    voting[np.arange(n_pairs)[:, None], pairs] = -1, 1
    penalty = slopes_only(0.1 * alpha, len(voting)) + 1e-6
    penalty[n_pairs:-1] = 0.3 * alpha * rows.X.shape[1]
    counts = rows.y * rows.weight[:, None]
    coef, _ = fit_softmax(
        design, counts, penalty, voting, n_steps=4, n_inner=5, tol=1e-3, center=voting
    )
    coef[-1] -= 0.5 * coef[:n_pairs].sum(axis=0)
    layer = graph.with_output("readout", Linear(n_classes), linear_weights(coef))
    layer = layer.with_output("probabilities", Softmax(), {})
    penalty[:n_pairs] = 0  # their prior is not at zero, and large tables outweigh it
    return job.with_finished_readout(layer, CrossEntropy(), penalty[:-1])
