"""Dates and times in any form, and the cycles that a model gets from them."""

from datetime import UTC, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_regressor

import skmodular as sm
from skmodular._data.calendars import DAY, YEAR, fit_calendar
from skmodular._data.zones import clock_of
from skmodular.tables import Schema
from tests.catalog import DEFAULTS, NETWORKS, each, is_supervised

DAYS = pd.date_range("2020-01-01", periods=60)
SECONDS = (DAYS - pd.Timestamp(0)).total_seconds()


def frame(values):
    return pd.DataFrame({"when": values})


def cells_of(X):
    return Schema.of(X).read(X)[:, 0]


def shifts(n_rows=600, zone="Europe/Berlin", seed=0):
    """Hours of a year in their order, with a daily wave and a step at weekends."""
    rng = np.random.default_rng(seed)
    hours = pd.date_range("2022", "2023", freq="h", tz=zone)
    times = hours[np.sort(rng.choice(len(hours), n_rows, replace=False))]
    y = 2 * np.sin(2 * np.pi * times.hour / 24) + 3 * (times.day_of_week > 4)
    X = frame(times).assign(x=rng.normal(size=n_rows))
    return X, np.asarray(y) + rng.normal(0, 0.2, n_rows)


@pytest.mark.parametrize(
    "X",
    [
        frame(DAYS.strftime("%Y-%m-%d")),
        frame(DAYS.strftime("%Y-%m-%d 0:00")),
        frame(DAYS.strftime("%Y-%m-%dT%H:%M:%SZ")),
        frame(DAYS.tz_localize("UTC").tz_convert("Asia/Kolkata").astype(str)),
        frame(DAYS.tz_localize("UTC").tz_convert("dateutil/Europe/Berlin")),
        frame(DAYS.tz_localize("UTC").tz_convert(timezone(timedelta(hours=-7), "PDT"))),
        frame(DAYS.to_period("D")),
        frame(DAYS.to_period("D")).to_numpy(object),
        frame(DAYS.date),
        pl.DataFrame({"when": list(DAYS.date)}),
    ],
)
def test_a_date_in_any_form_is_its_seconds(X):
    assert_array_equal(cells_of(X), SECONDS)


@pytest.mark.parametrize(
    "values", [[time(9, 30), None], ["09:30:00", ""], ["9:30", None]]
)
@pytest.mark.parametrize("library", [pd, pl])
def test_a_time_of_day_is_its_seconds(values, library):
    X = library.DataFrame({"when": values})
    assert_array_equal(cells_of(X), [34_200, np.nan])
    assert Schema.of(X).to_frame(cells_of(X)[:, None])["when"][0] == time(9, 30)


@pytest.mark.parametrize(
    "spelling",
    [
        "%d/%m/%Y",
        "%m-%d-%Y %H:%M",
        "%Y/%m/%d",
        "%d %b %Y",
        "%B %d, %Y",
        "%a %b %d %H:%M:%S %Y",
    ],
)
def test_many_dates_in_another_spelling_are_refused(spelling):
    X = frame(DAYS.strftime(spelling))
    with pytest.raises(ValueError, match=f"'when'.*{X.when[0]}.*to_datetime"):
        Schema.of(X[:31])
    assert Schema.of(X[:30]).kinds == ["category"]
    assert Schema.of(X.astype("category")).kinds == ["category"]


@pytest.mark.parametrize(
    "values",
    [
        pd.date_range("2015", periods=60, freq="MS").strftime("%b-%Y"),
        pd.Categorical(DAYS.strftime("%Y-%m-%d")),
        [f"{k}-45-2020" for k in range(60)],
    ],
)
def test_what_only_resembles_a_date_is_a_category(values):
    assert Schema.of(frame(values)).kinds == ["category"]


def test_dates_among_which_one_is_none_get_a_warning():
    with pytest.warns(UserWarning, match="'when' looks like dates.*'pending'"):
        Schema.of(frame([*DAYS.astype(str), "pending"]))


@given(
    st.sampled_from(["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"]),
    st.datetimes(datetime(1950, 1, 1), datetime(2090, 1, 1), timezones=st.just(UTC)),
)
def test_a_clock_agrees_with_zoneinfo(zone, moment):
    seconds = np.array([moment.timestamp()])
    offset = moment.astimezone(ZoneInfo(zone)).utcoffset()
    assert clock_of(zone).local(seconds) - seconds == pytest.approx(
        offset / timedelta(seconds=1), abs=1e-3
    )


@pytest.mark.parametrize(
    ("freq", "n_dates", "cycles"),
    [
        ("h", 30, set()),
        ("h", 48, {DAY}),
        ("h", 24 * 14, {DAY, "week"}),
        ("D", 10, set()),
        ("D", 550, {"week"}),
        ("D", 730, {"week", YEAR}),
        ("W", 105, {YEAR}),
        ("MS", 24, {YEAR}),
        ("YS", 40, set()),
    ],
)
def test_a_cycle_must_be_resolved_and_spanned_twice(freq, n_dates, cycles):
    seconds = cells_of(frame(pd.date_range("2021", periods=n_dates, freq=freq)))
    calendar = fit_calendar(seconds, None, has_more=False)
    found = {DAY, YEAR} & set(calendar["periods"])
    assert found | ({"week"} if calendar["has_weekdays"] else set()) == cycles


@each(DEFAULTS, when=is_supervised)
def test_cycles_are_learned_where_the_target_follows_them(estimator, rng):
    X, y = shifts()
    y = y if is_regressor(estimator) else y > 1
    least = 0.9 if type(estimator) in map(type, NETWORKS) else 0.5
    assert estimator.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > least
    assert estimator.fit(X[:100], rng.permutation(y)[:100]).encoder_.width == 2


def test_a_cycle_that_only_changes_a_slope_is_kept():
    X, _ = shifts()
    y = X.x * np.cos(2 * np.pi * X.when.dt.hour / 24)
    model = sm.RBFNetRegressor(random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize(
    "hold",
    [
        lambda times: times.astype(str),
        lambda times: times.dt.tz_convert("dateutil/America/New_York"),
        lambda times: times.astype(object),
    ],
    ids=["text", "dateutil", "objects"],
)
def test_the_local_time_is_known_however_the_zone_was_given(hold):
    X, y = shifts(200, "America/New_York")
    later = X.assign(when=X.when + pd.Timedelta(days=500))
    expected = sm.RBFNetRegressor(max_iter=2).fit(X, y).encoder_.transform(later)
    encoder = (
        sm.RBFNetRegressor(max_iter=2).fit(X.assign(when=hold(X.when)), y).encoder_
    )
    for when in later.when.dt.tz_convert("Asia/Tokyo"), later.when.dt.tz_localize(None):
        assert_allclose(encoder.transform(later.assign(when=when)), expected, atol=1e-9)


def test_dates_from_several_zones_keep_their_own_hours():
    offsets = np.resize(["-05:00", "-08:00", "+01:00"], len(DAYS))
    X = frame(DAYS.strftime("%Y-%m-%d %H:%M") + offsets)
    assert_array_equal(cells_of(X), SECONDS)
    in_tokyo = frame(DAYS.tz_localize("Asia/Tokyo"))
    assert_array_equal(Schema.of(X).read(in_tokyo)[:, 0], SECONDS)


def test_the_zone_of_old_text_still_has_summer_time():
    times = pd.date_range("2015", "2018", freq="5D", tz="America/Los_Angeles")
    schema = Schema.of(frame([*times.astype(str), "9999-12-31 23:59:59-08:00"]))
    zone = ZoneInfo(schema.time_zones[0])
    assert zone.utcoffset(datetime(2024, 1, 1)) == timedelta(hours=-8)


def test_dates_come_back_in_their_zone():
    X, _ = shifts(20)
    for table in X, X.to_numpy(object):
        schema = Schema.of(table)
        cells = schema.read(table)
        assert_array_equal(schema.read(schema.to_table(cells)), cells)
    assert schema.to_frame(cells)["x0"][0].hour == X.when[0].hour


@pytest.mark.parametrize("zone", ["Europe/Berlin", "dateutil/Europe/Berlin"])
def test_a_map_fills_a_date_in_its_zone(zone):
    X, _ = shifts(40, zone)
    gappy = X.assign(when=X.when.mask(X.index == 3))
    filled = sm.KohonenMap(3, random_state=0).fit(X).impute(gappy)
    assert filled.when[0].hour == X.when[0].hour
    assert X.when.min() < filled.when[3] < X.when.max()


def test_slopes_and_importances_see_one_column():
    X, y = shifts()
    X["when"] += pd.Timedelta(minutes=20)  # a weekday changes in a step at midnight
    model = sm.RBFNetRegressor(random_state=0).fit(X, y)
    second = pd.Timedelta(seconds=1)
    after = model.predict(X.assign(when=X.when + second))
    before = model.predict(X.assign(when=X.when - second))
    assert_allclose(model.predict_gradient(X)[:, 0], (after - before) / 2, atol=1e-7)
    assert model.feature_importances_[0] > 0.99


def test_linear_models_and_clusterers_get_no_cycles():
    X, y = shifts(200)
    for model in (
        sm.MixtureOfExperts(1, solver="em"),
        sm.RBFNetRegressor(refine=False),
        sm.KohonenMap(3),
        sm.MaxEntropyClusterer(2),
        sm.ARTClusterer(),
        sm.ModularNetworkClusterer(n_clusters=2, max_iter=2),
    ):
        assert model.fit(X, y).encoder_.width == 2


def test_a_stream_keeps_a_cycle_that_its_warm_up_does_not_span():
    times = pd.date_range("2024", periods=9000, freq="10min")
    X = frame(times.astype(str))
    y = 3.0 * (times.day_of_week > 4)
    model = sm.ModularNetworkRegressor(random_state=0)
    for start in range(0, 8000, 500):
        model.partial_fit(X[start : start + 500], y[start : start + 500])
    assert model.score(X[8000:], y[8000:]) > 0.5  # the trend alone explains nothing


@pytest.mark.parametrize("kind", [sm.RBFNetRegressor, sm.CounterpropagationRegressor])
def test_later_dates_do_not_leave_a_streams_units_behind(kind, rng):
    times = pd.date_range("2024", periods=6000, freq="h")
    X = frame(times)
    y = 3 * np.sin(2 * np.pi * times.hour / 24) + rng.normal(0, 0.3, 6000)
    model = kind(random_state=0)
    for start in range(0, 5800, 200):
        model.partial_fit(X[start : start + 200], y[start : start + 200])
    assert model.score(X[5800:], y[5800:]) > 0.7


@pytest.mark.parametrize("n_first", [100, 1100], ids=["in the warm-up", "after it"])
def test_a_stream_keeps_the_local_hour_when_other_zones_come(n_first):
    X, _ = shifts(2000, zone=None)
    X = X.sample(frac=1, random_state=0)
    y = np.sin(2 * np.pi * X.when.dt.hour / 24)
    offsets = np.resize(["+01:00", "-05:00", "+09:00"], 2000)
    offsets[:n_first] = "+01:00"
    X["when"] = X.when.astype(str) + offsets
    model = sm.SplineNetRegressor(random_state=0).partial_fit(X[:n_first], y[:n_first])
    model.partial_fit(X[n_first:1500], y[n_first:1500])
    assert model.score(X[1500:], y[1500:]) > 0.95


def test_dates_as_text_on_dask():
    X, y = shifts()
    X = X.astype({"when": str})
    lazy = dd.from_pandas(X.assign(y=y)[::2], npartitions=3)
    model = sm.RBFNetRegressor(random_state=0).fit(lazy.drop(columns="y"), lazy.y)
    assert model.score(X[1::2], y[1::2]) > 0.9
