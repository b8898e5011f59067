"""Fitting a committee, and joining its members in one graph."""

from dataclasses import replace

import joblib
import numpy as np

from .._base import Job, Result, log_shares, power_and_offsets, with_calibration
from .._data import ColumnNeeds, Rows, Scaling, joined_rows, sample_size
from .._engine import INPUT, Graph, Step, Weights, plain_step
from .._utils import Array, State
from ..modules import (
    Concatenate,
    Encode,
    Log,
    NoiseScale,
    Softmax,
    Standardize,
    WeightedSum,
)
from ._members import Fold, Members, train_members
from ._quantiles import error_quantiles
from ._weighing import FLOOR, least_squares_weights, pooling_factors

NOISE_SCALE, _JOINED = "noise scale", "members"
_MAX_NOISE_ROWS = 20_000


def fit_committee(
    job: Job, members: Members, encoding: ColumnNeeds, classes: Array | None
) -> Result:
    folds = train_members(job, members, encoding, classes)
    parts = [split.validation for split in job.splits] or [job.rows]
    predicted = np.stack(
        [np.concatenate([f.predicted for f in own]) for own in folds], axis=2
    )
    rows, names = (joined_rows(parts, predicted), [name for name, _ in members])
    graph = _with_folds(names, folds)
    if rows.has_classes:
        graph, history = _pooled(job, graph, names, folds, rows)
    else:
        graph, history = _averaged(job, graph, members, folds, rows)
    graph = graph.extended(plain_step(_JOINED, Concatenate(), *names)).with_roles(
        features=_JOINED
    )
    return Result(graph, history | {"member_names_": np.array(names, object)})


def _averaged(
    job: Job, graph: Graph, members: Members, folds: list[list[Fold]], rows: Rows
) -> tuple[Graph, State]:
    predicted, identity = rows.X, np.eye(rows.y.shape[1])
    for j, ((name, member), own) in enumerate(zip(members, folds, strict=True)):
        errors = np.average(rows.y - predicted[..., j], axis=0, weights=rows.weight)
        # Networks that stop early fall short of rare, large targets.
        shift = errors * (
            getattr(member, "_shares_folds", False)
            and getattr(member, "cost", None) is None
        )
        predicted[..., j] += shift
        graph = _with_sum(
            graph, name, _fold_nodes(name, own), np.full(len(own), 1 / len(own)), shift
        )
    weights = (
        least_squares_weights(predicted, rows)
        if job.splits
        else np.full(len(folds), 1 / len(folds))
    )
    used = [name for (name, _), weight in zip(members, weights, strict=True) if weight]
    graph = _with_sum(graph, "committee", used, weights[weights > 0], 0 * identity[0])
    graph, quantiles = _with_noise(job, graph, replace(rows, X=predicted @ weights))
    squares = (
        (predicted - rows.y[..., None])
        / Scaling.of(rows.y, rows.weight).open_ended().scale[:, None]
    ) ** 2
    scores = 1 - np.average(squares.mean(axis=1), axis=0, weights=rows.weight)
    return graph, {
        "weights_": weights,
        "member_scores_": scores,
        "_error_quantiles": quantiles,
    }


def _with_noise(job: Job, graph: Graph, rows: Rows) -> tuple[Graph, Array]:
    """Add the scale of each row's error; also give the quantiles of errors over it."""
    parts, y_scaling = (
        [s.validation for s in job.splits] or [job.rows],
        Scaling.of(rows.y, rows.weight).open_ended(),
    )
    size = max(1, sample_size(4 * job.encoder.width, _MAX_NOISE_ROWS) // len(parts))
    rows = rows[np.concatenate([np.arange(len(part)) < size for part in parts])]
    # Unequal weights tell less about the errors than their sum says (Kish's formula).
    share = min(rows.weight.sum() / np.sum(rows.weight**2), 1)
    rows = replace(rows, weight=share * rows.weight)
    x = np.concatenate([job.encoder.encode(part.X[:size]) for part in parts])
    predicted, errors = y_scaling.apply(rows.X), (rows.y - rows.X) / y_scaling.scale
    weights = NoiseScale.weights_for(x, predicted, errors, rows.weight)
    errors /= NoiseScale().forward(weights, x, predicted)
    graph = graph.extended(
        plain_step("noise inputs", Encode(job.encoder), INPUT),
        plain_step("scaled committee", Standardize(), graph.output),
        plain_step(NOISE_SCALE, NoiseScale(), "noise inputs", "scaled committee"),
        **{NOISE_SCALE: weights, "scaled committee": y_scaling._asdict()},
    )
    return graph, error_quantiles(errors, rows.weight) * y_scaling.scale[:, None]


def _pooled(
    job: Job, graph: Graph, names: list[str], folds: list[list[Fold]], rows: Rows
) -> tuple[Graph, State]:
    """Probabilities are multiplied rather than added, which keeps their confidence."""
    prior, n_classes = log_shares(job.rows.class_mass), rows.y.shape[1]
    predicted, nothing = rows.X + FLOOR, np.zeros(n_classes)
    for name, own in zip(names, folds, strict=True):
        logs = [f"log of {node}" for node in _fold_nodes(name, own)]
        for node, log in zip(_fold_nodes(name, own), logs, strict=True):
            graph = graph.extended(plain_step(log, Log(FLOOR), node))
        graph = _with_sum(
            graph, f"{name} scores", logs, np.full(len(own), 1 / len(own)), nothing
        )
        graph = graph.extended(plain_step(name, Softmax(), graph.output))
    factors, offsets = np.full(len(names), 1 / len(names)), nothing
    if job.splits:
        factors, offsets = pooling_factors(predicted, rows, prior)
    used = [
        f"{name} scores" for name, factor in zip(names, factors, strict=True) if factor
    ]
    graph = _with_sum(graph, "committee scores", used, factors[factors > 0], offsets)
    graph = graph.with_output("committee", Softmax(), {})
    if not job.splits:
        graph = with_calibration(
            graph, *power_and_offsets(job, graph, [], graph.output)
        )
    is_right = predicted.argmax(axis=1) == rows.labels[:, None]
    scores = np.average(is_right, axis=0, weights=rows.weight)
    return graph, {"weights_": factors / factors.sum(), "member_scores_": scores}


def _fold_nodes(name: str, folds: list[Fold]) -> list[str]:
    return [f"{name} {i}/{fold.graph.output}" for i, fold in enumerate(folds)]


def _with_folds(names: list[str], folds: list[list[Fold]]) -> Graph:
    """Every fold's steps side by side. Those with equal encoders share one."""
    steps: list[Step] = []
    weights: dict[str, Weights] = {}
    encoded: dict[str, str] = {}
    for name, own in zip(names, folds, strict=True):
        for i, (graph, _) in enumerate(own):
            renamed = {INPUT: INPUT} | {
                s.name: f"{name} {i}/{s.name}" for s in graph.steps
            }
            for step in graph.steps:
                if isinstance(step.module, Encode) and step.inputs == (INPUT,):
                    key = joblib.hash(step.module.encoder)
                    if (
                        encoded.setdefault(key, renamed[step.name])
                        != renamed[step.name]
                    ):
                        renamed[step.name] = encoded[key]
                        continue
                inputs = tuple(renamed[source] for source in step.inputs)
                steps.append(
                    Step(
                        renamed[step.name],
                        step.module,
                        inputs,
                        renamed[step.owner],
                        step.frozen,
                    )
                )
            weights |= {
                renamed[owner]: arrays for owner, arrays in graph.weights.items()
            }
    return Graph(steps, INPUT, weights)


def _with_sum(
    graph: Graph, name: str, sources: list[str], factors: Array, offsets: Array
) -> Graph:
    step = plain_step(name, WeightedSum(), *sources)
    return replace(
        graph.extended(step, **{name: {"factors": factors, "offsets": offsets}}),
        output=name,
    )
