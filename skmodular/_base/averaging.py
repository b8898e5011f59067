"""A stream's running average of its weights, which is free of their noise.

The weights that learn go on at a constant rate. The model predicts with their average,
whose memory shortens while they predict new rows clearly better, as under drift.
"""

from math import ceil

import numpy as np

from .._data import Rows, first_rows
from .._engine import Graph
from .._utils import Rng
from .solving import mean_error
from .stream_state import RunningAverage

# Recent errors are those of about this many rows.
_RECENT_ROWS = 200
# The learning weights lead clearly if they save this share of the usual error.
_CLEAR_LEAD = 0.1
# The average is updated after each piece of a batch.
_ROWS_PER_PIECE = 256
_MAX_PIECES = 8


def pieces_of(rows: Rows, rng: Rng) -> list[Rows]:
    n_pieces = min(ceil(len(rows) / _ROWS_PER_PIECE), _MAX_PIECES)
    if n_pieces == 1:
        return [rows]
    pieces = np.array_split(rng.permutation(len(rows)), n_pieces)
    return list(map(rows.subset, pieces))


def averaged(
    graph: Graph, before: Graph, after: Graph, rows: Rows, state: RunningAverage
) -> tuple[Graph, RunningAverage]:
    """The new average, once `rows` have taken the learner from `before` to `after`."""
    n_rows = len(rows)
    n_seen = state.n_seen + n_rows
    sample = first_rows(rows, _ROWS_PER_PIECE)
    learner_error = mean_error(before, sample)
    average_error = mean_error(graph, sample)
    usual_error = state.usual_error
    usual_error += (learner_error - usual_error) * n_rows / n_seen
    novelty = 1 - np.exp(-n_rows / _RECENT_ROWS)
    lead = state.lead + (average_error - learner_error - state.lead) * novelty
    age = state.age
    if lead > _CLEAR_LEAD * usual_error:
        age = min(age, _RECENT_ROWS / 4)

    # Later weights count for more, in proportion to their age.
    share = 1 - (age / (age + n_rows)) ** 2
    owners = after.trainable_owners(after.steps)
    learned = {owner: after.weights[owner] for owner in owners}
    average = {
        owner: {
            name: old + share * (learned[owner][name] - old)
            for name, old in graph.weights[owner].items()
        }
        for owner in owners
    }
    state = RunningAverage(learned, age + n_rows, n_seen, lead, usual_error)
    return after.extended(**average), state
