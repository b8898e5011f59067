"""Fitting a mixture of experts: the choice between EM and gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from .._base import Job, Result, finish, first_best, in_memory, run_starts, sampled
from .._data import Rows, column_positions, first_rows
from .._engine import warn_if_short
from .._families import FAMILIES
from .._utils import counts_in, require_at_most, warn_unconverged
from ..modules import Fitted
from ._categorical import SoftmaxExperts
from ._em import Run
from ._evidence import Grouping
from ._gate import gate_penalty
from ._gaussian import LinearExperts
from ._generalized import GeneralizedExperts
from ._gradient import default_size, fit_classification, fit_family, fit_regression
from ._inference import MAX_PARAMETERS, covariances, with_first_branches_at_zero
from ._layout import SCORES, Layout, posterior_of
from ._selection import SIZES, Search, Trials
from ._state import Covariances, Inference
from ._supplied import supplied_experts

_EM_ITERATIONS, _EM_ROWS = 1000, 50_000
# While the size is being chosen, an expert with less of the rows is degenerate.
_MIN_SHARE = 0.05
# Each expert solves a system of this size in every iteration.
_MAX_EM_COLUMNS, _MAX_EXPERTS = 2000, 1024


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
    family: str
    min_share: float | None


def fit_mixture(job: Job, settings: Settings) -> Result:
    if settings.n_experts is not None and not counts_in(
        settings.n_experts, "n_experts"
    ):
        raise ValueError("n_experts is empty. Give a number, or one for each level.")
    n_experts = prod(counts_in(settings.n_experts or 1, "n_experts"))
    require_at_most(n_experts, _MAX_EXPERTS, "The total of n_experts")
    uses_em = settings.solver == "em" or settings.expert is not None
    job = _with_exposure(job) if FAMILIES[settings.family].is_count else job
    layout, result = (_by_em if uses_em else _by_gradient)(job, settings)
    fitted = [s.module for s in result.graph.steps if isinstance(s.module, Fitted)]
    is_linear = all(hasattr(module.estimator, "coef_") for module in fitted)
    sizes = {
        "n_experts_": layout.n_experts,
        "n_parameters_": _n_parameters(job.rows, settings.family, layout)
        if is_linear
        else None,
    }
    return replace(result, history=result.history | sizes)


def with_exposure(rows: Rows) -> Rows:
    """The rows with their exposure as a last column of the target."""
    exposure = np.ones(len(rows)) if rows.exposure is None else rows.exposure
    return replace(rows, y=np.column_stack([rows.y, exposure]))


def _with_exposure(job: Job) -> Job:
    splits = [
        split._replace(
            training=with_exposure(split.training),
            validation=with_exposure(split.validation),
        )
        for split in job.splits
    ]
    return replace(
        job,
        rows=with_exposure(job.rows),
        full=job.full and job.full.map(with_exposure),
        splits=splits,
    )


def _by_gradient(job: Job, settings: Settings) -> tuple[Layout, Result]:
    layout = _layout(job, settings, settings.n_experts or default_size(job.rows))
    descend: Any = fit_classification if job.rows.has_classes else fit_regression
    # Without gate columns the mean is one line, and only the likelihood parts experts.
    is_ungated = not (job.rows.has_classes or len(layout.gate_columns))
    if settings.family != "gaussian" or is_ungated:
        descend = partial(fit_family, family=settings.family)
    runs = run_starts(
        job,
        lambda job, _: descend(job, layout, settings.alpha, settings.max_iter),
        range(settings.n_init),
    )
    best = first_best(runs, lambda run: run.training.score)
    warn_if_short(best.training.is_falling, settings.max_iter)
    history = {"n_iter_": len(best.training.costs), "_inference": None}
    return layout, Result(best.graph, history, best.training.validated)


def _by_em(job: Job, settings: Settings) -> tuple[Layout, Result]:
    sizes = [settings.n_experts] if settings.n_experts else SIZES
    layouts = [_layout(job, settings, size) for size in sizes]
    min_share = (
        _MIN_SHARE * (len(sizes) > 1)
        if settings.min_share is None
        else settings.min_share
    )
    search = partial(
        Search,
        family=settings.family,
        alpha=settings.alpha,
        min_share=min_share,
        n_init=settings.n_init,
        max_iter=settings.max_iter or _EM_ITERATIONS,
        tol=settings.tol,
    )
    count, covariance = partial(_n_parameters, job.rows[:1], settings.family), None
    if settings.expert is None:
        run, trials, covariance = _with_built_in_experts(
            job, settings, layouts, partial(search, n_parameters=count)
        )
    else:
        experts = supplied_experts(
            job, settings.expert, settings.family, settings.solver
        )
        run, trials = search(experts, count, descends=False).by_validation(
            in_memory(job, "Your own expert"), layouts
        )
    if not run.converged:
        warn_unconverged(
            f"EM was still gaining after {len(run.objectives)} iterations. "
            "Raise max_iter or tol."
        )
    if run.least_share < min_share:
        warn_unconverged(
            f"In every start an expert had less than min_share={min_share:g} of the "
            "rows. "
            "Use fewer experts, or raise n_init."
        )
    sample = (
        job.rows if job.rows.subjects is not None else first_rows(job.rows, _EM_ROWS)
    )
    grouping = Grouping.of(sample.weight, sample.subjects)
    shares = np.average(
        grouping.by_row(posterior_of(run.graph, sample, grouping)[0]),
        axis=0,
        weights=sample.weight,
    )
    selection = {name: np.array([t[name] for t in trials]) for name in trials[0]}
    history = {
        "n_iter_": len(run.objectives),
        "objective_curve_": np.array(run.objectives),
        "revivals_": run.revivals,
        "_inference": Inference(selection, shares, covariance),
    }
    return run.layout, Result(run.graph, history)


def _with_built_in_experts(
    job: Job, settings: Settings, layouts: list[Layout], search: Callable[..., Search]
) -> tuple[Run, Trials, Covariances | None]:
    if (width := len(layouts[0].expert_columns)) > _MAX_EM_COLUMNS:
        raise ValueError(
            f"EM takes experts of up to {_MAX_EM_COLUMNS} columns, and these have "
            f"{width}. Use solver='gradient', or give fewer expert_features."
        )
    alpha, has_classes = settings.alpha, job.rows.has_classes
    experts: Any = partial(
        SoftmaxExperts if has_classes else LinearExperts, alpha=alpha
    )
    if settings.family != "gaussian":
        experts = partial(GeneralizedExperts, alpha=alpha, family=settings.family)
    if job.rows.subjects is None:
        own = sampled(job, layouts[-1].n_experts * job.rows.y.shape[1], _EM_ROWS)
    else:
        own = in_memory(job, "EM with groups")
    run, trials = search(experts, descends=experts.func is LinearExperts).by_bic(
        own, layouts
    )
    # EM's fixed points are where the likelihood's gradient vanishes.
    on_experts = experts(job.rows[:1], run.layout).penalty
    on_gates = gate_penalty(
        np.vstack([*run.graph.weights["gate scores"].values()]), alpha
    )
    nodes = {
        "gate scores": on_gates[:-1, None],
        "experts": on_experts[0],
        SCORES: on_experts[0],
    }
    graph = finish(
        own,
        run.graph,
        {(n, "coef"): value / own.rows.n_observations for n, value in nodes.items()},
    )
    if (
        has_classes
        or _n_parameters(job.rows, settings.family, run.layout) > MAX_PARAMETERS
    ):
        return replace(run, graph=graph), trials, None
    graph = with_first_branches_at_zero(graph, run.layout)
    covariance = covariances(
        job,
        graph,
        run.layout,
        FAMILIES[settings.family],
        on_gates * bool(alpha),
        on_experts,
    )
    return replace(run, graph=graph), trials, covariance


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


def _n_parameters(rows: Rows, name: str, layout: Layout) -> int:
    """The free parameters of the gates and the experts, as BIC counts them."""
    n_outputs, n_coefficients = rows.y.shape[1], len(layout.expert_columns) + 1
    if rows.has_classes:
        of_expert = (n_outputs - 1) * n_coefficients
    else:
        family = FAMILIES[name]
        of_expert = (n_outputs - family.is_count) * (
            n_coefficients + bool(family.dispersion_name)
        )
    of_gates = (layout.n_experts - 1) * (len(layout.gate_columns) + 1)
    return of_gates + layout.n_experts * of_expert
