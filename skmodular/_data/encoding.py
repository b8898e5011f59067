"""Fitting an encoder, in the way that a model needs."""

from dataclasses import replace
from functools import partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from .._utils import Array
from .calendar_encoding import with_calendars
from .categories import Category, fit_category, indicator_shares
from .chunks import AllRows
from .curves import fit_curves, medians_of, needs_curve, robust_scales
from .encoder import Encoder
from .imputing import fit_imputer
from .kinds import CATEGORY, DATE, EMPTY, NUMBER_COLUMN
from .monotone import Monotone
from .rows import Rows
from .sampling import sample_size
from .scaling import Scaling, column_bounds
from .schema import Schema, column_positions
from .summary import Summary, summarize
from .typos import plausible_ranges, without_typos

# Medians and curves come from an evenly spaced sample of at most this many rows.
_SAMPLE_ROWS = 10_000
# A row of the sample counts as this many copies against the limit on memory.
_SAMPLE_COPIES = 16
_MOST_UNPOOLED_LEVELS = 2000
# The number of bins that describe a column's distribution.
_MIN_BINS = 8
_MAX_BINS = 256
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
        Whether numbers may only be scaled. Otherwise curves compress their tails.
    gaps
        "indicate" fills them in and adds an indicator, "fill" only fills them in, and
        "keep" leaves them to masked distances.
    categories
        "means" gives indicators to the commonest levels, and many levels their target
        means too. "all" has more indicators in place of the means, and "reference" all
        but the first of those. "distance" weighs each column as much as a numeric one.
    unpooled
        The columns in which every level needs an indicator, IDs aside: each choice of
        columns, after the name of the parameter that made it.
    derives_inputs
        Whether, unless it is linear, the model gets the calendars of dates and has its
        gaps filled from the other columns. Clusterers and textbook settings do not.
    has_fixed_units
        Whether a stream's units stay where its first rows put them. A later date then
        counts as the last of those, or its rows would leave all units behind.
    monotone
        The columns whose order must be kept. No value of theirs is read as missing, and
        they fill no other column's gaps.
    hides_monotone
        Whether those columns are encoded as constants, for a model that could not keep
        their order otherwise.
    """

    scaling: str = "standard"
    is_linear: bool = False
    gaps: str = "indicate"
    categories: str = "means"
    bounds: Array | None = None
    derives_inputs: bool = True
    has_fixed_units: bool = False
    monotone: Monotone | None = None
    hides_monotone: bool = False
    unpooled: tuple[tuple[str, tuple[Any, ...] | None], ...] = ()

    def are_free(self, schema: Schema) -> Array:
        """For each of the user's columns, whether it has no monotone constraint."""
        if not self.monotone:
            return np.ones(schema.n_columns, bool)
        return self.monotone.are_free(schema)


def fit_encoder(
    schema: Schema,
    rows: Rows,
    encoding: ColumnNeeds,
    full: AllRows | None = None,
    is_batch: bool = False,
) -> Encoder:
    """Fit what all splits share. If `rows` are a sample, `full` has them all."""
    is_free = encoding.are_free(schema)
    if encoding.is_linear or not encoding.derives_inputs:
        return _plain_encoder(schema, rows, encoding, full, is_batch)
    plausible = {}
    # A stream may yet drift that far, and a distance has a place for any value.
    if rows.has_values and encoding.gaps == "indicate" and not is_batch:
        numbers = np.flatnonzero(np.equal(schema.kinds, NUMBER_COLUMN) & is_free)
        plausible = plausible_ranges(_spaced_sample(rows), numbers)
    if plausible:
        cleaned = methodcaller("with_inputs", partial(without_typos, ranges=plausible))
        rows = cleaned(rows)
        full = full and full.map(cleaned)
    encoder = _plain_encoder(schema, rows, encoding, full, is_batch)
    sample = _spaced_sample(rows)
    imputer = None
    if encoder.fill is not None:
        free_cells = np.where(is_free, sample.X, np.nan)
        imputer = fit_imputer(free_cells[:, encoder.numeric_columns])
    encoder = replace(encoder, plausible=plausible, imputer=imputer)
    if is_batch and encoding.has_fixed_units:
        encoder = _with_fixed_dates(encoder, sample.X)
    waves = _wave_scaling(encoding)
    indicators = partial(_indicator_scaling, encoding=encoding)
    return with_calendars(encoder, sample, waves, indicators, is_batch)


def _with_fixed_dates(encoder: Encoder, cells: Array) -> Encoder:
    columns = encoder.numeric_columns
    is_date = np.equal(encoder.schema.kinds, DATE)[columns]
    seen = np.nan_to_num(column_bounds(cells[:, columns]))
    bounds = np.where(is_date, seen, encoder.bounds)
    return replace(encoder, bounds=bounds, widens_dates=False)


def _spaced_sample(rows: Rows) -> Rows:
    size = sample_size(_SAMPLE_COPIES * rows.X.shape[1], _SAMPLE_ROWS)
    return rows[:: 1 + len(rows) // size]


def _plain_encoder(
    schema: Schema,
    rows: Rows,
    encoding: ColumnNeeds,
    full: AllRows | None,
    is_batch: bool,
) -> Encoder:
    """Each column's scaling, curve and indicators, from that column alone."""
    categorical = [j for j, kind in enumerate(schema.kinds) if kind == CATEGORY]
    numeric = np.setdiff1d(np.arange(schema.n_columns), categorical).astype(np.intp)
    is_number = np.isin(schema.kinds, [NUMBER_COLUMN, EMPTY])[numeric]
    summary = summarize(schema, full or rows, numeric, categorical)

    # Each column is sorted by itself, with its gaps last.
    cells = np.sort(_spaced_sample(rows).X.T).T
    ordered = cells.T[numeric].T
    medians = medians_of(ordered)
    spreads = robust_scales(ordered, medians)
    fill = np.where(np.isnan(medians), summary.scaling.mean, medians)

    gappy = np.flatnonzero((summary.gap_share > 0) & (encoding.gaps == "indicate"))
    categories = _fit_categories(schema, categorical, summary, encoding, is_batch)
    indicator_groups = [summary.gap_share[gappy], *map(indicator_shares, categories)]
    scalings = [_numeric_scaling(summary, spreads, encoding, is_number, is_batch)]
    scalings += [_indicator_scaling(shares, encoding) for shares in indicator_groups]
    mean = np.concatenate([scaling.mean for scaling in scalings])
    scale = np.concatenate([scaling.scale for scaling in scalings])
    is_hidden = encoding.hides_monotone & ~encoding.are_free(schema)[numeric]
    # A column of scale zero is encoded as zero. The numeric columns come first.
    scale[: len(numeric)][is_hidden] = 0

    is_robust = not encoding.is_linear and encoding.scaling in ("standard", "range")
    has_curves = is_robust and len(rows) >= _MIN_ROWS_FOR_CURVES
    is_continuous = (summary.scaling.scale > 0) & ~summary.is_binary
    has_long_tail = needs_curve(ordered, summary.bounds, medians, spreads)
    curved = np.flatnonzero(has_curves & is_continuous & has_long_tail & ~is_hidden)
    before_curves, knots, values = fit_curves(
        ordered[:, curved],
        spreads[curved],
        summary.bounds[:, curved],
        summary.limits[:, curved],
        to_unit_range=encoding.scaling == "range",
    )
    mean[curved] = before_curves.mean
    scale[curved] = before_curves.scale
    curve_of = np.full(len(mean), -1)
    curve_of[curved] = np.arange(len(curved))

    # A small first batch says too little about the range of the rest of its stream.
    knows_range = has_curves or not is_batch
    return Encoder(
        schema,
        mean,
        scale,
        bounds=summary.limits,
        clips=is_robust and encoding.scaling == "standard" and knows_range,
        fill=None if encoding.gaps == "keep" else fill,
        gap_columns=numeric[gappy].tolist(),
        categories=dict(zip(categorical, categories, strict=True)),
        curve_of=curve_of,
        knots=knots,
        values=values,
        marginals=_bin_means(cells, categorical),
    )


def _fit_categories(
    schema: Schema,
    columns: list[int],
    summary: Summary,
    encoding: ColumnNeeds,
    is_batch: bool,
) -> list[Category]:
    coding = encoding.categories
    if is_batch and coding == "means":  # a stream has no target means
        coding = "all"
    unpooled = {
        j
        for parameter, chosen in encoding.unpooled
        for j in column_positions(chosen, schema.n_columns, schema.names, parameter)
    }

    def category(j: int, mass: Array) -> Category:
        pools = j not in unpooled or j in schema.ids
        if not pools:
            _require_few_levels(int(np.count_nonzero(mass)), schema.labels[j])
        reference = np.nan
        if coding == "reference" and j in schema.first_levels:
            reference = schema.code_of(j, schema.first_levels[j])
        return fit_category(mass, coding, is_batch, pools, reference)

    return list(map(category, columns, summary.level_mass))


def _require_few_levels(n_levels: int, name: str) -> None:
    if n_levels > _MOST_UNPOOLED_LEVELS:
        raise ValueError(
            f"Column {name!r} has {n_levels:,} levels, and EM takes up to "
            f"{_MOST_UNPOOLED_LEVELS:,}, since each needs a coefficient. Join levels, "
            "leave the column out, or use solver='gradient'."
        )


def _bin_means(ordered: Array, categorical: list[int]) -> Array:
    """The means of equal bins of sorted columns; for a category, the middle level."""
    n_rows = len(ordered)
    n_bins = int(np.clip(n_rows // 2, min(n_rows, _MIN_BINS), _MAX_BINS))
    edges = np.arange(n_bins + 1) * n_rows // n_bins
    sizes = np.diff(edges)
    means = np.add.reduceat(ordered / sizes.repeat(sizes)[:, None], edges[:-1])
    middles = (edges[:-1] + edges[1:]) // 2
    means[:, categorical] = ordered[middles][:, categorical]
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
        numbers = Scaling(mean[is_number], scale[is_number]).isotropic()
        shared_scale = numbers.scale[0] if is_number.any() else 0.0
        separate_scales = summary.scaling.open_ended().scale
        return Scaling(mean, np.where(is_number, shared_scale, separate_scales))
    standard = _standard_scaling(summary, spreads, encoding)
    if is_batch:
        standard = standard.open_ended()
    keeps_scale = is_number & (encoding.scaling != "standard")
    # Centring changes no distance or slope, and avoids rounding in single precision.
    mean = np.where(keeps_scale & (encoding.scaling == "none"), 0, mean)
    return Scaling(mean, np.where(keeps_scale, 1, standard.scale))


def _standard_scaling(
    summary: Summary, spreads: Array, encoding: ColumnNeeds
) -> Scaling:
    """Standardisation, except where it would turn a rare value into an outlier."""
    mean, scale = summary.scaling
    scale = np.maximum(scale, _LEAST_SCALE * spreads * (scale > 0))
    binary_scale = np.ptp(summary.bounds, axis=0)
    if encoding.categories == "distance":
        # Two equally common values then have a variance of one.
        binary_scale = binary_scale / 2
    return Scaling(mean, np.where(summary.is_binary, binary_scale, scale))


def _indicator_scaling(shares: Array, encoding: ColumnNeeds) -> Scaling:
    """For the indicators of one column, which are 1 in these shares of the rows."""
    zeros = np.zeros(len(shares))
    ones = np.ones(len(shares))
    if encoding.scaling == "range":  # two levels differ in two indicators
        return Scaling(zeros, 2 * ones)
    if encoding.scaling == "size":
        return Scaling(zeros, ones)
    if encoding.categories == "distance":
        # A total variance of one, but no less than two equal levels would have.
        return Scaling(shares, ones * np.sqrt(max(1 - shares @ shares, 0.5)))
    return Scaling(zeros if encoding.scaling == "none" else shares, ones)


def _wave_scaling(encoding: ColumnNeeds) -> Scaling:
    """A cosine and its sine together weigh as much as one numeric column."""
    if encoding.scaling == "range":
        return Scaling(np.array([-1.0]), np.array([4.0]))
    return Scaling.identity(1)
