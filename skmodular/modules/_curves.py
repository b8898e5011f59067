"""Learned curves of single columns."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .._engine import Module, Start, Weights, require_shape
from .._utils import Array, Constraints, between, kernel

# The curves are tabulated over this many standard deviations either side of zero.
_REACH = 3.5
_N_KNOTS = 96
_KNOTS_PER_DEVIATION = (_N_KNOTS - 1) / (2 * _REACH)
# Finer cosines are fainter by this power of their order, which keeps a curve smooth.
_FADING = 0.6


class Curves(Module):
    """The input, followed by learned smooth curves of some of its columns.

    A curve lets the next layer find a threshold or a wave along one column, which would
    otherwise take many units. Each is a sum of cosines, the finer ones fainter, and is
    flat beyond 3.5 standard deviations. The curves start at zero.

    Parameters
    ----------
    columns : list of int, default=None
        The columns that get a curve. None means all.
    n_terms : int, default=40
        The number of cosines in a curve.

    Examples
    --------
    >>> from skmodular.modules import Curves, Linear, Network
    >>> additive = Network([("curves", Curves()), ("sum", Linear())])
    """

    penalized = ("coef",)
    _stacks = True
    _parameter_constraints: Constraints = {
        "columns": ["array-like", None],
        "n_terms": [between(1, _N_KNOTS // 2)],
    }

    def __init__(
        self, columns: Sequence[int] | Array | None = None, *, n_terms: int = 40
    ) -> None:
        self.columns = columns
        self.n_terms = n_terms

    def initialize(self, start: Start, x: Array) -> Weights:
        return {"coef": np.zeros((len(self._columns(x)), self.n_terms))}

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "coef", x[:, self._columns(x)].shape[1], self.n_terms)

    def forward(self, weights: Weights, x: Array) -> Array:
        columns = self._columns(x)
        width = x.shape[-1]
        output = np.empty((*x.shape[:-1], width + len(columns)), x.dtype)
        output[..., :width] = x
        _look_up(_stack(output), columns, _stack(self.tables(weights)))
        return output

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        columns = self._columns(x)
        width = x.shape[-1]
        places = self.places(x[..., columns])
        pieces = np.clip(places, 0, _N_KNOTS - 2).astype(np.intp)
        piece_slopes = np.diff(self.tables(weights)) * _KNOTS_PER_DEVIATION
        slopes = np.take_along_axis(piece_slopes.mT, pieces, axis=-2)
        slopes *= (places > 0) & (places < _N_KNOTS - 1)
        back = grad[..., :width].copy()
        np.add.at(back.T, columns, (grad[..., width:] * slopes).T)
        return back

    def gradient(
        self, weights: Weights, grad: Array, output: Array, x: Array
    ) -> Weights:
        tables = np.zeros((*weights["coef"].shape[:-1], _N_KNOTS), x.dtype)
        _scatter(_stack(output), _stack(grad), self._columns(x), _stack(tables))
        return {"coef": tables @ _cosines(self.n_terms, x.dtype).T}

    def tables(self, weights: Weights) -> Array:
        """Return each curve's values at evenly spaced knots."""
        return weights["coef"] @ _cosines(self.n_terms, weights["coef"].dtype)

    @staticmethod
    def places(x: Array) -> Array:
        """Return where values lie among the knots, which count from 0."""
        return (x + _REACH) * _KNOTS_PER_DEVIATION

    def _columns(self, x: Array) -> Array:
        if self.columns is None:
            return np.arange(x.shape[-1])
        return np.array(self.columns, np.intp)


@lru_cache(maxsize=8)
def _cosines(n_terms: int, dtype: np.dtype) -> Array:
    orders = np.arange(1, n_terms + 1)[:, None]
    waves = np.cos(orders * np.linspace(0, np.pi, _N_KNOTS))
    return (waves * orders**-_FADING).astype(dtype)


def _stack(x: Array) -> Array:
    """`x` with a first axis of networks, as the kernels take it."""
    return np.ascontiguousarray(x if x.ndim == 3 else x[None])


@kernel
def _piece(value: float, number: type) -> tuple[np.uint32, float]:
    """The knot below a value, and the share of the way from there to the next."""
    place = (value + number(_REACH)) * number(_KNOTS_PER_DEVIATION)
    place = min(place, number(_N_KNOTS - 1)) if place > 0 else number(0)
    piece = min(np.int32(place), np.int32(_N_KNOTS - 2))
    return np.uint32(piece), place - number(piece)


@kernel
def _look_up(output: Array, columns: Array, tables: Array) -> None:
    """Fill the last columns of `output` from the inputs in its first."""
    width = output.shape[2] - len(columns)
    for n in range(len(output)):
        for j in range(len(columns)):
            table = tables[n, j]
            x = output[n, :, columns[j] % width]
            curve = output[n, :, width + j]
            for i in range(len(x)):
                k, share = _piece(x[i], output.dtype.type)
                curve[i] = table[k] + share * (table[k + np.uint32(1)] - table[k])


@kernel
def _scatter(output: Array, grad: Array, columns: Array, tables: Array) -> None:
    """Add each row's gradient to the two knots on either side of it."""
    width = output.shape[2] - len(columns)
    for n in range(len(output)):
        for j in range(len(columns)):
            table = tables[n, j]
            x = output[n, :, columns[j] % width]
            slope = grad[n, :, width + j]
            for i in range(len(x)):
                k, share = _piece(x[i], output.dtype.type)
                table[k] += slope[i] - share * slope[i]
                table[k + np.uint32(1)] += share * slope[i]
