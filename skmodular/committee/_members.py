"""Training a committee's members, each on every fold."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.utils import get_tags

from .._base import (
    ENCODED_INPUT,
    UNWATCHED,
    Estimator,
    Job,
    NetworkEstimator,
    fit_with_weights,
    on_raw_columns,
    with_splits,
)
from .._data import (
    ColumnNeeds,
    Encoder,
    Rows,
    Split,
    dense_rows,
    encode_rows,
    fit_encoder,
    weigh_classes,
)
from .._engine import INPUT, Graph, plain_step
from .._utils import Array, check_params, in_processes, seeded_clone
from ..hybrid import RBFNetClassifier, RBFNetRegressor
from ..modules import Encode, Fitted, Linear
from ..network import ModularNetworkClassifier, ModularNetworkRegressor

Members = list[tuple[str, Any]]

# The exponential network's work grows with the rows times its units squared.
_KERNEL_WORK, _FEWEST_UNITS, _MOST_UNITS = 2e9, 200, 2000
# Averaging over folds makes up for shorter training.
_EFFORT = 0.65
# Other estimators get numbers as they are, without gaps, and indicators for levels.
_PLAIN = ColumnNeeds("none", is_linear=True, categories="all")


class Fold(NamedTuple):
    """A member's graph on the raw columns, and its output on the validation rows."""

    graph: Graph
    predicted: Array


def default_members(rows: Rows) -> Members:
    rbf, network = (
        (RBFNetClassifier, ModularNetworkClassifier)
        if rows.has_classes
        else (RBFNetRegressor, ModularNetworkRegressor)
    )
    n_units = int(
        np.clip(np.sqrt(_KERNEL_WORK / len(rows)), _FEWEST_UNITS, _MOST_UNITS)
    )
    return [
        ("network", network(batch_size=128)),
        ("rbf", rbf()),
        ("neighbors", rbf(n_units, basis="exponential")),
    ]


def train_members(
    job: Job, members: Members, encoding: ColumnNeeds, classes: Array | None
) -> list[list[Fold]]:
    """Each member's folds. `encoding` is that of the job's own encoder."""
    encoders = {encoding: job.encoder}
    tasks: list[Any] = []
    owners: list[int] = []
    for position, (_, member) in enumerate(members):
        member = seeded_clone(member, job.rng)
        is_ours = isinstance(member, NetworkEstimator) and not hasattr(
            member, "members"
        )
        if is_ours:
            check_params(member)
            member.__dict__.update(classes_=classes, n_outputs_=job.rows.y.shape[1])
        wanted = member._needs().encoding if is_ours else _PLAIN
        if wanted not in encoders:
            encoders[wanted] = fit_encoder(job.encoder.schema, job.rows, wanted)
        own = _with_encoder(job, encoders[wanted])
        if is_ours and member._shares_folds and job.splits:
            found = [
                partial(
                    _train_on_all_folds, member, replace(own, rng=job.rng.spawn(1)[0])
                )
            ]
        else:
            splits = own.splits or [Split(own.rows, own.rows, own.encoder)]
            train = _train_on_one_fold if is_ours else _train_other
            found = [
                partial(
                    train, member, replace(own.on(split), rng=rng), split.validation
                )
                for split, rng in zip(splits, job.rng.spawn(len(splits)), strict=True)
            ]
        tasks, owners = tasks + found, owners + [position] * len(found)
    folds: list[list[Fold]] = [[] for _ in members]
    results = job.progress.collect("members", in_processes(tasks), len(tasks))
    for position, result in zip(owners, results, strict=True):
        folds[position] += result
    return folds


def _with_encoder(job: Job, encoder: Encoder) -> Job:
    """A job that can go to another process."""
    splits = [split._replace(encoder=encoder) for split in job.splits]
    effort = _EFFORT if len(splits) > 1 else 1.0
    quiet = replace(job, progress=UNWATCHED, describe=None, refits=not splits)
    return replace(quiet, encoder=encoder, splits=splits, effort=effort)


def _train_on_all_folds(member: Any, raw: Job) -> list[Fold]:
    weighted = [
        s._replace(training=_with_class_weights(member, s.training)) for s in raw.splits
    ]
    job = member._encoded(replace(raw, splits=weighted))
    graphs = member._solve(job).validated
    return [
        _fold(on_raw_columns(job.on(split), graph), own.validation)
        for graph, split, own in zip(graphs, job.splits, raw.splits, strict=True)
    ]


def _train_on_one_fold(member: Any, raw: Job, validation: Rows) -> list[Fold]:
    # The user's groups have made the folds. To EM they would mean a shared expert.
    rows = replace(_with_class_weights(member, raw.rows), subjects=None)
    raw = replace(raw, rows=rows, effort=1.0)
    job = member._encoded(
        with_splits(raw, member._needs().validation_fraction, n_splits=1)
    )
    return [_fold(on_raw_columns(job, member._solve(job).graph), validation)]


def _with_class_weights(member: Any, rows: Rows) -> Rows:
    return weigh_classes(rows, member._class_factors(rows.class_mass))


def _train_other(member: Any, job: Job, validation: Rows) -> list[Fold]:
    """One that picks its own columns gets the table as the user gave it."""
    parts = [member, *member.get_params().values()]
    is_raw = any(isinstance(part, ColumnTransformer | Estimator) for part in parts)
    rows, schema = job.rows, job.encoder.schema
    rows = dense_rows(
        rows if is_raw else encode_rows(job.encoder, rows), "Your own member"
    )
    y = (
        rows.labels
        if rows.has_classes
        else rows.y[:, 0]
        if rows.y.shape[1] == 1
        else rows.y
    )
    if y.ndim > 1 and not get_tags(member).target_tags.multi_output:
        member = MultiOutputRegressor(member)
    fitted = fit_with_weights(
        clone(member), rows.X, y, rows.weight, schema.to_table if is_raw else np.array
    )
    module = Fitted(fitted, "predict_proba" if rows.has_classes else "predict")
    steps = [plain_step("member", module, INPUT).bound_to(schema)]
    if not is_raw:
        steps = [
            plain_step(ENCODED_INPUT, Encode(job.encoder), INPUT),
            plain_step("member", module, ENCODED_INPUT),
        ]
    graph = Graph(steps, "member", {})
    if rows.has_classes:  # a fold may lack a class
        places = {"coef": np.eye(rows.y.shape[1])[fitted.classes_]}
        graph = graph.with_output(
            "classes", Linear(rows.y.shape[1], intercept=False), places
        )
    return [_fold(graph, validation)]


def _fold(graph: Graph, validation: Rows) -> Fold:
    steps = graph.upstream([graph.output])
    weights = {
        s.owner: graph.weights[s.owner] for s in steps if s.owner in graph.weights
    }
    return Fold(
        Graph(steps, graph.output, weights), graph.evaluate(graph.output, validation.X)
    )
