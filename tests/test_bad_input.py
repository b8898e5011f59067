"""Each bad parameter or input gets an error that names it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError

import skmodular
from tests.catalog import DEFAULTS, data_for, each, is_supervised, is_weighted


@each(DEFAULTS)
def test_every_parameter_is_checked_by_name(estimator):
    X, y = data_for(estimator, 20)
    for name, value in estimator.get_params(deep=False).items():
        for bad in "nonsense", np.nan, -2.5, np.inf:
            if name == "binarize" and bad == -2.5:
                continue
            with pytest.raises(ValueError, match=f"'{name}' parameter"):
                estimator.set_params(**{name: bad}).fit(X, y)
        estimator.set_params(**{name: value})


@pytest.mark.parametrize(
    ("kind", "name", "bad"),
    [
        ("ARTClusterer", "bounds", (1, 0)),
        ("ARTClusterer", "bounds", ([0, 0], [1, 1])),
        ("ARTMAPClassifier", "bounds", (0, 1, 2)),
        ("ARTMAPClassifier", "n_jobs", 0),
        ("ARTMAPClassifier", "class_weight", {0: -1}),
        ("KohonenMap", "shape", (2, 0)),
        ("KohonenMap", "shape", (2, 2, 2)),
        ("KohonenMap", "shape", ()),
        ("KohonenMap", "shape", (2.5, 2)),
        ("LVQClassifier", "hidden_layer_sizes", (8, "8")),
        ("LVQClassifier", "class_weight", {0: np.nan}),
        ("LVQClassifier", "class_weight", {"oak": 2}),
        ("MaxEntropyClusterer", "sizes", [3, 0]),
        ("MaxEntropyClusterer", "sizes", []),
        ("MaxEntropyClusterer", "n_clusters", 500),
        ("MixtureOfExperts", "n_experts", (2, -1)),
        ("MixtureOfExperts", "n_experts", ()),
        ("MixtureOfExperts", "gate_features", [9]),
        ("MixtureOfExperts", "expert_features", ["age"]),
        ("MixtureOfExperts", "expert", skmodular.ARTClusterer()),
        ("ModularNetworkRegressor", "transform_node", "nowhere"),
        ("PairwiseModuleClassifier", "estimator", skmodular.RBFNetRegressor()),
        ("RBFNetRegressor", "layer", skmodular.LVQClassifier()),
    ],
)
def test_a_value_of_the_right_type_is_checked_too(kind, name, bad):
    estimator = getattr(skmodular, kind)(**{name: bad})
    with pytest.raises(ValueError, match=name):
        estimator.fit(*data_for(estimator))


BAD_TABLES = {
    "0 sample": lambda X: X[:0],
    "0 feature": lambda X: X[:, :0],
    "Expected 2D array": lambda X: X[:, 0],
    "dim 3": lambda X: X[:, :, None],
    "infinity": lambda X: abs(X) * np.inf,
    "Complex data": lambda X: X + 1j,
}


@each(DEFAULTS)
def test_a_bad_table_is_refused_by_every_method(estimator):
    X, y = data_for(estimator, 20)
    fitted = clone(estimator).fit(X, y)
    for message, spoil in BAD_TABLES.items():
        with pytest.raises(ValueError, match=message):
            estimator.fit(spoil(X), y)
        with pytest.raises(NotFittedError):
            estimator.predict(X)
        for method in fitted.predict, fitted.transform:
            with pytest.raises(ValueError, match=message):
                method(spoil(X))


@each(DEFAULTS, when=is_supervised)
def test_a_bad_target_is_refused(estimator):
    X, y = data_for(estimator, 20)
    cases = [(y[1:], "inconsistent numbers"), (y * np.nan, "y contains NaN")]
    cases += [(None, "requires y")]
    if is_classifier(estimator):
        cases += [(y + 0.5, "Unknown label type"), (np.c_[y, y], "y should be a 1d")]
        cases += [(pd.Series(["ash", None] * 10), "NaN")]
    else:
        cases += [(["ash"] * 20, "y must hold finite numbers")]
    for bad, message in cases:
        with pytest.raises(ValueError, match=message):
            estimator.fit(X, bad)


@each(DEFAULTS, when=is_weighted)
def test_bad_weights_are_refused(estimator):
    X, y = data_for(estimator, 20)
    for bad in np.ones(19), np.ones((20, 2)), np.full(20, np.nan), np.arange(20) - 1:
        with pytest.raises(ValueError, match="sample_weight"):
            estimator.fit(X, y, sample_weight=bad)


@pytest.mark.parametrize(
    "estimator",
    [
        skmodular.CounterpropagationRegressor(10**6),
        skmodular.KohonenMap((3000, 3000)),
        skmodular.LVQClassifier(hidden_layer_sizes=10**6),
        skmodular.MixtureOfExperts((10, 10, 10, 10)),
        skmodular.CascadeCorrelationRegressor(n_candidates=10**6),
        skmodular.ARTMAPClassifier(n_voters=10**6),
    ],
    ids=repr,
)
def test_an_absurd_size_is_refused(estimator):
    with pytest.raises(ValueError, match=r"limit is|in the range"):
        estimator.fit(*data_for(estimator, 20))


@each(DEFAULTS)
def test_columns_in_another_order_are_named(estimator):
    X, y = data_for(estimator)
    frame = pd.DataFrame(X, columns=["mass", "size", "age", "heat"])
    estimator.fit(frame, y)
    for method in estimator.predict, estimator.transform:
        with pytest.raises(ValueError, match=r"(?s)same order.*'mass', 'size', 'age'"):
            method(frame.iloc[:, ::-1])
