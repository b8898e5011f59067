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
from .._data import Rows, column_positions, merge_duplicates
from .._engine import Graph, warn_if_short
from .._families import FamilyLike, family_of
from .._utils import Array, counts_in, require_at_most, warn_unconverged
from ..modules import Fitted
from ._categorical import SoftmaxExperts
from ._criteria import Totals
from ._em import Em, Experts
from ._evidence import Evidence, require_one_weight_per_group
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
from ._inference import MAX_PARAMETERS, covariances, maximized
from ._layout import GATE_SCORES, SCORES, Layout
from ._parameters import Parameters, with_first_branches_at_zero
from ._search import Run, Search
from ._selection import MIN_SHARE, SIZES, Selection, Trials
from ._state import Covariances, Inference
from ._supplied import supplied_experts
from ._targets import with_exposure

_EM_ITERATIONS = 1000
_EM_ROWS = 50_000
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
    shared_features: ArrayLike | None
    zero_inflated: bool

    @property
    def uses_em(self) -> bool:
        has_shared = self.shared_features is not None and self.solver == "auto"
        return self.solver == "em" or self.expert is not None or has_shared


def fit_mixture(job: Job, settings: Settings) -> Result:
    _check_size(settings.n_experts)
    if family_of(settings.family).is_count:
        job = _with_exposure(job)
    solve = _by_em if settings.uses_em else _by_gradient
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
    selection = _selection(job, settings, evidence)
    covariance = None
    if settings.expert is None:
        _check_width(layouts[0])
        em_job = _job_for_em(job, layouts[-1])
        run, trials = _with_built_in_experts(em_job, settings, selection, layouts)
        is_sampled = em_job.full is not None
        run, covariance = _with_covariances(job, settings, run, evidence, is_sampled)
    else:
        rows_at_once = in_memory(job, "Your own expert")
        run, trials = selection.by_validation(rows_at_once, layouts)
    em = run.em
    _warn_if_unsound(em, _min_share(settings))
    totals = Totals.of_all_rows(job, run.graph)
    trials[em.layout.n_experts] = selection.criteria(job, run, totals)
    by_size = [trials[size] for size in sorted(trials)]
    table = {name: np.array([trial[name] for trial in by_size]) for name in by_size[0]}
    history = {
        "n_iter_": len(em.objectives),
        "objective_curve_": np.array(em.objectives),
        "revivals_": em.revivals,
        "_inference": Inference(table, totals.shares, covariance),
    }
    return em.layout, Result(run.graph, history)


def _min_share(settings: Settings) -> float:
    if settings.min_share is not None:
        return settings.min_share
    return 0.0 if settings.n_experts else MIN_SHARE


def _selection(job: Job, settings: Settings, evidence: Evidence) -> Selection:
    is_built_in = settings.expert is None
    experts: Callable[[Rows, Layout], Experts]
    if is_built_in:
        experts = _built_in_experts(job.rows, settings)
    else:
        experts = supplied_experts(
            job, settings.expert, settings.family, settings.solver
        )
    is_least_squares = family_of(settings.family).is_least_squares
    search = Search(
        experts=experts,
        family=settings.family,
        alpha=settings.alpha,
        min_share=_min_share(settings),
        n_init=settings.n_init,
        max_iter=settings.max_iter or _EM_ITERATIONS,
        tol=settings.tol,
        is_built_in=is_built_in,
        descends=is_least_squares and not job.rows.has_classes,
    )
    n_parameters = partial(_n_parameters, job.rows[:1], settings.family)
    return Selection(search, n_parameters, evidence.per_weight)


def _warn_if_unsound(em: Em, min_share: float) -> None:
    if not em.has_converged:
        warn_unconverged(
            f"EM was still gaining after {len(em.objectives)} iterations. "
            "Raise max_iter or tol."
        )
    if em.shares.min() < min_share:
        warn_unconverged(
            f"In every start an expert had less than min_share={min_share:g} of the "
            "rows. Use fewer experts, or raise n_init."
        )


def _with_built_in_experts(
    job: Job, settings: Settings, selection: Selection, layouts: list[Layout]
) -> tuple[Run, Trials]:
    run, trials = selection.by_bic(job, layouts)
    if not job.full:
        return selection.search.polished(run, len(job.rows)), trials
    graph = _finished(job, run.graph, *_penalties(job, settings, run))
    return run._replace(graph=graph), trials


def _with_covariances(
    job: Job, settings: Settings, run: Run, evidence: Evidence, is_sampled: bool
) -> tuple[Run, Covariances | None]:
    layout = run.em.layout
    untied = replace(layout, shared_columns=[])
    is_small = _n_parameters(job.rows, settings.family, untied) <= MAX_PARAMETERS
    if job.rows.has_classes or not is_small:
        return run, None
    on_gates, on_experts = _penalties(job, settings, run)
    if not settings.alpha:
        on_gates = np.zeros_like(on_gates)
    graph = with_first_branches_at_zero(run.graph, layout)
    model = Parameters(graph, layout, family_of(settings.family))
    prior = model.prior(on_gates, on_experts)
    if is_sampled:
        model = maximized(job, model, prior)
    return run._replace(graph=model.graph), covariances(job, evidence, model, prior)


def _penalties(job: Job, settings: Settings, run: Run) -> tuple[Array, Array]:
    """The ridges on the gates' and on the experts' coefficients."""
    gate_coef = np.vstack([*run.graph.weights[GATE_SCORES].values()])
    experts = _built_in_experts(job.rows, settings)(job.rows[:1], run.em.layout)
    return gate_penalty(gate_coef, settings.alpha), experts.penalty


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
    """The job on a sample of the rows, unless groups or shared columns need all."""
    if job.rows.subjects is not None:
        return in_memory(job, "EM with groups")
    # EM holds out no rows, so it gives the same on equal rows merged, and sooner.
    merged = merge_duplicates(job.rows, deepcopy(job.rng))
    if len(merged) < len(job.rows):
        job = replace(job, rows=merged)
    if largest.shared_columns:  # a last pass by gradient would untie them
        return in_memory(job, "EM with shared_features")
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

    shared = []
    if settings.shared_features is not None:
        shared = encoded(settings.shared_features, "shared_features")
    of_experts = encoded(settings.expert_features, "expert_features")
    layout = Layout(
        branching=counts_in(n_experts, "n_experts"),
        gate_columns=encoded(settings.gate_features, "gate_features"),
        expert_columns=of_experts + [j for j in shared if j not in of_experts],
        shared_columns=shared,
    )
    if shared and (settings.expert is not None or not settings.uses_em):
        raise ValueError("shared_features needs solver='em' and the built-in experts.")
    return _zero_inflated(layout, settings.family) if settings.zero_inflated else layout


def _zero_inflated(layout: Layout, family: FamilyLike) -> Layout:
    if not family_of(family).is_count:
        raise ValueError(
            f"zero_inflated needs counts, and family={family!r} has none. Use "
            "'poisson', 'negative_binomial' or 'binomial'."
        )
    if len(layout.branching) > 1:
        raise ValueError("zero_inflated needs one gate. Give n_experts as a number.")
    return replace(layout, branching=(layout.n_experts + 1,), has_zero=True)


def _n_parameters(rows: Rows, name: FamilyLike, layout: Layout) -> int:
    """The free parameters of the gates and the experts, as BIC counts them."""
    n_shared = int(layout.is_shared.sum())
    n_free = len(layout.is_shared) - n_shared
    if rows.has_classes:
        n_outputs = rows.y.shape[1] - 1
    else:
        family = family_of(name)
        n_outputs = rows.y.shape[1] - family.is_count  # counts end with their exposure
        n_free += bool(family.dispersion_name)
    of_gates = (layout.n_leaves - 1) * (len(layout.gate_columns) + 1)
    return of_gates + n_outputs * (layout.n_experts * n_free + n_shared)
