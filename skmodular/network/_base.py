"""The base of the estimators that train a network by gradient descent."""

from typing import Any

from sklearn.base import is_classifier, is_regressor

from .._base import Job, Needs, NetworkEstimator, Result
from .._data import Rows, Schema
from .._engine import Cost, Graph
from .._utils import (
    COUNT,
    FRACTION,
    NON_NEGATIVE,
    POSITIVE,
    Constraints,
    one_of,
    settings_of,
)
from ..modules import Network
from ._solver import Design, Settings, Trained, train_network, train_on_batch


class GraphEstimator(NetworkEstimator):
    """Takes the network, its cost and the node to transform by from parameters."""

    _n_steps = 1000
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

    def _design(self, rows: Rows) -> Design:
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

    def _solve(self, job: Job) -> Result:
        return train_network(job, self._settings, self._design(job.rows))

    def _update(self, job: Job, graph: Graph) -> Result:
        past = Trained(
            self.loss_curve_, self.validation_curve_, self._n_rows, self._solver_memory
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
