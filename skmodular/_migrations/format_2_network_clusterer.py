"""From format 2 to format 3, for the network clusterer."""

from .._utils import State, migration
from ..network import ModularNetworkClusterer


@migration(ModularNetworkClusterer, 2)
def _named_scaling(state: State) -> None:
    if "_frame" in state:
        state["_moments_mean"], state["_moments_scale"] = state.pop("_frame")
