import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import root_mean_squared_error

from skmodular import (
    CounterpropagationClassifier,
    CounterpropagationRegressor,
    KohonenMap,
    SplineNetRegressor,
)


def test_without_target_weight_the_layer_sees_the_inputs_alone(rng):
    X, model = (
        rng.normal(size=(300, 3)),
        CounterpropagationRegressor(9, target_weight=0, random_state=0),
    )
    assert_array_equal(
        model.fit(X, X[:, 0]).centers_, model.fit(X, X[:, 1] ** 2).centers_
    )


def test_a_fused_layer_spends_its_units_on_the_column_that_matters(rng):
    X = rng.normal(size=(2000, 8))
    plain, fused = (
        CounterpropagationRegressor(16, target_weight=share, random_state=0)
        .fit(X, X[:, 0])
        .score(X, X[:, 0])
        for share in (0, 0.5)
    )
    assert fused > plain + 0.2


def test_the_inverse_leads_back_to_the_inputs(rng):
    X = rng.uniform(1, 2, (3000, 2))
    y = np.column_stack([1000 * X.sum(axis=1), X[:, 0] / X[:, 1]])
    model = CounterpropagationRegressor(400, target_weight=0.5, random_state=0).fit(
        X, y
    )
    assert np.abs(model.inverse_predict(y) - X).mean() < 0.02
    with pytest.raises(ValueError, match="was fitted on 2"):
        model.inverse_predict(y[:, 0])


def test_a_labels_inverse_is_a_row_of_that_class():
    X, y = load_wine(return_X_y=True)
    model = CounterpropagationClassifier(random_state=0).fit(
        X, np.array(list("abc"))[y]
    )
    assert list(model.predict(model.inverse_predict(list("cab")))) == list("cab")
    assert_allclose(model.outputs_.sum(axis=1), 1)


@pytest.mark.parametrize("layer", [None, KMeans(20)])
@pytest.mark.parametrize("refine", [False, True])
def test_missing_cells_use_the_other_columns(layer, refine, rng):
    X, y = load_wine(return_X_y=True)
    X[rng.random(X.shape) < 0.2] = np.nan
    model = CounterpropagationClassifier(
        layer=layer, refine=refine, random_state=0
    ).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.8
    assert np.isfinite(model.winner_distance(X)).all()


def test_the_domain_holds_new_rows_like_the_old_and_not_others(rng):
    X = rng.normal(size=(2300, 5))
    model = CounterpropagationRegressor(domain_quantile=0.95, random_state=0).fit(
        X[:300], X[:300, 0]
    )
    nearest = np.linalg.norm(
        (X[:, None] - model.centers_) / X[:300].std(axis=0), axis=2
    ).min(axis=1)
    assert_allclose(model.winner_distance(X), nearest)
    assert 0.9 < model.in_domain(X[300:]).mean() < 0.99
    assert not model.in_domain(X + 6).any()


def test_refinement_lowers_the_error():
    X, y = load_digits(return_X_y=True)
    plain, refined = (
        CounterpropagationClassifier(
            layer=KohonenMap((6, 6)), refine=refine, random_state=0
        ).fit(X[::2], y[::2])
        for refine in (False, True)
    )
    assert 1 - refined.score(X[1::2], y[1::2]) < 0.7 * (
        1 - plain.score(X[1::2], y[1::2])
    )


@pytest.mark.parametrize(
    "model",
    [
        CounterpropagationRegressor(100, random_state=0),
        CounterpropagationRegressor(layer=KMeans(100), target_weight=0, random_state=0),
        SplineNetRegressor(60, blend=False, refine=False, alpha=1e-4, random_state=0),
    ],
)
def test_adaptive_tiling_halves_the_error_on_a_narrow_bump(model, rng):
    X = rng.uniform(-1, 1, (12_000, 2))
    y = np.exp(-(X**2).sum(axis=1) / (2 * 0.1**2))
    uniform, adaptive = (
        root_mean_squared_error(
            y[8000:],
            model.set_params(tiling=tiling).fit(X[:8000], y[:8000]).predict(X[8000:]),
        )
        for tiling in ("uniform", "adaptive")
    )
    assert adaptive < uniform / 2


@pytest.mark.parametrize("params", [{"target_weight": 0.3}, {"tiling": "adaptive"}])
def test_a_frozen_layer_cannot_be_fused_or_retiled(params):
    X, y = load_wine(return_X_y=True)
    layer = FrozenEstimator(KohonenMap(4).fit(X))
    with pytest.raises(ValueError, match="centres of a frozen layer"):
        CounterpropagationClassifier(layer=layer, **params).fit(X, y)
