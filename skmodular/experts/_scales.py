"""From a mixture's encoded parameters to its coefficients in the user's scale."""

import numpy as np
from scipy.sparse import block_diag, csr_array

from .._data import Encoder
from .._utils import Array


def tangents_of(encoder: Encoder, columns: list[int]) -> Array:
    """The slopes and the offsets of some encoded columns, as two rows."""
    return np.vstack(encoder.tangents(encoder.mean[None]))[:, columns]


def to_terms(regressions: list[tuple[Array, int]]) -> csr_array:
    """The matrix that takes `Parameters.vector` to a summary's terms, unscaled.

    Each regression has its columns' offsets, and a number of entries in the vector. Its
    terms start with the intercept. A sparse matrix spreads no NaN through its zeros.
    """
    blocks = []
    for offsets, size in regressions:
        width = len(offsets)
        intercept = np.zeros(size)
        intercept[: width + 1] = np.append(offsets, 1)
        blocks.append(csr_array(np.vstack([intercept, np.eye(width, size)])))
    return csr_array(block_diag(blocks))
