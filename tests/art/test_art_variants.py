"""What holds for every variant of ART."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_digits

from skmodular import ARTClusterer

X = load_digits().data[:400]
pytestmark = pytest.mark.parametrize("variant", ["fuzzy", "art1", "art2", "art3"])


def test_any_batches_give_one_model(variant):
    whole, stream = (
        ARTClusterer(variant, vigilance=0.85, bounds=(0, 16)) for _ in range(2)
    )
    labels = [
        stream.partial_fit(batch).labels_ for batch in np.split(X, [1, 2, 50, 333])
    ]
    assert_array_equal(np.concatenate(labels), whole.partial_fit(X).labels_)
    assert_array_equal(stream.transform(X), whole.transform(X))
    assert_array_equal(stream.cluster_radii_, whole.cluster_radii_)


def test_a_row_is_unmatched_when_its_best_match_is_below_the_vigilance(variant):
    model = ARTClusterer(variant, vigilance=0.87).fit(X[:200])
    labels, scores, matches = (
        model.predict(X),
        model.score_samples(X),
        model.transform(X),
    )
    assert_array_equal(model.labels_, labels[:200])
    assert_array_equal(scores, matches.max(axis=1))
    assert_array_equal(labels == -1, scores < 0.87)
    assert 0 < np.mean(labels == -1) < 0.5
    nearest = model.set_params(unmatched="nearest").predict(X)
    assert_array_equal(nearest, np.where(labels < 0, matches.argmax(axis=1), labels))


def test_the_default_is_a_useful_number_and_a_search_finds_any(variant):
    assert 2 <= ARTClusterer(variant).fit(X).n_clusters_ <= 20
    assert ARTClusterer(variant, n_clusters=12).fit(X).n_clusters_ == 12


def test_an_all_zero_row_has_a_label_and_no_nan(variant):
    rows = np.vstack([np.zeros(64), X[:50]])
    model = ARTClusterer(variant, vigilance=0.8).fit(rows)
    assert model.labels_[0] == (0 if variant == "fuzzy" else -1)
    assert np.isfinite(model.transform(rows)).all()
    assert np.isfinite(model.score(rows))


def test_the_variant_cannot_change_in_midstream(variant):
    model = ARTClusterer(variant, vigilance=0.5).fit(X[:50])
    with pytest.raises(ValueError, match="Call fit"):
        model.set_params(variant="art1" if variant == "fuzzy" else "fuzzy").partial_fit(
            X
        )
