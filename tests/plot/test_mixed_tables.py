"""The displays, on a table with text, dates and gaps."""

import numpy as np
import pytest

import skmodular as sm
from skmodular import plot
from tests.test_tables import shops

X, y = shops(100)
SHOPS = ["north", "south", "west"]


def tick_labels(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


@pytest.mark.parametrize(
    ("display", "model"),
    [
        (plot.UnitDisplay, sm.RBFNetRegressor(max_iter=5)),
        (plot.UnitDisplay, sm.LVQClassifier(max_iter=5)),
        (plot.UnitDisplay, sm.KohonenMap()),
        (plot.ARTBoxDisplay, sm.ARTClusterer()),
    ],
)
def test_a_plane_names_the_levels(display, model):
    display.from_estimator(model.fit(X, y > 2), X).figure_.canvas.draw()
    pair = X[["shop", "size"]]
    shown = display.from_estimator(model.fit(pair, y > 2), pair)
    assert tick_labels(shown.ax_.xaxis) == SHOPS


def test_a_mixture_is_drawn_along_a_category():
    model = sm.MixtureOfExperts(2, random_state=0).fit(X, y)
    shown = plot.ExpertDisplay.from_estimator(model, X, y, feature="shop")
    assert tick_labels(shown.ax_.xaxis) == SHOPS
    assert shown.mean[150] - shown.mean[0] == pytest.approx(5, abs=1)
    gates = plot.GateDisplay.from_estimator(model, X, feature="size").gates
    assert gates.sum(axis=1) == pytest.approx(1)


def test_each_row_lies_beside_its_experts_line_along_a_category(rng):
    is_first = rng.random(len(X)) < 0.5
    other = rng.normal(size=len(X))
    target = np.where(is_first, 12 + 2 * other, -2 * other) + 3 * (
        X["shop"] == SHOPS[1]
    )
    table = X[["shop"]].assign(other=other)
    target = rng.normal(target, 0.1)
    model = sm.MixtureOfExperts(2, solver="em", random_state=0).fit(table, target)
    shown = plot.ExpertDisplay.from_estimator(model, table, target)
    steps = np.searchsorted(shown.steps, shown.points[:, 0])
    assert np.abs(shown.points[:, 1] - shown.experts[steps, shown.owners]).max() < 0.5
    places = shown.ax_.collections[1].get_offsets()[:, 0]
    assert len(np.unique(places)) == len(places)


def test_weights_are_named_by_level():
    cascade = sm.CascadeCorrelationRegressor(random_state=0).fit(X, y)
    assert "shop=west" in plot.CascadeWiringDisplay.from_estimator(cascade).sources
    art = sm.ARTClusterer("art2").fit(X)
    assert "shop=west" in plot.ARTTemplateDisplay.from_estimator(art).feature_names
    planes = plot.ComponentPlanesDisplay.from_estimator(sm.KohonenMap().fit(X))
    assert planes.levels[0] == SHOPS
