"""ART's default clusters, its round variants, and forgetting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score

from skmodular import ARTClusterer, ARTMAPClassifier
from skmodular._numerics.linking import link_prototypes


@given(st.integers(0, 99), st.integers(1, 9))
def test_linking_is_scipys_ward_on_repeated_points(seed, n_clusters):
    rng = np.random.default_rng(seed)
    centers, mass = rng.normal(size=(25, 3)), rng.integers(1, 5, 25)
    theirs = fcluster(
        linkage(centers.repeat(mass, axis=0), "ward"), n_clusters, "maxclust"
    )
    assert (
        adjusted_rand_score(
            link_prototypes(centers, mass, n_clusters).repeat(mass), theirs
        )
        == 1
    )


@pytest.mark.parametrize("variant", ["fuzzy", "gaussian", "hypersphere"])
@pytest.mark.parametrize(
    ("n_rows", "width"), [(300, 2), (20_000, 2), (1000, 50), (300, 500)]
)
def test_the_default_finds_separate_blobs(variant, n_rows, width):
    centers = [(0, 0), (12, 0), (0, 12), (12, 12), (30, 30)] if width == 2 else 5
    X, y = make_blobs(n_rows + 200, width, centers=centers, random_state=1)
    model = ARTClusterer(variant).fit(X[200:])
    assert model.n_clusters_ == len(model.cluster_centers_) == 5
    assert adjusted_rand_score(y, model.predict(X)) > 0.95
    assert model.transform(X[:1]).shape[1] == len(model.category_labels_) > 5
    assert model.predict(X[:1] + 100) == -1


def test_a_stream_goes_on_from_joined_categories():
    X, y = load_wine(return_X_y=True)
    for n_clusters, n_after in (3, 3), (None, 4):
        model = ARTClusterer(n_clusters=n_clusters).fit(X)
        before = model.labels_
        assert adjusted_rand_score(y, before) > 0.7
        assert model.partial_fit(3 * X[:1]).n_clusters_ == n_after
        assert_array_equal(model.predict(X), before)


def test_idle_categories_are_forgotten_however_the_stream_is_cut(rng):
    X = np.linspace(0, 1, 2000)[:, None] + rng.normal(0, 0.005, (2000, 2))
    whole, cut = (
        ARTClusterer(vigilance=0.97, bounds=(0, 1), max_age=100) for _ in range(2)
    )
    labels = np.concatenate(
        [cut.partial_fit(batch).labels_ for batch in np.split(X, 8)]
    )
    assert_array_equal(whole.partial_fit(X).labels_, labels)
    assert len(cut.boxes_) < 12 < labels.max()
    assert cut.predict(X[:1]) == -1
    assert cut.partial_fit(X[:1]).labels_ == labels.max() + 1


class Sphere:
    def __init__(self, x):
        self.center, self.radius, self.limit = x, 0.0, np.sqrt(len(x)) / 2

    def match(self, x):
        return 1 - max(self.radius, np.linalg.norm(x - self.center)) / self.limit

    def choice(self, x):
        return self.match(x) * self.limit / (self.limit - self.radius + 0.001)

    def learn(self, x):
        if (distance := np.linalg.norm(x - self.center)) > self.radius:
            self.center = (
                self.center + (x - self.center) * (1 - self.radius / distance) / 2
            )
            self.radius += (distance - self.radius) / 2


class Normal:
    def __init__(self, x):
        self.center, self.variance, self.count = x, np.full(len(x), 0.15**2), 1

    def match(self, x):
        return np.exp(-0.5 * np.mean((x - self.center) ** 2 / self.variance))

    def choice(self, x):
        return self.count * self.match(x) ** len(x) / np.sqrt(self.variance).prod()

    def learn(self, x):
        self.count += 1
        self.center = self.center + (x - self.center) / self.count
        self.variance += ((x - self.center) ** 2 - self.variance) / self.count


def textbook_pass(kind, X, y, baseline):
    categories, classes = [], []
    for x, label in zip(X, y, strict=True):
        vigilance, winner = baseline, None
        ranked = sorted(range(len(categories)), key=lambda k: -categories[k].choice(x))
        for k in ranked:
            if categories[k].match(x) >= vigilance and classes[k] == label:
                winner = k
                break
            if categories[k].match(x) >= vigilance:
                vigilance = categories[k].match(x) + 1e-10
        own = [k for k in ranked if classes[k] == label]
        if winner is None and kind is Normal and label is not None and own:
            is_spent = len(own) ** 3 >= 8 * sum(categories[k].count for k in own)
            winner = own[0] if is_spent else None
        if winner is None:
            categories.append(kind(x))
            classes.append(label)
        else:
            categories[winner].learn(x)
    return [category.center for category in categories]


@pytest.mark.parametrize(
    ("variant", "kind"), [("hypersphere", Sphere), ("gaussian", Normal)]
)
@given(st.integers(0, 99), st.sampled_from([2, 7]), st.floats(0.1, 0.8))
def test_a_pass_is_the_plain_loop(variant, kind, seed, width, vigilance):
    rng = np.random.default_rng(seed)
    X, y = rng.random((50, width)), rng.integers(2, size=50)
    same = {"vigilance": vigilance, "bounds": (0, 1), "choice": 0.001}
    clusterer = ARTClusterer(variant, **same).partial_fit(X)
    assert_allclose(
        clusterer.templates_, textbook_pass(kind, X, [None] * 50, vigilance)
    )
    classifier = ARTMAPClassifier(variant, n_voters=1, **same).fit(X, y)
    assert_allclose(classifier.templates_[0], textbook_pass(kind, X, y, vigilance))


def test_gaussian_artmap_stays_small_under_wrong_labels(rng):
    X, y = make_blobs(8000, 5, centers=4, random_state=0)
    noisy = np.where(rng.random(8000) < 0.27, rng.integers(4, size=8000), y)
    model = ARTMAPClassifier("gaussian", n_voters=3, random_state=0).fit(
        X[:6000], noisy[:6000]
    )
    assert model.score(X[6000:], y[6000:]) > 0.97
    assert model.n_categories_.max() < 100


def test_the_default_for_bits_keeps_families_apart(rng):
    family = rng.integers(60, size=600)
    X = (rng.random((60, 512)) < 0.06)[family] | (rng.random((600, 512)) < 0.02)
    model = ARTClusterer("art1").fit(X)
    assert adjusted_rand_score(family, model.labels_) > 0.95
    assert np.median(model.templates_.sum(axis=1)) > 20


def test_the_default_for_bits_joins_families_that_overlap():
    X, y = load_digits(return_X_y=True)
    assert adjusted_rand_score(y, ARTClusterer("art1").fit_predict(X)) > 0.4


@pytest.mark.parametrize("variant", ["art1", "art2", "art3"])
def test_an_all_zero_row_is_an_outlier(variant):
    X = [[1, 1, 0], [0, 0, 0], [0, 0, 1]]
    model = ARTClusterer(variant, vigilance=0.5).fit(X)
    assert_array_equal(model.labels_, [0, -1, 1])
    assert np.isfinite(model.transform(X)).all()


@pytest.mark.parametrize("variant", ["fuzzy", "art2", "art3"])
def test_art_finds_the_vigilance_for_k_clusters(variant):
    X, blobs = make_blobs(
        300, centers=10 * np.eye(4) + 1, cluster_std=0.3, random_state=0
    )
    labels = ARTClusterer(variant, n_clusters=4).fit_predict(X)
    assert adjusted_rand_score(blobs, labels) == 1


def test_art_never_gives_more_clusters_than_asked_for():
    X = np.eye(4)[[0, 1, 1, 2, 3, 3, 3]]
    labels = ARTClusterer("art1", n_clusters=2).fit_predict(X)
    assert set(labels) == {0, 1}
    assert_array_equal(labels[[1, 4, 4]], labels[[2, 5, 6]])
