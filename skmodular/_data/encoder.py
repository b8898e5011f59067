"""The encoder: everything between the user's columns and what a solver sees."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._utils import Array, Table
from .blocks import map_blocks
from .calendars import (
    Calendar,
    calendar_inputs,
    calendar_slopes,
    input_names,
    n_inputs,
    without_clock,
)
from .categories import (
    Category,
    has_reference_level,
    n_indicators,
    n_means,
    positions,
    recoded,
    strongest_levels,
)
from .curves import N_KNOTS, apply_curves
from .dtypes import LOCAL_TIMES
from .imputing import Imputer
from .kinds import EMPTY, NUMBER_COLUMN, ORDERED
from .record import Record
from .scaling import Scaling
from .schema import OTHER, Schema
from .typos import without_typos
from .views import as_floats

# An encoder that has seen no rows takes each column as normal, in this many bins.
_N_NORMAL_BINS = 32


@dataclass(frozen=True, eq=False)
class Encoder(Record):
    """The fitted map from a table's columns to a model's inputs, and back.

    It first *expands* the table. The numeric columns come first, then an indicator for
    each of those that had gaps, then each categorical column's indicators and target
    means, and then each date's calendar. It then scales each expanded column, and draws
    in the tails of some.

    Parameters
    ----------
    schema : Schema
    mean, scale : ndarray of shape (n_encoded,)
        The centre and scale of each expanded column. A constant one has a scale of 0.
    bounds : ndarray of shape (2, n_numeric)
        The values of each numeric column that are not absurdly far from the training
        rows.
    clips : bool
        Whether a value beyond the ``bounds`` counts as the nearer bound.
    fill : ndarray of shape (n_numeric,) or None
        What a gap is read as. None leaves it missing.
    gap_columns : list of int
        The numeric columns that have an indicator of their gaps.
    categories : dict
        The encoding of each categorical column, by its position.
    curve_of : ndarray of shape (n_encoded,)
        Each column's row in ``knots`` and ``values``, or -1 if it has no curve.
    knots, values : ndarray of shape (n_curves, n_knots)
        Piecewise linear curves, which apply after the scaling.
    marginals : ndarray of shape (n_bins, n_features)
        Each column's distribution, as the means of bins of its sorted training cells.
    calendars : dict, default={}
        The time of day, weekday and time of year that each date adds, by its position.
    imputer : object, default=None
        Fills a gap from the other numeric columns, in place of ``fill``.
    plausible : dict, default={}
        For each column that had typos, the range outside which a value is missing.
    widens_dates : bool, default=True
        Whether the ``bounds`` of dates follow a stream, as those of numbers do.

    Examples
    --------
    >>> import pandas as pd
    >>> from skmodular import MixtureOfExperts
    >>> X = pd.DataFrame({"age": [9, None, 4], "tree": ["oak", "ash", "elm"]})
    >>> encoder = MixtureOfExperts(1, solver="em").fit(X, [5, 1, 2]).encoder_
    >>> encoder.get_feature_names_out().tolist()
    ['age', 'age is missing', 'tree=elm', 'tree=oak']
    >>> encoder.reference_levels
    {'tree': 'ash'}
    """

    schema: Schema
    mean: Array
    scale: Array
    bounds: Array
    clips: bool
    fill: Array | None
    gap_columns: list[int]
    categories: dict[int, Category]
    curve_of: Array
    knots: Array
    values: Array
    marginals: Array
    calendars: dict[int, Calendar] = field(default_factory=dict)
    imputer: Imputer | None = None
    plausible: dict[int, Array] = field(default_factory=dict)
    widens_dates: bool = True

    def transform(self, X: Table) -> Array:
        """Return the numbers that the model sees of a table."""
        return map_blocks(self.encode, as_floats(self.schema.read(X)), width=self.width)

    def inverse_transform(self, encoded: Array) -> Any:
        """Return encoded rows as a data frame with the user's columns and levels."""
        return self.schema.to_frame(self.decode(np.asarray(encoded, float)))

    def get_feature_names_out(self) -> Array:
        """Return the name of each encoded column."""
        labels = self.schema.labels
        names = [labels[j] for j in self.numeric_columns]
        names += [f"{labels[j]} is missing" for j in self.gap_columns]
        for j, category in self.categories.items():
            levels = self._slot_names(j)
            if has_reference_level(category):
                levels = levels[1:]
            names += [f"{labels[j]}={level}" for level in levels]
            n_slopes = len(category["slopes"])
            means = range(n_means(category) - n_slopes)
            names += [f"{labels[j]} target mean {k}" for k in means]
            names += [f"{labels[j]} target slope {k}" for k in range(n_slopes)]
        for j, calendar in self.calendars.items():
            names += [f"{labels[j]} {name}" for name in input_names(calendar)]
        return np.array(names, dtype=object)

    @property
    def reference_levels(self) -> dict[str, Any]:
        """The level that has no indicator, for each column that has such a level."""
        return {
            self.schema.labels[j]: self._slot_names(j)[0]
            for j, category in self.categories.items()
            if has_reference_level(category)
        }

    @property
    def width(self) -> int:
        """The number of encoded columns."""
        return len(self.mean)

    @property
    def has_curves(self) -> bool:
        """Whether any column's tails are drawn in."""
        return bool((self.curve_of >= 0).any())

    @cached_property
    def numeric_columns(self) -> Array:
        """The user's columns that are numbers, dates, durations or ordered levels."""
        columns = np.arange(self.schema.n_columns)
        return np.setdiff1d(columns, list(self.categories)).astype(np.intp)

    @cached_property
    def sources(self) -> Array:
        """The user's column behind each encoded one."""
        widths = [
            n_indicators(category) + n_means(category)
            for category in self.categories.values()
        ]
        categorical = np.repeat(list(self.categories), widths)
        dates = np.repeat(
            list(self.calendars), list(map(n_inputs, self.calendars.values()))
        )
        sources = np.r_[self.numeric_columns, self.gap_columns, categorical, dates]
        return sources.astype(np.intp)

    @property
    def scaling(self) -> Scaling:
        """The mean and scale together."""
        return Scaling(self.mean, self.scale)

    @cached_property
    def unit(self) -> float:
        """The typical scale of the columns that came as numbers."""
        scales = self.scale[self._has_user_scale]
        typical = np.hypot.reduce(scales, initial=0) / np.sqrt(len(scales) or 1)
        return float(typical) or 1.0

    @cached_property
    def geometry(self) -> Array:
        """Factors that give the other expanded columns that scale too."""
        return np.where(self._has_user_scale, 1, self.unit / self.scaling.divisor)

    def expand(self, cells: Array) -> Array:
        """Take cells to expanded columns, still in the user's scale."""
        cells = without_typos(cells, self.plausible)
        numbers = cells[:, self.numeric_columns] if self.categories else cells
        if self.fill is not None and np.isnan(numbers).any():
            if self.imputer:
                numbers = self.imputer.fill(numbers, self.bounds)
            numbers = np.where(np.isnan(numbers), self.fill, numbers)
        if self.width == numbers.shape[1]:
            return numbers
        parts = [numbers, np.isnan(cells[:, self.gap_columns])]
        codes = positions(cells[:, list(self.categories)]).T
        for category, levels in zip(self.categories.values(), codes, strict=True):
            parts.append(category["table"].take(category["slots"][levels], axis=0))
            if category["means"].size:
                parts.append(category["means"].take(levels, axis=0))
        for j, calendar in self.calendars.items():
            inputs = calendar_inputs(calendar, cells[:, j])
            if self.fill is not None:
                neutral = self.mean[self.calendar_columns(j)]
                inputs = np.where(np.isnan(inputs), neutral, inputs)
            parts.append(inputs)
        return np.concatenate(parts, axis=1)

    def calendar_columns(self, column: int) -> Array:
        """The encoded columns that hold the calendar of one of the user's."""
        return np.flatnonzero(self.sources == column)[
            -n_inputs(self.calendars[column]) :
        ]

    def backward(self, cells: Array, grad: Array) -> Array:
        """Take a gradient along the encoded columns to one along the cells."""
        cells = without_typos(cells, self.plausible)
        slopes, _ = self.tangents(self.expand(cells))
        grad = grad * slopes
        numeric = self.numeric_columns
        along_numbers = grad[:, : len(numeric)]
        if self.imputer:
            numbers = cells[:, numeric]
            along_numbers = self.imputer.backward(numbers, self.bounds, along_numbers)
        back = np.zeros_like(cells)
        back[:, numeric] = along_numbers
        for j, calendar in self.calendars.items():
            slopes = calendar_slopes(calendar, cells[:, j])
            back[:, j] += np.vecdot(grad[:, self.calendar_columns(j)], slopes)
        return np.where(np.isnan(cells), 0, back)

    def encode(self, cells: Array) -> Array:
        """Take cells to what the model sees."""
        bounds = self.bounds if self.clips else self.bounds[:, :0]
        encoded = self.scaling.apply(self.expand(cells), bounds)
        self._interpolate(encoded, self.knots, self.values)
        if self.fill is None and np.isnan(cells[:, 0]).any():
            # A row that is all gaps has no distance to anything, so it goes to zero.
            encoded[np.isnan(cells).all(axis=1)] = 0
        return encoded

    def unscale(self, encoded: Array) -> Array:
        """Take encoded rows back to expanded columns."""
        scaled = np.array(encoded, np.float64, order="C")
        self._interpolate(scaled, self.values, self.knots)
        return self.scaling.undo(scaled)

    def collapse(self, expanded: Array) -> Array:
        """Take expanded columns back to cells. A category gets its strongest level."""
        cells = np.empty((len(expanded), self.schema.n_columns))
        # A slice is many times faster than a list of all the columns.
        places = self.numeric_columns if self.categories else slice(None)
        cells[:, places] = expanded[:, : len(self.numeric_columns)]
        for j, category in self.categories.items():
            indicators = expanded[:, self.sources == j][:, : n_indicators(category)]
            cells[:, j] = strongest_levels(category, indicators)
        ordered_columns = self.schema.levels.keys() - self.categories.keys()
        for j in ordered_columns:
            cells[:, j] = np.clip(cells[:, j], 0, len(self.schema.levels[j]) - 1)
        return cells

    def decode(self, encoded: Array) -> Array:
        """Take encoded rows back to cells."""
        return self.collapse(self.unscale(encoded))

    def tangents(self, expanded: Array) -> tuple[Array, Array]:
        """The slope and intercept of each encoded column, at some expanded rows."""
        inside = expanded.copy()
        if self.clips:
            numbers = inside[:, : len(self.numeric_columns)]
            np.clip(numbers, *self.bounds, out=numbers)
        scaled = self.scaling.apply(inside)
        slopes = (inside == expanded) / self.scaling.divisor
        for j in np.flatnonzero(self.curve_of >= 0):
            knots, first = np.unique(self.knots[self.curve_of[j]], return_index=True)
            values = self.values[self.curve_of[j], first]
            piece = knots[1:-1].searchsorted(scaled[:, j])
            slopes[:, j] *= (np.diff(values) / np.diff(knots))[piece]
            scaled[:, j] = np.interp(scaled[:, j], knots, values)
        return slopes, scaled - slopes * expanded

    def encoded_columns(self, columns: list[int]) -> list[int]:
        """The encoded columns behind some of the user's, in the order of those."""
        order = np.argsort(self.sources, kind="stable")
        edges = self.sources[order].searchsorted(np.arange(self.schema.n_columns + 1))
        return [k for j in columns for k in order[edges[j] : edges[j + 1]].tolist()]

    def select(self, columns: list[int]) -> "Encoder":
        """Return the encoder of some of the user's columns."""
        groups = [self.encoded_columns([j]) for j in columns]
        numeric = [i for i, j in enumerate(columns) if j not in self.categories]
        numbers = [groups[i][0] for i in numeric]
        categories = {
            i: self.categories[j] for i, j in enumerate(columns) if j in self.categories
        }
        gappy = [i for i in numeric if columns[i] in self.gap_columns]
        dates = [i for i in numeric if columns[i] in self.calendars]
        gap_indicators = [groups[i][1] for i in gappy]
        categorical = [k for i in categories for k in groups[i]]
        calendar = [k for i in dates for k in self.calendar_columns(columns[i])]
        index = numbers + gap_indicators + categorical + calendar
        return replace(
            self,
            schema=self.schema.select(columns),
            mean=self.mean[index],
            scale=self.scale[index],
            bounds=self.bounds[:, numbers],
            fill=None if self.fill is None else self.fill[numbers],
            gap_columns=gappy,
            categories=categories,
            curve_of=self.curve_of[index],
            marginals=self.marginals[:, columns],
            calendars={i: self.calendars[columns[i]] for i in dates},
            imputer=self.imputer and self.imputer.select(numbers),
            plausible={
                i: self.plausible[j]
                for i, j in enumerate(columns)
                if j in self.plausible
            },
        )

    def reading(self, schema: Schema) -> "Encoder":
        """Return the same encoding, for cells that another schema has read."""
        fitted = self.schema
        if schema.n_columns != fitted.n_columns:
            return self
        _require_same_kinds(fitted, schema)
        categories = {}
        for j, category in self.categories.items():
            codes = np.array([fitted.code_of(j, level) for level in schema.levels[j]])
            categories[j] = recoded(category, codes)
        schema = replace(schema, takes_gaps=fitted.takes_gaps)
        calendars = self.calendars | {
            j: without_clock(calendar)
            for j, calendar in self.calendars.items()
            if schema.dtypes.get(j) == LOCAL_TIMES
        }
        return replace(self, schema=schema, categories=categories, calendars=calendars)

    def _interpolate(self, X: Array, knots: Array, values: Array) -> None:
        """Take each column that has a curve from its `knots` to `values`, in place."""
        if len(knots):
            # Copied, because numba would compile again for read-only arrays.
            apply_curves(X, np.array(self.curve_of), np.array(knots), np.array(values))

    @property
    def _has_user_scale(self) -> Array:
        is_number = np.isin(self.schema.kinds, [NUMBER_COLUMN, EMPTY])[self.sources]
        return is_number & (np.arange(self.width) < len(self.numeric_columns))

    def _slot_names(self, column: int) -> list[Any]:
        levels = [*self.schema.levels[column], "(missing)", OTHER]
        return [levels[code] for code in self.categories[column]["codes"]]


def affine_encoder(schema: Schema, scaling: Scaling) -> Encoder:
    """An encoder of numeric columns that only scales them."""
    width = schema.n_columns
    no_curves = np.empty((0, N_KNOTS))
    bin_middles = (np.arange(_N_NORMAL_BINS)[:, None] + 0.5) / _N_NORMAL_BINS
    return Encoder(
        schema=schema,
        mean=scaling.mean,
        scale=scaling.scale,
        bounds=np.outer([-np.inf, np.inf], np.ones(width)),
        clips=False,
        fill=None,
        gap_columns=[],
        categories={},
        curve_of=np.full(width, -1),
        knots=no_curves,
        values=no_curves,
        marginals=scaling.undo(ndtri(bin_middles)),
    )


def _require_same_kinds(fitted: Schema, given: Schema) -> None:
    for j, (expected, found) in enumerate(zip(fitted.kinds, given.kinds, strict=True)):
        is_reordered = expected == ORDERED and fitted.levels[j] != given.levels.get(j)
        is_same_kind = expected == found or {expected, found} == {NUMBER_COLUMN, EMPTY}
        if is_reordered or not is_same_kind:
            raise ValueError(
                f"Column {given.labels[j]!r} is of the kind {found!r}, where a fitted "
                f"module expects {expected!r} with the same levels. Give it the dtype "
                "that the module was fitted on."
            )
