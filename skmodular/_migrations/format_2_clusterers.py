"""From format 2 to format 3, for ART, ARTMAP and the maps.

Tuples became records, whose fields are in the same order.
"""

from .._utils import State, migration
from ..art import ARTClusterer, ARTMAPClassifier
from ..hybrid import CounterpropagationClassifier, CounterpropagationRegressor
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


def _grid_record(state: State) -> None:
    if "_lattice" in state:
        fields = state.pop("_lattice")
        state["grid_"] = Grid(*fields) if fields else None


for kind in KohonenMap, CounterpropagationClassifier, CounterpropagationRegressor:
    migration(kind, 2)(_grid_record)
