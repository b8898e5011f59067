"""Fitting an encoder, in the way that a model needs."""

from typing import NamedTuple

import numpy as np

from .._utils import Array
from .categories import fit_category, indicator_shares
from .chunks import AllRows
from .columns import CATEGORY, EMPTY, NUMBER_COLUMN
from .curves import fit_curves, needs_curve, quantiles_of, robust_scales
from .encoder import Encoder
from .rows import Rows
from .sampling import sample_size
from .scaling import Scaling
from .schema import Schema
from .summary import Summary, summarize

# Medians and curves come from an evenly spaced sample of at most this many rows.
_SAMPLE_ROWS, _MAX_BINS = 10_000, 256
# A column that is nearly all one value keeps this share of the other values' spread.
_LEAST_SCALE = 0.25
# Fewer rows than this do not show whether a column has a long tail.
_MIN_ROWS_FOR_CURVES = 20


class ColumnNeeds(NamedTuple):
    """What a model needs of its inputs.

    scaling
        "standard" for equal variances, "center" for zero means alone, "isotropic" for
        one scale that keeps the geometry, or "none". For ART, "range" maps the `bounds`
        to the unit cube, and "size" divides by them without a shift. Dates and ordered
        levels have no scale of the user's, so the first four all standardise them.
    is_linear
        Whether numbers may only be scaled. Otherwise curves draw in their tails.
    gaps
        "indicate" fills them in and adds an indicator, "fill" only fills them in, and
        "keep" leaves them to masked distances.
    categories
        "means" gives indicators to the commonest levels, and many levels their target
        means too. "all" has more indicators in place of the means, and "reference" all
        but the first of those. "distance" weighs each column as much as a numeric one.
    """

    scaling: str = "standard"
    is_linear: bool = False
    gaps: str = "indicate"
    categories: str = "means"
    bounds: Array | None = None


def fit_encoder(
    schema: Schema,
    rows: Rows,
    encoding: ColumnNeeds,
    full: AllRows | None = None,
    is_batch: bool = False,
) -> Encoder:
    """Fit all that needs no target. If `rows` are a sample, `full` has them all."""
    categorical = [j for j, kind in enumerate(schema.kinds) if kind == CATEGORY]
    numeric = np.setdiff1d(np.arange(schema.n_columns), categorical).astype(np.intp)
    summary = summarize(schema, full or rows, numeric, categorical)
    step = 1 + len(rows) // sample_size(16 * schema.n_columns, _SAMPLE_ROWS)
    cells = np.sort(rows.X[::step].T).T
    ordered = cells.T[numeric].T
    medians = quantiles_of(ordered, np.array([0.5]))[0]
    spreads = robust_scales(ordered, medians)
    is_number = np.isin(schema.kinds, [NUMBER_COLUMN, EMPTY])[numeric]
    scaling = _numeric_scaling(summary, spreads, encoding, is_number, is_batch)

    is_robust = not encoding.is_linear and encoding.scaling in ("standard", "range")
    has_tails = is_robust and len(rows) >= _MIN_ROWS_FOR_CURVES
    is_curved = has_tails & (summary.scaling.scale > 0) & ~summary.is_binary
    curved = np.flatnonzero(
        is_curved & needs_curve(ordered, summary.bounds, medians, spreads)
    )
    before_curves, knots, values = fit_curves(
        ordered[:, curved],
        spreads[curved],
        summary.bounds[:, curved],
        summary.limits[:, curved],
        to_unit_range=encoding.scaling == "range",
    )

    gappy = np.flatnonzero((summary.gap_share > 0) & (encoding.gaps == "indicate"))
    coding = (
        "all" if is_batch and encoding.categories == "means" else encoding.categories
    )
    categories = [fit_category(mass, coding, is_batch) for mass in summary.level_mass]
    shares = [summary.gap_share[gappy], *map(indicator_shares, categories)]
    parts = [scaling, *(_indicator_scaling(own, encoding) for own in shares)]
    mean, scale = map(np.concatenate, zip(*parts, strict=True))
    curve_of = np.full(len(mean), -1)
    (mean[curved], scale[curved]), curve_of[curved] = before_curves, range(len(curved))
    fill = np.where(np.isnan(medians), summary.scaling.mean, medians)
    return Encoder(
        schema,
        mean,
        scale,
        bounds=summary.limits,
        clips=is_robust
        and encoding.scaling == "standard"
        and (has_tails or not is_batch),
        fill=None if encoding.gaps == "keep" else fill,
        gap_columns=numeric[gappy].tolist(),
        categories=dict(zip(categorical, categories, strict=True)),
        curve_of=curve_of,
        knots=knots,
        values=values,
        marginals=_bin_means(cells, categorical),
    )


def _bin_means(ordered: Array, categorical: list[int]) -> Array:
    """Of sorted columns. A category has the middle level of each bin."""
    n_bins = int(np.clip(len(ordered) // 2, min(len(ordered), 8), _MAX_BINS))
    edges = np.arange(n_bins + 1) * len(ordered) // n_bins
    means = np.add.reduceat(
        ordered / np.diff(edges).repeat(np.diff(edges))[:, None], edges[:-1]
    )
    means[:, categorical] = ordered[(edges[:-1] + edges[1:]) // 2][:, categorical]
    return means


def _numeric_scaling(
    summary: Summary,
    spreads: Array,
    encoding: ColumnNeeds,
    is_number: Array,
    is_batch: bool,
) -> Scaling:
    """The scaling of the numeric columns. `is_number` is false of dates and levels."""
    mean, scale = summary.scaling
    if encoding.bounds is not None:
        lower, upper = encoding.bounds
        if encoding.scaling == "range":
            return Scaling(lower, upper - lower)
        return Scaling(0 * lower, np.maximum(np.abs(lower), np.abs(upper)))
    if encoding.scaling == "isotropic":
        unit = Scaling(mean[is_number], scale[is_number]).isotropic().scale[:1].sum()
        return Scaling(
            mean, np.where(is_number, unit, summary.scaling.open_ended().scale)
        )
    # Standardised, a rare 1 among zeros would be an outlier. In a distance, two equally
    # common values have a variance of one.
    step = np.ptp(summary.bounds, axis=0) / (
        2 if encoding.categories == "distance" else 1
    )
    scale = np.maximum(scale, _LEAST_SCALE * spreads * (scale > 0))
    standard = Scaling(mean, np.where(summary.is_binary, step, scale))
    standard = standard.open_ended() if is_batch else standard
    is_kept = is_number & (encoding.scaling != "standard")
    # Centring changes no distance or slope, and spares single precision.
    mean = np.where(is_kept & (encoding.scaling == "none"), 0, mean)
    return Scaling(mean, np.where(is_kept, 1, standard.scale))


def _indicator_scaling(shares: Array, encoding: ColumnNeeds) -> Scaling:
    """For the indicators of one column, which are 1 in these shares of the rows."""
    ones = np.ones(len(shares))
    if encoding.scaling == "range":  # two levels differ in two indicators
        return Scaling(0 * ones, 2 * ones)
    if encoding.scaling == "size" or (
        encoding.scaling == "none" and encoding.categories != "distance"
    ):
        return Scaling(0 * ones, ones)
    if encoding.categories == "distance":
        # A total variance of one, but no less than two equal levels would have.
        return Scaling(shares, ones * np.sqrt(max(1 - shares @ shares, 0.5)))
    return Scaling(shares, ones)
