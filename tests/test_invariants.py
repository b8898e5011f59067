"""What holds for any table, checked on tables that Hypothesis makes up."""

import warnings

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

from skmodular import ARTClusterer, ARTMAPClassifier, MaxEntropyClusterer
from tests.catalog import DEFAULTS, each, outputs

# Every example fits a clone, so the fixture is never changed.
on_clones = settings(
    max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
# Repeats and ties, small and large values side by side.
CELLS = st.sampled_from([0.0, 1.0, -1.0, 1e-6, 1e6]) | st.floats(-100, 100, width=16)


@st.composite
def tables(draw):
    n_rows, n_columns = draw(st.integers(8, 30)), draw(st.integers(1, 5))
    X = draw(arrays(float, (n_rows, n_columns), elements=CELLS, fill=st.nothing()))
    return X, draw(arrays(float, n_rows, elements=CELLS))


def fitted(estimator, X, target):
    if is_classifier(estimator):
        target = np.unique(target, return_inverse=True)[1] % 3 + 3 * (X[:, 0] > 0)
        target = np.append(target, 6)
        X = np.vstack([X, X.max(axis=0)])
    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        return clone(estimator).fit(X, target)


@each(DEFAULTS)
@on_clones
@given(tables())
def test_output_is_finite_and_the_input_untouched(estimator, table):
    X, target = table
    before = X.copy(), target.copy()
    model = fitted(estimator, X, target)
    for rows in X, 3 * X[::-1, ::-1] + 1:
        assert np.isfinite(model.predict(rows)).all()
        assert np.isfinite(model.transform(rows)).all()
        if is_classifier(model):
            assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
            assert model.predict_proba(rows).min() >= 0
    assert_array_equal(X, before[0])
    assert_array_equal(target, before[1])


@each(DEFAULTS, when=lambda e: not isinstance(e, ARTClusterer | ARTMAPClassifier))
@on_clones
@given(tables(), st.randoms())
def test_the_order_of_the_rows_does_not_matter(estimator, table, random):
    X, target = table
    order = random.sample(range(len(X)), len(X))
    expected = outputs(fitted(estimator, X, target), X)
    found = outputs(fitted(estimator, X[order], target[order]), X)
    assert_allclose(found, expected, atol=1e-9 * (1 + np.abs(expected).max()))


@each(DEFAULTS)
@on_clones
@given(tables(), arrays(int, 6, elements=st.integers(-200, 200)))
def test_units_do_not_matter(estimator, table, powers):
    """Powers of two change no digit, so that ties stay ties."""
    X, target = table
    factors, y_factor = 2.0 ** powers[: X.shape[1]], 2.0 ** powers[-1]
    if isinstance(estimator, MaxEntropyClusterer):
        factors = factors[0]
    expected = fitted(estimator, X, target).predict(X)
    found = fitted(estimator, X * factors, target * y_factor).predict(X * factors)
    if is_regressor(estimator):
        assert_allclose(found / y_factor, expected, rtol=1e-6, atol=1e-9)
    else:
        assert_array_equal(found, expected)
