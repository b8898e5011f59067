"""How well a mixture fits some rows: its likelihood and the information criteria."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from .._base import Job
from .._data import Rows, Scaling, Sums
from .._engine import Graph
from .._utils import Array
from ._evidence import Grouping, sum_by_groups
from ._layout import posterior_of


class Totals(NamedTuple):
    """Sums over the rows: of their log-likelihoods, and of their weight on each leaf.

    `log_certainty` adds up the logarithm of each group's largest responsibility.
    """

    log_likelihood: float
    log_certainty: float
    mass: Array

    @classmethod
    def of(cls, shares: Array, log_likelihoods: Array, grouping: Grouping) -> Self:
        """From each group's responsibilities and log-likelihood."""
        return cls(
            log_likelihood=float(grouping.weight @ log_likelihoods),
            log_certainty=grouping.weight @ np.log(shares.max(axis=1)),
            mass=grouping.row_weight @ grouping.by_row(shares),
        )

    @classmethod
    def of_all_rows(cls, job: Job, graph: Graph) -> Self:
        statistics = partial(_statistics, graph, job.applied_y_scaling)
        return cls(*sum_by_groups(job, statistics, graph.width))

    @property
    def shares(self) -> Array:
        return self.mass / self.mass.sum()

    def criteria(
        self, n_parameters: float, per_weight: float = 1.0
    ) -> dict[str, float]:
        """With this many observations for each unit of weight."""
        log_likelihood = float(per_weight * self.log_likelihood)
        n_rows = per_weight * self.mass.sum()
        bic = float(n_parameters * np.log(n_rows) - 2 * log_likelihood)
        return {
            "log_likelihood": log_likelihood,
            "bic": bic,
            "aic": 2 * n_parameters - 2 * log_likelihood,
            "icl": bic - 2 * float(per_weight * self.log_certainty),
        }


def unscaled(
    log_likelihoods: Array, grouping: Grouping, y_scaling: Scaling | None
) -> Array:
    """Each group's log-likelihood in the user's scale, from that of scaled targets."""
    if not y_scaling:
        return log_likelihoods
    return log_likelihoods - grouping.sizes() * np.log(y_scaling.scale).sum()


def _statistics(
    graph: Graph, y_scaling: Scaling | None, rows: Rows, grouping: Grouping
) -> Sums:
    shares, log_likelihoods = posterior_of(graph, rows, grouping)
    log_likelihoods = unscaled(log_likelihoods, grouping, y_scaling)
    return tuple(Totals.of(shares, log_likelihoods, grouping))
