"""Members that read the user's own table, where the others read its cells.

Cells cannot hold text that training never saw, which such a member may well use.
"""

from copy import deepcopy

from scipy.sparse import issparse

from .._data import Readable, Rows, Schema, in_time_zones, is_dask, library_of, names_of
from .._engine import Graph
from .._utils import Array, Table, take_rows
from ..modules import Fitted

# The role of a node that shows a committee to have such members.
TABLE_READER = "table reader"


def is_readable_table(X: Table, schema: Schema) -> bool:
    """Whether `X` is the kind of table that the members were fitted on."""
    if X is None or issparse(X) or is_dask(X):
        return False
    return library_of(X) == schema.library and names_of(X) == schema.names


def table_readers(graph: Graph, node: str) -> dict[str, Fitted]:
    """The modules before a node that were fitted on the user's table, by name."""
    return {
        step.name: step.module
        for step in graph.upstream([node])
        if isinstance(step.module, Fitted) and step.module._reads_table
    }


def evaluate(
    graph: Graph, node: str, cells: Readable, X: Table, schema: Schema
) -> Array:
    """A node's values on a table `X`, whose `cells` these are."""
    readers = table_readers(graph, node)
    known = {}
    if readers and is_readable_table(X, schema):
        X = in_time_zones(X, schema.time_zones)
        # Copies, because some transformers work in place.
        known = {name: m._output_on(deepcopy(X)) for name, m in readers.items()}
    return graph.evaluate(node, cells, known=known)


def output_on(graph: Graph, rows: Rows, X: Table, schema: Schema) -> Array:
    """The graph's output on some of the prepared `rows` of a table `X`."""
    if not table_readers(graph, graph.output) or not is_readable_table(X, schema):
        return graph.evaluate(graph.output, rows.X)
    return evaluate(graph, graph.output, rows.X, take_rows(X, rows.positions), schema)
