"""Checking a target, and its exposure, against a family."""

from dataclasses import replace

import numpy as np

from .._data import Rows
from .._families import Family, FamilyLike, Point, family_of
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
    exposure = _exposure_of(rows)[:, None]
    need = family.refusal(rows.y, exposure)
    is_checked = bool(need) or family.is_location_scale or rows.has_classes
    if not (is_checked or _is_possible(family, rows.y, exposure)):
        need = "a finite log density at every y"
    if need:
        raise ValueError(
            f"family={name!r} needs {need}, but y runs from {rows.y.min():g} to "
            f"{rows.y.max():g}. Choose a family that suits the target."
        )


def _is_possible(family: Family, y: Array, exposure: Array) -> bool:
    zeros = np.zeros(y.shape)
    with np.errstate(all="ignore"):
        kernels = family.log_kernel(Point(zeros, y, exposure, zeros))
        return bool(np.isfinite(kernels + family.constant(y, exposure)).all())


def with_exposure(rows: Rows) -> Rows:
    """The rows with their exposure as a last column of the target."""
    return replace(rows, y=np.column_stack([rows.y, _exposure_of(rows)]))


def _exposure_of(rows: Rows) -> Array:
    return np.ones(len(rows)) if rows.exposure is None else rows.exposure
