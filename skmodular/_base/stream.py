"""Teaching a fitted graph the later batches of a stream."""

from dataclasses import replace

from .._data import Readable, Schema, after_batch
from .._engine import Graph
from ..modules import Encode
from .averaging import averaged, pieces_of
from .job import Job, Result
from .learner import Learner
from .stream_state import RunningAverage, SolverMemory

# The name under which a solver's history holds its `SolverMemory`.
MEMORY = "_solver_memory"


def updated(
    learner: Learner, job: Job, graph: Graph, memory: SolverMemory | None
) -> Result:
    """The graph after the learner's plain rule has run on a batch."""
    assert learner.update
    return learner.assessed(job, learner.update(job, graph, memory))


def updated_average(
    learner: Learner,
    job: Job,
    graph: Graph,
    memory: SolverMemory | None,
    average: RunningAverage,
) -> tuple[Result, RunningAverage]:
    """As `updated`, for a graph whose weights are a running average."""
    for piece in pieces_of(job.rows, job.rng):
        before = graph.extended(**average.learning_weights)
        result = updated(learner, replace(job, rows=piece), before, memory)
        memory = result.history.get(MEMORY)
        graph, average = averaged(graph, before, result.graph, piece, average)
    return replace(result, graph=graph), average


def with_encoders_after_batch(graph: Graph, schema: Schema, X: Readable) -> Graph:
    """The graph, with its encoders ready for a stream's next batch."""
    steps = []
    for step, table in graph.with_schemas(schema):
        if table and isinstance(step.module, Encode) and not step.frozen:
            cells = graph.evaluate(step.inputs[0], X)
            encoder = after_batch(step.module.encoder, table, cells)
            steps.append(step._replace(module=Encode(encoder)))
        else:
            steps.append(step.bound_to(table) if table else step)
    return replace(graph, steps=steps)
