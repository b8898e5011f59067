import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import nan_euclidean_distances

from skmodular import KohonenMap
from skmodular._data import Rows
from skmodular.kohonen._grid import Grid
from skmodular.kohonen._training import move_centers


def grid_distances(grid):
    gaps = np.abs(grid.positions[:, None] - grid.positions)
    if grid.is_toroidal:
        gaps = np.minimum(gaps, grid.extent - gaps)
    return np.linalg.norm(gaps, axis=2)


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize("toroidal", [False, True])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_an_epoch_is_kohonens_batch_rule(hexagonal, toroidal, missing, rng):
    grid, X, weight = (
        Grid(4, 5, hexagonal, toroidal),
        rng.normal(size=(200, 6)),
        rng.random(200),
    )
    X[:, 1:][rng.random((200, 5)) < missing] = np.nan
    centers = rng.normal(size=(20, 6))
    winners = nan_euclidean_distances(X, centers).argmin(axis=1)
    pull = np.exp(-0.5 * (grid_distances(grid)[:, winners] / 1.3) ** 2) * weight
    expected = pull @ np.nan_to_num(X) / (pull @ ~np.isnan(X))
    rows = Rows(X, X[:, :0], weight)
    assert_allclose(move_centers(rows, centers, grid, 1.3, 0), expected)


@pytest.mark.parametrize(
    ("hexagonal", "n_edges", "n_touching"), [(False, 4, 8), (True, 6, 6)]
)
def test_every_unit_of_a_torus_has_all_its_neighbours(hexagonal, n_edges, n_touching):
    grid = Grid(6, 7, hexagonal, True)
    assert set(np.bincount(grid.edges().ravel())) == {n_edges}
    assert grid.are_adjacent(np.zeros(42, int), np.arange(42)).sum() == n_touching + 1


def test_a_chain_orders_itself_along_a_curve(rng):
    t = rng.uniform(0, np.pi, 500)
    centers = (
        KohonenMap(12, standardize=False)
        .fit(np.column_stack([np.cos(t), np.sin(t)]))
        .cluster_centers_
    )
    assert abs(np.sign(np.diff(centers[:, 0])).sum()) == 11


def test_errors_and_the_umatrix_are_their_definitions(rng):
    X = rng.normal(size=(400, 3)) * [1, 100, 1e-3]
    som = KohonenMap((11, 7), topology="hexagonal", random_state=0).fit(X)
    centers = som.cluster_centers_ / X.std(axis=0)
    distances, steps = (
        cdist(X / X.std(axis=0), centers),
        cdist(som.positions_, som.positions_),
    )
    first, second = np.argsort(distances, axis=1)[:, :2].T
    assert_allclose(som.transform(X), distances)
    assert_array_equal(som.labels_, first)
    assert_allclose(som.quantization_error(X), distances.min(axis=1).mean())
    assert_allclose(som.topographic_error(X), np.mean(steps[first, second] > 1.01))
    touches = np.isclose(steps, 1)
    expected = (cdist(centers, centers) * touches).sum(axis=1) / touches.sum(axis=1)
    assert_allclose(som.umatrix_, expected.reshape(11, 7))


def test_missing_cells_are_left_out(rng):
    X = rng.random((1000, 2)) @ rng.normal(size=(2, 8)) + 100
    holed = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    som = KohonenMap((8, 8), random_state=0).fit(holed)
    assert som.quantization_error(X) < 1.15 * KohonenMap((8, 8)).fit(
        X
    ).quantization_error(X)
    assert np.isfinite(som.score(holed))
    empty, central = som.predict([[np.nan] * 8, np.nanmean(holed, axis=0)])
    assert empty == central


def test_a_stream_narrows_on_from_batch_to_batch_and_keeps_a_fitted_map(rng):
    X, som = rng.random((6000, 2)), KohonenMap((8, 8), random_state=0)
    errors = [som.partial_fit(batch).quantization_error(X) for batch in np.split(X, 30)]
    fitted = KohonenMap((8, 8), random_state=0).fit(X)
    best = fitted.quantization_error(X)
    assert errors[-1] < 1.1 * best < errors[1]
    assert som.topographic_error(X) < 0.02
    assert fitted.partial_fit(X[:200]).quantization_error(X) < 1.1 * best


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"shape": (2, 2, 2)}, "one or two positive integers"),
        (
            {"shape": (3, 4), "topology": "hexagonal", "toroidal": True},
            "even number of rows",
        ),
    ],
)
def test_impossible_grids_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        KohonenMap(**params).fit(np.eye(3))


def test_a_hexagonal_map_of_odd_sides():
    X = load_iris().data
    som = KohonenMap((11, 7), topology="hexagonal", random_state=0).fit(X)
    assert som.umatrix_.shape == (11, 7)
    assert som.topographic_error(X) < 0.2


def test_a_map_in_batches_goes_on_where_it_was(rng):
    X, som = rng.random((4000, 2)), KohonenMap((6, 6), random_state=0)
    for batch in np.split(X, 40):
        som.partial_fit(batch)
    settled = clone(som).fit(X).quantization_error(X)
    assert clone(som).partial_fit(X[:100]).quantization_error(X) > 1.15 * settled
    assert som.quantization_error(X) < 1.05 * settled
