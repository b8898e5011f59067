"""`partial_fit` for the networks that learn from a stream of batches.

A class takes one of these as its method.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from .._data import Rows, Schema, after_batch, drop_zero_weights, weigh_classes
from .._engine import Graph
from .._utils import Array, State, Table, make_rng
from .averaging import averaged, learner_of, pieces_of
from .job import Job, with_encoders_after_batch
from .methods import partial_fit_method
from .progress import Progress
from .warm_up import first_target_bounds, warm_up, within_target_bounds

# In the running average, a model from `fit` counts as this many rows.
_ROWS_OF_A_FIT = 1000


def can_stream(estimator: Any) -> bool:
    if getattr(estimator, "solver", None) == "lbfgs":
        raise AttributeError("L-BFGS cannot learn from a stream. Use 'adam' or 'sgd'.")
    return True


def learn_batch(model: Any, schema: Schema, rows: Rows, progress: Progress) -> None:
    """Start a network from a batch of raw rows, or teach it one more."""
    is_first, rows = not model.__sklearn_is_fitted__(), drop_zero_weights(rows)
    if model._is_textbook or not rows.y.shape[1]:
        learn = model._start_stream if is_first else partial(_learn_plainly, model)
        learn(schema, rows, progress)
        return
    stream = model._stream or ({} if is_first else {"n_started": _ROWS_OF_A_FIT})
    is_retyped = is_first or schema.kinds != model.encoder_.schema.kinds
    stream, anew = warm_up(stream, rows, is_retyped)
    rows = anew or rows
    if not rows.has_classes:
        bounds = first_target_bounds(rows.y) if anew else stream.get("bounds")
        bounds = _fitted_bounds(model) if bounds is None else bounds
        rows, bounds = within_target_bounds(rows, bounds)
        stream = stream | {"bounds": bounds}
    if anew:
        model._start_stream(schema, rows, progress)
    else:
        job, graph = _batch_job(model, schema, rows, progress)
        history: State = {}
        for piece in pieces_of(job.rows, job.rng):
            before, own = learner_of(graph, stream), replace(job, rows=piece)
            result = model._update(own, before, history)
            history = result.history
            graph, stream = averaged(
                graph, before, model._calibrate(own, result), piece, stream
            )
        model._publish(job, graph, history)
    model._stream = stream


def _learn_plainly(model: Any, schema: Schema, rows: Rows, progress: Progress) -> None:
    job, graph = _batch_job(model, schema, rows, progress)
    result = model._update(job, graph, {})
    model._publish(job, model._calibrate(job, result), result.history)


def _fitted_bounds(model: Any) -> Array:
    """Three standard deviations of the fitted target, or no bound if it is unscaled."""
    mean, scale = model._y_scaling or np.zeros((2, model.n_outputs_))
    return np.array([mean, 3 * scale])


def _batch_job(
    model: Any, schema: Schema, rows: Rows, progress: Progress
) -> tuple[Job, Graph]:
    """The job for a later batch, and the fitted graph, ready for its new levels."""
    weighted = weigh_classes(
        rows, model._class_factors(rows.class_mass) / model._mean_weight
    )
    encoder, graph = after_batch(model.encoder_, schema, rows.X), model._graph
    if encoder is not model.encoder_:
        graph = with_encoders_after_batch(graph, schema, rows.X)
    rng = make_rng(model.random_state)
    job = Job(
        weighted, encoder, None, rng, raw_inputs=True, raw_target=True, is_batch=True
    )
    return model._watched(job, progress), graph


def _regressor_partial_fit(
    self: Any, X: Table, y: Table, sample_weight: Table = None
) -> Any:
    """Learn from one batch, in one pass at a constant rate.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Unless `fit` came before, the model keeps the first 1,000 rows until it has
        learned the scaling from them. A textbook setting takes it from the first batch.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    self
    """
    with Progress(self, X, y, sample_weight) as progress:
        is_first = not self.__sklearn_is_fitted__()
        schema = self._batch_schema(X)
        rows = self._read_rows(schema, X, y, sample_weight, is_first)
        learn_batch(self, schema, rows, progress)
    return self


def _classifier_partial_fit(
    self: Any, X: Table, y: Table, classes: Table = None, sample_weight: Table = None
) -> Any:
    """Learn from one batch, in one pass at a constant rate.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Unless `fit` came before, the model keeps the first 1,000 rows until it has
        learned the scaling from them. A textbook setting takes it from the first batch.
    y : array-like of shape (n_samples,)
    classes : array-like of shape (n_classes,), default=None
        Every class of the stream. Needed if the first batch lacks some.
    sample_weight : array-like of shape (n_samples,), default=None

    Returns
    -------
    self
    """
    if self.class_weight == "balanced":
        raise ValueError(
            "class_weight='balanced' needs all rows at once. For partial_fit, give a "
            "dictionary of weights."
        )
    with Progress(self, X, y, sample_weight) as progress:
        is_first = not self.__sklearn_is_fitted__()
        schema = self._batch_schema(X)
        if classes is not None and is_first:
            # Repeated, or scikit-learn would warn that the labels look like numbers.
            self._start_classes(np.repeat(np.unique(classes), 3))
        elif classes is not None and not np.array_equal(
            np.unique(classes), self.classes_
        ):
            raise ValueError(f"classes must stay {self.classes_}. Got {classes}.")
        reset = is_first and classes is None
        learn_batch(
            self, schema, self._read_rows(schema, X, y, sample_weight, reset), progress
        )
    return self


def _as_method(function: Callable[..., Any]) -> Any:
    function.__name__ = "partial_fit"
    return available_if(can_stream)(partial_fit_method(function))


regressor_partial_fit = _as_method(_regressor_partial_fit)
classifier_partial_fit = _as_method(_classifier_partial_fit)
