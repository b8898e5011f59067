"""From format 2 to format 3, for ART, ARTMAP, maps and entropy clusters.

Tuples became records, whose fields are in the same order.
"""

from .._utils import State, migration
from ..art import ARTClusterer, ARTMAPClassifier
from ..kohonen import KohonenMap
from ..state import CategoryHistory, Grid, Pooling, Voter


@migration(ARTClusterer, 2)
def _history_record(state: State) -> None:
    if "_history" in state:
        state["_history"] = CategoryHistory(*state["_history"])


@migration(ARTMAPClassifier, 2)
def _voter_and_pooling_records(state: State) -> None:
    if "_voters" in state:
        state["_voters"] = [Voter(*voter) for voter in state["_voters"]]
    if state.get("_pooling") is not None:
        state["_pooling"] = Pooling(*state["_pooling"])


@migration(KohonenMap, 2)
def _grid_record(state: State) -> None:
    if "_lattice" in state:
        state["grid_"] = Grid(*state.pop("_lattice"))
