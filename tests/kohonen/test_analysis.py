"""A map's metrics, weights, segments and imputation."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from skmodular import CounterpropagationClassifier, KohonenMap
from skmodular.datasets import make_rents
from skmodular.plot import ClassMapDisplay, UMatrixDisplay


def tanimoto(x, center):
    return 1 - x @ center / (x @ x + center @ center - x @ center)


@pytest.mark.parametrize(
    ("metric", "theirs"),
    [("manhattan", "cityblock"), ("cosine", "cosine"), ("tanimoto", tanimoto)],
)
def test_the_metric_is_used_throughout(metric, theirs):
    X = load_iris().data
    som = KohonenMap((3, 4), metric=metric, standardize=False, random_state=0).fit(X)
    distances = cdist(X, som.cluster_centers_, theirs)
    assert_allclose(som.transform(X), distances, atol=1e-9)
    assert_array_equal(som.labels_, distances.argmin(axis=1))
    assert_allclose(som.quantization_error(X), distances.min(axis=1).mean())
    between = cdist(som.cluster_centers_, som.cluster_centers_, theirs)
    assert_allclose(som.umatrix_[0, 0], between[0, [1, 4]].mean())


def test_tanimoto_refuses_negative_values():
    with pytest.raises(ValueError, match="Negative values"):
        KohonenMap(2, metric="tanimoto").fit([[1, 0], [-1, 1]])


def test_weights_of_columns_and_blocks(rng):
    X = rng.normal(size=(200, 3))
    som = KohonenMap(5, feature_weights={(0, 1): 8, 2: 0}, random_state=0).fit(X)
    expected = cdist(
        X / X.std(axis=0), som.cluster_centers_ / X.std(axis=0), w=[4, 4, 0]
    )
    assert_allclose(som.transform(X), expected, atol=1e-5)


def test_given_prototypes_keep_their_places():
    X = load_iris().data
    first = KohonenMap((4, 4), random_state=0).fit(X)
    flipped = KohonenMap((4, 4), init=first.cluster_centers_[::-1], random_state=0)
    assert np.mean(flipped.fit_predict(X) == 15 - first.labels_) > 0.7


def test_segments_are_connected_and_have_profiles():
    X, y = make_blobs(600, 5, centers=4, random_state=1)
    som = KohonenMap((8, 8), topology="hexagonal", random_state=0).fit(X)
    labels = som.segments()[som.labels_]
    assert adjusted_rand_score(y, labels) == 1
    assert_allclose(
        som.segment_profiles().iloc[:, 1:], pd.DataFrame(X).groupby(labels).mean()
    )
    segments, edges = som.segments(9), som.grid_.edges()
    edges = edges[segments[edges[:, 0]] == segments[edges[:, 1]]]
    assert (
        connected_components(coo_array((np.ones(len(edges)), edges.T), (64, 64)))[0]
        == 9
    )
    shown = UMatrixDisplay.from_estimator(som, X, segments=True)
    assert sum(int(text.get_text()) for text in shown.ax_.texts) == 600
    assert len(shown.ax_.collections[-1].get_segments()) > 10


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.from_pandas])
def test_impute_fills_the_gaps_and_nothing_else(hold):
    X = make_rents(200, random_state=0)[0]
    som = KohonenMap((4, 4), random_state=0).fit(X)
    X.loc[:1, "district"], X.loc[2, "listed"] = [None, "airport"], pd.NaT
    filled = pd.DataFrame(
        dict(zip(X.columns, np.asarray(som.impute(hold(X)), object).T, strict=True))
    )
    assert filled.notna().all(axis=None)
    assert filled.district[1] == "airport"
    assert_allclose(
        filled.built.astype(float),
        X.built.fillna(pd.Series(som.cluster_centers_[som.predict(X), 2])),
    )


def test_counterpropagation_has_its_map_and_many_classes_their_colours():
    X, y = make_blobs(300, 3, centers=12, cluster_std=0.2, random_state=0)
    model = CounterpropagationClassifier(49, random_state=0).fit(X, y)
    assert_array_equal(model.map_.predict(X), model.transform(X).argmax(axis=1))
    legend = ClassMapDisplay.from_estimator(model, segments=3).ax_.get_legend()
    assert len({patch.get_facecolor() for patch in legend.get_patches()}) == 12
