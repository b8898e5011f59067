"""The table of a mixture's coefficients."""

from collections.abc import Iterable
from html import escape
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import ndtr, ndtri

from .._families import family_of, name_of
from .._utils import Array

if TYPE_CHECKING:
    from ._regressor import MixtureOfExperts

_HEADINGS = ("estimate", "std error", "z", "p", "lower", "upper")
_CELL_WIDTH = 11
_MAX_TERM_WIDTH = 40
_LEAST_P = 1e-4  # smaller ones print as a bound


class _Row(NamedTuple):
    part: str
    term: str
    estimate: float
    error: float


class Summary:
    """A mixture's coefficients with their standard errors, as ``summary()`` gives them.

    It prints as a table, shows as one in a notebook, and has `to_frame`.
    """

    def __init__(
        self, title: list[str], rows: list[_Row], notes: list[str], level: float
    ) -> None:
        self._title = title
        self._notes = notes
        parts, terms, estimates, errors = map(np.array, zip(*rows, strict=True))
        with np.errstate(all="ignore"):
            z_scores = estimates / errors
        half_width = ndtri(0.5 + level / 2) * errors
        self._columns = {
            "part": parts,
            "term": terms,
            "estimate": estimates,
            "std error": errors,
            "z": z_scores,
            "p": 2 * ndtr(-np.abs(z_scores)),
            "lower": estimates - half_width,
            "upper": estimates + half_width,
        }

    def to_frame(self) -> Any:
        """Return the table as a data frame, with a row for each coefficient."""
        library: Any = next(filter(find_spec, ["pandas", "polars"]))
        columns = {
            name.replace(" ", "_"): values for name, values in self._columns.items()
        }
        return nw.from_dict(columns, backend=library).to_native()

    def __repr__(self) -> str:
        width = min(max(map(len, self._columns["term"])), _MAX_TERM_WIDTH)
        lines = list(self._title)
        for part, rows in self._sections().items():
            lines += ["", part, _text_row("", _HEADINGS, width)]
            lines += [_text_row(term, cells, width) for term, *cells in rows]
        return "\n".join([*lines, "", *self._notes])

    def _repr_html_(self) -> str:
        body = ""
        for part, rows in self._sections().items():
            body += _html_row("th", [part, *_HEADINGS])
            body += "".join(_html_row("td", cells) for cells in rows)
        title = "<br>".join(map(escape, self._title))
        notes = "<br>".join(map(escape, self._notes))
        return f"<p>{title}</p><table>{body}</table><p>{notes}</p>"

    def _sections(self) -> dict[str, list[list[str]]]:
        """The formatted rows of each expert and each gate."""
        sections: dict[str, list[list[str]]] = {}
        for part, term, *numbers in zip(*self._columns.values(), strict=True):
            sections.setdefault(str(part), []).append([str(term), *_cells(*numbers)])
        return sections


def _cells(
    estimate: float,
    error: float,
    z_score: float,
    p_value: float,
    lower: float,
    upper: float,
) -> list[str]:
    if np.isnan(error):
        return [f"{estimate:.4g}", "singular", "", "", "", ""]
    return [
        f"{estimate:.4g}",
        f"{error:.4g}",
        f"{z_score:.3g}",
        f"<{_LEAST_P:.4f}" if p_value < _LEAST_P else f"{p_value:.4f}",
        f"{lower:.4g}",
        f"{upper:.4g}",
    ]


def _text_row(term: str, cells: Iterable[str], term_width: int) -> str:
    return term.ljust(term_width) + "".join(cell.rjust(_CELL_WIDTH) for cell in cells)


def _html_row(tag: str, cells: Iterable[str]) -> str:
    tagged = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
    return f"<tr>{tagged}</tr>"


def summary_of(model: "MixtureOfExperts", level: float, is_sandwich: bool) -> Summary:
    """From the public attributes of a mixture that EM has fitted."""
    rows = _expert_rows(model) + _gate_rows(model)
    is_singular = any(np.isnan(row.error) for row in rows)
    notes = _notes(model, level, is_sandwich, is_singular)
    return Summary(_title(model), rows, notes, level)


def _expert_rows(model: "MixtureOfExperts") -> list[_Row]:
    shape = (model.n_experts_, model.n_outputs_)
    estimates = _intercept_first(model.intercept_, model.coef_, shape)
    errors = _intercept_first(model.intercept_se_, model.coef_se_, shape)
    names = model.expert_feature_names_
    rows = []
    for k, m in np.ndindex(shape):
        part = f"expert {k}, output {m}" if model.n_outputs_ > 1 else f"expert {k}"
        rows += _rows_of(part, names, estimates[k, m], errors[k, m])
    return rows


def _gate_rows(model: "MixtureOfExperts") -> list[_Row]:
    """Those of the free branches. A gate's first is zero, and has no error."""
    estimates = np.column_stack([model.gate_intercept_, model.gate_coef_])
    errors = np.column_stack([model.gate_intercept_se_, model.gate_coef_se_])
    names = model.gate_feature_names_
    rows = []
    for branch in np.flatnonzero(errors[:, 0] != 0):
        rows += _rows_of(f"gate {branch}", names, estimates[branch], errors[branch])
    return rows


def _intercept_first(intercept: Array, coef: Array, shape: tuple[int, int]) -> Array:
    return np.dstack([intercept.reshape(*shape, 1), coef.reshape(*shape, -1)])


def _rows_of(part: str, names: Array, estimates: Array, errors: Array) -> list[_Row]:
    terms = ["(intercept)", *names]
    return [
        _Row(part, term, estimate, error)
        for term, estimate, error in zip(terms, estimates, errors, strict=True)
    ]


def _title(model: "MixtureOfExperts") -> list[str]:
    family = family_of(model.family)
    name = name_of(model.family)
    n_experts = model.n_experts_
    noun = "experts" if n_experts > 1 else "expert"
    is_chosen = model.selection_["n_experts"] == n_experts
    chosen = {key: values[is_chosen][0] for key, values in model.selection_.items()}
    title = [
        f"Mixture of {n_experts} {name} {noun}, {family.link_name} link",
        f"log-likelihood {chosen['log_likelihood']:.2f}, BIC {chosen['bic']:.2f}, "
        f"AIC {chosen['aic']:.2f}, ICL {chosen['icl']:.2f}",
        f"shares: {_listed(model.shares_)}",
    ]
    if family.dispersion_name:
        title.append(f"{family.dispersion_name}: {_listed(model.dispersion_)}")
    return title


def _notes(
    model: "MixtureOfExperts", level: float, is_sandwich: bool, is_singular: bool
) -> list[str]:
    notes = [
        f"Intervals are at {level:.0%}. A gate's log odds are against its first branch."
    ]
    for column, reference in model.reference_levels_.items():
        notes.append(f"The reference level of {column} is {reference}.")
    if is_sandwich:
        notes.append(
            "The weights are survey weights, "
            "so the standard errors are sandwich estimates."
        )
    if model.alpha:
        notes.append(
            f"alpha={model.alpha:g} shrinks the estimates and their errors. "
            "Use alpha=0 for tests."
        )
    if is_singular:
        notes += [
            "The information is singular: the data cannot determine the marked terms.",
            "Drop collinear columns, or use fewer experts.",
        ]
    return notes


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.3g}" for value in values.ravel())
