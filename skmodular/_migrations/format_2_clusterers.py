"""From format 2 to format 3, for ART, ARTMAP, maps and entropy clusters.

Tuples became records, whose fields are in the same order.
"""

from .._utils import State, migration
from ..kohonen import KohonenMap
from ..state import Grid


@migration(KohonenMap, 2)
def _grid_record(state: State) -> None:
    if "_lattice" in state:
        state["grid_"] = Grid(*state.pop("_lattice"))
