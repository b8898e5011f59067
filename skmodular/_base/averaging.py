"""A stream's running average of its weights, which is free of their noise.

The weights that learn go on at a constant rate. The model predicts with their average,
whose memory shortens while they predict new rows clearly better, as under drift.
"""

import numpy as np

from .._data import Rows, first_rows
from .._engine import Graph
from .._utils import Rng, State
from .job import mean_error

# Recent errors are those of about this many rows.
_RECENT_ROWS = 200
# The learning weights lead clearly if they save this share of the usual error.
_CLEAR_LEAD = 0.1
# The average is updated after a piece of a batch, which has at most so many pieces.
_ROWS_PER_PIECE, _MAX_PIECES = 256, 8


def pieces_of(rows: Rows, rng: Rng) -> list[Rows]:
    n_pieces = min(-(-len(rows) // _ROWS_PER_PIECE), _MAX_PIECES)
    if n_pieces == 1:
        return [rows]
    return [
        rows.subset(index)
        for index in np.array_split(rng.permutation(len(rows)), n_pieces)
    ]


def learner_of(graph: Graph, stream: State) -> Graph:
    return graph.extended(**stream.get("learner", {}))


def averaged(
    graph: Graph, before: Graph, after: Graph, rows: Rows, stream: State
) -> tuple[Graph, State]:
    """The new average, once `rows` have taken the learner from `before` to `after`."""
    n_rows, sample = len(rows), first_rows(rows, _ROWS_PER_PIECE)
    age, n_seen, lead, usual = stream.get("errors", (stream["n_started"], 0, 0.0, 0.0))
    own, slow = mean_error(before, sample), mean_error(graph, sample)
    usual += (own - usual) * n_rows / (n_seen + n_rows)
    lead += (slow - own - lead) * (1 - np.exp(-n_rows / _RECENT_ROWS))
    age = min(age, _RECENT_ROWS / 4) if lead > _CLEAR_LEAD * usual else age
    # Later weights count for more, in proportion to their age.
    share = 1 - (age / (age + n_rows)) ** 2
    learner = {
        owner: after.weights[owner] for owner in after.trainable_owners(after.steps)
    }
    weights = {
        owner: {
            name: old + share * (own[name] - old)
            for name, old in graph.weights[owner].items()
        }
        for owner, own in learner.items()
    }
    state = {"learner": learner, "errors": (age + n_rows, n_seen + n_rows, lead, usual)}
    return after.extended(**weights), stream | state
