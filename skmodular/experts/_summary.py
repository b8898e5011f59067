"""The table of a mixture's coefficients."""

from collections.abc import Iterable, Iterator
from html import escape
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import ndtr, ndtri

from .._families import FAMILIES
from .._utils import Array

_HEADINGS = "estimate", "std error", "z", "p", "lower", "upper"


class Summary:
    """A mixture's coefficients with their standard errors, as ``summary()`` gives them.

    It prints as a table, shows as one in a notebook, and has `to_frame`.
    """

    def __init__(
        self,
        title: list[str],
        rows: list[tuple[str, str, float, float]],
        notes: list[str],
        level: float,
    ) -> None:
        self._title, self._notes = title, notes
        parts, terms, estimates, errors = map(np.array, zip(*rows, strict=True))
        with np.errstate(all="ignore"):
            z = estimates / errors
        reach = ndtri(0.5 + level / 2) * errors
        numbers = (
            estimates,
            errors,
            z,
            2 * ndtr(-np.abs(z)),
            estimates - reach,
            estimates + reach,
        )
        self._columns = {"part": parts, "term": terms} | dict(
            zip(_HEADINGS, numbers, strict=True)
        )

    def to_frame(self) -> Any:
        """Return the table as a data frame, with a row for each coefficient."""
        library: Any = next(filter(find_spec, ["pandas", "polars"]))
        columns = {name.replace(" ", "_"): own for name, own in self._columns.items()}
        return nw.from_dict(columns, backend=library).to_native()

    def __repr__(self) -> str:
        lines, width = list(self._title), min(max(map(len, self._columns["term"])), 40)
        for part, rows in self._sections():
            lines += [
                "",
                part,
                " " * width + "".join(f"{name:>11}" for name in _HEADINGS),
            ]
            lines += [
                f"{term:<{width}}" + "".join(f"{cell:>11}" for cell in cells)
                for term, *cells in rows
            ]
        return "\n".join([*lines, "", *self._notes])

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Iterable[str]) -> str:
            return (
                "<tr>"
                + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)
                + "</tr>"
            )

        body = "".join(
            row("th", [part, *_HEADINGS]) + "".join(row("td", cells) for cells in rows)
            for part, rows in self._sections()
        )
        title, notes = (
            "<br>".join(map(escape, own)) for own in (self._title, self._notes)
        )
        return f"<p>{title}</p><table>{body}</table><p>{notes}</p>"

    def _sections(self) -> Iterator[tuple[str, list[list[str]]]]:
        sections: dict[str, list[list[str]]] = {}
        for part, term, estimate, error, z, p, lower, upper in zip(
            *self._columns.values(), strict=True
        ):
            cells = [
                f"{error:.4g}",
                f"{z:.3g}",
                "<0.0001" if p < 1e-4 else f"{p:.4f}",
                f"{lower:.4g}",
                f"{upper:.4g}",
            ]
            cells = ["singular", *[""] * 4] if np.isnan(error) else cells
            sections.setdefault(str(part), []).append(
                [str(term), f"{estimate:.4g}", *cells]
            )
        return iter(sections.items())


def summary_of(model: Any, level: float, is_sandwich: bool) -> Summary:
    """From the public attributes of a mixture that EM has fitted."""
    n_experts, n_outputs, family = (
        model.n_experts_,
        model.n_outputs_,
        FAMILIES[model.family],
    )
    tables = (
        np.reshape(own, (n_experts, n_outputs, -1))
        for own in (model.intercept_, model.coef_, model.intercept_se_, model.coef_se_)
    )
    intercept, coef, intercept_se, coef_se = tables
    rows, terms = [], ["(intercept)", *model.expert_feature_names_]
    for k, m in np.ndindex(n_experts, n_outputs):
        estimates, errors = (
            np.r_[intercept[k, m], coef[k, m]],
            np.r_[intercept_se[k, m], coef_se[k, m]],
        )
        part = f"expert {k}" + f", output {m}" * (n_outputs > 1)
        rows += [(part, *own) for own in zip(terms, estimates, errors, strict=True)]
    for b in np.flatnonzero(model.gate_intercept_se_ != 0):
        estimates, errors = (
            np.r_[model.gate_intercept_[b], model.gate_coef_[b]],
            np.r_[model.gate_intercept_se_[b], model.gate_coef_se_[b]],
        )
        names = ["(intercept)", *model.gate_feature_names_]
        rows += [
            (f"gate {b}", *own) for own in zip(names, estimates, errors, strict=True)
        ]
    chosen = model.selection_["n_experts"] == n_experts
    found = {
        name: model.selection_[name][chosen][0]
        for name in ("log_likelihood", "bic", "aic", "icl")
    }
    title = [
        f"Mixture of {n_experts} {model.family} expert{'s' * (n_experts > 1)}, "
        f"{family.link_name} link",
        "log-likelihood {log_likelihood:.2f}, BIC {bic:.2f}, AIC {aic:.2f}, "
        "ICL {icl:.2f}".format(**found),
        f"shares: {_listed(model.shares_)}",
    ]
    if family.dispersion_name:
        title.append(f"{family.dispersion_name}: {_listed(model.dispersion_)}")
    notes = [
        f"Intervals are at {level:.0%}. A gate's log odds are against its first branch."
    ]
    notes += [
        f"The reference level of {column} is {own}."
        for column, own in model.reference_levels_.items()
    ]
    if is_sandwich:
        notes.append(
            "The weights are survey weights, so the standard errors are sandwich "
            "estimates."
        )
    if model.alpha:
        notes.append(
            f"alpha={model.alpha:g} shrinks the estimates and their errors. "
            "Use alpha=0 for tests."
        )
    if any(np.isnan(row[3]) for row in rows):
        notes.append(
            "The information is singular: the data cannot determine the marked terms."
        )
        notes.append("Drop collinear columns, or use fewer experts.")
    return Summary(title, rows, notes, level)


def _listed(values: Array) -> str:
    return ", ".join(f"{value:.3g}" for value in values.ravel())
