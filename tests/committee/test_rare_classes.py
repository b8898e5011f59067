"""Classes of a few rows in a large table."""

import numpy as np

import skmodular as sm

N_NEW_ROWS = 200


def table_with_rare_class(n_rows, n_rare, shift, seed=0):
    """The last `n_rare` rows are of class 2, and lie `shift` from the others."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    y = (X[:, 0] + rng.normal(size=n_rows) > 0) * 1
    y[-n_rare:] = 2
    X[y == 2] += shift
    return X, y


def committee(**params):
    return sm.CommitteeClassifier(effort=0.25, random_state=0, **params)


def test_a_balanced_class_of_three_rows_is_kept():
    X, y = table_with_rare_class(30_200, 3 + N_NEW_ROWS, shift=[0, 3, 0, 0])
    model = committee(class_weight="balanced").fit(X[:-N_NEW_ROWS], y[:-N_NEW_ROWS])
    predicted = model.predict(X)
    assert np.mean(predicted[-N_NEW_ROWS:] == 2) > 0.6
    assert np.mean(predicted[y < 2] == 2) < 0.2


def test_a_balanced_class_of_one_row_is_predicted_near_that_row():
    X, y = table_with_rare_class(3000, n_rare=1, shift=0)
    X[-1, 1] = 2.5
    predicted = committee(class_weight="balanced").fit(X, y).predict(X)
    assert predicted[-1] == 2
    assert np.mean(predicted[X[:, 1] < 1] == 2) < 0.02


def test_a_balanced_class_of_one_row_is_predicted_also_among_other_rows():
    X, y = table_with_rare_class(8000, n_rare=1, shift=0)
    X[-1, 1] = 1.5
    predicted = committee(class_weight="balanced").fit(X, y).predict(X)
    assert predicted[-1] == 2
    assert np.mean(predicted == 2) < 0.2


def test_a_distinct_class_of_four_rows_is_learned_without_weights():
    X, y = table_with_rare_class(25_200, 4 + N_NEW_ROWS, shift=[0, 0, 6, 0], seed=1)
    model = committee().fit(X[:-N_NEW_ROWS], y[:-N_NEW_ROWS])
    risks = model.predict_proba(X)[:, 2]
    assert risks[-N_NEW_ROWS:].mean() > 0.4
    assert risks[y < 2].sum() < 4
