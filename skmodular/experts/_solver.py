"""Fitting a mixture of experts: the choice between EM and gradient descent."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._base import Job, Result, finish, first_best, in_memory, run_starts, sampled
from .._data import Rows, column_positions, first_rows, merge_duplicates
from .._engine import Graph, warn_if_short
from .._families import FamilyLike, family_of
from .._utils import Array, counts_in, require_at_most, warn_unconverged
from ..modules import Fitted
from ._categorical import SoftmaxExperts
from ._em import Experts, Run
from ._evidence import Evidence, Grouping, require_one_weight_per_group
from ._gate import gate_penalty
from ._gaussian import LinearExperts
from ._generalized import GeneralizedExperts
from ._gradient import (
    Descended,
    default_size,
    fit_classification,
    fit_family,
    fit_regression,
)
from ._inference import MAX_PARAMETERS, covariances, with_first_branches_at_zero
from ._layout import GATE_SCORES, SCORES, Layout, posterior_of
from ._selection import SIZES, Search, Trials
from ._state import Covariances, Inference
from ._supplied import supplied_experts
from ._targets import with_exposure

_EM_ITERATIONS = 1000
_EM_ROWS = 50_000
# While the size is being chosen, an expert with less of the rows is degenerate.
_MIN_SHARE = 0.05
# Each expert solves a system of this size in every iteration.
_MAX_EM_COLUMNS = 2000
_MAX_EXPERTS = 1024

# A number of experts, or the number of branches at each level of a tree.
Size = int | tuple[int, ...] | list[int]


@dataclass(frozen=True)
class Settings:
    n_experts: Size | None
    expert: BaseEstimator | None
    gate_features: ArrayLike | None
    expert_features: ArrayLike | None
    solver: str
    alpha: float
    n_init: int
    max_iter: int | None
    tol: float
    family: FamilyLike
    min_share: float | None
    frequency_weights: bool


def fit_mixture(job: Job, settings: Settings) -> Result:
    _check_size(settings.n_experts)
    if family_of(settings.family).is_count:
        job = _with_exposure(job)
    uses_em = settings.solver == "em" or settings.expert is not None
    solve = _by_em if uses_em else _by_gradient
    layout, result = solve(job, settings)
    n_parameters = None
    if _is_linear(result.graph):
        n_parameters = _n_parameters(job.rows, settings.family, layout)
    sizes = {"n_experts_": layout.n_experts, "n_parameters_": n_parameters}
    return replace(result, history=result.history | sizes)


def _check_size(n_experts: Size | None) -> None:
    if n_experts is None:
        return
    branching = counts_in(n_experts, "n_experts")
    if not branching:
        raise ValueError("n_experts is empty. Give a number, or one for each level.")
    require_at_most(prod(branching), _MAX_EXPERTS, "The total of n_experts")


def _is_linear(graph: Graph) -> bool:
    """Whether the experts have coefficients, so that parameters can be counted."""
    return all(
        hasattr(step.module.estimator, "coef_")
        for step in graph.steps
        if isinstance(step.module, Fitted)
    )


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
    fit = _gradient_solver(job.rows, layout, settings.family)

    def descend(job: Job, _start: int) -> Descended:
        return fit(job, layout, settings.alpha, settings.max_iter)

    runs = run_starts(job, descend, range(settings.n_init))
    best = first_best(runs, lambda run: run.training.score)
    warn_if_short(best.training.is_falling, settings.max_iter)
    history = {"n_iter_": len(best.training.costs), "_inference": None}
    return layout, Result(best.graph, history, best.training.validated)


def _gradient_solver(
    rows: Rows, layout: Layout, family: FamilyLike
) -> Callable[[Job, Layout, float, int | None], Descended]:
    if rows.has_classes:
        return fit_classification
    # Without gate columns the mean is one line, and only the likelihood parts experts.
    if family_of(family).is_least_squares and len(layout.gate_columns):
        return fit_regression
    return partial(fit_family, family=family)


def _by_em(job: Job, settings: Settings) -> tuple[Layout, Result]:
    sizes: Sequence[Size] = [settings.n_experts] if settings.n_experts else SIZES
    layouts = [_layout(job, settings, size) for size in sizes]
    if settings.frequency_weights and job.rows.subjects is not None:
        require_one_weight_per_group(job.source)
    evidence = Evidence.of(job, settings.frequency_weights)
    covariance = None
    if settings.expert is None:
        run, trials, covariance = _with_built_in_experts(
            job, settings, layouts, evidence
        )
    else:
        run, trials = _with_supplied_experts(job, settings, layouts, evidence)
    _warn_if_unsound(run, _min_share(settings))
    selection = {
        name: np.array([trial[name] for trial in trials]) for name in trials[0]
    }
    history = {
        "n_iter_": len(run.objectives),
        "objective_curve_": np.array(run.objectives),
        "revivals_": run.revivals,
        "_inference": Inference(selection, _shares(run.graph, job.rows), covariance),
    }
    return run.layout, Result(run.graph, history)


def _min_share(settings: Settings) -> float:
    if settings.min_share is not None:
        return settings.min_share
    return 0.0 if settings.n_experts else _MIN_SHARE


def _search(
    job: Job,
    settings: Settings,
    experts: Callable[[Rows, Layout], Experts],
    evidence: Evidence,
    descends: bool,
) -> Search:
    return Search(
        experts=experts,
        n_parameters=partial(_n_parameters, job.rows[:1], settings.family),
        family=settings.family,
        alpha=settings.alpha,
        min_share=_min_share(settings),
        n_init=settings.n_init,
        max_iter=settings.max_iter or _EM_ITERATIONS,
        tol=settings.tol,
        descends=descends,
        # A sample of a Dask collection has weights of its own.
        evidence_per_weight=1.0 if job.full else evidence.per_weight,
    )


def _warn_if_unsound(run: Run, min_share: float) -> None:
    if not run.converged:
        warn_unconverged(
            f"EM was still gaining after {len(run.objectives)} iterations. "
            "Raise max_iter or tol."
        )
    if run.least_share < min_share:
        warn_unconverged(
            f"In every start an expert had less than min_share={min_share:g} of the "
            "rows. Use fewer experts, or raise n_init."
        )


def _shares(graph: Graph, rows: Rows) -> Array:
    """Each expert's share of the rows."""
    if rows.subjects is None:
        rows = first_rows(rows, _EM_ROWS)
    grouping = Grouping.of(rows.weight, rows.subjects)
    responsibilities, _ = posterior_of(graph, rows, grouping)
    return np.average(grouping.by_row(responsibilities), axis=0, weights=rows.weight)


def _with_supplied_experts(
    job: Job, settings: Settings, layouts: list[Layout], evidence: Evidence
) -> tuple[Run, Trials]:
    experts = supplied_experts(job, settings.expert, settings.family, settings.solver)
    search = _search(job, settings, experts, evidence, descends=False)
    return search.by_validation(in_memory(job, "Your own expert"), layouts)


def _with_built_in_experts(
    job: Job, settings: Settings, layouts: list[Layout], evidence: Evidence
) -> tuple[Run, Trials, Covariances | None]:
    _check_width(layouts[0])
    experts = _built_in_experts(job.rows, settings)
    search = _search(
        job, settings, experts, evidence, descends=experts.func is LinearExperts
    )
    em_job = _job_for_em(job, layouts[-1])
    run, trials = search.by_bic(em_job, layouts)

    layout = run.layout
    on_experts = experts(job.rows[:1], layout).penalty
    gate_coef = np.vstack([*run.graph.weights[GATE_SCORES].values()])
    on_gates = gate_penalty(gate_coef, settings.alpha)
    graph = _finished(em_job, run.graph, on_gates, on_experts)

    covariance = None
    is_small = _n_parameters(job.rows, settings.family, layout) <= MAX_PARAMETERS
    if is_small and not job.rows.has_classes:
        graph = with_first_branches_at_zero(graph, layout)
        if not settings.alpha:
            on_gates = np.zeros_like(on_gates)
        family = family_of(settings.family)
        covariance = covariances(
            job, evidence, graph, layout, family, on_gates, on_experts
        )
    return replace(run, graph=graph), trials, covariance


def _check_width(layout: Layout) -> None:
    width = len(layout.expert_columns)
    if width > _MAX_EM_COLUMNS:
        raise ValueError(
            f"EM takes experts of up to {_MAX_EM_COLUMNS} columns, and these have "
            f"{width}. Use solver='gradient', or give fewer expert_features."
        )


def _built_in_experts(
    rows: Rows, settings: Settings
) -> partial[SoftmaxExperts] | partial[LinearExperts] | partial[GeneralizedExperts]:
    if rows.has_classes:
        return partial(SoftmaxExperts, alpha=settings.alpha)
    if family_of(settings.family).is_least_squares:
        return partial(LinearExperts, alpha=settings.alpha)
    return partial(GeneralizedExperts, alpha=settings.alpha, family=settings.family)


def _job_for_em(job: Job, largest: Layout) -> Job:
    """The job on a sample of the rows, or on all of them if groups must stay whole."""
    if job.rows.subjects is not None:
        return in_memory(job, "EM with groups")
    # EM holds out no rows, so it gives the same on equal rows merged, and sooner.
    merged = merge_duplicates(job.rows, deepcopy(job.rng))
    if len(merged) < len(job.rows):
        job = replace(job, rows=merged)
    return sampled(job, largest.n_experts * job.rows.y.shape[1], _EM_ROWS)


def _finished(job: Job, graph: Graph, on_gates: Array, on_experts: Array) -> Graph:
    """Go on by gradient descent on all the rows, if EM saw only a sample.

    EM's fixed points are where the gradient of the penalised likelihood vanishes.
    """
    n_rows = job.rows.n_observations
    penalty = {
        (GATE_SCORES, "coef"): on_gates[:-1, None] / n_rows,
        ("experts", "coef"): on_experts[0] / n_rows,
        (SCORES, "coef"): on_experts[0] / n_rows,
    }
    return finish(job, graph, penalty)


def _layout(job: Job, settings: Settings, n_experts: Size) -> Layout:
    schema = job.encoder.schema

    def encoded(features: ArrayLike | None, name: str) -> list[int]:
        positions = column_positions(features, schema.n_columns, schema.names, name)
        return job.encoder.encoded_columns(positions)

    return Layout(
        branching=counts_in(n_experts, "n_experts"),
        gate_columns=encoded(settings.gate_features, "gate_features"),
        expert_columns=encoded(settings.expert_features, "expert_features"),
    )


def _n_parameters(rows: Rows, name: FamilyLike, layout: Layout) -> int:
    """The free parameters of the gates and the experts, as BIC counts them."""
    n_coefficients = len(layout.expert_columns) + 1
    if rows.has_classes:
        n_classes = rows.y.shape[1]
        of_expert = (n_classes - 1) * n_coefficients
    else:
        family = family_of(name)
        n_outputs = rows.y.shape[1] - family.is_count  # counts end with their exposure
        of_expert = n_outputs * (n_coefficients + bool(family.dispersion_name))
    of_gates = (layout.n_experts - 1) * (len(layout.gate_columns) + 1)
    return of_gates + layout.n_experts * of_expert
