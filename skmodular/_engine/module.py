"""What a module is: a forward, a backward and a gradient equation."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from .._data import Schema
from .._utils import NON_NEGATIVE, Array, Constraints, Rng, storable

Weights = dict[str, Array]


@dataclass(frozen=True)
class Start:
    """What a module may use, beside a sample of its inputs, to start its weights.

    Attributes
    ----------
    rng : numpy.random.Generator
        The only source of randomness that keeps a fit reproducible.
    y : ndarray of shape (n_rows, n_outputs)
        The targets of the sampled rows. Classes are one-hot.
    sample_weight : ndarray of shape (n_rows,)
        The weights of the sampled rows.
    n_outputs : int
        The number of targets, classes or clusters.
    has_classes : bool
        Whether ``y`` holds classes.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Linear, Start
    >>> start = Start(np.random.default_rng(0), np.eye(3), np.ones(3), 3, True)
    >>> Linear().initialize(start, np.ones((3, 5)))["coef"].shape
    (5, 3)
    """

    rng: Rng
    y: Array
    sample_weight: Array
    n_outputs: int
    has_classes: bool


@storable
class Module(BaseEstimator):
    """The base of every module.

    A module holds only settings, as an estimator does. Its weights are a dictionary
    of arrays that the network owns and hands to each equation. Inputs and outputs
    are two-dimensional, a row per sample, and an equation must not write in them.

    Attributes
    ----------
    n_inputs : int or None
        How many inputs the equations take. None means any number.
    penalized : tuple of str
        The weights that an estimator's ``alpha`` shrinks.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Module, check_gradient
    >>> class Gain(Module):
    ...     def initialize(self, start, x):
    ...         return {"gain": np.ones(x.shape[1])}
    ...     def forward(self, weights, x):
    ...         return x * weights["gain"]
    ...     def backward(self, weights, grad, output, x):
    ...         return grad * weights["gain"]
    ...     def gradient(self, weights, grad, output, x):
    ...         return {"gain": (grad * x).sum(axis=0)}
    >>> check_gradient(Gain())
    """

    n_inputs: int | None = 1
    penalized: tuple[str, ...] = ()
    _parameter_constraints: Constraints = {}

    # A module that only picks or passes on columns leaves them in their scale.
    _keeps_scale = False
    _is_trainable = True
    _is_identity = False
    # Whether the equations accept a leading axis of networks, in weights and values.
    _stacks = False
    # The least and the greatest output, for an activation that has them.
    _bounds: tuple[float, float] | None = None

    def initialize(self, start: Start, /, *inputs: Any, **_: Any) -> Weights:
        """Return the starting weights, given a sample of each input."""
        return {}

    def check(self, weights: Weights, /, *inputs: Any, **_: Any) -> None:
        """Raise a ValueError that says why, if the inputs do not suit the module."""

    def forward(self, weights: Weights, /, *inputs: Any, **_: Any) -> Array:
        """Return the output."""
        raise NotImplementedError(f"{type(self).__name__} has no forward equation.")

    def backward(
        self, weights: Weights, grad: Array, output: Array, /, *inputs: Any, **_: Any
    ) -> Array | tuple[Array | None, ...]:
        """Return the cost's gradient at the input, given `grad`, that at the output.

        With several inputs, return a tuple.
        """
        raise NotImplementedError(f"{type(self).__name__} has no backward equation.")

    def gradient(
        self, weights: Weights, grad: Array, output: Array, /, *inputs: Any, **_: Any
    ) -> Weights:
        """Return the cost's gradient at each weight, summed over the rows."""
        raise NotImplementedError(f"{type(self).__name__} has no gradient equation.")

    def _behaves_as(self, kind: type["Module"]) -> bool:
        """Whether it has the forward equation of `kind`, as an empty subclass has."""
        return type(self).forward is kind.forward

    def _starts_weights(self) -> bool:
        return type(self).initialize is not Module.initialize

    def _bound_to(self, schema: Schema | None, node: str) -> "Module":
        """The module for an input with these columns; None if it is not a table."""
        return self

    def _fitted_schema(self) -> Schema | None:
        """The schema of the table that the module was fitted on, if any."""
        return None

    def _columns_out(self, width: int) -> list[int] | None:
        """The input columns that make up the output, if it only passes some on."""
        return None

    def _reads_user_scale(self) -> bool:
        return False

    def _output_scale(self) -> str | None:
        """Which of the user's scales the output is in: "target", "other" or none."""
        return None


class Cost(Module):
    """The base of every cost: a module whose one output column is each row's cost.

    Its last input is the target, which the network supplies unless another node is
    named in its place. Training minimises the weighted sum of all costs.

    Parameters
    ----------
    weight : float, default=1.0
        The factor of this cost in the sum.
    columns : list of int, default=None
        The columns of the target to compare with. None means all.

    Attributes
    ----------
    reads : {"values", "probabilities", "distances"}
        What the first input means. Scores on their way to a cost that reads
        probabilities get a `Softmax`. A classifier predicts the class of the highest
        value or probability, or of the least distance.

    Examples
    --------
    >>> import numpy as np
    >>> from skmodular.modules import Cost, check_gradient
    >>> class LogCosh(Cost):
    ...     def forward(self, weights, x, y):
    ...         return np.log(np.cosh(x - y)).sum(axis=1, keepdims=True)
    ...     def backward(self, weights, grad, output, x, y):
    ...         return grad * np.tanh(x - y), None
    >>> check_gradient(LogCosh())
    """

    n_inputs: int | None = 2
    reads = "values"
    # For a subclass whose own __init__ leaves these out.
    weight: float = 1.0
    columns: Any = None
    _reads_target = True
    # Whether the target must be scaled in a way that ignores outliers.
    _is_robust = False
    # Whether the input is a rate, which must be positive.
    _needs_positive = False
    _parameter_constraints: Constraints = {
        "weight": [NON_NEGATIVE],
        "columns": ["array-like", None],
    }

    def __init__(self, weight: float = 1.0, columns: Any = None) -> None:
        self.weight = weight
        self.columns = columns

    def _for_scale(self, scale: Array) -> "Cost":
        """The cost that has the same minimum once the target is divided by `scale`."""
        return self

    def _calibrated(self, output: Array, /, *inputs: Any) -> Array:
        """Each row's cost, with a column for each calibration that could follow."""
        return output


def require_shape(weights: Weights, name: str, *shape: int | None) -> None:
    """Refuse carried weights that do not fit. None stands for any length."""
    found = weights[name].shape
    wanted = tuple(
        actual if required is None else required
        for actual, required in zip(found, shape, strict=True)
    )
    if found != wanted:
        raise ValueError(
            f"it carries a {name!r} of shape {found}, where its settings and input "
            f"call for {wanted}"
        )
