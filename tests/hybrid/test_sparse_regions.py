"""Units with few training rows, or none."""

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

import skmodular
from skmodular import MaxEntropyClusterer


@pytest.mark.parametrize(
    "kind", [skmodular.CounterpropagationRegressor, skmodular.SplineNetRegressor]
)
def test_a_unit_without_training_rows_answers_like_its_neighbours(kind):
    layer = MaxEntropyClusterer(3).fit([[0], [10], [13]])
    X = np.array([[-1], [0], [1], [9], [10], [11]])
    model = kind(layer=FrozenEstimator(layer), refine=False).fit(X, 100 + X[:, 0])
    assert 109 < model.predict([[13]])[0] < 114


@pytest.mark.parametrize(
    "kind", [skmodular.RBFNetRegressor, skmodular.RBFNetClassifier]
)
def test_a_spike_does_not_drive_a_width_to_zero(kind):
    X, y = np.r_[np.linspace(-1, 1, 40), 1e-9, 0][:, None], np.arange(42) == 41
    model = kind(42, learning_rate=1, max_iter=300, random_state=0)
    model.fit(X, y, np.full(42, 40))
    assert model.widths_.min() > 1e-7
    assert np.isfinite(model.transform(X)).all()
