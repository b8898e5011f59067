import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from skmodular._data import Rows, stratified_head
from skmodular._data.blocks import map_blocks
from skmodular._data.merging import distinct_rows
from skmodular._data.scaling import Scaling
from skmodular._data.splits import validation_masks

tables = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=12),
    elements=st.sampled_from([-2.5, -1e-300, -0.0, 0.0, 1.0, 3e200]),
)


def merge(X, weight):
    return distinct_rows(X, X[:, :0], weight, np.random.default_rng(0))


@given(tables, st.randoms())
def test_merging_keeps_every_distinct_row_whatever_the_order(X, random):
    weight = np.array([1.0] + [random.choice([0, 0.1, 0.7]) for _ in X[1:]])
    index, merged, inverse = merge(X, weight)
    assert len(index) == len({tuple(row) for row in X[weight > 0]})
    assert_array_equal(X[index][inverse[weight > 0]], X[weight > 0])
    assert_allclose(merged, np.bincount(inverse[weight > 0], weight[weight > 0]))

    order = random.sample(range(len(X)), len(X))
    other_index, other_merged, _ = merge(X[order], weight[order])
    assert_array_equal(X[order][other_index], X[index])
    assert_array_equal(other_merged, merged)


def test_held_out_rows_are_stratified_and_spare_rare_classes(rng):
    labels, index = rng.permutation(np.repeat([0, 1, 2], [80, 20, 1])), np.arange(101)
    rows = Rows(
        index[:, None] * 1.0, np.eye(3)[labels], np.ones(101), True, groups=index
    )
    shares = np.array(validation_masks(rows, 0.25, 4))
    assert_array_equal(shares @ rows.y, [[20, 5, 0]] * 4)
    assert_array_equal(shares.sum(axis=0), labels < 2)
    assert stratified_head(rows, 3).y.sum(axis=0).all()


@given(st.integers(-290, 290), st.floats(-1e6, 1e6))
def test_scaling_standardises_columns_of_any_size(exponent, offset):
    X = (np.arange(6.0)[:, None] + offset) * 10.0**exponent
    weight = np.array([1.0, 2, 1, 0.5, 3, 1])
    scaling = Scaling.of(X, weight)
    scaled = scaling.apply(X)
    assert_allclose(np.average(scaled, axis=0, weights=weight), 0, atol=1e-8)
    assert_allclose(np.average(scaled**2, axis=0, weights=weight), 1)
    assert_allclose(scaling.undo(scaled), X, atol=1e-8 * scaling.scale[0])


def test_a_result_of_one_block_is_never_the_table_itself():
    X = np.ones((3, 2))
    assert not np.shares_memory(map_blocks(lambda block: block, X), X)
