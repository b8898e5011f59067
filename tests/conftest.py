import numpy as np
import pytest
from hypothesis import settings
from sklearn.base import clone

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture
def estimator(request):
    return clone(request.param)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
