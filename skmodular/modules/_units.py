"""Modules that carry values between the user's units and standard deviations."""

from .._core.scaling import Scaling
from .._core.types import Array
from ._base import Module, Start, Weights, require_shape


class _ChangeOfUnits(Module):
    _is_trainable = False

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "mean", x.shape[1])


class Standardize(_ChangeOfUnits):
    """Give each column zero mean and unit variance on the training rows.

    The weights ``mean`` and ``scale`` are measured once and never trained. A column
    that was constant gives zero.

    Parameters
    ----------
    feature_names : list of str, default=None
        The columns that the module expects. If the columns that reach it have
        other names, `fit` refuses.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Standardize
    >>> weights = {"mean": np.array([10.0]), "scale": np.array([2.0])}
    >>> Standardize().forward(weights, np.array([[14.0]]))
    array([[2.]])
    """

    def __init__(self, feature_names: list[str] | None = None) -> None:
        self.feature_names = feature_names

    def initialize(self, start: Start, x: Array) -> Weights:
        return Scaling.of(x, start.sample_weight)._asdict()

    def forward(self, weights: Weights, x: Array) -> Array:
        return Scaling(**weights).apply(x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad / Scaling(**weights).divisor

    def _reads_user_units(self) -> bool:
        return True


class Rescale(_ChangeOfUnits):
    """Take standardised predictions to the units of the target.

    The weights ``mean`` and ``scale`` are the target's, and are never trained.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Rescale
    >>> weights = {"mean": np.array([10.0]), "scale": np.array([2.0])}
    >>> Rescale().forward(weights, np.array([[2.0]]))
    array([[14.]])
    """

    def initialize(self, start: Start, x: Array) -> Weights:
        return Scaling.of(start.y, start.sample_weight)._asdict()

    def forward(self, weights: Weights, x: Array) -> Array:
        return Scaling(**weights).undo(x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * weights["scale"]

    def _output_units(self) -> str:
        return "target"
