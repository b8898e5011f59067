"""The base of every estimator."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from .params import check_params
from .stored import Stored
from .threads import serial_blas
from .types import Array, Rng, Seed, Table

Method = TypeVar("Method", bound=Callable[..., Any])


def fit_method(method: Method) -> Method:
    """Check the parameters first, and leave the estimator as it was on failure.

    The undo is shallow: `method` replaces fitted arrays and never writes in them.
    """
    reporting = with_callbacks(method)

    @wraps(method)
    def guarded(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        check_params(estimator)
        before = vars(estimator).copy()
        try:
            with serial_blas():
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

    def _checked(self, X: Table) -> Array:
        """`X` as a float array with the columns that the model was fitted on."""
        self._require_fitted()
        return self._validated(X, reset=False)

    def _validated(self, X: Table, reset: bool, **target: Any) -> Any:
        """`X` as floats, and with a `y` the pair of them."""
        finite = "allow-nan" if self._allows_nan else True
        checked = validate_data(
            self, X, dtype=np.float64, reset=reset, ensure_all_finite=finite, **target
        )
        if self._allows_nan:
            is_missing = np.isnan(checked[0] if target else checked)
            if is_missing.any() and (is_empty := is_missing.all(axis=1)).any():
                raise ValueError(
                    f"Row {is_empty.argmax()} of X is all NaN, so it is near no unit. "
                    "Drop it."
                )
        return checked

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_nan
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
