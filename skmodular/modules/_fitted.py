"""Any fitted scikit-learn estimator as a module."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from .._data import NUMBER_COLUMN, Encoder, Schema, require_names
from .._engine import Module, Weights
from .._utils import ESTIMATOR, Array, Constraints, Table, one_of

_METHODS = ("predict_proba", "decision_function", "predict", "transform")


class Fitted(Module):
    """A fitted estimator as a frozen module, which reads the user's own columns.

    It stays fitted through ``clone``. No gradient can pass through it, so it must read
    the input or frozen nodes. If it has seen the rows that the network trains on, the
    network will trust it more than new rows justify: fit it on other rows.

    Parameters
    ----------
    estimator : fitted estimator
    method : str, default=None
        The method that gives the output: "predict_proba", "decision_function",
        "predict" or "transform". None means the first of these that there is.
    user_units : bool, default=True
        False for an estimator that was fitted on standardised values.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from skmodular.modules import Fitted
    >>> line = LinearRegression().fit([[0], [1]], [1, 3])
    >>> Fitted(line).forward({}, np.array([[2.0]]))
    array([[5.]])
    """

    _schema: Schema | None = None  # of the table that it reads
    _reads_table = False
    _parameter_constraints: Constraints = {
        "estimator": [ESTIMATOR],
        "method": [one_of(*_METHODS), None],
        "user_units": ["boolean"],
    }

    def __init__(
        self, estimator: Any, method: str | None = None, *, user_units: bool = True
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.user_units = user_units

    def check(self, weights: Weights, x: Array) -> None:
        check_is_fitted(self.estimator)

    def forward(self, weights: Weights, x: Array) -> Array:
        schema = self._schema or Schema([NUMBER_COLUMN] * x.shape[1])
        # A copy, because some transformers work in place.
        table = replace(schema, names=self.feature_names or None).to_table(x.copy())
        return self._output_on(table)

    def _output_on(self, table: Table) -> Array:
        output = getattr(self.estimator, self._method)(table)
        output = output.toarray() if issparse(output) else output
        return np.array(output, dtype=np.float64, order="C").reshape(len(output), -1)

    def _reading_table(self) -> Self:
        """The module for an estimator that was fitted on the user's own table."""
        module = copy(self)
        module._reads_table = True
        return module

    @property
    def feature_names(self) -> list[str]:
        return list(getattr(self.estimator, "feature_names_in_", []))

    @property
    def _method(self) -> str:
        return self.method or next(m for m in _METHODS if hasattr(self.estimator, m))

    def _reads_user_scale(self) -> bool:
        return self.user_units

    def _bound_to(self, schema: Schema | None, node: str) -> Module:
        require_names(self.feature_names, schema, node)
        bound = copy(self)
        bound._schema = schema
        return bound

    def _fitted_schema(self) -> Schema | None:
        if not self.user_units:
            return None
        encoder = getattr(self.estimator, "encoder_", None)
        fitted_schema = encoder.schema if isinstance(encoder, Encoder) else None
        return self._schema or fitted_schema

    def _output_scale(self) -> str | None:
        if not self.user_units:
            return None
        return {"predict_proba": None, "predict": "target"}.get(self._method, "other")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters. The estimator's are left out: it is never refitted."""
        return super().get_params(deep=False)

    def __sklearn_clone__(self) -> Self:
        return copy(self)
