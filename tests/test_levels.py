"""Codes, IDs and sentences, and levels that come back in another dtype."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import is_classifier

import skmodular as sm
from skmodular.tables import Schema
from tests.catalog import DEFAULTS, each

LONG = 2**60


def frame(values):
    return pd.DataFrame({"code": values})


def codes(levels, new):
    return Schema.of(frame(pd.Categorical(levels))).read(frame(new))[:, 0].tolist()


@pytest.mark.parametrize(
    ("levels", "new", "expected"),
    [
        (["01", "02", "X"], [2, 1, 3], [1, 0, -1]),
        (["1.0", "2.5"], [1, 2.5], [0, 1]),
        ([1, 2], ["02", "1.0", "X"], [1, 0, -1]),
        ([False, True], [1, 0], [1, 0]),
        ([0, 1], [True, False], [1, 0]),
        (["False", "True"], [1, 0], [1, 0]),
        ([0.1, 0.2], np.float32([0.2, 0.1, 0.3]), [1, 0, -1]),
        (np.float32([0.1, 0.2]), [0.2, 0.1], [1, 0]),
        (["401.1", "5"], ["401.10", "05", "5"], [-1, -1, 1]),
        (["2020-01-01", "2020-01-02"], pd.to_datetime(["2020-01-02"]), [1]),
        (pd.to_timedelta([1, 2], "D"), pd.to_timedelta([2], "D"), [1]),
        ([str(LONG), str(LONG + 1)], [LONG + 1], [1]),
        (pd.period_range("2020", periods=2, freq="M"), ["2020-02"], [1]),
        (["2020-01", "2020-02"], pd.period_range("2020", periods=2, freq="M"), [0, 1]),
    ],
)
def test_a_level_is_matched_by_value_unless_both_are_text(levels, new, expected):
    assert codes(levels, new) == expected


@pytest.mark.parametrize(
    ("levels", "new", "message"),
    [
        (["401.1", "401.10"], [401.1], "could be any.*dtype=str"),
        (["1", "01"], [1], "could be any"),
        ([LONG, LONG + 1], [float(LONG)], "could be any"),
        (["oak", "ash"], [1], "fitted on words"),
    ],
)
def test_a_number_that_names_no_one_level_is_refused(levels, new, message):
    with pytest.raises(ValueError, match=f"'code'.*{message}"):
        codes(levels, new)
    assert np.isnan(codes(levels, [np.nan])).all()


@given(st.lists(st.text("01.ab", min_size=1) | st.integers(2, 9), min_size=1))
def test_every_training_value_finds_its_level(values):
    X = frame(pd.Series([*values, "z"], dtype=object))
    schema = Schema.of(X, finds_ids=False, known=[Schema(["category"], levels={0: []})])
    found = [schema.levels[0][int(cell)] for cell in schema.read(X)[:-1, 0]]
    assert found == values


def test_a_code_that_some_chunks_read_as_a_number_is_one_level():
    assert Schema.of(frame([1, "01", "X"])).levels == {0: ["01", "X"]}


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["01", "20"] * 5, "category"),
        (["01", "20"] * 4, "number"),
        (["0", "20"] * 5, "number"),
        (["0.5", "1.5"] * 5, "number"),
        ([str(LONG), str(2 * LONG)], "category"),
        ([LONG, LONG + 1], "category"),
        ([-LONG, 5] * 5, "category"),
        ([str(-LONG), str(LONG)], "category"),
        ([LONG, LONG + 10**9] * 4, "number"),
        ([LONG, LONG + 10**9] * 5, "category"),
    ],
)
def test_which_whole_numbers_are_codes(values, kind):
    assert Schema.of(frame(values)).kinds == [kind]
    assert Schema.of(dd.from_pandas(frame(values), npartitions=2)).kinds == [kind]


def test_an_enum_has_no_order():
    X = pl.DataFrame({"code": pl.Series(["b", "a"], dtype=pl.Enum(["b", "a"]))})
    assert Schema.of(X).kinds == ["category"]


DICTIONARY = pa.array(["b", None, "a"]).dictionary_encode()


@pytest.mark.parametrize(
    "X",
    [
        pa.table({"code": DICTIONARY}),
        frame(pd.arrays.ArrowExtensionArray(DICTIONARY)),
        frame(pd.Categorical(pd.array([LONG + 1, None, LONG], dtype="Int64"))),
        frame(pd.arrays.SparseArray([1, np.nan, 0])),
        pd.DataFrame({"column_names": [1, np.nan, 0]}),
    ],
)
def test_unusual_dtypes_keep_their_values_and_gaps(X):
    assert_array_equal(Schema.of(X).read(X)[:, 0], [1, np.nan, 0])


@pytest.mark.parametrize(("n_single", "is_id"), [(91, True), (90, False)])
def test_an_id_is_a_column_of_nearly_all_single_rows(n_single, is_id):
    names = [f"name {k}" for k in range(n_single)] + ["common"] * (100 - n_single)
    assert len(Schema.of(frame(names)).levels[0]) == (1 if is_id else 1 + n_single)


def people(n_rows, rng):
    X = frame([f"person{k}" for k in range(n_rows)]).assign(x=rng.normal(size=n_rows))
    X.loc[1, "code"] = "person0"
    return X, X.x.to_numpy() + rng.normal(size=n_rows)


@each(DEFAULTS)
def test_a_model_keeps_nobody_of_an_id_column(estimator, rng):
    X, y = people(60, rng)
    estimator.fit(X, y > 0 if is_classifier(estimator) else y)
    assert b"person37" not in pickle.dumps(estimator)
    strangers = X.assign(code="nobody")
    assert_array_equal(estimator.predict(strangers[2:]), estimator.predict(X[2:]))


def test_an_id_is_found_in_all_chunks_together(rng):
    X, _ = people(40, rng)
    assert Schema.of(dd.from_pandas(X, npartitions=4)).ids == {0: "text"}
    assert not Schema.of(dd.from_pandas(pd.concat([X, X]), 2, sort=False)).ids


def test_a_stream_judges_ids_and_codes_on_its_whole_warm_up(rng):
    X, _ = people(2000, rng)
    town = rng.integers(40, size=2000)
    X["postcode"] = [f"{k:03}" for k in town]
    X["street"] = [f"street {k}" for k in rng.integers(400, size=2000)]
    y = rng.normal(size=40)[town]
    model = sm.ModularNetworkRegressor(random_state=0)
    for start in range(0, 2000, 25):
        model.partial_fit(X[start : start + 25], y[start : start + 25])
    schema = model.encoder_.schema
    assert schema.kinds == ["category", "number", "category", "category"]
    assert list(schema.ids) == [0]
    assert schema.levels[2][:2] == ["000", "001"]
    assert b"person1377" not in pickle.dumps(model)
    assert b"person377" not in pickle.dumps(model)


def test_what_looked_like_an_id_gains_levels_once_they_recur(rng):
    X = frame([f"shop {k}" for k in range(25)]).assign(x=rng.normal(size=25))
    y = rng.normal(size=25)
    model = sm.RBFNetRegressor(refine=False, random_state=0).partial_fit(X, y)
    assert not model.partial_fit(X, y).encoder_.schema.levels[0]
    assert "shop 3" in model.partial_fit(X, y).encoder_.schema.levels[0]


@pytest.mark.parametrize(("n_values", "kind"), [(8, "category"), (10**6, "number")])
def test_a_stream_judges_long_integers_on_its_whole_warm_up(n_values, kind, rng):
    value = rng.integers(n_values, size=1200)
    X = frame(LONG + 10**9 * value)
    y = value % 2 if kind == "category" else value / n_values
    model = sm.SplineNetRegressor(random_state=0).partial_fit(X[:3], y[:3])
    model.partial_fit(X[3:1100], y[3:1100])
    assert model.encoder_.schema.kinds == [kind]
    assert model.score(X[1100:], y[1100:]) > 0.95


def test_a_stream_of_small_batches_refuses_dates_in_another_spelling():
    X = frame(pd.date_range("2020", periods=1000).strftime("%d/%m/%Y"))
    model = sm.KohonenMap(2).partial_fit(X[:20])
    with pytest.raises(ValueError, match="to_datetime"):
        model.partial_fit(X[20:])


def test_sentences_get_a_warning_and_long_labels_do_not(recwarn):
    sentences = [f"the parcel came {k} days late" for k in range(40)]
    Schema.of(frame(sentences * 5))
    Schema.of(frame([f"Ann Lee the {k}th" for k in range(40)]))
    assert not recwarn
    with pytest.warns(UserWarning, match="'code' holds sentences.*TfidfVectorizer"):
        sm.KohonenMap(2).fit(frame(sentences))


@pytest.mark.parametrize("slopes_differ", [False, True])
def test_every_level_can_change_a_slope(slopes_differ, rng):
    shop = rng.integers(100, size=4000)
    X = frame(pd.Categorical(shop)).assign(price=rng.normal(size=4000))
    slopes = 1 + slopes_differ * rng.normal(size=100)
    y = slopes[shop] * X.price + rng.normal(size=100)[shop] + rng.normal(0, 0.1, 4000)
    model = sm.RBFNetRegressor(random_state=0).fit(X[:3000], y[:3000])
    assert model.score(X[3000:], y[3000:]) > 0.9
    names = model.encoder_.get_feature_names_out()
    assert ("code target slope 0" in names) == slopes_differ
