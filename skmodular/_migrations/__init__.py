"""The steps that bring the attributes of a stored model up to the present format."""

from . import (
    format_1,
    format_2_clusterers,
    format_2_network_clusterer,
    format_2_networks,
)
