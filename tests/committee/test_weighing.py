"""Calibration on a sample that lacks a class."""

import numpy as np
import pytest
from scipy.special import expit

from skmodular._data import Rows
from skmodular.committee._weighing import fit_present_classes


def test_a_class_that_the_sample_lacks_keeps_its_prior_and_spoils_nothing(rng):
    log_odds = rng.normal(0, 2, 5000)
    labels = np.where(rng.random(5000) < expit(log_odds), 2, 0)
    rows = Rows(np.empty((5000, 0)), np.eye(3)[labels], np.ones(5000), has_classes=True)
    doubled = np.c_[0 * log_odds, np.full(5000, 5), 2 * log_odds][..., None]
    prior = np.log([1 / 3, 1 / 3, 1 / 3])
    (power,), offsets = fit_present_classes(doubled, rows, prior, np.ones(1), trust=0)
    assert power == pytest.approx(0.5, abs=0.04)
    assert offsets[1] == prior[1]
    assert offsets[0] == pytest.approx(offsets[2], abs=0.15)
