import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_iris, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import scale

from skmodular import CascadeCorrelationClassifier, CascadeCorrelationRegressor
from skmodular.cascade._candidates import Covariance, Projection, Residual
from skmodular.datasets import make_parity, make_two_spirals

FUNCTIONS = {
    "tanh": np.tanh,
    "sigmoid": expit,
    "gaussian": lambda z: np.exp(-z * z / 2),
}


def textbook(**params):
    settings = {"max_hidden_units": 4, "early_stopping": False, "alpha": 0}
    return CascadeCorrelationRegressor(random_state=0, **settings | params)


@pytest.mark.parametrize("criterion", ["covariance", "projection"])
@pytest.mark.parametrize("activation", FUNCTIONS)
def test_units_read_all_before_them_and_the_output_is_least_squares(
    activation, criterion
):
    X, y = make_friedman1(200, 5, random_state=0)
    model = textbook(activation=activation, criterion=criterion).fit(X, y)
    hidden, features = model.network_.weights["cascade"], scale(X)
    for coef, intercept in zip(hidden["coef"], hidden["intercept"], strict=True):
        net = features @ coef[: features.shape[1]] + intercept
        features = np.column_stack([features, FUNCTIONS[activation](net)])
    assert features.shape == (200, 9)
    assert_allclose(model.transform(X), features, atol=1e-11)
    assert_allclose(
        model.predict(X), LinearRegression().fit(features, y).predict(features)
    )
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) + 0.05


def test_installed_units_are_frozen():
    X, y = make_friedman1(200, 5, random_state=0)
    small, large = (textbook(max_hidden_units=n).fit(X, y).transform(X) for n in (2, 5))
    assert_allclose(large[:, :7], small, atol=1e-12)


def test_covariance_is_equation_16_1(rng):
    errors, outputs = rng.normal(size=(30, 2)), rng.normal(size=(3, 30))
    scores, _ = Covariance(Residual(None, errors, np.ones(30)), None)(outputs)
    expected = [
        sum(abs(sum((v - v.mean()) * (e - e.mean()))) for e in errors.T)
        for v in outputs
    ]
    assert_allclose(scores, expected)


def test_projection_is_the_drop_in_squared_error(rng):
    design, y, outputs = (rng.normal(size=s) for s in [(4, 50), (50, 2), (3, 50)])
    coef, before, *_ = np.linalg.lstsq(design.T, y)
    criterion = Projection(
        Residual(design, y - design.T @ coef, np.ones(50)), np.zeros(5)
    )
    after = [np.linalg.lstsq(np.vstack([design, v]).T, y)[1].sum() for v in outputs]
    assert_allclose(criterion(outputs)[0], (before.sum() - after) / 2, rtol=1e-3)


@pytest.mark.parametrize("kind", [Covariance, Projection])
def test_criteria_give_their_own_gradient(kind, rng):
    residual = Residual(
        rng.normal(size=(4, 20)), rng.normal(size=(20, 2)), rng.random(20)
    )
    criterion, outputs = kind(residual, np.ones(5)), rng.normal(size=(3, 20))
    direction = 1e-6 * rng.normal(size=outputs.shape)
    change = criterion(outputs + direction)[0] - criterion(outputs - direction)[0]
    assert_allclose(change / 2, np.vecdot(criterion(outputs)[1], direction), rtol=1e-5)


def test_held_out_rows_choose_the_size(rng):
    X = rng.normal(size=(1000, 3))
    model = CascadeCorrelationRegressor(random_state=0)
    assert model.fit(X, X @ [1, 2, 3]).n_hidden_units_ == 0
    assert model.fit(X, rng.normal(size=1000)).n_hidden_units_ <= 3
    assert (
        model.fit(X[:800], X[:800].prod(axis=1)).score(X[800:], X[800:].prod(axis=1))
        > 0.9
    )


def test_the_classifiers_output_is_a_softmax_regression_on_its_units():
    X, y = load_iris(return_X_y=True)
    X, y = np.delete(X, 142, axis=0), np.delete(y, 142)  # a repeated row
    model = CascadeCorrelationClassifier(
        2, early_stopping=False, alpha=1, random_state=0
    ).fit(X, y)
    # The penalty on the inputs is the root of their number times that on the units.
    features = model.transform(X) / np.sqrt([2, 2, 2, 2, 1, 1])
    oracle = LogisticRegression(C=1, tol=1e-8, max_iter=999).fit(features, y)
    assert_allclose(model.predict_proba(X), oracle.predict_proba(features), atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_two_spirals_take_fewer_units_than_the_papers_mean(seed):
    X, y = make_two_spirals()
    model = CascadeCorrelationClassifier(early_stopping=False, random_state=seed).fit(
        X, y
    )
    assert model.score(X, y) == 1
    assert model.n_hidden_units_ <= 15


@pytest.mark.parametrize(
    ("n_bits", "published"), list(enumerate([1, 1, 2, 3, 3, 5, 5], 2))
)
@pytest.mark.parametrize("activation", ["tanh", "gaussian"])
def test_parity_takes_no_more_units_than_the_paper(n_bits, published, activation):
    X, y = make_parity(n_bits)
    model = CascadeCorrelationClassifier(
        activation=activation, early_stopping=False, random_state=0
    )
    assert model.fit(X, y).score(X, y) == 1
    assert model.n_hidden_units_ <= published


@pytest.mark.parametrize(
    "data", [make_parity(8), make_parity(2), make_two_spirals(300)]
)
def test_early_stopping_outlasts_first_units_that_do_not_help(data):
    assert CascadeCorrelationClassifier(random_state=0).fit(*data).score(*data) > 0.9


def test_a_mixed_pool_picks_the_unit_that_suits(rng):
    X = rng.normal(size=(300, 2))
    model = textbook(activation="mixed", max_hidden_units=1)
    assert model.fit(X, np.exp(-(X[:, 0] ** 2))).activations_ == ["gaussian"]
    assert model.fit(X, np.tanh(3 * X[:, 0])).activations_ != ["gaussian"]


def test_growth_ends_at_the_error_goal_or_warns():
    X, y = make_friedman1(200, 5, random_state=0)
    model = textbook(max_hidden_units=50, error_goal=0.02).fit(X, y)
    assert model.loss_curve_[-1] <= 0.02 < model.loss_curve_[-2]
    assert_allclose(1 - model.score(X, y), model.loss_curve_[-1])
    with pytest.warns(ConvergenceWarning, match="above error_goal"):
        textbook(max_hidden_units=1, error_goal=0.02).fit(X, y)


def test_stages_are_the_smaller_networks():
    X, y = make_friedman1(200, 5, random_state=0)
    stages = list(textbook(max_hidden_units=3).fit(X, y).staged_predict(X))
    assert_allclose(
        stages, [textbook(max_hidden_units=n).fit(X, y).predict(X) for n in range(4)]
    )


def test_the_last_stage_is_the_classifier_and_the_curve_explains_its_size():
    X, y = make_two_spirals(150)
    model = CascadeCorrelationClassifier(20, random_state=0).fit(
        X, np.array(["a", "b"])[y]
    )
    stages = list(model.staged_predict_proba(X))
    assert (
        len(stages)
        == model.n_hidden_units_ + 1
        == np.argmin(model.validation_curve_) + 1
    )
    assert_allclose(stages[-1], model.predict_proba(X))
    assert_array_equal(list(model.staged_predict(X))[-1], model.predict(X))


@pytest.mark.parametrize("early_stopping", [True, False])
@pytest.mark.parametrize(
    "kind", [CascadeCorrelationRegressor, CascadeCorrelationClassifier]
)
def test_a_warm_start_keeps_its_units_and_scaling(kind, early_stopping):
    X, y = make_two_spirals(200)
    model = kind(8, early_stopping=early_stopping, warm_start=True, random_state=0).fit(
        X[::2], y[::2]
    )
    features, score = model.transform(X), model.score(X, y)
    model.set_params(max_hidden_units=20).fit(X, y)
    assert_allclose(model.transform(X)[:, : features.shape[1]], features, atol=1e-12)
    assert model.score(X, y) > score
    assert len(list(model.staged_predict(X))) == model.n_hidden_units_ + 1
    with pytest.raises(ValueError, match="units already grown"):
        model.set_params(max_hidden_units=0).fit(X, y)


def test_spectra_with_thousands_of_columns_train_in_their_row_space(rng):
    factors = rng.normal(size=(300, 3))
    X, y = factors @ rng.normal(size=(3, 5000)), factors[:, 0] * factors[:, 1]
    model = CascadeCorrelationRegressor(4, warm_start=True, random_state=0).fit(
        X[:100], y[:100]
    )
    model.set_params(max_hidden_units=15).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.8
