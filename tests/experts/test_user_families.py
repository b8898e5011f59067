"""A family of the user's own."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln
from sklearn.base import clone

from skmodular.families import Family
from tests.experts.test_families import em, simulate
from tests.test_export import assert_alike


class MyGamma(Family):
    link_name = "log"
    dispersion_name = "squared variation"

    def log_kernel(self, at):
        shape = np.exp(-at.dispersion)
        scaled = shape * at.y / self.mean(at.eta)
        return shape * np.log(scaled) - scaled - gammaln(shape) - np.log(at.y)

    def scores(self, at):
        return np.exp(-at.dispersion) * (at.y / self.mean(at.eta) - 1)

    def weights(self, at):
        return np.exp(-at.dispersion) * np.ones_like(at.eta)

    def distribution(self, at):
        shape = np.exp(-at.dispersion)
        return "gamma", {"a": shape, "scale": self.mean(at.eta) / shape}


@pytest.mark.parametrize("family", [MyGamma, MyGamma()])
@pytest.mark.parametrize("solver", ["em", "gradient"])
def test_it_gives_what_the_built_in_family_does(family, solver):
    X, y, _ = simulate("gamma")
    built_in = em(family="gamma", solver=solver, tol=1e-10).fit(X, y)
    model = clone(built_in).set_params(family=family).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    assert_allclose(
        model.predict_quantiles(X), built_in.predict_quantiles(X), rtol=1e-3
    )
    assert_alike(model, X[:20])
    if solver == "em":
        assert_allclose(model.coef_se_, built_in.coef_se_, rtol=1e-3)
        assert "2 MyGamma experts" in str(model.summary())


@pytest.mark.parametrize("members", [{"link_name": "probit"}, {"mean": np.exp}, {}])
def test_another_link_is_refused(members):
    with pytest.raises(TypeError, match="link_name"):
        type("Other", (Family,), members)


def test_a_missing_equation_is_named():
    with pytest.raises(TypeError, match="log_kernel"):
        em(family=type("Empty", (Family,), {"link_name": "log"})).fit(
            [[0], [1]], [1, 2]
        )


def test_a_target_without_a_density_is_refused():
    with pytest.raises(ValueError, match="finite log density"):
        em(family=MyGamma).fit([[0], [1], [2]], [1, 0, 2])


class Logistic(Family):
    dispersion_name = "scale"

    def log_kernel(self, at):
        return stats.logistic.logpdf(at.y, at.eta, np.exp(at.dispersion))

    def scores(self, at):
        scale = np.exp(at.dispersion)
        return np.tanh((at.y - at.eta) / scale / 2) / scale

    def weights(self, at):
        return np.exp(-2 * at.dispersion) / 3 * np.ones_like(at.eta)

    def distribution(self, at):
        return "logistic", {"loc": at.eta, "scale": np.exp(at.dispersion)}


def test_a_location_and_a_scale_may_be_large(rng):
    X = rng.normal(size=(1000, 1))
    y = rng.logistic(3000 * X[:, 0], 500)
    model = em(1, family=Logistic, alpha=1).fit(X, y)
    assert_allclose([model.coef_[0, 0], *model.dispersion_], [3000, 500], rtol=0.05)
