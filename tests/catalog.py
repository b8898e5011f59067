"""Every public estimator, by default and in each setting that changes its path."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import has_fit_parameter

import skmodular
from skmodular.modules import Linear, Network, PerceptronError

LINEAR = Network([("sum", Linear())])
QUICK_RBF = skmodular.RBFNetClassifier(refine=False)
QUICK_CASCADE = skmodular.CascadeCorrelationRegressor(2)

VARIANTS = {
    "ARTClusterer": [
        {"vigilance": 0.7, "learning_rate": 0.5, "unmatched": "nearest"},
        {"variant": "gaussian"},
        {"variant": "hypersphere", "vigilance": 0.8, "max_age": 1000},
        {"variant": "art1"},
        {"variant": "art2"},
        {"variant": "art3"},
    ],
    "ARTMAPClassifier": [
        {"n_voters": 1, "choice": 0.001, "n_passes": 5},
        {"variant": "gaussian", "n_voters": 3},
        {"variant": "hypersphere", "n_voters": 3},
    ],
    "CommitteeClassifier": [
        {
            "members": [
                ("linear", LogisticRegression(tol=1e-8, max_iter=999)),
                ("rbf", QUICK_RBF),
            ],
            "cv": 2,
        }
    ],
    "CommitteeRegressor": [
        {"members": [("linear", Ridge()), ("cascade", QUICK_CASCADE)], "cv": 2}
    ],
    "CascadeCorrelationClassifier": [
        {
            "criterion": "covariance",
            "early_stopping": False,
            "max_hidden_units": 3,
            "n_candidates": 4,
            "candidate_steps": 20,
        }
    ],
    "MixtureOfExpertsClassifier": [
        {"solver": "em", "tol": 1e-2},
        {"n_experts": (2, 2), "max_iter": 50},
        {
            "n_experts": 2,
            "expert": LogisticRegression(tol=1e-8, max_iter=999),
            "tol": 1e-2,
        },
    ],
    "PairwiseModuleClassifier": [
        {"estimator": KNeighborsClassifier(1)},
        {"output_layer": "sigmoid"},
    ],
    "CascadeCorrelationRegressor": [
        {
            "criterion": "covariance",
            "early_stopping": False,
            "max_hidden_units": 3,
            "n_candidates": 4,
            "candidate_steps": 20,
        }
    ],
    "CounterpropagationClassifier": [{"target_weight": 0}, {"refine": True}],
    "CounterpropagationRegressor": [
        {"target_weight": 0, "n_units": 64, "layer_rate": 0.05},
        {"tiling": "adaptive", "n_units": 64},
    ],
    "KohonenMap": [
        {"shape": (4, 5), "topology": "hexagonal", "toroidal": True},
        {"shape": 4, "metric": "manhattan", "init": "random"},
    ],
    "RBFNetClassifier": [{"refine": False}, {"basis": "exponential", "refine": False}],
    "SplineNetRegressor": [{"blend": False, "refine": False, "n_units": 4}],
    "LVQClassifier": [
        {"cost": "lvq1", "max_iter": 40},
        {"metric": "local", "max_iter": 30},
        {"cost": "glvq", "metric": "matrix", "max_iter": 60},
        {"metric": "relevance", "hidden_layer_sizes": (8,), "max_iter": 100},
    ],
    "ModularNetworkClassifier": [
        {
            "network": LINEAR,
            "cost": PerceptronError(),
            "max_iter": 200,
            "learning_rate": 0.1,
        },
        {"network": LINEAR, "solver": "lbfgs"},
    ],
    "ModularNetworkClusterer": [{"solver": "gd", "learning_rate": 0.5, "max_iter": 20}],
    "ModularNetworkRegressor": [
        {"network": LINEAR, "solver": "sgd", "batch_size": 8, "max_iter": 20},
        {"network": LINEAR, "solver": "gd", "learning_rate": 0.02, "max_iter": 100},
        {"network": LINEAR, "solver": "lbfgs"},
    ],
    "MaxEntropyClusterer": [{"n_clusters": 3, "n_bootstrap": 0, "n_init": 2}],
    "MixtureOfExperts": [
        {"solver": "em", "tol": 1e-3},
        {"n_experts": 2, "expert": Ridge(), "tol": 1e-2},
        {"n_experts": 2, "family": "student", "solver": "em", "tol": 1e-2},
        {"n_experts": (2, 2), "max_iter": 30},
        {"n_experts": (2, 2), "solver": "em", "tol": 1e-3},
    ],
    "RBFNetRegressor": [
        {"refine": False, "n_units": 60},
        {"normalize": False, "max_iter": 100},
        {"basis": "exponential"},
    ],
}


def seeded(estimator):
    estimator = clone(estimator)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator


DEFAULTS = [seeded(getattr(skmodular, name)()) for name in skmodular.__all__]
ESTIMATORS = DEFAULTS + [
    seeded(getattr(skmodular, name)(**params))
    for name in skmodular.__all__
    for params in VARIANTS[name]
]


# The regressors that are meant to be accurate.
NETWORKS = [e for e in DEFAULTS if is_regressor(e) and "Counterprop" not in repr(e)]


# Settings that need data of their own kind, and so join only scikit-learn's checks.
SPECIAL = [
    seeded(estimator)
    for estimator in (
        skmodular.KohonenMap(4, metric="cosine"),
        skmodular.KohonenMap(4, metric="tanimoto"),
        skmodular.MaxEntropyClusterer(3, size_min=1, n_init=2),
        skmodular.MixtureOfExperts(2, family="poisson", solver="em", tol=1e-2),
        skmodular.MixtureOfExperts(
            1, family="poisson", zero_inflated=True, solver="em", tol=1e-2
        ),
        skmodular.MixtureOfExperts(2, shared_features=[0], tol=1e-2),
        skmodular.MixtureOfExperts(2, family="gamma", solver="em", tol=1e-2),
        skmodular.MixtureOfExperts(2, family="negative_binomial", max_iter=60),
        skmodular.CommitteeRegressor(loss="poisson", effort=0.25, cv=2),
        skmodular.CommitteeRegressor(loss="gamma", effort=0.25, cv=2),
    )
]


def each(estimators, when=lambda estimator: True):
    """Run a test on a clone of each estimator, through the `estimator` fixture."""
    chosen = list(filter(when, estimators))
    ids = ["".join(repr(estimator).split()) for estimator in chosen]
    return pytest.mark.parametrize("estimator", chosen, ids=ids, indirect=True)


def is_supervised(estimator):
    return is_regressor(estimator) or is_classifier(estimator)


def is_weighted(estimator):
    return has_fit_parameter(estimator, "sample_weight")


def is_all_ours(estimator):
    """How scikit-learn's own estimators are stored is not ours to promise."""
    return not any(hasattr(value, "fit") for value in estimator.get_params().values())


def having(parameter):
    return lambda estimator: parameter in estimator.get_params()


def data_for(estimator, n_rows=120):
    X, labels = make_blobs(n_rows, 4, centers=3, random_state=2)
    if is_regressor(estimator):
        return X, X[:, 0] * labels + X[:, 1]
    return X, labels if is_classifier(estimator) else None


def job_of(estimator, X, y, sample_weight=None, groups=None):
    """What the estimator's solver would be given."""
    model = clone(estimator)
    schema = model._training_schema(X, reset=True)
    rows = model._read_rows(schema, X, y, sample_weight, reset=True, groups=groups)
    given = model._given(schema, rows, X=X)
    return model._learner().job_for(given, np.random.default_rng(0))


def outputs(model, X):
    """All that a model says of some rows. `transform` may only scale them."""
    predicted = model.predict_proba(X) if is_classifier(model) else model.predict(X)
    parts = [predicted, model.transform(X)]
    if isinstance(model, skmodular.ModularNetworkClusterer):
        parts.append(model.network_.evaluate(X))
    return np.column_stack(parts)
