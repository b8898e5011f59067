"""The base of the estimators that train a network by gradient descent."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier, is_regressor

from .._base import Job, Needs, NetworkEstimator, Result
from .._data import Schema
from .._engine import Cost, Graph
from .._utils import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Constraints,
    State,
    one_of,
    settings_of,
)
from ..modules import Network
from ._building import Design
from ._solver import Settings, Trained, train_network, train_on_batch


class GraphEstimator(NetworkEstimator):
    """Takes the network, its cost and the node to transform by from parameters."""

    _n_steps, _fits_first_batch = 1000, False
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

    def _design(self, job: Job) -> Design:
        raise NotImplementedError

    def _needs(self) -> Needs:
        is_own = getattr(self, "network", None) is not None
        options: dict[str, Any] = {"is_linear": self._is_linear}
        if not (is_classifier(self) or is_regressor(self)):
            options |= {"gaps": "fill", "categories": "distance"}
        elif is_own:
            options["categories"] = "all"
        return Needs(
            self._encoding(has_user_parts=True, **options),
            self.validation_fraction * self.early_stopping,
            raw_inputs=is_own,
            raw_target=True,
        )

    @property
    def _is_linear(self) -> bool:
        return self.network is not None

    def _known_schemas(self) -> list[Schema]:
        network = getattr(self, "network", None)
        return network.to_graph().schemas if network else []

    @property
    def _is_textbook(self) -> bool:
        return self.solver != "adam"

    @property
    def _shares_folds(self) -> bool:
        return self.early_stopping

    def _solve(self, job: Job) -> Result:
        result = train_network(job, self._settings, self._design(job))
        if not (job.is_batch and self.__sklearn_is_fitted__()):
            return result
        curve = (
            self.loss_curve_ + result.history["loss_curve_"]
        )  # of a stream that starts anew
        return replace(
            result,
            history=result.history | {"loss_curve_": curve, "n_iter_": len(curve)},
        )

    def _update(self, job: Job, graph: Graph, history: State) -> Result:
        state = vars(self) | history
        # The pieces of a batch are one epoch.
        past = Trained(
            self.loss_curve_,
            self.validation_curve_,
            state["_n_rows"],
            state["_solver_memory"],
        )
        return train_on_batch(job, self._settings, graph, past)

    @property
    def _settings(self) -> Settings:
        return settings_of(self, Settings, n_steps=self._n_steps)


OWN_NETWORK: Constraints = {
    **GraphEstimator._parameter_constraints,
    "network": [Network, None],
    "cost": [Cost, None],
    "transform_node": [str, None],
}
