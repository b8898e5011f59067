"""The base of every estimator, and the first step of a fit: reading the table."""

from collections.abc import Callable
from dataclasses import replace
from inspect import get_annotations
from typing import Any

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    is_classifier,
)
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import validate_data

from .._data import (
    Chunks,
    Encoder,
    Readable,
    Rows,
    Schema,
    as_floats,
    check_weights,
    in_local_times,
    is_dask,
    placeholder,
    read_groups,
    refuse_dask,
    with_later_columns,
    with_local_times,
    with_possible_codes,
    with_room_for_levels,
)
from .._utils import Array, Table, storable
from .stream_state import Stream

# Checks the targets of some rows, and gives them with a column each.
TargetReader = Callable[[Table], Readable]


@storable
class Estimator(
    CallbackSupportMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
    BaseEstimator,
):
    """An estimator that predicts, transforms and reports its progress."""

    encoder_: Encoder
    _stream: Stream | None = None
    _importances: Array | None = None
    _y_is_flat: bool = False
    _takes_gaps = True
    _fits_chunks = True  # whether `fit` can leave a Dask collection on its workers

    def _read(self, X: Table) -> Readable:
        """New rows, as floats with a column for each of the user's."""
        self._require_fitted()
        return as_floats(self._read_unconverted(X, self.encoder_.schema))

    def _read_unconverted(self, X: Table, schema: Schema) -> Any:
        refuse_dask(self, X)
        # scikit-learn's check takes longer than predicting a row.
        if schema.names or not isinstance(X, np.ndarray):
            self._check_names(X)
        return schema.read(X, type(self).__name__)

    def _check_lazy_columns(self, X: Table, schema: Schema) -> None:
        head = placeholder(X)
        self._check_names(head)
        schema.require_width(head.shape[1], type(self).__name__)

    def _check_names(self, X: Table) -> None:
        try:
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        except ValueError as error:
            if "same order" in str(error):
                names = self.feature_names_in_.tolist()
                raise ValueError(f"{error}Pass the columns as {names}.") from None
            raise

    def _training_schema(self, X: Table, reset: bool, finds_ids: bool = True) -> Schema:
        """The schema for reading training rows. `reset` starts a new model."""
        if not reset:
            return self.encoder_.schema
        if not self._fits_chunks:
            refuse_dask(self, X)
        self._forget()
        schema = Schema.of(
            X,
            self._takes_gaps,
            self._known_schemas(),
            finds_ids=finds_ids,
            warns=not self._may_read_text,
        )
        validate_data(self, placeholder(X) if is_dask(X) else X, skip_check_array=True)
        self.n_features_in_ = schema.n_columns
        return schema

    def _forget(self) -> None:
        """Drop the fitted attributes, and the private state that the classes declare.

        Other private attributes are scikit-learn's, such as the callbacks.
        """
        kinds = (kind for kind in type(self).__mro__ if issubclass(kind, Estimator))
        declared = {name for kind in kinds for name in get_annotations(kind)}
        for name in list(vars(self)):
            is_fitted = name in declared if name.startswith("_") else name.endswith("_")
            if is_fitted:
                delattr(self, name)

    def _far_cells(self, cells: Array) -> Array:
        """The cells that the kind of model adds to those outside its ``domain_``."""
        return np.zeros(cells.shape, bool)

    def _known_schemas(self) -> list[Schema]:
        """Those of the fitted parts that the estimator was given."""
        return []

    @property
    def _may_read_text(self) -> bool:
        """Whether some part gets the user's own table, with its sentences."""
        return False

    @property
    def _warms_up(self) -> bool:
        """Whether a stream keeps its first rows, and judges the columns on them all."""
        return False

    def _batch_schema(self, X: Table) -> Schema:
        """The schema for a stream's batch, with the new levels that have room."""
        if not self.__sklearn_is_fitted__():
            schema = self._training_schema(X, reset=True, finds_ids=not self._warms_up)
            return with_possible_codes(schema, X) if self._warms_up else schema
        self._check_names(X)
        before = self.encoder_.schema
        schema = with_local_times(before, X)
        stream = self._stream
        if not (stream and stream.kept):
            return with_room_for_levels(self.encoder_, schema, X)
        if schema is not before:
            cells = in_local_times(stream.kept.X, before, schema)
            self._stream = replace(stream, kept=replace(stream.kept, X=cells))
        return with_later_columns(schema, X)

    def _stream_so_far(self, n_fitted_rows: int) -> Stream | None:
        """None for a first batch. A model from `fit` counts as `n_fitted_rows`."""
        if not self.__sklearn_is_fitted__():
            return None
        return self._stream or Stream(n_started=n_fitted_rows)

    def _has_other_kinds(self, schema: Schema) -> bool:
        """Whether a batch has shown what a column holds, which was empty till now."""
        return self.__sklearn_is_fitted__() and (
            schema.kinds != self.encoder_.schema.kinds
        )

    def _read_rows(
        self,
        schema: Schema,
        X: Table,
        y: Table,
        sample_weight: Table,
        reset: bool,
        groups: Table = None,
    ) -> Any:
        """Checked `Rows`; for a Dask collection, `Chunks` that stay where they are."""
        is_lazy = is_dask(X) and self._fits_chunks
        if is_lazy:
            self._check_lazy_columns(X, schema)
        else:
            cells = self._read_unconverted(X, schema)
        target, n_targets = self._target_reader(y, reset)
        has_classes = bool(target) and is_classifier(self)

        def rows_of(cells: Any, y: Table, sample_weight: Table = None) -> Rows:
            X = as_floats(cells)
            y = target(y) if target else np.empty((len(X), 0))
            check_consistent_length(range(len(X)), range(len(y)))
            return Rows(X, y, check_weights(sample_weight, len(X)), has_classes)

        if not is_lazy:
            rows = rows_of(cells, y, sample_weight)
            return replace(rows, subjects=read_groups(groups, len(rows)))
        return Chunks.of(
            lambda X, y: rows_of(schema.read(X), y),
            [X, y if target else None, sample_weight, groups],
            schema.n_columns + n_targets,
        )

    def _target_reader(self, y: Table, reset: bool) -> tuple[TargetReader | None, int]:
        """How to read the targets, and their width. `reset` learns their form."""
        return None, 0

    @property
    def _class_labels(self) -> Array | None:
        return None

    @property
    def _class_weight(self) -> Any:
        return None

    def _require_fitted(self) -> None:
        # check_is_fitted builds the tags, which takes as long as predicting a row.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._takes_gaps
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        # Callbacks travel to a search's workers, but are no part of a model.
        if self.__sklearn_is_fitted__():
            state.pop("_skl_callbacks", None)
        return state
