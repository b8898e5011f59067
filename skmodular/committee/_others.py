"""Another library's estimator as a learner, which gets what it would get alone."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from .._base import ENCODED_INPUT, Estimator, Learner, Needs, RawJob, Result
from .._data import ColumnNeeds, Monotone, Rows, dense_rows, encode_rows
from .._engine import INPUT, Graph, plain_step
from .._utils import Array, take_rows
from ..modules import Encode, Fitted, Linear
from ._metadata import fit_arguments, fitted_clone
from ._table import is_readable_table

_MEMBER = "member"
_READER = "Your own member"
# Numbers as they are, without gaps, and indicators for levels.
_PLAIN = ColumnNeeds("none", is_linear=True, categories="all")


def other_learner(estimator: Any, monotone: Monotone | None) -> Learner:
    return Learner(
        Needs(_PLAIN, RawJob), partial(_fit, estimator=estimator, monotone=monotone)
    )


def _fit(job: RawJob, estimator: Any, monotone: Monotone | None) -> Result:
    """Fit on the user's own rows of a fold, unmerged and with the user's weights."""
    given = job.given
    if monotone:
        signs = monotone.by_input(job.encoder)
        estimator = clone(estimator).set_params(monotonic_cst=signs)
    assert isinstance(given.rows, Rows)
    rows = replace(given.rows.subset(job.source.positions), weight=job.source.weight)
    repeats, arguments = fit_arguments(estimator, rows, given.class_factors)
    positions = job.source.positions[repeats]
    rows = rows.subset(repeats)
    labels = _labels_for(estimator, given.classes)
    y = _plain_targets(rows, labels)
    if y.ndim > 1 and not get_tags(estimator).target_tags.multi_output:
        estimator = MultiOutputRegressor(estimator)
    method = "predict_proba" if rows.has_classes else "predict"

    if picks_columns(estimator):
        if is_readable_table(given.X, given.schema):
            X = take_rows(given.X, positions)
        else:
            X = given.schema.to_table(dense_rows(rows, _READER).X)
        fitted = fitted_clone(estimator, X, y, arguments)
        module = Fitted(fitted, method)._reading_table()
        steps = [plain_step(_MEMBER, module, INPUT).bound_to(given.schema)]
    else:
        X = dense_rows(encode_rows(job.encoder, rows), _READER).X
        fitted = fitted_clone(estimator, np.array(X), y, arguments)
        steps = [
            plain_step(ENCODED_INPUT, Encode(job.encoder), INPUT),
            plain_step(_MEMBER, Fitted(fitted, method), ENCODED_INPUT),
        ]
    graph = Graph(steps, _MEMBER, {})
    if rows.has_classes:
        graph = _with_all_classes(
            graph, labels.searchsorted(fitted.classes_), len(labels)
        )
    return Result(graph)


def picks_columns(estimator: Any) -> bool:
    parts = [estimator, *estimator.get_params().values()]
    if any(isinstance(part, ColumnTransformer | Estimator) for part in parts):
        return True
    # As in `categorical_features`, or CatBoost's `cat_features` and `text_features`.
    return any(
        name.endswith("_features") and np.ndim(value)
        for name, value in estimator.get_params().items()
    )


def _labels_for(estimator: Any, classes: Array | None) -> Array:
    """Some libraries need classes numbered from 0, but a `class_weight` names them."""
    if classes is None:
        return np.empty(0)
    is_named = any(isinstance(v, dict) for v in _values_of(estimator, "class_weight"))
    return classes if is_named else np.arange(len(classes))


def _values_of(estimator: Any, parameter: str) -> list[Any]:
    """The values of a parameter in the estimator and in all of its parts."""
    params = estimator.get_params()
    return [params[name] for name in params if name.split("__")[-1] == parameter]


def _plain_targets(rows: Rows, labels: Array) -> Array:
    if rows.has_classes:
        return labels[rows.labels]
    return rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y


def _with_all_classes(graph: Graph, seen: Array, n_classes: int) -> Graph:
    """A fold may lack a class, whose probability is then zero."""
    places = {"coef": np.eye(n_classes)[seen]}
    return graph.with_output("classes", Linear(n_classes, intercept=False), places)
