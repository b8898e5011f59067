"""``in_domain`` in ONNX."""

from functools import reduce
from typing import Any

import numpy as np

from .._data import DATE, Domain
from .._engine import FEATURES
from ..hybrid import CounterpropagationClassifier, CounterpropagationRegressor
from ._imputing import residuals
from ._modules import nearest_center, without_gaps
from ._table import encode
from ._writer import Writer


def in_domain(writer: Writer, model: Any, cells: str) -> str:
    model.in_domain(model.encoder_.schema.example())  # raises if it has no domain
    faults = _faults(writer, model.domain_, cells)
    if isinstance(model, CounterpropagationRegressor | CounterpropagationClassifier):
        faults.append(_is_far_from_units(writer, model, cells))
    return writer.Not(writer.Reshape(reduce(writer.Or, faults), [-1]))


def _faults(writer: Writer, domain: Domain, cells: str) -> list[str]:
    """As ``Domain.contains``, with a column for each reason to be outside."""

    def in_any_column(is_marked: str) -> str:
        return writer.Greater(writer.row_sums(writer.number(is_marked)), 0.0)

    n_gaps = writer.row_sums(writer.number(writer.IsNaN(cells)))
    gap_shares = writer.Div(n_gaps, float(len(domain.lower)))
    faults = [
        in_any_column(writer.Less(cells, domain.lower)),
        in_any_column(writer.Greater(cells, domain.upper)),
        writer.Greater(gap_shares, domain.gap_limit),
        writer.Equal(gap_shares, 1.0),
    ]
    if domain.factors:
        sizes = writer.Abs(residuals(writer, domain.factors, cells))
        faults.append(in_any_column(writer.Greater(sizes, domain.residual_limit)))
    return faults


def _is_far_from_units(writer: Writer, model: Any, cells: str) -> str:
    encoder = model.encoder_
    is_date = np.equal(encoder.schema.kinds, DATE)
    is_later = writer.Greater(cells, np.where(is_date, encoder.marginals[-1], np.inf))
    x = encode(writer, encoder, writer.Where(is_later, np.nan, cells))
    centers = model.network_.to_graph().weights_of(FEATURES)["centers"]
    winners = writer.Gather(centers, nearest_center(writer, x, centers))
    offsets, is_present = without_gaps(writer, writer.Sub(x, winners))
    squares = writer.row_sums(writer.Mul(offsets, offsets))
    mean_squares = writer.Div(squares, writer.Max(writer.row_sums(is_present), 1.0))
    return writer.Greater(mean_squares, model.domain_radius_**2 / encoder.width)
