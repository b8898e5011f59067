import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import is_classifier
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_friedman1
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV

from skmodular import (
    ARTClusterer,
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    KohonenMap,
    MaxEntropyClusterer,
    RBFNetClassifier,
    RBFNetRegressor,
    SplineNetRegressor,
)
from skmodular.datasets import make_mackey_glass

X, y = make_friedman1(300, 6, noise=0.3, random_state=0)
X = X * [1, 10, 100, 1, 1, 1000] + 5
both_networks = pytest.mark.parametrize(
    "kind", [CounterpropagationRegressor, RBFNetRegressor, SplineNetRegressor]
)


def frozen_at(centers):
    return FrozenEstimator(KMeans(len(centers), init=centers).fit(centers))


def test_counterpropagation_is_where_the_delta_rule_converges():
    model = CounterpropagationRegressor(10, early_stopping=False, random_state=0).fit(
        X, y
    )
    winners = cdist(X / X.std(axis=0), model.centers_ / X.std(axis=0)).argmin(axis=1)
    outputs, n_wins = np.zeros(10), np.zeros(10)
    for winner, target in zip(winners, y, strict=True):
        n_wins[winner] += 1
        outputs[winner] += (target - outputs[winner]) / n_wins[winner]
    assert_array_equal(model.transform(X), np.eye(10)[winners])
    assert_allclose(model.outputs_, outputs)
    assert_allclose(model.predict(X), outputs[winners])


def test_a_unit_that_won_no_row_takes_its_neighbours_output():
    model = CounterpropagationRegressor(layer=frozen_at([[0.0], [10.0], [30.0]]))
    model.fit([[0], [1], [9], [10]], [1, 3, 6, 8], sample_weight=[3, 1, 1, 1])
    assert_allclose(model.predict([[0], [10], [29]]), [1.5, 7, 7])


@pytest.mark.parametrize("normalize", [True, False])
def test_the_books_rbf_network(normalize):
    model = RBFNetRegressor(12, refine=False, normalize=normalize, random_state=0).fit(
        X, y
    )
    rows, centers = X / X.std(axis=0), model.centers_ / X.std(axis=0)
    widths = np.sort(cdist(centers, centers), axis=1)[:, 1]
    basis = np.exp(-(cdist(rows, centers) ** 2) / (2 * widths**2))
    basis /= basis.sum(axis=1, keepdims=True) if normalize else 1
    assert_allclose(model.transform(X), basis)
    assert_allclose(model.predict(X), Ridge(0.1).fit(basis, y).predict(basis))


def test_refinement_learns_an_irrelevant_column_away():
    book = RBFNetRegressor(refine=False, random_state=0).fit(X[:200], y[:200])
    model = RBFNetRegressor(random_state=0).fit(X[:200], y[:200])
    assert 1 - model.score(X[200:], y[200:]) < (1 - book.score(X[200:], y[200:])) / 4
    assert np.median(model.widths_ / X.std(axis=0), axis=0).argmax() == 5


def test_a_refined_networks_attributes_reproduce_it():
    model = RBFNetRegressor(8, max_iter=50, random_state=0).fit(X, y)
    basis = np.exp(
        -0.5 * (((X[:, None] - model.centers_) / model.widths_) ** 2).sum(axis=2)
    )
    basis /= basis.sum(axis=1, keepdims=True)
    assert_allclose(basis @ model.readout_coef_ + model.intercept_, model.predict(X))


@both_networks
def test_a_frozen_layers_centres_never_move(kind):
    layer = FrozenEstimator(KMeans(5, random_state=0).fit(X))
    assert_allclose(kind(layer=layer).fit(X, y).centers_, layer.cluster_centers_)


@both_networks
def test_a_search_reaches_layers_and_their_parameters(kind):
    layers = [KMeans(), ARTClusterer(), MaxEntropyClusterer(n_init=1)]
    grid = {"layer": layers, "layer__n_clusters": [1, 8]}
    grid = [grid, {"layer": [KohonenMap()], "layer__shape": [1, (2, 4)]}]
    search = GridSearchCV(kind(random_state=0), grid, cv=2, error_score="raise").fit(
        X, y
    )
    scores = search.cv_results_["mean_test_score"]
    assert (scores[1::2] > scores[::2]).all()
    assert_array_equal(search.predict(X), search.best_estimator_.fit(X, y).predict(X))


@both_networks
def test_unfit_layers_are_refused(kind):
    with pytest.raises(ValueError, match="has no cluster_centers_"):
        kind(layer=DBSCAN()).fit(X, y)
    with pytest.raises(ValueError, match="frozen layer has 1 columns"):
        kind(layer=frozen_at([[0.0], [1.0]])).fit(X, y)
    frame = pd.DataFrame(X, columns=list("abcdef"))
    with pytest.raises(ValueError, match="same order"):
        kind(layer=FrozenEstimator(KMeans(2).fit(frame))).fit(frame.iloc[:, ::-1], y)


@pytest.mark.parametrize(
    "model",
    [CounterpropagationRegressor(8, target_weight=0), RBFNetRegressor(8, refine=False)],
)
def test_partial_fit_is_the_delta_rule(model):
    model.set_params(delta_rate=0.3, random_state=0).fit(X[:200], y[:200])
    basis, centers, expected = model.transform(X), model.centers_, model.predict(X)
    for i in range(200, 300):
        expected += 0.3 * (y[i] - expected[i]) * basis @ basis[i]
    assert_allclose(model.partial_fit(X[200:], y[200:]).predict(X), expected)
    assert_array_equal(model.centers_, centers)


def test_layer_and_readout_learn_intermixed():
    model = CounterpropagationRegressor(
        8, target_weight=0, layer_rate=0.05, standardize=False, random_state=0
    ).fit(X[:200], y[:200])
    centers, outputs = model.centers_.copy(), model.outputs_.copy()
    for row, target in zip(X[200:], y[200:], strict=True):
        winner = cdist([row], centers).argmin()
        centers[winner] += 0.05 * (row - centers[winner])
        outputs[winner] += 0.1 * (target - outputs[winner])
    model.partial_fit(X[200:], y[200:])
    assert_allclose(model.centers_, centers)
    assert_allclose(model.outputs_, outputs)


def test_a_textbook_stream_needs_a_first_batch_to_place_its_units():
    with pytest.raises(ValueError, match="only one distinct row"):
        RBFNetRegressor(refine=False).partial_fit([[1.0], [1.0]], [0, 1])


@pytest.mark.parametrize(
    "kind",
    [
        CounterpropagationRegressor,
        RBFNetRegressor,
        SplineNetRegressor,
        CounterpropagationClassifier,
        RBFNetClassifier,
    ],
)
def test_a_stream_follows_a_target_that_changes(kind, rng):
    rows, model = rng.normal(size=(6000, 2)), kind(16, delta_rate=0.2, random_state=0)
    target = rows[:, 0] > 0 if is_classifier(model) else rows[:, 0]
    model.partial_fit(rows[:300], target[::-1][:300])
    for batch in np.split(np.arange(6000), 20):
        model.partial_fit(rows[batch], target[batch])
    assert model.score(rows, target) > 0.8


def test_the_books_rbf_classifier_is_a_softmax_regression_on_its_units():
    labels = np.digitize(y, [12, 17])
    model = RBFNetClassifier(12, refine=False, alpha=0.1, random_state=0).fit(X, labels)
    oracle = LogisticRegression(C=10, tol=1e-8, max_iter=999).fit(
        model.transform(X), labels
    )
    assert_allclose(
        model.predict_proba(X), oracle.predict_proba(model.transform(X)), atol=0.01
    )


def test_fifty_units_forecast_mackey_glass():
    X, y = make_mackey_glass(3500)
    model = RBFNetRegressor(50, random_state=0).fit(X[:3000], y[:3000])
    assert np.sqrt(1 - model.score(X[3000:], y[3000:])) < 0.03


@pytest.mark.parametrize("kind", [CounterpropagationClassifier, RBFNetClassifier])
def test_a_class_that_the_first_batch_lacked_is_learned(kind, rng):
    rows = rng.uniform(0, 3, (4000, 1))
    labels = rows[:, 0].astype(int)
    model = kind(9, random_state=0).partial_fit(
        rows[:100], labels[:100].clip(0, 1), classes=[0, 1, 2]
    )
    assert model.partial_fit(rows, labels).score(rows, labels) > 0.85


@pytest.mark.parametrize("kind", [RBFNetRegressor, SplineNetRegressor])
@pytest.mark.parametrize("seed", range(8))
def test_a_wave_that_broad_units_learn_in_part_is_learned_in_full(kind, seed):
    X = np.random.default_rng(seed).uniform(0, 50, (1000, 1))
    y = np.sin(X[:, 0])
    model = kind(random_state=seed).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.97
