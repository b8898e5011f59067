"""What a solver asks of the preparation of its rows."""

from dataclasses import dataclass
from typing import Any, Literal

from .._data import ColumnNeeds
from .job import Job, ScaledJob

WeightMeaning = Literal["survey", "frequency"]


@dataclass(frozen=True)
class Needs:
    """How a solver wants its rows.

    Attributes
    ----------
    columns : ColumnNeeds
    form : type
        The kind of job, which says whether inputs are encoded and targets scaled.
    class_weight : dict, "balanced" or None
    keeps_order : bool
        Whether rows are taken as they come, as in a stream, and not shuffled or merged.
    needs_spread : bool
        Whether even a constant target needs a scale above zero, as a density does.
    resists_outliers : bool
        Whether lone outlying targets are set aside, and only shift the predictions.
    weights : {"survey", "frequency"} or None
        What the weights mean to a solver that makes inferences, and so must not guess.
    """

    columns: ColumnNeeds
    form: type[Job] = ScaledJob
    class_weight: Any = None
    keeps_order: bool = False
    needs_spread: bool = False
    resists_outliers: bool = False
    weights: WeightMeaning | None = None
