"""Modules that carry values between the user's scale and standard deviations."""

import numpy as np

from .._data import Encoder, Scaling, Schema, require_names
from .._engine import Module, Start, Weights, require_shape
from .._utils import Array, Constraints


class _ChangeOfScale(Module):
    _is_trainable = False

    def check(self, weights: Weights, x: Array) -> None:
        require_shape(weights, "mean", x.shape[1])


class Standardize(_ChangeOfScale):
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

    def _reads_user_scale(self) -> bool:
        return True

    def _bound_to(self, schema: Schema | None, node: str) -> Module:
        require_names(self.feature_names, schema, node)
        return self


class Rescale(_ChangeOfScale):
    """Take standardised predictions to the scale of the target.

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

    def _output_scale(self) -> str:
        return "target"


class NonNegative(Module):
    """Take a ``shift`` off each column, and keep it from going below its ``least``.

    Regressors put this module in for a target that is an amount. It is never trained.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import NonNegative
    >>> weights = {"shift": np.array([1.0]), "least": np.array([0.0])}
    >>> NonNegative().forward(weights, np.array([[-2.0], [5.0]]))
    array([[0.],
           [4.]])
    """

    _is_trainable = False

    def forward(self, weights: Weights, x: Array) -> Array:
        return np.maximum(x - weights["shift"], weights["least"])

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return grad * (output > weights["least"])

    def _output_scale(self) -> str:
        return "target"


class Encode(Module):
    """Turn the columns of a table into the numbers that other modules read.

    Estimators put this module in for you. It is never trained.

    Parameters
    ----------
    encoder : skmodular.tables.Encoder
        The ``encoder_`` of a fitted estimator.

    Examples
    --------
    >>> from skmodular import KohonenMap
    >>> from skmodular.modules import Encode, Network
    >>> encoder = KohonenMap(2).fit([[0], [4]]).encoder_
    >>> Network([("scaled", Encode(encoder))]).evaluate([[6]])
    array([[2.]])
    """

    _is_trainable = False
    _parameter_constraints: Constraints = {"encoder": [Encoder]}

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder

    def check(self, weights: Weights, x: Array) -> None:
        n_columns = self.encoder.schema.n_columns
        if x.shape[1] != n_columns:
            raise ValueError(f"it was fitted on {n_columns} columns")

    def forward(self, weights: Weights, x: Array) -> Array:
        return self.encoder.encode(x)

    def backward(self, weights: Weights, grad: Array, output: Array, x: Array) -> Array:
        return self.encoder.backward(x, grad)

    def _reads_user_scale(self) -> bool:
        return True

    def _bound_to(self, schema: Schema | None, node: str) -> Module:
        require_names(self.encoder.schema.names, schema, node)
        return Encode(self.encoder.reading(schema)) if schema else self

    def _fitted_schema(self) -> Schema:
        return self.encoder.schema

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return "Encode()"
