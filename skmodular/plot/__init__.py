"""Pictures of fitted models. They need the ``plot`` extra."""

from ._art import ARTBoxDisplay, ARTTemplateDisplay
from ._cascade import CascadeGrowthDisplay, CascadeWiringDisplay
from ._committee import CommitteeDisplay
from ._contributions import WaterfallDisplay
from ._diagnostics import (
    QuantileResidualDisplay,
    ResponsibilityDisplay,
    SelectionDisplay,
)
from ._maps import ClassMapDisplay, ComponentPlanesDisplay, UMatrixDisplay
from ._mixture import ExpertDisplay, GateDisplay
from ._network import NetworkDisplay
from ._relevance import RelevanceDisplay
from ._units import UnitDisplay

__all__ = [
    "ARTBoxDisplay",
    "ARTTemplateDisplay",
    "CascadeGrowthDisplay",
    "CascadeWiringDisplay",
    "ClassMapDisplay",
    "CommitteeDisplay",
    "ComponentPlanesDisplay",
    "ExpertDisplay",
    "GateDisplay",
    "NetworkDisplay",
    "QuantileResidualDisplay",
    "RelevanceDisplay",
    "ResponsibilityDisplay",
    "SelectionDisplay",
    "UMatrixDisplay",
    "UnitDisplay",
    "WaterfallDisplay",
]
