"""The members' graphs of all folds, side by side in one."""

from dataclasses import replace

import joblib
import numpy as np

from .._data import Encoder
from .._engine import INPUT, Graph, Step, Weights, plain_step
from .._utils import Array
from ..modules import Encode, WeightedSum
from ._members import Member

COMMITTEE = "committee"


def node_of(member: Member) -> str:
    """The node of a member's prediction. Quoted, its name can be that of no other."""
    return f"member {member.name!r}"


def fold_outputs(member: Member) -> list[str]:
    return [_prefix(member, i) + graph.output for i, graph in enumerate(member.graphs)]


def side_by_side(members: list[Member]) -> Graph:
    """Every fold's steps. Those with equal encoders share one."""
    steps: list[Step] = []
    weights: dict[str, Weights] = {}
    node_of_encoder: dict[str, str] = {}
    for member in members:
        for i, graph in enumerate(member.graphs):
            prefix = _prefix(member, i)
            names = {INPUT: INPUT}
            for step in graph.steps:
                name = names[step.name] = prefix + step.name
                if isinstance(step.module, Encode) and step.inputs == (INPUT,):
                    key = _fingerprint(step.module.encoder)
                    names[step.name] = node_of_encoder.setdefault(key, name)
                if names[step.name] == name:
                    inputs = tuple(names[source] for source in step.inputs)
                    owner = prefix + step.owner
                    steps.append(step._replace(name=name, inputs=inputs, owner=owner))
            for owner, arrays in graph.weights.items():
                weights[names[owner]] = arrays
    return Graph(steps, INPUT, weights)


def _fingerprint(encoder: Encoder) -> str:
    """Without the schema, which all members share and whose levels are slow to hash."""
    return joblib.hash(encoder.__getstate__() | {"schema": None})


def with_sum(
    graph: Graph, name: str, sources: list[str], factors: Array, offsets: Array
) -> Graph:
    """The graph, with a weighted sum of some nodes as its output."""
    step = plain_step(name, WeightedSum(), *sources)
    weights = {"factors": factors, "offsets": offsets}
    return replace(graph.extended(step, **{name: weights}), output=name)


def equal_shares(count: int) -> Array:
    return np.full(count, 1 / count)


def _prefix(member: Member, fold: int) -> str:
    return f"{node_of(member)} {fold}/"
