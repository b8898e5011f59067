"""How the gate shares out the rows and columns among the experts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from skmodular import MixtureOfExperts
from tests.catalog import ESTIMATORS, data_for, each, having


@pytest.mark.parametrize("solver", ["gradient", "em"])
@pytest.mark.parametrize("seed", range(5))
def test_ten_experts_on_few_rows(solver, seed):
    X, y = data_for(MixtureOfExperts(), 200)
    model = MixtureOfExperts(10, solver=solver, tol=1e-3, random_state=seed).fit(X, y)
    assert np.isfinite(model.predict(X, return_std=True)).all()
    assert np.isfinite(model.log_density(X, y)).all()


@each(ESTIMATORS, when=having("gate_features"))
def test_gates_and_experts_read_their_own_columns(estimator):
    X, y = data_for(estimator)
    frame = pd.DataFrame(X, columns=list("abcd"))
    estimator.set_params(gate_features=["a", "b"], expert_features=["c"]).fit(frame, y)
    assert_array_equal(
        estimator.transform(frame.assign(c=0)), estimator.transform(frame)
    )
    assert_array_equal(estimator.predict(frame.assign(d=0)), estimator.predict(frame))
