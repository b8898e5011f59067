"""An exported model gives in onnxruntime what it gives here."""

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from sklearn.base import is_classifier, is_regressor
from sklearn.linear_model import Ridge

import skmodular as sm
from skmodular import modules as m
from skmodular.datasets import make_rents
from skmodular.export import register_converter, to_onnx
from tests.catalog import (
    DEFAULTS,
    ESTIMATORS,
    SPECIAL,
    data_for,
    each,
    is_all_ours,
    is_supervised,
)

X, RENTS = make_rents(240, random_state=0)
X = X.assign(floor=pd.Categorical(np.arange(240) % 4), debt=np.exp(RENTS / 300))
NEW = X[160:].assign(area=lambda X: X.area.mask(X.index % 9 == 0, 1e7))
NEW.loc[160:165, "district"] = ["HARBOUR", "airport", None, "Old Town", "", "suburbs"]
NEW.loc[170] = None


def run(model, table, **options):
    exported = to_onnx(model, **options)
    onnx.checker.check_model(exported, full_check=True)
    session = InferenceSession(exported.SerializeToString())
    if not isinstance(table, pd.DataFrame):
        return session.run(None, {"X": table})

    def values(given):
        column = table[given.name]
        if "string" in given.type:
            return column.astype(object).fillna("").to_numpy(object)
        if column.dtype.kind == "M":
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        return column.to_numpy(float)

    return session.run(None, {i.name: values(i)[:, None] for i in session.get_inputs()})


def assert_alike(model, table):
    found, expected = run(model, table), model.predict(table)
    if is_regressor(model):
        assert_allclose(found[0], expected, rtol=1e-9, atol=1e-5 * expected.std())
        return
    assert_array_equal(found[0], expected)
    if is_classifier(model):
        assert_allclose(found[1], model.predict_proba(table), atol=1e-5)


@each(ESTIMATORS + SPECIAL, when=lambda e: is_all_ours(e) and "ART" not in repr(e))
def test_a_messy_table_goes_in_as_it_is(estimator):
    y = RENTS if is_regressor(estimator) else np.where(RENTS > 1000, "dear", "cheap")
    assert_alike(estimator.fit(X[:160], y[:160]), NEW)


def test_columns_without_names_are_one_input():
    table, y = data_for(model := sm.RBFNetRegressor(max_iter=5))
    assert_alike(model.fit(table, np.c_[y, -y]), table)
    mixed = X[["district", "built"]].assign(is_dear=RENTS > 1000).to_numpy(object)
    model.fit(mixed, RENTS)
    assert_allclose(
        run(model, mixed.astype(str).astype(object))[0], model.predict(mixed)
    )


class Square(m.Module):
    def forward(self, weights, x):
        return x * x


def test_a_module_of_your_own_needs_a_converter():
    network = m.Network([("square", Square()), ("out", m.Linear())])
    table, y = data_for(model := sm.ModularNetworkRegressor(network, max_iter=5))
    with pytest.raises(ValueError, match=r"'square' \(Square\).*register_converter"):
        to_onnx(model.fit(table, y))
    register_converter(Square)(lambda writer, module, weights, x: writer.Mul(x, x))
    assert_alike(model, table)


def test_the_modules_that_no_default_uses():
    network = m.Network(
        [
            ("a", m.Linear(3)),
            *(
                (type(own).__name__, own, "a")
                for own in (m.Tanh(), m.Gaussian(), m.Exp(), m.Sigmoid())
            ),
            ("sum", m.Sum(), ["Tanh", "Gaussian", "Exp", "Sigmoid"]),
            ("products", m.Polynomial(3)),
            ("out", m.Linear()),
        ]
    )
    table, y = data_for(model := sm.ModularNetworkRegressor(network, max_iter=2))
    assert_alike(model.fit(table, y), table)


def test_what_cannot_be_exported_is_named():
    with pytest.raises(TypeError, match="ARTClusterer cannot be exported"):
        to_onnx(sm.ARTClusterer().fit(X))
    with pytest.raises(ValueError, match=r"Ridge\(.*\) has no ONNX converter"):
        to_onnx(sm.CommitteeRegressor([("line", Ridge())]).fit(X, RENTS))


@pytest.mark.parametrize("kind", [sm.RBFNetRegressor, sm.CounterpropagationRegressor])
def test_a_date_gets_its_local_calendar(kind):
    times = pd.date_range("2020", "2024", freq="37h", tz="America/New_York")
    y = np.sin(times.hour / 4) + (times.day_of_week > 4) + np.sin(times.month / 2)
    table = pd.DataFrame({"when": times, "x": np.arange(len(times)) % 3})
    model = kind(random_state=0).fit(table[:800], y[:800])
    assert len(model.encoder_.calendars[0]["periods"]) > 1
    table.loc[3, "when"] = pd.NaT
    seconds = (table.when - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    (found,) = run(model, table.assign(when=seconds))
    assert_allclose(found, model.predict(table), atol=1e-5)


def test_a_gap_is_filled_from_the_other_columns(rng):
    table = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 30))
    table[:, 0] = rng.normal(size=200)
    model = sm.RBFNetRegressor(random_state=0).fit(table, table[:, :3].sum(axis=1))
    assert model.encoder_.imputer
    assert_alike(model, table)
    assert_alike(model, np.where(rng.random(table.shape) < 0.1, np.nan, table))


def test_ids_and_long_codes(rng):
    codes = 2**60 + rng.integers(4, size=100)
    table = pd.DataFrame({"id": pd.Categorical(range(100)), "code": codes})
    model = sm.RBFNetRegressor(random_state=0).fit(table, codes % 4)
    assert_alike(model, table.astype({"code": str}))


def test_a_level_is_the_same_in_either_precision():
    doses = np.arange(60) % 3 / 10
    table = pd.DataFrame({"dose": pd.Categorical(doses.astype(np.float32))})
    model = sm.RBFNetRegressor(random_state=0).fit(table, doses)
    assert_alike(model, table.assign(dose=doses))


@each(DEFAULTS, when=lambda e: is_supervised(e) and "ART" not in repr(e))
def test_quantiles_and_the_domain_on_request(estimator):
    new = NEW.assign(listed=NEW["listed"] + pd.Timedelta(days=200))
    new.loc[180:185, "debt"] = -5
    amounts = (RENTS - 700).clip(0)
    estimator.fit(
        X[:160], amounts[:160] if is_regressor(estimator) else amounts[:160] > 200
    )
    levels = [0.05, 0.5, 0.95] if is_regressor(estimator) else None
    *others, is_inside = run(estimator, new, quantiles=levels, domain=True)
    assert_array_equal(is_inside, estimator.in_domain(new))
    assert 0.3 < is_inside.mean() < 0.9
    if levels:
        expected = estimator.predict_quantiles(new, levels)
        assert_allclose(others[1], expected, atol=1e-4 * amounts.std())


def test_the_domain_of_spectra_and_the_quantiles_of_two_noisy_targets(rng):
    table = rng.normal(size=(900, 2)) @ rng.normal(size=(2, 12))
    table = pd.DataFrame(table + rng.normal(0, 0.01, table.shape)).add_prefix("x")
    table["site"] = rng.choice(["calm", "noisy"], 900)
    table.loc[::4, "x0"] = np.nan
    noise = np.where(table["site"] == "noisy", 5, 0.1) * np.where(
        table["x0"].isna(), 4, 1
    )
    model = sm.RBFNetRegressor(random_state=0)
    model.fit(table, rng.normal(size=(900, 2)) * noise[:, None])
    table.loc[:99, "x5"] += 0.5
    _, quantiles, is_inside = run(model, table, quantiles=0.9, domain=True)
    assert_allclose(quantiles, model.predict_quantiles(table, 0.9), atol=1e-6)
    assert_array_equal(is_inside, np.arange(900) >= 100)


@pytest.mark.parametrize(
    ("levels", "texts"),
    [
        ([" Self-emp", "New York", "Ärzte"], ["\tself-EMP\xa0", "new  york", " äRZTE"]),
        (["a", "A", "a+b", "(c|d)"], ["A ", " a", "A+B", "aab", "c", "(C|D)"]),
        (["None", "some", None], ["none", "None", "nan", " <NA>", "", "  ", "NA"]),
        ([1.0, 2.5, -3, "4+"], ["1.0", "1", "01", "2.50", "-3.0", "4", "4+", "25"]),
        ([f"n{k}" for k in range(600)], ["N0", "n254", "n255 ", "n599", "n600"]),
    ],
)
def test_text_is_read_as_python_reads_it(levels, texts, rng):
    codes = np.arange(6 * len(levels) + 30) % len(levels)
    table = pd.DataFrame({"text": np.array(levels, object)[codes]})
    model = sm.RBFNetRegressor(max_iter=20, random_state=0)
    model.fit(table, rng.normal(size=len(levels))[codes])
    assert_alike(model, pd.DataFrame({"text": texts}, dtype=object))


def test_any_names_of_columns_work(rng):
    names = ["", "_", "prediction", "prediction_", "Concat #0", "constant #0"]
    table = pd.DataFrame(rng.normal(size=(40, 6)), columns=names)
    model = sm.RBFNetRegressor(refine=False).fit(table, table.sum(axis=1))
    session = InferenceSession(to_onnx(model).SerializeToString())
    inputs = [given.name for given in session.get_inputs()]
    assert inputs == ["__", *names[1:]]
    columns = dict(zip(inputs, table.to_numpy().T[..., None], strict=True))
    assert_allclose(session.run(["prediction__"], columns)[0], model.predict(table))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (sm.RBFNetClassifier(refine=False), {"quantiles": 0.5}, "Only a regressor"),
        (sm.RBFNetRegressor(refine=False), {"quantiles": 0.5}, "refine=True"),
        (sm.MixtureOfExperts(1, family="poisson"), {"quantiles": 0.5}, "gaussian"),
        (sm.KohonenMap(2), {"domain": True}, "no domain"),
    ],
)
def test_outputs_that_a_model_lacks_are_refused(model, options, message, rng):
    model.fit(rng.normal(size=(40, 2)), np.arange(40) % 2)
    with pytest.raises(ValueError, match=message):
        to_onnx(model, **options)
