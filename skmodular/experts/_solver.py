"""Fitting a mixture of experts: the choice between EM and gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from .._base import Job, Result, finish, first_best, in_memory, run_starts, sampled
from .._data import Rows, column_positions
from .._engine import warn_if_short
from .._utils import counts_in, seeded_clone, warn_unconverged
from ..modules import Fitted
from ._categorical import SoftmaxExperts
from ._em import Experts, Run
from ._gaussian import LinearExperts
from ._gradient import default_size, fit_classification, fit_regression
from ._layout import Layout
from ._selection import SIZES, Search
from ._supplied import SuppliedExperts

_EM_ITERATIONS, _EM_ROWS = 1000, 50_000
# Each expert solves a system of this size in every iteration.
_MAX_EM_COLUMNS = 2000


@dataclass(frozen=True)
class Settings:
    n_experts: Any
    expert: Any
    gate_features: Any
    expert_features: Any
    solver: str
    alpha: float
    n_init: int
    max_iter: int | None
    tol: float


def fit_mixture(job: Job, settings: Settings) -> Result:
    if settings.n_experts is not None and not counts_in(
        settings.n_experts, "n_experts"
    ):
        raise ValueError("n_experts is empty. Give a number, or one for each level.")
    uses_em = settings.solver == "em" or settings.expert is not None
    layout, result = (_by_em if uses_em else _by_gradient)(job, settings)
    fitted = [s.module for s in result.graph.steps if isinstance(s.module, Fitted)]
    is_linear = all(hasattr(module.estimator, "coef_") for module in fitted)
    sizes = {
        "n_experts_": layout.n_experts,
        "n_parameters_": _n_parameters(job.rows, layout) if is_linear else None,
    }
    return replace(result, history=result.history | sizes)


def _by_gradient(job: Job, settings: Settings) -> tuple[Layout, Result]:
    layout = _layout(job, settings, settings.n_experts or default_size(job.rows))
    descend = fit_classification if job.rows.has_classes else fit_regression
    runs = run_starts(
        job,
        lambda job, _: descend(job, layout, settings.alpha, settings.max_iter),
        range(settings.n_init),
    )
    best = first_best(runs, lambda run: run.score)
    warn_if_short(best.is_falling, settings.max_iter)
    return layout, Result(best.graph, {"n_iter_": best.n_epochs})


def _by_em(job: Job, settings: Settings) -> tuple[Layout, Result]:
    sizes = [settings.n_experts] if settings.n_experts else SIZES
    layouts = [_layout(job, settings, size) for size in sizes]
    search = partial(
        Search,
        alpha=settings.alpha,
        n_init=settings.n_init,
        max_iter=settings.max_iter or _EM_ITERATIONS,
        tol=settings.tol,
    )
    if settings.expert is None:
        run = _em_on_built_in_experts(job, layouts, search, settings.alpha)
    else:
        own = search(_supplied_experts(job, settings), descends=False)
        run = own.by_validation(in_memory(job, "Your own expert"), layouts)
    if not run.converged:
        warn_unconverged(
            f"EM was still gaining after {len(run.objectives)} iterations. Raise "
            "max_iter or tol."
        )
    history = {
        "n_iter_": len(run.objectives),
        "objective_curve_": np.array(run.objectives),
        "revivals_": run.revivals,
    }
    return run.layout, Result(run.graph, history)


def _em_on_built_in_experts(
    job: Job, layouts: list[Layout], search: Callable[..., Search], alpha: float
) -> Run:
    if (width := len(layouts[0].expert_columns)) > _MAX_EM_COLUMNS:
        raise ValueError(
            f"EM takes experts of up to {_MAX_EM_COLUMNS} columns, and these have "
            f"{width}. Use solver='gradient', or give fewer expert_features."
        )
    has_classes = job.rows.has_classes
    experts: Any = partial(
        SoftmaxExperts if has_classes else LinearExperts, alpha=alpha
    )
    job = sampled(job, layouts[-1].n_experts * job.rows.y.shape[1], _EM_ROWS)
    n_rows = len(job.rows) if job.full else max(job.total_weight, len(job.rows))
    run = search(experts, descends=not has_classes).by_bic(
        job, layouts, partial(_n_parameters, job.rows), n_rows
    )
    # EM's fixed points are where the likelihood's gradient vanishes.
    on_experts = experts(job.rows[:1], run.layout).penalty[0]
    nodes = {"gate scores": alpha, "experts": on_experts, "expert scores": on_experts}
    penalty = {
        (n, "coef"): value / job.rows.n_observations for n, value in nodes.items()
    }
    return replace(run, graph=finish(job, run.graph, penalty))


def _supplied_experts(
    job: Job, settings: Settings
) -> Callable[[Rows, Layout], Experts]:
    expert = settings.expert
    method = "predict_proba" if job.rows.has_classes else "predict"
    if settings.solver == "gradient":
        raise ValueError("No gradient reaches your own expert. Use solver='em'.")
    if not (has_fit_parameter(expert, "sample_weight") and hasattr(expert, method)):
        raise ValueError(
            f"expert must take sample_weight in fit and have {method}, but {expert!r} "
            "does not. The columns are scaled for it, so it needs no Pipeline for that."
        )
    return partial(SuppliedExperts, template=seeded_clone(expert, job.rng))


def _layout(job: Job, settings: Settings, n_experts: Any) -> Layout:
    schema = job.encoder.schema
    gate_columns, expert_columns = (
        job.encoder.encoded_columns(
            column_positions(
                getattr(settings, name), schema.n_columns, schema.names, name
            )
        )
        for name in ("gate_features", "expert_features")
    )
    return Layout(counts_in(n_experts, "n_experts"), gate_columns, expert_columns)


def _n_parameters(rows: Rows, layout: Layout) -> int:
    """The free parameters of the gates and the experts, as BIC counts them."""
    n_outputs, n_coefficients = rows.y.shape[1], len(layout.expert_columns) + 1
    if rows.has_classes:
        of_expert = (n_outputs - 1) * n_coefficients
    else:
        of_expert = n_outputs * (n_coefficients + 1)
    of_gates = (layout.n_experts - 1) * (len(layout.gate_columns) + 1)
    return of_gates + layout.n_experts * of_expert
