"""Tables as they come: text, categories, dates, gaps and outliers."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import make_blobs
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import get_tags

import skmodular as sm
from skmodular.modules import Columns, Concatenate, Fitted, Linear, Network
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    NETWORKS,
    data_for,
    each,
    is_supervised,
    outputs,
)

EFFECTS = {"north": 0.0, "south": 5.0, "west": -3.0}


def shops(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "shop": rng.choice(list(EFFECTS), n_rows),
            "size": rng.normal(size=n_rows),
            "open": rng.random(n_rows) < 0.5,
            "day": pd.Timestamp("2020")
            + pd.to_timedelta(rng.integers(99, size=n_rows), "D"),
        }
    )
    y = X.shop.map(EFFECTS).to_numpy(float) + X["size"].to_numpy()
    X.loc[::10, "size"] = np.nan
    y[::10] = X.shop[::10].map(EFFECTS) + 4
    return X, y + rng.normal(0, 0.1, n_rows)


def shops_for(estimator, *arguments):
    X, y = shops(*arguments)
    return X, y if is_regressor(estimator) else y > 2.5


def curved(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    return X, 3 * X[:, 0] + 2 * np.sin(2 * X[:, 1]) + rng.normal(0, 0.4, n_rows)


def takes_gaps(estimator):
    return estimator.get_params().get("variant") != "art1"


@each(ESTIMATORS, when=takes_gaps)
def test_every_setting_fits_and_stores_a_mixed_table(estimator):
    X, y = shops_for(estimator, 80)
    before, found = X.copy(), outputs(estimator.fit(X, y), X)
    assert np.isfinite(found).all()
    assert_array_equal(outputs(pickle.loads(pickle.dumps(estimator)), X), found)
    pd.testing.assert_frame_equal(X, before)


@each(DEFAULTS)
def test_the_container_of_a_mixed_table_does_not_matter(estimator):
    X, y = shops_for(estimator, 60)
    expected = outputs(clone(estimator).fit(X, y), X)
    for held in (
        pl.from_pandas(X),
        pa.table(X),
        X.astype({"day": str}),
        X.astype({"shop": "category", "day": "datetime64[s]"}).convert_dtypes(),
        X.to_numpy(object),
    ):
        assert_allclose(outputs(estimator.fit(held, y), held), expected, atol=1e-9)


@each(DEFAULTS, when=is_supervised)
def test_levels_and_gaps_are_learned_from(estimator):
    estimator.fit(*shops_for(estimator, 500))
    least = 0.95 if type(estimator) in map(type, NETWORKS) else 0.7
    assert estimator.score(*shops_for(estimator, 500, 1)) > least


@each(DEFAULTS)
def test_spelling_time_zones_and_unseen_levels(estimator):
    X, y = shops_for(estimator, 60)
    expected = outputs(estimator.fit(X, y), X)
    day = X.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").dt.as_unit("s")
    respelled = X.assign(shop=" " + X.shop.str.upper(), day=day)
    assert_array_equal(outputs(estimator, respelled), expected)
    assert np.isfinite(outputs(estimator, X.assign(shop="east", day=pd.NaT))).all()


@each(DEFAULTS)
def test_a_masked_cell_is_a_gap(estimator, rng):
    X, y = data_for(estimator, 60)
    mask = rng.random(X.shape) < 0.05
    expected = outputs(clone(estimator).fit(np.where(mask, np.nan, X), y), X)
    estimator.fit(np.ma.array(np.where(mask, -9999, X), mask=mask), y)
    assert_array_equal(outputs(estimator, X), expected)


@pytest.mark.parametrize(
    ("spoil", "shown"),
    [
        (lambda text: text.mask(text.index == 7, "#DIV/0!"), "#DIV/0!"),
        (lambda text: text.mask(text.index == 0, "kg"), "kg"),
        (lambda text: text.str.replace(".", ","), r"\d,\d"),
    ],
)
def test_numbers_that_were_read_as_text_are_named(spoil, shown):
    X, y = curved(60, 0)
    X = pd.DataFrame(X).add_prefix("x").astype({"x1": str})
    with pytest.raises(ValueError, match=f"'x1' looks like numbers.*{shown}.*Convert"):
        sm.RBFNetRegressor().fit(X.assign(x1=spoil(X.x1)), y)


def test_a_missing_bit_is_refused():
    with pytest.raises(ValueError, match="NaN in column 'b'"):
        sm.ARTClusterer("art1").fit(pd.DataFrame({"a": [1, 0], "b": [1, None]}))


@each(NETWORKS)
def test_placeholders_leave_the_rest_of_a_column(estimator):
    X, y = curved(500, 0)
    X[0, 0], X[::10, 1] = 999999, -999
    assert estimator.fit(X, y).score(*curved(1000, 1)) > 0.93
    assert abs(estimator.predict([[0, 0, 0, 999999]])[0]) < 15


@each(NETWORKS)
def test_log_normal_columns_need_no_logarithm(estimator):
    (X, y), (X_new, y_new) = curved(500, 0), curved(1000, 1)
    assert estimator.fit(np.exp(2 * X), y).score(np.exp(2 * X_new), y_new) > 0.9


@each(NETWORKS)
def test_an_identifier_leaks_nothing(estimator, rng):
    names = np.arange(100).repeat(6)
    X = pd.DataFrame(
        {"id": [f"no. {i}" for i in range(600)], "name": names.astype(str)}
    )
    X = X.astype("category").assign(x=rng.normal(size=600))
    y = rng.normal(size=100)[names]
    estimator.fit(X[:480], y[:480])
    assert estimator.encoder_.width < 40
    assert estimator.score(X[:480], y[:480]) > 0.8
    assert estimator.score(X[480:], y[480:]) > -0.3


def test_mild_extrapolation_stays_linear():
    X = np.linspace(0, 10, 100)[:, None]
    model = sm.CascadeCorrelationRegressor(random_state=0).fit(X, 2 * X[:, 0])
    assert_allclose(model.predict([[15]]), 30, rtol=0.02)


def test_one_outlier_leaves_the_clusters():
    X, y = make_blobs(600, 4, centers=4, random_state=1)
    X[0] = 999999
    model = sm.ModularNetworkClusterer(n_clusters=4, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.95


def test_rows_unlike_the_training_rows_are_out_of_domain(rng):
    X = np.c_[rng.normal(size=(300, 4)), np.zeros(300)]
    model = sm.CounterpropagationRegressor(random_state=0).fit(X, X[:, 0])
    rows = [[0] * 5, [0, 0, 0, 0, 1], [0, *[np.nan] * 4], [np.nan] * 5]
    assert model.in_domain(rows).tolist() == [True, False, False, False]


def test_em_has_a_coefficient_for_each_level():
    X, y = shops(600)
    model = sm.MixtureOfExperts(
        1, solver="em", alpha=0, expert_features=["shop", "size"]
    )
    model.fit(X, y)
    assert model.reference_levels_ == {"shop": "north"}
    found = dict(zip(model.expert_feature_names_, model.coef_[0], strict=True))
    wanted = {"shop=south": 5, "shop=west": -3, "size": 1, "size is missing": 4}
    assert found == pytest.approx(wanted, abs=0.1)


def test_centres_have_their_levels():
    X = pd.DataFrame({"tree": ["oak", "ash"] * 20, "age": [90.0, 10.0] * 20})
    centers = sm.MaxEntropyClusterer(2, random_state=0).fit(X).centers_frame()
    assert dict(centers.round(6).to_numpy()) == {"oak": 90, "ash": 10}


@each(DEFAULTS, when=lambda e: is_supervised(e) and hasattr(e, "partial_fit"))
def test_a_stream_learns_a_level_that_comes_later(estimator):
    X, y = shops_for(estimator, 3000)
    is_early = (X.shop != "south") & (X.index < 600)
    estimator.partial_fit(X[is_early], y[is_early])
    for start in range(600, 2700, 100):
        estimator.partial_fit(X[start : start + 100], y[start : start + 100])
    assert estimator.score(X[2700:], y[2700:]) > 0.75


def test_fitted_parts_read_levels_that_were_numbered_otherwise():
    X, y = shops(200)
    is_old = (X.shop != "north").to_numpy()
    old = sm.RBFNetRegressor(random_state=0).fit(X[is_old], y[is_old])
    network = Network(
        [
            ("module", old.to_module(frozen=True), "X"),
            ("fitted", Fitted(old), "X"),
            ("shop", Columns(["shop"]), "X"),
            ("all", Concatenate(), ["module", "fitted", "shop"]),
            ("out", Linear()),
        ]
    )
    model = sm.ModularNetworkRegressor(network, max_iter=5, random_state=0).fit(X, y)
    for node in "module", "fitted":
        assert_allclose(model.network_.evaluate(X, node)[:, 0], old.predict(X))


def test_a_frozen_layer_and_a_warm_start_take_categories():
    X, y = shops(200)
    layer = sm.KohonenMap((3, 3), random_state=0).fit(X)
    model = sm.RBFNetRegressor(layer=FrozenEstimator(layer), random_state=0).fit(X, y)
    assert model.centers_frame().shop.tolist() == layer.centers_frame().shop.tolist()
    cascade = sm.CascadeCorrelationRegressor(warm_start=True, random_state=0).fit(X, y)
    assert cascade.fit(*shops(200, 1)).score(X, y) > 0.95


@each(DEFAULTS, when=lambda e: e._fits_chunks and is_supervised(e))
def test_a_dask_frame_with_text(estimator):
    X, y = shops_for(estimator, 200)
    lazy = dd.from_pandas(X.assign(y=y), npartitions=3)
    estimator.fit(lazy.drop(columns="y"), lazy.y)
    method = estimator.predict_proba if is_classifier(estimator) else estimator.predict
    assert_allclose(method(lazy.drop(columns="y")).compute(), method(X), atol=1e-9)
    assert estimator.score(X, y) > 0.8


@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_ordered_levels_keep_their_order_whichever_comes_first(library):
    levels, codes = ["low", "middle", "high", "top"], np.tile([2, 0, 3, 1], 10)
    values = np.array(levels)[codes]
    table = pd.DataFrame({"grade": pd.Categorical(values, levels, ordered=True)})
    if library == "pyarrow":
        table = pa.table(table)
    line = sm.SplineNetRegressor(1, refine=False, alpha=0).fit(table, 1.0 * codes)
    assert line.encoder_.width == 1
    assert_allclose(line.predict(table), codes, atol=1e-6)


@each(DEFAULTS)
def test_a_missing_cell_is_skipped_or_refused_by_name(estimator):
    X, y = data_for(estimator)
    gappy = X.copy()
    gappy[::5, 1] = np.nan
    if not get_tags(estimator).input_tags.allow_nan:
        with pytest.raises(ValueError, match="X contains NaN"):
            estimator.fit(gappy, y)
        with pytest.raises(ValueError, match="X contains NaN"):
            estimator.fit(X, y).predict(gappy)
        return
    expected = clone(estimator).fit(X, y).score(X, y)
    assert estimator.fit(gappy, y).score(gappy, y) > expected - 0.1 * abs(expected)
