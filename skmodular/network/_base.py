"""The base of the estimators that train a network by gradient descent."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from .._base import (
    EncodedJob,
    Holdout,
    Job,
    Learner,
    Needs,
    NetworkEstimator,
    Progress,
    RawJob,
    Result,
)
from .._data import ColumnNeeds, Monotone, Rows, Schema, require_two_classes
from .._engine import Cost, Graph
from .._utils import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Constraints,
    Signs,
    one_of,
    settings_of,
)
from ..modules import Network
from ._building import Design
from ._designs import Parts, supervised_design
from ._solver import Settings, train_network, train_on_batch


class GraphEstimator(NetworkEstimator):
    """An estimator whose parameters describe a network and how to train it."""

    network: Network | None = None
    loss_curve_: list[float]
    validation_curve_: list[float]
    _signs: list[int] | dict[str, int] | None = None  # those that it was built for
    _n_steps = 1000  # the default length of training, on 1,000 rows
    _fits_first_batch = False
    _parameter_constraints: Constraints = {
        **NetworkEstimator._parameter_constraints,
        "solver": [one_of("adam", "sgd", "gd", "lbfgs")],
        "learning_rate": [POSITIVE],
        "anneal": ["boolean"],
        "batch_size": [COUNT],
        "max_iter": [COUNT, None],
        "alpha": [NON_NEGATIVE],
        "early_stopping": ["boolean"],
        "validation_fraction": [FRACTION],
        "n_iter_no_change": [COUNT, None],
        "shuffle": ["boolean"],
    }

    def _graph_learner(
        self, columns: ColumnNeeds, design: Callable[[Job], Design]
    ) -> Learner:
        settings = settings_of(self, Settings, n_steps=self._n_steps)
        # The user's network decides for itself which parts get encoded columns.
        form = EncodedJob if self.network is None else RawJob
        return Learner(
            Needs(columns, form, self._class_weight),
            partial(train_network, settings=settings, design_for=design),
            folds=Holdout(self.validation_fraction) if self.early_stopping else None,
            update=partial(train_on_batch, settings=settings),
            shares_folds=self.early_stopping,
            is_textbook=self.solver != "adam",
        )

    def _supervised_learner(self, monotonic_cst: Signs | None) -> Learner:
        is_default = self.network is None
        monotone = Monotone.of(monotonic_cst)
        if monotone and not is_default:
            raise ValueError(
                "monotonic_cst needs the default network. Leave network at None, or "
                "build yours from MonotoneLinear."
            )
        columns = self._column_needs(
            has_user_parts=True,
            is_linear=not is_default,
            categories="means" if is_default else "all",
            derives_inputs=self.solver == "adam",
            monotone=monotone,
        )
        parts = settings_of(self, Parts)
        design = partial(supervised_design, parts=parts, monotone=monotone)
        learner = self._graph_learner(columns, design)
        return replace(learner, check_targets=require_two_classes if monotone else None)

    def _assure(self, learner: Learner, raw: RawJob, job: Job, result: Result) -> None:
        super()._assure(learner, raw, job, result)
        if signs := _signs_of(learner):
            self._signs = signs

    def _later_batch(
        self, learner: Learner, schema: Schema, rows: Rows, progress: Progress
    ) -> tuple[Job, Graph]:
        if _signs_of(learner) != self._signs:
            raise ValueError(
                "monotonic_cst has changed since the network was built, and "
                "partial_fit cannot apply that. Call fit, or start a new stream."
            )
        return super()._later_batch(learner, schema, rows, progress)

    def _known_schemas(self) -> list[Schema]:
        return self.network.to_graph().schemas if self.network else []

    def _publish(self, job: Job, result: Result) -> None:
        """A batch adds one epoch to the curves."""
        history = dict(result.history)
        if job.is_batch and self.__sklearn_is_fitted__():
            history["loss_curve_"] = self.loss_curve_ + history["loss_curve_"]
            history["validation_curve_"] = self.validation_curve_
        history["n_iter_"] = max(len(history["loss_curve_"]), 1)
        super()._publish(job, replace(result, history=history))


def _signs_of(learner: Learner) -> list[int] | dict[str, int] | None:
    monotone = learner.needs.columns.monotone
    return monotone.as_parameter() if monotone else None


USER_NETWORK: Constraints = {
    **GraphEstimator._parameter_constraints,
    "network": [Network, None],
    "cost": [Cost, None],
    "transform_node": [str, None],
}
