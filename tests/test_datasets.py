import numpy as np
from numpy.testing import assert_allclose

from skmodular.datasets import make_parity, make_two_spirals


def test_spirals_start_and_end_where_the_benchmarks_do():
    X, y = make_two_spirals()
    assert_allclose(X[y == 0][[0, 8, 96]], [[0, 6.5], [6, 0], [0, 0.5]], atol=1e-12)
    assert_allclose(X[y == 1], -X[y == 0])


def test_parity_has_every_pattern_once():
    X, y = make_parity(5)
    assert len(np.unique(X, axis=0)) == 32
    assert list(y) == [bin(i).count("1") % 2 for i in range(32)]
