"""Another library's estimator as a learner."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from .._base import (
    ENCODED_INPUT,
    Estimator,
    Learner,
    Needs,
    RawJob,
    Result,
    fit_with_weights,
)
from .._data import ColumnNeeds, Rows, dense_rows, encode_rows
from .._engine import INPUT, Graph, plain_step
from .._utils import Array
from ..modules import Encode, Fitted, Linear

# Numbers as they are, without gaps, and indicators for levels.
_PLAIN = ColumnNeeds("none", is_linear=True, categories="all")


def other_learner(estimator: Any) -> Learner:
    return Learner(Needs(_PLAIN, RawJob), partial(_fit, estimator=estimator))


def _picks_columns(estimator: Any) -> bool:
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, ColumnTransformer | Estimator) for part in parts)


def _fit(job: RawJob, estimator: Any) -> Result:
    """One that picks its own columns gets the table as the user gave it."""
    is_raw = _picks_columns(estimator)
    schema = job.encoder.schema
    rows = job.rows if is_raw else encode_rows(job.encoder, job.rows)
    rows = dense_rows(rows, "Your own member")
    y = _plain_targets(rows)
    if y.ndim > 1 and not get_tags(estimator).target_tags.multi_output:
        estimator = MultiOutputRegressor(estimator)
    hold = schema.to_table if is_raw else np.array
    fitted = fit_with_weights(clone(estimator), rows.X, y, rows.weight, hold)
    module = Fitted(fitted, "predict_proba" if rows.has_classes else "predict")
    if is_raw:
        steps = [plain_step("member", module, INPUT).bound_to(schema)]
    else:
        steps = [
            plain_step(ENCODED_INPUT, Encode(job.encoder), INPUT),
            plain_step("member", module, ENCODED_INPUT),
        ]
    graph = Graph(steps, "member", {})
    if rows.has_classes:
        graph = _with_all_classes(graph, fitted.classes_, rows.y.shape[1])
    return Result(graph)


def _plain_targets(rows: Rows) -> Array:
    if rows.has_classes:
        return rows.labels
    return rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y


def _with_all_classes(graph: Graph, seen: Array, n_classes: int) -> Graph:
    """A fold may lack a class, whose probability is then zero."""
    places = {"coef": np.eye(n_classes)[seen]}
    return graph.with_output("classes", Linear(n_classes, intercept=False), places)
