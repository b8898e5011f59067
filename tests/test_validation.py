"""A model validates on rows that it did not train on, and obeys the user's split."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import is_classifier
from sklearn.datasets import make_blobs

import skmodular as sm
from skmodular.datasets import make_parity
from tests.catalog import DEFAULTS, data_for, each, is_supervised, is_weighted, job_of


def answer(model, X):
    return model.predict_proba(X)[:, 1] if is_classifier(model) else model.predict(X)


@each(DEFAULTS, when=is_supervised)
def test_a_validation_set_is_never_trained_on(estimator, rng):
    """In a far corner, the validation rows alone show that the target is zero."""
    X = rng.uniform(-1, 1, (400, 2))
    y = (X[:, 0] > 0) * 1
    is_near_corner = (X > 0.3).all(axis=1)
    X = X[~is_near_corner]
    y = y[~is_near_corner]
    corner = rng.uniform(0.8, 1, (30, 2))
    X_val = np.r_[X[200:], corner]
    y_val = np.r_[y[200:], np.zeros(30, int)]
    estimator.fit(X[:200], y[:200], X_val=X_val, y_val=y_val)
    assert answer(estimator, corner).mean() > 0.45
    assert estimator.score(X[200:], y[200:]) > 0.4


@each(DEFAULTS, when=is_supervised)
def test_a_validation_set_leaves_the_encoder_alone_and_needs_targets(estimator):
    X, y = data_for(estimator, 90)
    estimator.fit(X[:60], y[:60], X_val=X[60:] + 100, y_val=y[60:])
    assert estimator.encoder_.bounds.max() < 90
    with pytest.raises(ValueError, match="both X_val and y_val"):
        estimator.fit(X, y, X_val=X)


@each(DEFAULTS, when=lambda e: is_classifier(e) and "Counterprop" not in repr(e))
def test_a_validation_set_decides_the_confidence(estimator, rng):
    X, y = make_blobs(400, centers=[[-3, 0], [3, 0]], random_state=0)
    noisy = y[200:] ^ (rng.random(200) < 0.3)
    estimator.fit(X[:200], y[:200], X_val=X[200:], y_val=noisy)
    assert 0.6 < estimator.predict_proba(X).max(axis=1).mean() < 0.82


@given(st.integers(0, 2**32), st.integers(2, 40), st.integers(1, 5), st.booleans())
def test_a_group_is_never_divided(seed, n_groups, n_values, has_classes):
    """Whatever else the table looks like: few values, repeated rows, or counts."""
    rng = np.random.default_rng(seed)
    groups = np.arange(120) % n_groups
    X = rng.integers(n_values, size=(120, 2)) * 1.0
    y = np.arange(120) // n_groups % 2
    kind = sm.CommitteeClassifier if has_classes else sm.CommitteeRegressor
    job = job_of(kind(), X, y, rng.integers(1, 4, 120), groups)
    assert len(job.splits) == min(n_groups, 5)
    for split in job.splits:
        trained = set(groups[job.on(split).source.positions])
        validated = set(groups[split.validation.positions])
        assert not trained & validated
        assert len(trained | validated) == n_groups


def test_groups_that_begin_with_different_classes_are_still_validated():
    groups = np.arange(90) // 30
    X = np.arange(90.0)[:, None]
    y = (np.arange(90) + groups) % 3
    assert len(job_of(sm.CommitteeClassifier(), X, y, groups=groups).splits) == 3


def test_the_only_group_of_a_class_is_always_trained_on(rng):
    groups = np.arange(100) // 10
    y = np.where(np.arange(100) == 37, 2, np.arange(100) % 2)
    job = job_of(sm.CommitteeClassifier(), rng.random((100, 2)), y, groups=groups)
    assert all(split.training.class_mass.all() for split in job.splits)


@pytest.mark.parametrize(("n_bits", "is_split"), [(2, False), (3, False), (4, True)])
def test_only_a_table_too_small_to_split_is_not_validated(n_bits, is_split):
    job = job_of(sm.ModularNetworkClassifier(), *make_parity(n_bits))
    assert bool(job.splits) == is_split


def test_a_target_with_long_tails_is_validated_on_more_rows(rng):
    X = rng.normal(size=(1000, 2))
    noise = rng.normal(size=1000)
    assert len(job_of(sm.RBFNetRegressor(), X, noise).splits) == 1
    assert len(job_of(sm.RBFNetRegressor(), X, np.exp(noise)).splits) > 2


@pytest.mark.parametrize(("share", "fraction"), [(0.5, 0.05), (0.02, 0.2)])
def test_a_large_committee_validates_on_enough_of_a_rare_class(share, fraction, rng):
    X = rng.normal(size=(120_000, 1))
    (split,) = job_of(sm.CommitteeClassifier(), X, rng.random(120_000) < share).splits
    assert len(split.validation) == pytest.approx(fraction * 120_000, abs=2)


@each(DEFAULTS, when=is_classifier)
@pytest.mark.parametrize(("n_classes", "size"), [(20, 4), (10, 3)])
def test_classes_of_a_few_rows_are_learned(estimator, n_classes, size, rng):
    y = np.arange(n_classes).repeat(size)
    X = rng.normal(0, 4, (n_classes, 8))[y] + rng.normal(size=(len(y), 8))
    assert estimator.fit(X, y).score(X, y) >= 0.9


@pytest.mark.parametrize(
    "kind", [sm.RBFNetRegressor, sm.SplineNetRegressor, sm.ModularNetworkRegressor]
)
def test_noise_in_many_columns_is_predicted_near_its_mean(kind):
    variances = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(380, 25))
        model = kind(random_state=seed).fit(X[:80], rng.normal(size=80))
        variances.append(model.predict(X[80:]).var())
    assert np.mean(variances) < 0.04


@each(DEFAULTS, when=lambda e: is_classifier(e) and is_weighted(e))
def test_a_class_of_many_light_rows_keeps_its_share(estimator, rng):
    """As in a case-control study, whose weights restore the rate of the cases."""
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2)) + y[:, None]
    weight = np.where(y, 0.002, 1)
    chances = estimator.fit(X, y, weight).predict_proba(X)[:, 1]
    assert np.average(chances, weights=weight) == pytest.approx(0.002, rel=0.3)


def shops_and_noise(rng):
    X = pd.DataFrame({"shop": pd.Categorical(np.arange(600) % 60)})
    return X, rng.normal(size=60)[np.arange(600) % 60] + rng.normal(size=600)


def test_target_means_know_nothing_of_the_validation_rows(rng):
    job = job_of(sm.RBFNetRegressor(random_state=0), *shops_and_noise(rng))
    split = job.splits[0]
    shop = split.training.positions % 60
    training_means = np.bincount(shop, split.training.y[:, 0]) / np.bincount(shop)
    means = split.encoder.categories[0]["means"][:60, 0]
    of_all_rows = job.encoder.categories[0]["means"][:60, 0]
    assert np.corrcoef(means, training_means)[0, 1] > 0.999
    assert np.corrcoef(of_all_rows, training_means)[0, 1] < 0.999


def test_a_training_rows_target_mean_leaves_out_its_own_target(rng):
    job = job_of(sm.RBFNetRegressor(random_state=0), *shops_and_noise(rng))
    rows = job.splits[0].training
    shop = rows.positions % 60

    def within_shops(values):
        return values - pd.Series(values).groupby(shop).transform("mean")

    # The higher a row's own target, the lower the mean of its shop's other rows.
    assert within_shops(rows.X[:, -1]) @ within_shops(rows.y[:, 0]) < -1
