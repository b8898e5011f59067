import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.path import Path
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import skmodular as sk
from skmodular import plot
from skmodular.modules import Concatenate, Linear, Network, Shared, SquaredError, Tanh
from tests.catalog import DEFAULTS, ESTIMATORS, data_for, each, seeded

NAMES = ["mass", "size", "age", "heat"]
HEXAGONS = sk.KohonenMap((4, 5), topology="hexagonal")
# Each display, a model for it, and how many of X and y it takes.
CASES = [
    (plot.ARTBoxDisplay, sk.ARTClusterer(), 1),
    (plot.ARTBoxDisplay, sk.ARTMAPClassifier(), 2),
    (plot.ARTTemplateDisplay, sk.ARTClusterer("art1"), 0),
    (plot.ARTTemplateDisplay, sk.ARTClusterer("art3"), 0),
    (plot.CascadeGrowthDisplay, sk.CascadeCorrelationClassifier(), 0),
    (plot.CascadeWiringDisplay, sk.CascadeCorrelationRegressor(), 0),
    (plot.CascadeWiringDisplay, sk.CascadeCorrelationClassifier(0), 0),
    (plot.ClassMapDisplay, sk.CounterpropagationClassifier(layer=HEXAGONS), 0),
    (plot.ClassMapDisplay, sk.CounterpropagationRegressor(), 0),
    (plot.CommitteeDisplay, sk.CommitteeRegressor(cv=2), 0),
    (plot.ComponentPlanesDisplay, HEXAGONS, 0),
    (plot.ComponentPlanesDisplay, sk.CounterpropagationRegressor(), 0),
    (plot.ExpertDisplay, sk.MixtureOfExperts(3), 2),
    (plot.GateDisplay, sk.MixtureOfExpertsClassifier((2, 2)), 1),
    (plot.NetworkDisplay, sk.MixtureOfExperts(2), 0),
    (plot.QuantileResidualDisplay, sk.MixtureOfExperts(2), 2),
    (plot.RelevanceDisplay, sk.LVQClassifier(metric="matrix"), 0),
    (plot.ResponsibilityDisplay, sk.MixtureOfExperts(2), 2),
    (plot.SelectionDisplay, sk.MixtureOfExperts(solver="em"), 0),
    (plot.UMatrixDisplay, sk.KohonenMap(6), 0),
    (plot.UMatrixDisplay, sk.CounterpropagationClassifier(), 0),
    (plot.UnitDisplay, sk.RBFNetClassifier(), 2),
]

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:The cost was")


def fitted(model, n_columns=4):
    X, y = data_for(model)
    X = pd.DataFrame(X[:, :n_columns], columns=NAMES[:n_columns])
    return seeded(model).fit(X, y), X, y


def test_every_display_has_a_case():
    of_one_row = {"WaterfallDisplay"}  # tested with the contributions
    assert {display.__name__ for display, *_ in CASES} | of_one_row == set(plot.__all__)


@pytest.mark.parametrize(("display", "model", "n_tables"), CASES)
def test_the_display_convention(display, model, n_tables):
    tables = data_for(model)[:n_tables]
    with pytest.raises(NotFittedError):
        display.from_estimator(clone(model), *tables)
    with pytest.raises(TypeError, match="Pipeline"):
        display.from_estimator(make_pipeline(fitted(model)[0]), *tables)

    model, *tables = fitted(model)
    model.set_output(transform="pandas")
    figure, (left, right) = plt.subplots(1, 2)
    shown = display.from_estimator(model, *tables[:n_tables], ax=left)
    assert (shown.ax_, shown.figure_) == (left, figure)
    assert not right.has_data()
    assert shown.plot().figure_ is not figure
    shown.figure_.canvas.draw()
    assert np.asarray(shown.figure_.canvas.buffer_rgba())[..., :3].std() > 5


@each(ESTIMATORS, when=lambda e: type(e) in plot._units._KINDS)
@pytest.mark.parametrize("n_columns", [2, 4])
def test_units_of_every_kind(estimator, n_columns, monkeypatch):
    monkeypatch.setattr(plot._units, "_PIXELS", 20)
    model, X, y = fitted(estimator, n_columns)
    shown = plot.UnitDisplay.from_estimator(model, X, y, features=["size", "mass"])
    assert_allclose(shown.points, X[["size", "mass"]])
    assert (shown.ax_.get_xlabel(), shown.ax_.get_ylabel()) == ("size", "mass")


def test_each_prototype_lies_in_its_own_tile():
    model, X, y = fitted(sk.CounterpropagationRegressor(6), 2)
    shown = plot.UnitDisplay.from_estimator(model, X, y, features=[1, 0])
    lower, upper = shown.corners
    columns, rows = (
        np.rint(399 * (shown.centers - lower) / (upper - lower)).astype(int).T
    )
    assert_array_equal(shown.tiles[rows, columns], range(6))
    assert_allclose(shown.background[rows, columns], model.outputs_)


def test_an_ellipse_is_where_a_unit_has_fallen_to_one_width():
    model, X, y = fitted(sk.RBFNetRegressor(3, normalize=False), 2)
    for k, outline in enumerate(plot.UnitDisplay.from_estimator(model, X, y).outlines):
        activations = model.transform(pd.DataFrame(outline, columns=X.columns))
        assert_allclose(activations[:, k], np.exp(-0.5))


@pytest.mark.parametrize("features", [None, ["age", "mass"]])
def test_the_shadow_of_a_box_holds_its_rows(features):
    model, X, _ = fitted(sk.ARTClusterer(vigilance=0.7))
    shown = plot.ARTBoxDisplay.from_estimator(model, X, features=features)
    for k, outline in enumerate(shown.outlines):
        rows = shown.points[model.labels_ == k]
        assert len(rows) < 3 or Path(outline).contains_points(rows, radius=1e-6).all()
        if features:
            assert_allclose(outline.min(axis=0), model.boxes_[k, 0, [2, 0]])


def test_wide_sparse_and_gappy_rows_are_projected(rng):
    X = rng.normal(size=(5000, 50)) * (rng.random((5000, 50)) < 0.2)
    X[0, 0], X[:, 1] = np.nan, 3
    som = sk.KohonenMap((3, 3), max_iter=2).fit(X)
    shown = plot.UnitDisplay.from_estimator(som, sparse.csr_array(X))
    assert shown.points.shape == (3000, 2)
    assert np.isfinite(shown.points).all()
    assert shown.ax_.get_xlabel().startswith("principal component 1")
    assert len(plot.ComponentPlanesDisplay.from_estimator(som).axes_) == 36


def test_the_wiring_has_each_link_once():
    model, X, _ = fitted(sk.CascadeCorrelationRegressor(3, early_stopping=False))
    shown = plot.CascadeWiringDisplay.from_estimator(model)
    assert shown.sources == [*NAMES, "unit 1", "unit 2", "unit 3"]
    assert_array_equal(np.isfinite(shown.weights).sum(axis=0), [4, 5, 6, 7])
    outputs = model.transform(X) @ shown.weights[:, -1]
    assert np.corrcoef(outputs, model.predict(X))[0, 1] == pytest.approx(1)


def test_hexagons_touch_without_overlapping():
    cells = plot.UMatrixDisplay.from_estimator(fitted(HEXAGONS)[0]).cells.round(6)
    shared = {tuple(c) for c in cells[0]} & {tuple(c) for c in cells[5]}
    assert len(shared) == 2


def test_a_class_map_counts_the_rows_of_each_unit():
    X, y = data_for(sk.LVQClassifier())
    som = sk.KohonenMap((5, 5), random_state=0).fit(X)
    shown = plot.ClassMapDisplay.from_estimator(som, X, np.array(list("abc"))[y])
    assert shown.names == list("abc")
    assert np.mean(shown.outputs[som.labels_].argmax(axis=1) == y) > 0.98
    assert_array_equal(shown.outputs.sum(axis=1) == 0, som.cluster_shares_ == 0)
    frozen = sk.CounterpropagationClassifier(layer=FrozenEstimator(som)).fit(X, y)
    assert_allclose(
        plot.UMatrixDisplay.from_estimator(frozen).distances, som.umatrix_.ravel()
    )


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_the_gated_experts_make_the_mean_and_the_band_holds_the_rows(n_outputs, rng):
    X = rng.uniform(-1, 1, (600, 2))
    Y = np.c_[X[:, 0], 3 * abs(X[:, 1]) + X[:, 0]] + rng.normal(0, 0.1, (600, 2))
    Y = Y[:, -n_outputs:]
    model = sk.MixtureOfExperts(2, solver="em", alpha=0.01, n_init=3, random_state=0)
    shown = plot.ExpertDisplay.from_estimator(
        model.fit(X, Y), X, Y, feature=1, output=n_outputs - 1, coverage=0.8
    )
    assert_allclose(np.vecdot(shown.gates, shown.experts), shown.mean)
    x, y = shown.points.T
    lower, upper = (np.interp(x, shown.steps, side) for side in shown.band.T)
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.8, abs=0.06)


def test_the_experts_of_an_amount_are_drawn_without_its_floor(rng):
    X = rng.normal(size=(400, 1))
    y = np.maximum(X[:, 0] + rng.normal(size=400), 0)
    model = sk.MixtureOfExperts(2, random_state=0).fit(X, y)
    shown = plot.ExpertDisplay.from_estimator(model, X, y)
    assert shown.mean.min() >= 0
    mixed = np.vecdot(shown.gates, shown.experts)
    assert_allclose(np.maximum(mixed, 0), shown.mean, atol=0.05)


def test_a_graph_shows_what_trains_and_folds_nested_networks():
    inner = Network([("sum", Linear(2)), ("tanh", Tanh())])
    network = Network(
        [
            ("part", inner),
            ("twin", Shared("part"), "X"),
            ("both", Concatenate(), ["part", "twin", "X"]),
            ("out", Linear()),
            ("cost", SquaredError()),
        ],
        frozen=["out"],
    )
    nodes = plot.NetworkDisplay.from_network(network).nodes
    assert {node.name: node.kind for node in nodes} == {
        **{"X": "data", "y": "data", "part": "trained", "twin": "trained"},
        **{"both": "fixed", "out": "fixed", "cost": "cost"},
    }
    assert len(plot.NetworkDisplay.from_network(network, expand=True).nodes) == 11


@each(DEFAULTS, when=lambda e: hasattr(e, "to_module") and not hasattr(e, "members"))
def test_no_two_modules_share_a_place(estimator):
    texts = plot.NetworkDisplay.from_estimator(fitted(estimator)[0]).ax_.texts
    places = np.array([text.get_position() for text in texts])
    gaps = np.abs(places[:, None] - places).max(axis=2) + np.eye(len(places))
    assert gaps.min() > 0.99


@pytest.mark.parametrize(
    ("display", "model", "n_tables", "options", "message"),
    [
        (plot.ARTBoxDisplay, sk.ARTClusterer("art2"), 1, {}, "Use ARTTemplateDisplay"),
        (plot.ARTTemplateDisplay, sk.ARTClusterer(), 0, {}, "Use ARTBoxDisplay"),
        (
            plot.ARTTemplateDisplay,
            sk.ARTClusterer("art2"),
            0,
            {"image_shape": (3, 3)},
            "image_shape",
        ),
        (plot.ClassMapDisplay, HEXAGONS, 0, {}, "Give X and y"),
        (plot.ExpertDisplay, sk.MixtureOfExperts(2), 2, {"coverage": 90}, "coverage"),
        (plot.NetworkDisplay, sk.CommitteeRegressor(), 0, {}, "a picture holds"),
        (
            plot.UMatrixDisplay,
            sk.CounterpropagationRegressor(layer=KMeans()),
            0,
            {},
            "no grid",
        ),
        (plot.UnitDisplay, HEXAGONS, 1, {"features": ["mass"]}, "two features"),
        (plot.UnitDisplay, HEXAGONS, 1, {"features": ["mass", "hue"]}, "'hue'"),
        (plot.UnitDisplay, HEXAGONS, 1, {"feature_names": ["a"]}, "1 names for 4"),
    ],
)
def test_what_cannot_be_drawn_says_why(display, model, n_tables, options, message):
    model, *tables = fitted(model)
    with pytest.raises(ValueError, match=message):
        display.from_estimator(model, *tables[:n_tables], **options)


def test_a_class_map_of_given_rows():
    model, X, y = fitted(sk.CounterpropagationClassifier(4))
    tiles = model.transform(X)
    shown = plot.ClassMapDisplay.from_estimator(model, X, pd.DataFrame({"kind": y}))
    assert_allclose(shown.outputs * tiles.sum(axis=0)[:, None], tiles.T @ np.eye(3)[y])
    som = sk.KohonenMap(3, random_state=0).fit(X)
    shown = plot.ClassMapDisplay.from_estimator(som, X, X["age"])
    assert (shown.names, shown.label) == (None, "age")
    assert_allclose(shown.outputs, X["age"].groupby(som.labels_).mean())


def test_many_classes_with_long_names_get_a_key():
    som, X, _ = fitted(HEXAGONS)
    y = [f"variety {k % 12}" for k in range(len(X))]
    ax = plot.ClassMapDisplay.from_estimator(som, X, y).ax_
    assert ax.get_legend().get_texts()[2].get_text() == "2: variety 10"
    assert {text.get_text() for text in ax.texts} <= set(map(str, range(12)))


def test_thinning_keeps_interleaved_classes_whatever_their_dtype(rng):
    y = np.arange(9000) % 3
    X = rng.normal(size=(9000, 2)) + y[:, None]
    model = sk.LVQClassifier(1, max_iter=1).fit(X, y)
    shown = plot.UnitDisplay.from_estimator(model, X, y.astype(float))
    assert np.bincount(shown.values, minlength=3).min() > 900


def test_a_wide_cascade_shows_its_strongest_inputs(rng):
    X = rng.normal(size=(300, 60))
    model = sk.CascadeCorrelationRegressor(0).fit(X, X[:, 50])
    sources = plot.CascadeWiringDisplay.from_estimator(model).sources
    assert len(sources) == 30
    assert "x50" in sources


@pytest.mark.parametrize("gap", [np.nan, None, pd.NA])
def test_missing_targets_are_refused(gap):
    som, X, _ = fitted(HEXAGONS)
    for display in plot.UnitDisplay, plot.ClassMapDisplay:
        with pytest.raises(ValueError, match="y has missing values"):
            display.from_estimator(som, X, pd.Series(["ash", gap] * 60, dtype=object))


def test_a_legend_finds_the_layout_engine_from_a_subfigure():
    model = sk.MixtureOfExperts(2, max_iter=5, random_state=0)
    X, y = data_for(model)
    ax = plt.figure(layout="constrained").subfigures(1, 2)[0].subplots()
    plot.GateDisplay.from_estimator(model.fit(X, y), X, ax=ax)
    assert not ax.get_legend().get_frame_on()
