"""The base of every estimator."""

from functools import wraps
from typing import Any, cast

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from .blocks import map_blocks
from .chunks import AllRows, Chunks
from .dask_arrays import aligned, is_dask
from .inputs import (
    Method,
    check_table,
    chunk_by_chunk,
    is_clean,
    nameless,
    placeholder,
)
from .params import check_params
from .rows import Rows
from .stored import Stored
from .threads import jobs_of, serial_blas
from .types import Array, Rng, Seed, Table
from .views import Readable, as_floats
from .weights import check_weights


def fit_method(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was on failure.

    The undo is shallow: `method` replaces fitted arrays and never writes in them.
    """
    reporting = with_callbacks(method)
    if method.__name__ == "partial_fit":
        reporting = chunk_by_chunk(reporting)

    @wraps(method)
    def guarded(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        check_params(estimator)
        before = vars(estimator).copy()
        try:
            with serial_blas, jobs_of(estimator):
                return reporting(estimator, *args, **kwargs)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Method, guarded)


def make_rng(random_state: Seed) -> Rng:
    """A generator for scikit-learn's kind of `random_state`."""
    if isinstance(random_state, int | np.integer):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))


def seeded_clone(estimator: Any, rng: Rng) -> Any:
    """A clone of the user's estimator, with every seed that it leaves open drawn."""
    names = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(
        **{n: int(rng.integers(2**31 - 1)) for n in names}
    )


class Estimator(
    CallbackSupportMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, Stored
):
    """An estimator that predicts, transforms and reports its progress."""

    _allows_nan = False
    _fits_chunks = False  # whether `fit` can leave a Dask array on its workers

    def _checked(self, X: Table) -> Readable:
        """`X` as floats, with the columns that the model was fitted on."""
        self._require_fitted()
        return X if is_clean(self, X) else self._validated(X, reset=False)

    def _validated(self, X: Table, reset: bool, **target: Any) -> Any:
        """`X` as floats, and with a `y` the pair of them."""
        finite = "allow-nan" if self._allows_nan else True
        checked = check_table(self, X, reset, ensure_all_finite=finite, **target)
        X = as_floats(checked[0] if target else checked)
        if self._allows_nan:
            _refuse_empty_rows(X)
        return (X, checked[1]) if target else X

    def _read(self, X: Table, y: Table, sample_weight: Table, reset: bool) -> Rows:
        """Check the data, and give it as floats."""
        X = as_floats(self._validated(X, reset))
        return Rows(X, np.empty((len(X), 0)), check_weights(sample_weight, len(X)))

    def _read_all(
        self, X: Table, y: Table, sample_weight: Table, reset: bool
    ) -> AllRows:
        """As `_read`, but the chunks of a Dask array are read where they are."""
        if not (is_dask(X) and self._fits_chunks):
            return self._read(X, y, sample_weight, reset)
        X_chunks, y, sample_weight = aligned(X, y, sample_weight)
        outline = None if y is None else self._outline(y)
        n_rows = 1 if outline is None else len(outline)
        first = self._read(placeholder(X, n_rows), outline, None, reset)
        twin, width = nameless(self), first.X.shape[1] + first.y.shape[1]
        return Chunks.of(
            lambda X, y: twin._read(X, y, None, False),
            X_chunks,
            y,
            sample_weight,
            width,
        )

    def _outline(self, y: Any) -> Array:
        """A few targets that show the shape, or the classes, of a Dask array."""
        return np.zeros((1, *y.shape[1:]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = self._allows_nan, True
        return tags

    def _require_fitted(self) -> None:
        # check_is_fitted builds the tags, which takes as long as predicting a row.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call 'fit' first."
            )

    @property
    def _feature_names(self) -> list[str] | None:
        names = getattr(self, "feature_names_in_", None)
        return None if names is None else list(names)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # Callbacks travel to a search's workers, but are no part of a model.
        if self.__sklearn_is_fitted__():
            state.pop("_skl_callbacks", None)
        return state


def _refuse_empty_rows(X: Readable) -> None:
    def is_empty(X: Array) -> Any:
        suspect = np.isnan(X[:, 0])
        return np.isnan(X).all(axis=1) if suspect.any() else suspect

    if (empty := map_blocks(is_empty, X)).any():
        raise ValueError(
            f"Row {empty.argmax()} of X is all NaN, so it is near no unit. Drop it."
        )
