"""Experts that are copies of an estimator of the user's."""

from typing import Any

import numpy as np
from sklearn.base import clone

from .._data import Rows
from .._engine import Graph, plain_step
from .._utils import Array
from ..modules import ClassLogDensity, Concatenate, Fitted
from ._categorical import with_class_densities
from ._gaussian import fit_log_noise, log_densities, with_noise
from ._layout import EXPERT_INPUT, Layout


class SuppliedExperts:
    """Each iteration fits a clone of `template` to each expert's share of rows."""

    min_rows = 2

    def __init__(self, rows: Rows, layout: Layout, template: Any) -> None:
        self._rows, self._template = rows, template
        self._X = rows.X[:, layout.expert_columns]
        self._y = rows.y[:, 0] if rows.y.shape[1] == 1 else rows.y
        if rows.has_classes:
            self._y = rows.labels
            if not rows.y.any(axis=0).all():
                raise ValueError(
                    "A class has no row of positive weight, so the expert cannot learn "
                    "it. Drop that class's rows."
                )

    def improve(self, counts: Array) -> Array:
        """Fit each expert to its share of the rows; give the targets' log densities."""
        method = "predict_proba" if self._rows.has_classes else "predict"
        self._modules = [
            Fitted(self._fitted(w), method, user_units=False) for w in counts.T.copy()
        ]
        outputs = np.hstack([module.forward({}, self._X) for module in self._modules])
        if self._rows.has_classes:
            return ClassLogDensity().forward({}, outputs, self._rows.y)
        self._log_noise = fit_log_noise(outputs, self._rows.y, counts, 0, 1e-12)
        return log_densities(outputs, self._rows.y, self._log_noise)

    def _fitted(self, weight: Array) -> Any:
        try:
            return clone(self._template).fit(
                self._X.copy(), self._y, sample_weight=weight
            )
        except ValueError as error:
            error.add_note("The expert sees centred values, unless standardize=False.")
            raise

    def log_prior(self) -> float:
        return 0.0

    def has_collapsed(self) -> bool:
        return False

    def graph(self) -> Graph:
        steps = [
            plain_step(f"expert {k}", m, EXPERT_INPUT)
            for k, m in enumerate(self._modules)
        ]
        joined = plain_step("experts", Concatenate(), *(step.name for step in steps))
        graph = Graph([*steps, joined], "experts", {})
        if self._rows.has_classes:
            return with_class_densities(graph)
        return with_noise(graph, self._log_noise)
