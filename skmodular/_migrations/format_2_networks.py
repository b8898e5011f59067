"""From format 2 to format 3, for streams and the networks of modules."""

import numpy as np
from scipy.linalg import block_diag

from .._base import (
    Classifier,
    Estimator,
    Intervals,
    KeptRows,
    Regressor,
    RunningAverage,
    SolverMemory,
    Stream,
    TargetBounds,
)
from .._data import Domain, Encoder, Schema
from .._utils import Array, State, migration
from ..experts import (
    Covariances,
    Inference,
    MixtureOfExperts,
    MixtureOfExpertsClassifier,
)
from ..modules import Widening


@migration(Schema, 2)
def _no_dtypes(state: State) -> None:
    state.update(dtypes={}, time_zones={}, ids={}, digits={}, sightings={})
    state["first_levels"] = {}


@migration(Encoder, 2)
def _no_calendars(state: State) -> None:
    state.update(calendars={}, imputer=None, plausible={}, widens_dates=True)
    for category in state["categories"].values():
        category["slopes"] = np.empty((0, 3))


def _intervals_as_a_record(state: State) -> None:
    """Only a committee had intervals, whose noise scale was part of its network."""
    if "network_" not in state:
        return
    state["intervals_"] = None
    if "_error_quantiles" not in state:
        return
    graph = state["network_"].to_graph()
    inputs, scaled_prediction = graph["noise scale"].inputs
    scaling = graph.weights[scaled_prediction]
    n_outputs = len(scaling["mean"])
    state["intervals_"] = Intervals(
        encoder=graph[inputs].module.encoder,
        mean=scaling["mean"],
        scale=scaling["scale"],
        shift=np.zeros(n_outputs),
        noise=graph.weights["noise scale"],
        widening=Widening(),
        widths=Widening.neutral_weights(state["n_features_in_"], n_outputs),
        table=state.pop("_error_quantiles"),
        floors=[],
    )


def _domain_from_bounds(state: State) -> None:
    """Only counterpropagation had a domain."""
    if "encoder_" not in state:
        return
    state["domain_"] = None
    if "_gap_limit" in state:
        encoder = state["encoder_"]
        limits = np.outer([-np.inf, np.inf], np.ones(encoder.schema.n_columns))
        limits[:, encoder.numeric_columns] = encoder.bounds
        gap_limit = state.pop("_gap_limit")
        lower, upper = limits
        state["domain_"] = Domain(lower, upper, gap_limit, None, np.inf, level_mass={})


@migration(Regressor, 2)
def _domain_and_intervals(state: State) -> None:
    _domain_from_bounds(state)
    _intervals_as_a_record(state)


migration(Classifier, 2)(_domain_from_bounds)


@migration(Estimator, 2)
def _typed_stream(state: State) -> None:
    if "_solver_memory" in state:
        n_rows = state.pop("_n_rows")
        state["_solver_memory"] = SolverMemory(n_rows, *state["_solver_memory"])
    old = state.pop("_stream", None)
    if not old:
        return
    state["_stream"] = Stream(
        old["n_started"],
        KeptRows(*old["kept"]) if "kept" in old else None,
        TargetBounds(*old["bounds"]) if "bounds" in old else None,
        RunningAverage(old["learner"], *old["errors"]) if "learner" in old else None,
        old.get("late", []),
    )


def _as_one_matrix(
    state: State, experts: Array, gates: Array, is_sandwich: bool
) -> Covariances:
    """Only each expert's and each branch's own block was kept."""
    blocks = [*experts, *(block for block in gates if block.any())]
    is_kept = block_diag(*map(np.ones_like, blocks)) > 0
    matrix = np.where(is_kept, block_diag(*blocks), np.nan)
    width = len(state["network_"].to_graph()["expert columns"].module.columns)
    n_dispersions = len(experts) * (experts.shape[1] - width - 1)
    return Covariances(
        matrix,
        robust=matrix if is_sandwich else None,
        is_sandwich=is_sandwich,
        is_shared=np.zeros(width, bool),
        is_unbounded=np.zeros(len(matrix) - n_dispersions, bool),
        degrees_of_freedom=np.inf,
    )


def _typed_inference(state: State) -> None:
    if "network_" not in state:
        return
    old = state.get("_inference", {})
    state["_inference"] = None
    if "objective_curve_" in state:
        covariances = old.get("covariance")
        state["_inference"] = Inference(
            old.get("selection"),
            old.get("shares"),
            _as_one_matrix(state, **covariances) if covariances else None,
        )


for kind in MixtureOfExperts, MixtureOfExpertsClassifier:
    migration(kind, 2)(_typed_inference)
