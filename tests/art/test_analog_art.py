import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from skmodular import ARTClusterer
from skmodular.art._analog import transmitter_search


def unit(x):
    return x / np.linalg.norm(x)


def textbook_art_2a(X, vigilance, alpha, beta):
    theta, templates, labels = 0.01 / np.sqrt(X.shape[1]), [], []
    for x in X:
        pattern = unit(np.where(abs(unit(x)) > theta, unit(x), 0))
        scores = [pattern @ z for z in templates] + [alpha * abs(pattern).sum()]
        j = int(np.argmax(scores))
        if j == len(templates) or scores[j] < vigilance:
            j = len(templates)
            templates.append(pattern)
        else:
            psi = np.where(abs(templates[j]) > theta, pattern, 0)
            templates[j] = unit(beta * unit(psi) + (1 - beta) * templates[j])
        labels.append(j)
    return labels, templates


@given(
    st.integers(0, 999),
    st.sampled_from([2, 7, 40]),
    st.floats(0, 0.99),
    st.sampled_from([0.05, 1]),
    st.sampled_from([0, -1]),
)
def test_a_pass_is_art_2a(seed, width, vigilance, rate, lowest):
    X = np.random.default_rng(seed).uniform(lowest, 1, (80, width)) ** 3
    model = ARTClusterer(
        "art2", vigilance=vigilance, choice=0.1, learning_rate=rate, bounds=(0, 1)
    )
    labels, templates = textbook_art_2a(X, vigilance, 0.1, rate)
    assert_array_equal(model.partial_fit(X).labels_, labels)
    assert_allclose(model.templates_, templates, atol=1e-10)


def integrated_search(pattern, z, vigilance):
    """The transmitter equations on every node; returns the nodes tried, in order."""
    signal, u, tried = (pattern / pattern.max()) ** 2, z.copy(), []
    while True:
        v, activity = np.zeros_like(z), np.zeros((len(z), 1))
        for step in range(6):
            released = u * signal * 0.1 * (activity + 1)
            u, v = u + 0.005 * (z - u - released), v + 0.005 * (released - v)
            if step == 0:
                tried.append(v.sum(axis=1).argmax())
                activity[tried[-1]] = 100
        if z[tried[-1]] @ pattern >= vigilance:
            return tried


def test_the_search_follows_the_transmitter_equations(rng):
    lengths = []
    for _ in range(200):
        z, pattern = normalize(rng.random((6, 5)) ** 2), unit(rng.random(5))
        matches = z @ pattern
        tried = integrated_search(pattern, z, matches.max() - 1e-9)
        assert transmitter_search(pattern, z, matches, matches.max() - 1e-9) == (
            tried[-1],
            len(tried) - 1,
        )
        lengths.append(len(tried))
    assert max(lengths) > 2


def test_a_reset_node_may_win_again_and_vigilance_lengthens_the_search():
    pattern = unit(np.array([3.0] + [1] * 15))
    z = np.array([np.eye(16)[0], unit(pattern - 0.4 * np.eye(16)[0])])
    assert transmitter_search(pattern, z, z @ pattern, 0.5) == (0, 0)
    winner, n_resets = transmitter_search(pattern, z, z @ pattern, 0.8)
    assert (winner, n_resets > 1) == (1, True)


@pytest.mark.parametrize("variant", ["art2", "art3"])
def test_spectra_cluster_by_shape_whatever_their_intensity_or_units(variant, rng):
    kinds = rng.integers(4, size=400)
    X = (rng.random((4, 30))[kinds] + rng.normal(0, 0.03, (400, 30))) * rng.uniform(
        1, 20, (400, 1)
    )
    labels = ARTClusterer(variant).fit_predict(X)
    assert adjusted_rand_score(kinds, labels) > 0.95
    assert_array_equal(
        ARTClusterer(variant).fit_predict(X * np.geomspace(1e-3, 1e6, 30)), labels
    )


def test_a_choice_that_no_category_could_outbid_is_refused():
    with pytest.raises(ValueError, match=r"choice < 1 / sqrt"):
        ARTClusterer("art2", choice=1).fit(np.eye(3))
