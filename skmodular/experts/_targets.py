"""Checking a target, and its exposure, against a family."""

import numpy as np

from .._data import Rows
from .._families import FAMILIES
from .._utils import Array, Table


def read_exposure(exposure: Table, n_rows: int, family: str) -> Array | None:
    if exposure is None:
        return None
    if not FAMILIES[family].is_count:
        raise ValueError(
            f"family={family!r} takes no exposure. Use 'poisson', "
            "'negative_binomial' or 'binomial'."
        )
    values = np.asarray(exposure, float)
    if (
        values.shape not in ((), (n_rows,))
        or not (np.isfinite(values) & (values > 0)).all()
    ):
        raise ValueError(
            "exposure must be one positive number, "
            f"or one for each of the {n_rows} rows."
        )
    return np.broadcast_to(values, n_rows).copy()


def check_targets(rows: Rows, name: str) -> None:
    family = FAMILIES[name]
    if not family.is_location_scale and rows.y.shape[1] > 1:
        raise ValueError(
            f"family={name!r} takes one target, but y has {rows.y.shape[1]}. "
            "Fit a model for each."
        )
    exposure = np.ones(len(rows)) if rows.exposure is None else rows.exposure
    if need := family.refusal(rows.y, exposure[:, None]):
        raise ValueError(
            f"family={name!r} needs {need}, but y runs from {rows.y.min():g} to "
            f"{rows.y.max():g}. Choose a family that suits the target."
        )
