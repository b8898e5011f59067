import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from skmodular import PairwiseModuleClassifier

X, y = load_digits(return_X_y=True)
X, y = X[y < 5][:500], y[y < 5][:500]
NAMES = np.array(["m", "c", "x", "a long name", "n"])


def test_each_module_is_its_pairs_logistic_regression():
    X, y = load_wine(return_X_y=True)
    model = PairwiseModuleClassifier().fit(X, y)
    for output, pair in zip(model.transform(X).T, model.pairs_, strict=True):
        rows = np.isin(y, pair)
        oracle = LogisticRegression(C=16 / 13, tol=1e-8).fit(scale(X)[rows], y[rows])
        assert_allclose(output, oracle.predict_proba(scale(X))[:, 1], atol=0.04)


def test_the_output_layer_mends_what_voting_gets_wrong(rng):
    X = rng.normal(size=(3000, 2))
    y = np.where(np.abs(X[:, 0]) < 0.6, 0, np.where(X[:, 1] > 0, 1, 2))
    y[X[:, 0] > 1.5] = 3
    voting = OneVsOneClassifier(LogisticRegression()).fit(X, y).score(X, y)
    assert PairwiseModuleClassifier().fit(X, y).score(X, y) > voting + 0.02


@pytest.mark.parametrize(
    "module", [None, SVC(), KNeighborsClassifier(), SGDClassifier()]
)
def test_added_classes_leave_the_old_modules_bit_for_bit(module):
    model = PairwiseModuleClassifier(module, random_state=0).fit(
        X[y < 3], NAMES[y[y < 3]]
    )
    outputs, pairs, stored = (
        model.transform(X),
        model.pairs_,
        pickle.dumps(model.estimators_),
    )
    for n_classes in 4, 5:
        model = pickle.loads(pickle.dumps(model)) if module is None else model
        model.add_classes(X[y < n_classes], NAMES[y[y < n_classes]])
    assert_array_equal(model.transform(X)[:, :3], outputs)
    assert_array_equal(model.pairs_[:3], pairs)
    assert pickle.dumps(model.estimators_[:3]) == stored
    assert (
        len({frozenset(pair) for pair in model.pairs_})
        == len(model.get_feature_names_out())
        == 10
    )
    assert list(model.classes_) == sorted(NAMES)
    assert model.score(X, NAMES[y]) > 0.98


def test_a_column_that_only_the_new_class_uses_is_learned(rng):
    y = np.arange(300) % 3
    X = np.column_stack([(y == 1) + rng.normal(0, 0.1, 300), y == 2])
    model = PairwiseModuleClassifier().fit(X[y < 2], y[y < 2])
    assert model.add_classes(X, y).score(X, y) == 1


def test_refused_additions_lose_nothing():
    model = PairwiseModuleClassifier().fit(X[y < 3], y[y < 3])
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=r"no row of the old classes \[0\]"):
        model.add_classes(X[y > 0], y[y > 0])
    with pytest.raises(ValueError, match=r"no row of the old classes \[0\]"):
        model.add_classes(X, y, sample_weight=y > 0)
    with pytest.raises(ValueError, match="features"):
        model.add_classes(X[:, :5], y)
    with pytest.raises(ValueError, match="Mix of label"):
        model.add_classes(X, NAMES[y])
    assert_array_equal(model.predict_proba(X), before)
    assert list(model.classes_) == [0, 1, 2]


@pytest.mark.parametrize("module", [None, SGDClassifier()])
def test_parallel_training_gives_the_same_model(module):
    serial, parallel = (
        PairwiseModuleClassifier(module, n_jobs=n_jobs, random_state=0).fit(X, y)
        for n_jobs in (1, 2)
    )
    assert_array_equal(serial.predict_proba(X), parallel.predict_proba(X))


def test_a_regressor_is_no_module():
    with pytest.raises(ValueError, match="must be a classifier"):
        PairwiseModuleClassifier(LinearRegression()).fit(X, y)


def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="at most 100"):
        PairwiseModuleClassifier().fit(X, np.arange(500) % 101)


def test_the_books_output_units_are_each_trained_alone():
    X, y = load_wine(return_X_y=True)
    model = PairwiseModuleClassifier(alpha=10, output_layer="sigmoid").fit(X, y)
    inputs, units = (
        model.network_.evaluate(X, "features"),
        model.network_.evaluate(X, "output units"),
    )
    for k in range(3):
        alone = LogisticRegression(tol=1e-8, C=2).fit(inputs, y == k)
        assert_allclose(units[:, k], alone.predict_proba(inputs)[:, 1], atol=0.01)
    assert_allclose(model.predict_proba(X), units / units.sum(axis=1, keepdims=True))
