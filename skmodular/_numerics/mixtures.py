"""The E-step of a mixture."""

import numpy as np

from .._utils import Array, kernel
from .softmax import shifted_exp

# As a share of the target's own spread. Without a floor, an expert that passes
# through a few rows exactly has unbounded likelihood.
MIN_NOISE = 1e-9


def posterior(gates: Array, log_densities: Array) -> tuple[Array, Array]:
    """Each expert's responsibility for each row, and each row's log-likelihood."""
    responsibilities, tops = shifted_exp(log_densities)
    totals = np.empty_like(tops)
    _weigh_and_normalize(responsibilities, gates, totals)
    return responsibilities, tops + np.log(totals)


@kernel
def _weigh_and_normalize(densities: Array, gates: Array, totals: Array) -> None:
    for i in range(gates.shape[0]):
        total = gates.dtype.type(0)
        for j in range(gates.shape[1]):
            total += gates[i, j] * densities[i, j]
        for j in range(gates.shape[1]):
            densities[i, j] *= gates[i, j] / total
        totals[i] = total
