"""Checking a target, and its exposure, against a family."""

from dataclasses import replace

import numpy as np

from .._data import Rows
from .._families import FamilyLike, family_of
from .._utils import Array, Table


def read_exposure(exposure: Table, n_rows: int, family: FamilyLike) -> Array | None:
    if exposure is None:
        return None
    if not family_of(family).is_count:
        raise ValueError(
            f"family={family!r} takes no exposure. Use 'poisson', "
            "'negative_binomial' or 'binomial'."
        )
    values = np.asarray(exposure, dtype=float)
    is_positive = np.isfinite(values) & (values > 0)
    if values.shape not in ((), (n_rows,)) or not is_positive.all():
        raise ValueError(
            "exposure must be one positive number, "
            f"or one for each of the {n_rows} rows."
        )
    return np.broadcast_to(values, n_rows).copy()


def check_targets(rows: Rows, name: FamilyLike) -> None:
    family = family_of(name)
    if not family.is_location_scale and rows.y.shape[1] > 1:
        raise ValueError(
            f"family={name!r} takes one target, but y has {rows.y.shape[1]}. "
            "Fit a model for each."
        )
    need = family.refusal(rows.y, _exposure_of(rows)[:, None])
    if need:
        raise ValueError(
            f"family={name!r} needs {need}, but y runs from {rows.y.min():g} to "
            f"{rows.y.max():g}. Choose a family that suits the target."
        )


def with_exposure(rows: Rows) -> Rows:
    """The rows with their exposure as a last column of the target."""
    return replace(rows, y=np.column_stack([rows.y, _exposure_of(rows)]))


def _exposure_of(rows: Rows) -> Array:
    return np.ones(len(rows)) if rows.exposure is None else rows.exposure
