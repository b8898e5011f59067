"""What a committee's parameters and folds say about how to combine its members."""

from dataclasses import dataclass

from .._data import Monotone
from ._losses import Deviance


@dataclass(frozen=True)
class Plan:
    """`has_final` says that one more model of each member has learned from all rows."""

    has_defaults: bool
    deviance: Deviance | None
    has_users_splits: bool
    monotone: Monotone | None = None
    has_final: bool = False
