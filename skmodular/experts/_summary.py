"""The table of a mixture's coefficients."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import stdtr, stdtrit

from .._families import family_of, name_of
from .._utils import Array
from ._terms import Terms

if TYPE_CHECKING:
    from ._regressor import MixtureOfExperts

_SINGULAR = "singular"
_UNBOUNDED = "unbounded"
_CELL_WIDTH = 11
_MAX_TERM_WIDTH = 40
_LEAST_P = 1e-4  # smaller ones print as a bound
_CLEARLY_LOWER = 0.01


class _Table(NamedTuple):
    """Each field has an entry for each term."""

    parts: Array
    terms: Array
    estimates: Array
    errors: Array
    is_unbounded: Array


class Summary:
    """A mixture's coefficients with their standard errors, as ``summary()`` gives them.

    It prints as a table, shows as one in a notebook, and has `to_frame`.
    """

    def __init__(
        self,
        title: list[str],
        table: _Table,
        notes: list[str],
        level: float,
        degrees_of_freedom: float,
    ) -> None:
        parts, terms, estimates, errors, is_unbounded = table
        self._title = title
        self._notes = notes
        self._marks = np.where(is_unbounded, _UNBOUNDED, _SINGULAR)
        statistic = "z" if np.isinf(degrees_of_freedom) else "t"
        self._headings = ("estimate", "std error", statistic, "p", "lower", "upper")
        with np.errstate(all="ignore"):
            z_scores = estimates / errors
        half_width = stdtrit(degrees_of_freedom, 0.5 + level / 2) * errors
        self._columns = {
            "part": parts,
            "term": terms,
            "estimate": estimates,
            "std error": errors,
            "z": z_scores,
            "p": 2 * stdtr(degrees_of_freedom, -np.abs(z_scores)),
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
            lines += ["", part, _text_row("", self._headings, width)]
            lines += [_text_row(term, cells, width) for term, *cells in rows]
        return "\n".join([*lines, "", *self._notes])

    def _repr_html_(self) -> str:
        body = ""
        for part, rows in self._sections().items():
            body += _html_row("th", [part, *self._headings])
            body += "".join(_html_row("td", cells) for cells in rows)
        title = "<br>".join(map(escape, self._title))
        notes = "<br>".join(map(escape, self._notes))
        return f"<p>{title}</p><table>{body}</table><p>{notes}</p>"

    def _sections(self) -> dict[str, list[list[str]]]:
        """The formatted rows of each expert and each gate."""
        sections: dict[str, list[list[str]]] = {}
        rows = zip(self._marks, *self._columns.values(), strict=True)
        for mark, part, term, *numbers in rows:
            cells = _cells(str(mark), *numbers)
            sections.setdefault(str(part), []).append([str(term), *cells])
        return sections


def _cells(
    mark: str,
    estimate: float,
    error: float,
    z_score: float,
    p_value: float,
    lower: float,
    upper: float,
) -> list[str]:
    if np.isnan(error):
        return [f"{estimate:.4g}", mark, "", "", "", ""]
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


def summary_of(terms: Terms, level: float, robust: bool) -> Summary:
    found = terms.covariances
    columns = (
        *terms.parts_and_names(),
        terms.estimates(),
        terms.errors(robust),
        found.is_unbounded,
    )
    table = _Table(*(column[terms.listed] for column in columns))
    degrees_of_freedom = np.inf if robust else found.degrees_of_freedom
    notes = [
        f"Intervals are at {level:.0%}.",
        "A gate's log odds are against its first branch.",
        *_notes_on_errors(found.is_sandwich, robust, degrees_of_freedom),
        *_notes_on_model(terms.model),
        *_notes_on_marks(table),
    ]
    return Summary(_title(terms.model), table, notes, level, degrees_of_freedom)


def _title(model: "MixtureOfExperts") -> list[str]:
    family = family_of(model.family)
    name = name_of(model.family)
    n_experts = model.n_experts_
    noun = "experts" if n_experts > 1 else "expert"
    if model._has_zero_expert:
        noun += " and one of zeros"
    chosen = model._chosen_criteria
    title = [
        f"Mixture of {n_experts} {name} {noun}, {family.link_name} link",
        f"log-likelihood {chosen['log_likelihood']:.2f}, BIC {chosen['bic']:.2f}, "
        f"AIC {chosen['aic']:.2f}, ICL {chosen['icl']:.2f}",
        f"shares: {_listed(model.shares_)}",
    ]
    if family.dispersion_name:
        title.append(f"{family.dispersion_name}: {_listed(model.dispersion_)}")
    return title


def _notes_on_errors(is_survey: bool, robust: bool, degrees: float) -> Iterator[str]:
    if is_survey:
        yield (
            "The weights are survey weights, "
            "so the standard errors are sandwich estimates."
        )
    elif robust:
        yield "The standard errors are sandwich estimates, clustered by any groups."
    if np.isfinite(degrees):
        yield f"The t tests have {degrees:.10g} degrees of freedom."


def _notes_on_model(model: "MixtureOfExperts") -> Iterator[str]:
    for column, reference in model.reference_levels_.items():
        yield f"The reference level of {column} is {reference}."
    if model.alpha:
        yield (
            f"alpha={model.alpha:g} shrinks the estimates and their errors. "
            "Use alpha=0 for tests."
        )
    selection = model.selection_
    # Models that were stored in format 2 lack this entry.
    others = selection.get("passed_over_bic", np.array([np.inf]))
    if others.min() < model._chosen_criteria["bic"] - _CLEARLY_LOWER:
        size = selection["n_experts"][others.argmin()]
        yield (
            f"A solution with {size} experts has a lower BIC, {others.min():.2f}, but "
            "an expert below min_share. Lower min_share to allow it."
        )


def _notes_on_marks(table: _Table) -> Iterator[str]:
    if table.is_unbounded.any():
        yield (
            f"A term that is marked {_UNBOUNDED} has no finite estimate: its value is "
            "only where EM stopped."
        )
    if np.isnan(table.errors[~table.is_unbounded]).any():
        yield "The information is singular: the data cannot determine the marked terms."
        yield "Drop collinear columns, or use fewer experts."


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.3g}" for value in values.ravel())
