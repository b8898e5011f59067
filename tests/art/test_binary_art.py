import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from skmodular import ARTClusterer


def textbook_pass(X, vigilance, choice):
    templates, labels = [], []
    for x in X:
        order = sorted(
            range(len(templates)),
            key=lambda j: -(x & templates[j]).sum() / (choice + templates[j].sum()),
        )
        for j in order:
            if (x & templates[j]).sum() / x.sum() >= vigilance:
                templates[j] = x & templates[j]
                break
        else:
            j = len(templates)
            templates.append(x)
        labels.append(j)
    return labels, np.array(templates)


def fingerprints(rng, n_rows=300, width=200):
    families = rng.integers(5, size=n_rows)
    return (rng.random((5, width)) < 0.15)[families] | (
        rng.random((n_rows, width)) < 0.02
    ), families


@given(
    st.integers(0, 999),
    st.sampled_from([3, 64, 65, 200]),
    st.sampled_from([0.1, 0.3, 0.5, 1]),
    st.sampled_from([1e-3, 2]),
)
def test_a_pass_is_the_textbook_search(seed, width, vigilance, choice):
    X = np.random.default_rng(seed).random((80, width)) < 0.4
    X = X[X.any(axis=1)]
    model = ARTClusterer("art1", vigilance=vigilance, choice=choice).partial_fit(X)
    labels, templates = textbook_pass(X, vigilance, choice)
    assert_array_equal(model.labels_, labels)
    assert_array_equal(model.templates_, templates)
    assert_allclose(model.transform(X), 1.0 * X @ templates.T / X.sum(axis=1)[:, None])
    assert_allclose(
        model.cluster_centers_,
        [X[model.labels_ == k].mean(axis=0) for k in range(len(templates))],
    )


@pytest.mark.parametrize(
    "hold",
    [
        np.float32,
        np.uint8,
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
    ],
)
@pytest.mark.parametrize("binarize", [0.0, 0.5, None])
def test_any_form_of_the_bits_gives_one_model(hold, binarize, rng):
    X, families = fingerprints(rng)
    expected, model = (
        ARTClusterer("art1").fit(X),
        ARTClusterer("art1", binarize=binarize).fit(hold(X)),
    )
    assert adjusted_rand_score(families, expected.labels_) > 0.95
    assert_array_equal(model.predict(hold(X)), expected.labels_)
    assert model.score(hold(X)) == expected.score(X)


@pytest.mark.parametrize("hold", [np.array, sparse.csr_array])
def test_binarize_thresholds_or_refuses(hold):
    counts = hold([[3, 1, 0], [0, 1, -2]])
    model = ARTClusterer("art1", vigilance=1)
    assert_array_equal(model.set_params(binarize=1).fit(counts).templates_, [[1, 0, 0]])
    assert_array_equal(
        model.set_params(binarize=-1).fit(counts).templates_, [[1, 1, 0], [1, 1, 1]]
    )
    with pytest.raises(ValueError, match="must hold only 0 and 1"):
        model.set_params(binarize=None).fit(counts)


def test_slow_learning_is_refused():
    with pytest.raises(ValueError, match="learning_rate must be 1"):
        ARTClusterer("art1", learning_rate=0.5).fit(np.eye(3))


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_art1_takes_bits_of_any_type(dtype):
    X = np.array([[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0]], dtype)
    model = ARTClusterer("art1", vigilance=0.5, binarize=None)
    assert_array_equal(model.fit_predict(X), [0, 1, 0])
