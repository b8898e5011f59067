"""`in_domain` accepts ordinary rows, and names the cells that are not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import skmodular as sm
from skmodular.datasets import make_rents
from tests.catalog import DEFAULTS, each, is_supervised


def loans(rng, n_rows):
    grades = rng.choice(list("ABC"), n_rows)
    return pd.DataFrame(
        {
            "rate": rng.uniform(4, 22, n_rows),
            "income": rng.lognormal(10, 0.8, n_rows),
            "purpose": rng.choice(["car", "home"], n_rows),
            "grade": pd.Categorical(grades, list("ABC"), ordered=True),
            "opened": pd.Timestamp("2021") + pd.to_timedelta(rng.random(n_rows), "W"),
        }
    )


def quick(X, rng):
    model = sm.RBFNetRegressor(4, refine=False, random_state=0)
    return model.fit(X, rng.normal(size=len(X)))


@each(DEFAULTS, when=is_supervised)
def test_every_supervised_estimator_has_a_domain(estimator, rng):
    X = loans(rng, 700)
    estimator.fit(X[:300], (X["rate"][:300] > 12) * 1)
    new = X[300:]
    assert estimator.in_domain(new).mean() > 0.96
    assert estimator.in_domain(new.assign(opened=pd.Timestamp("2030"))).mean() > 0.95
    assert not estimator.in_domain(new.assign(rate=new["rate"] / 100)).any()


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("rate", 0.12),
        ("rate", 30),
        ("income", 25),
        ("income", 2e7),
        ("purpose", "boat"),
        ("grade", "D"),
        ("opened", pd.Timestamp("1970")),
    ],
)
def test_the_cell_at_fault_is_named(column, value, rng):
    X = loans(rng, 500)
    model = quick(X, rng)
    is_inside = model.in_domain(X.assign(**{column: value}), by_column=True)
    assert_array_equal(is_inside, np.tile(X.columns != column, (500, 1)))


def test_values_just_beyond_the_range_and_single_gaps_are_inside(rng):
    X = loans(rng, 500)
    model = quick(X, rng)
    assert model.in_domain(X.assign(rate=22.5, income=1.3 * X["income"].max())).all()
    assert model.in_domain(X.assign(rate=np.nan)).all()
    assert not model.in_domain(X.assign(rate=np.nan, income=np.nan, grade=None)).any()


@pytest.mark.parametrize(
    ("n_towns", "is_ordinary"), [(15, False), (40, False), (400, True)]
)
def test_a_new_level_is_ordinary_where_training_had_lone_ones(
    n_towns, is_ordinary, rng
):
    X = pd.DataFrame({"town": rng.integers(n_towns, size=800)}).map("t{}".format)
    assert quick(X, rng).in_domain(X[:1].assign(town="new")) == [is_ordinary]


@pytest.mark.parametrize(
    "kind", [sm.SplineNetRegressor, sm.CounterpropagationRegressor]
)
def test_a_spike_or_a_foreign_band_within_the_ranges_is_outside(kind, rng):
    channels = np.linspace(0, 1, 60)
    bands = np.exp(-(((channels - np.c_[[0.2, 0.4, 0.7, 0.55]]) / 0.08) ** 2))
    amounts = rng.normal(size=(500, 3))
    X = amounts @ bands[:3] + rng.normal(size=(500, 1)) + rng.normal(0, 1e-3, (500, 60))
    model = kind(random_state=0).fit(X[:150], amounts[:150, 0])
    assert model.in_domain(X[150:]).mean() > 0.95
    assert not model.in_domain(X[150:] + 0.1 * bands[3]).any()
    spiked = X[150:] + 0.1 * (np.arange(60) == 17)
    assert not model.in_domain(spiked, by_column=True)[:, 17].any()


def test_a_row_is_inside_if_all_its_cells_are():
    X, y = make_rents(600, random_state=0)
    model = sm.CounterpropagationRegressor(domain_quantile=0.6, random_state=0)
    is_inside = model.fit(X[:300], y[:300]).in_domain(X[300:])
    assert 0.45 < is_inside.mean() < 0.75
    assert_array_equal(is_inside, model.in_domain(X[300:], by_column=True).all(axis=1))


@each(DEFAULTS, when=lambda e: is_supervised(e) and hasattr(e, "partial_fit"))
def test_a_stream_extends_the_domain(estimator, rng):
    X = rng.uniform(size=(1400, 2))
    X[1200:, 0] += 0.6
    y = (X[:, 1] > 0.5) * 1
    estimator.partial_fit(X[:1200], y[:1200])
    assert not estimator.in_domain([[1.5, 0.5]], by_column=True)[0, 0]
    estimator.partial_fit(X[1200:], y[1200:])
    assert estimator.domain_.contains(np.array([[1.5, 0.5]])).all()


def test_lone_errors_in_training_do_not_open_the_domain(rng):
    X = loans(rng, 1500)
    X.loc[:1, "rate"] = [0, 9999]
    X["is_rare"] = np.arange(1500) == 7
    model = quick(X, rng)
    assert model.in_domain(X[2:]).mean() > 0.99
    assert model.in_domain(X[7:8]).all()
    for rate in 0.12, 1200:
        assert not model.in_domain(X.assign(rate=rate)).any()


def test_a_level_of_weight_zero_is_unseen(rng):
    X = pd.DataFrame({"site": np.resize(["a", "b", "c"], 300), "x": rng.random(300)})
    y = X["x"] + 5 * (X["site"] == "c") + rng.normal(0, 0.1, 300)
    is_used = X["site"] != "b"
    weighted = sm.RBFNetRegressor(random_state=0).fit(X, y, 1.0 * is_used)
    assert_array_equal(weighted.in_domain(X), is_used)
    dropped = sm.RBFNetRegressor(random_state=0).fit(X[is_used], y[is_used])
    assert weighted.predict_quantiles(X) == pytest.approx(dropped.predict_quantiles(X))


@pytest.mark.parametrize(
    ("odd", "is_inside"), [(9999, False), (-999, False), (7, True)]
)
def test_a_lone_error_does_not_open_a_column_whose_ends_are_common(odd, is_inside, rng):
    X = np.c_[rng.integers(1, 6, 1000), rng.normal(size=1000)]
    y = X.sum(axis=1)
    X[0, 0] = odd
    model = sm.RBFNetRegressor(max_iter=2, random_state=0).fit(X, y)
    assert model.in_domain([[odd, 0], [1, 0], [5, 0]]).tolist() == [
        is_inside,
        True,
        True,
    ]


def test_a_new_level_in_a_batch_does_not_admit_every_other(rng):
    X = pd.DataFrame({"shop": rng.choice(["a", "b"], 200), "x": rng.normal(size=200)})
    model = sm.ModularNetworkRegressor(max_iter=2, random_state=0).fit(X, X["x"])
    model.partial_fit(X.assign(shop="c"), X["x"])
    assert not model.in_domain(X.assign(shop="z")).any()
