import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from skmodular import modules as m

RNG = np.random.default_rng(0)
CLASSES = np.eye(3)[np.arange(12) % 3]
COUNTS = np.c_[np.arange(12) % 5, np.arange(4.0, 16)]


def normal(width):
    return RNG.normal(size=(12, width))


CASES = [
    (m.Cascade(["tanh", "gaussian", "sigmoid", "tanh"]),),
    (m.ClassLogDensity(), softmax(normal(6), axis=1), CLASSES),
    (m.Columns([2, 0, 2]),),
    (m.Columns(slice(1, None)),),
    (m.Concatenate(), normal(1), normal(3), normal(2)),
    (m.CrossEntropy(),),
    (m.Curves(),),
    (m.Curves([2, 0], n_terms=5),),
    (m.Exp(),),
    (m.FamilyLogDensity("student"), normal(4), normal(2)),
    (m.FamilyLogDensity("poisson"), normal(3), COUNTS),
    (m.FamilyLogDensity("negative_binomial"), normal(3), COUNTS),
    (m.FamilyLogDensity("binomial"), normal(3), COUNTS),
    (m.FamilyLogDensity("gamma"), normal(3), COUNTS[:, 1:]),
    (m.HuberError(delta=0.7),),
    (m.Link("binomial", inverse=True),),
    (m.Link("poisson"), 1 + normal(2) ** 2),
    (m.LocalDistance([1, 2, 1]),),
    (m.Log(0.1), normal(3) ** 2),
    (m.PoissonDeviance(), 1 + normal(2) ** 2, COUNTS),
    (m.QuantileError(quantile=0.8),),
    (m.WeightedSum(),),
    (m.Distance(),),
    (m.Distance(2, per_class=True, metric="relevance"),),
    (m.Distance(4, metric="matrix"),),
    (m.GLVQError(), normal(6) ** 2, CLASSES),
    (m.GatedSum(), normal(3), normal(6)),
    (m.GatedSum(), normal(2), normal(3), normal(3)),
    (m.Gaussian(),),
    (m.GaussianBasis(4),),
    (m.GaussianBasis(4, normalize=False),),
    (m.GaussianLogDensity(), normal(6), normal(2)),
    (m.GaussianLogDensity(), normal(4), normal(1)),
    (m.Identity(),),
    (m.LVQ1Error(), normal(6) ** 2, CLASSES),
    (m.Linear(5),),
    (m.Linear(intercept=False),),
    (m.MonotoneLinear([1, -1], [1, -1, 0]),),
    (m.Minimum(2), normal(6)),
    (m.MixtureLikelihood(), softmax(normal(4), axis=1), normal(4)),
    (m.Network([("a", m.Linear(3)), ("b", m.Tanh()), ("c", m.Shared("a"))]),),
    (m.PerceptronError(),),
    (m.Polynomial(3),),
    (m.Polynomial(1, constant=True),),
    (m.QuantizationError(),),
    (m.ReLU(),),
    (m.Rescale(),),
    (m.Sigmoid(),),
    (m.SoftLVQError(), normal(6) ** 2, CLASSES),
    (m.SoftLVQError(sharpness=0.5),),
    (m.Softmax(-2.0, n_groups=2), normal(6)),
    (m.SquaredError(),),
    (m.Standardize(),),
    (m.Sum(),),
    (m.Tanh(),),
    (m.TreeSoftmax((2, 3, 2)), normal(20)),
    (m.Winner(3),),
    (m.GammaDeviance(), 1 + normal(2) ** 2, 1 + COUNTS),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case[0]).__name__)
def test_built_in_module_passes_the_gradient_check(case):
    m.check_gradient(*case)


def test_every_built_in_module_has_a_case():
    classes = (getattr(m, name) for name in m.__all__)
    public = {c for c in classes if inspect.isclass(c) and issubclass(c, m.Module)}
    without_equations = {m.Module, m.Cost, m.Shared, m.Fitted, m.Encode}
    without_equations |= {m.NoiseScale, m.ScaledLogDensity, m.ExponentialBasis}
    without_equations |= {m.ValueEffects, m.Widening, m.NonNegative, m.ZeroLogDensity}
    assert public - without_equations == {type(case[0]) for case in CASES}


@pytest.mark.parametrize(
    ("module", "function"),
    [
        (m.Tanh(), np.tanh),
        (m.Sigmoid(), expit),
        (m.Gaussian(), lambda x: np.exp(-x * x / 2)),
        (m.ReLU(), lambda x: np.maximum(x, 0)),
        (m.Softmax(), lambda x: softmax(x, axis=1)),
    ],
)
@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_activations_are_the_functions_they_name(module, function, dtype, atol):
    x = np.append(np.linspace(-40, 40, 798), [-1e15, 1e15]).reshape(-1, 4).astype(dtype)
    output = module.forward({}, x)
    assert output.dtype == dtype
    assert_allclose(output, function(x.astype(float)), atol=atol)


class Gain(m.Module):
    def __init__(self, fault=None):
        self.fault = fault

    def initialize(self, start, x):
        return {"gain": np.ones(x.shape[1])}

    def forward(self, weights, x):
        if self.fault == "writes":
            x += 1
        return x * weights["gain"]

    def backward(self, weights, grad, output, x):
        return grad if self.fault == "backward" else grad * weights["gain"]

    def gradient(self, weights, grad, output, x):
        if self.fault == "shape":
            return {"gain": grad * x}
        return {
            "gain": (grad * x).sum(axis=0) * (1.001 if self.fault == "gradient" else 1)
        }


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("backward", "backward of Gain, at input 0"),
        ("gradient", "gradient of Gain, at 'gain'"),
        ("shape", r"has shape \(12, 3\) rather than \(3,\)"),
        ("writes", "write in their input"),
    ],
)
def test_the_check_names_a_wrong_equation(fault, message):
    with pytest.raises(AssertionError, match=message):
        m.check_gradient(Gain(fault))


def test_the_check_names_the_wrong_node_of_a_network():
    with pytest.raises(AssertionError, match=r"backward of node 'gain' \(Gain\)"):
        m.check_gradient(m.Network([("sum", m.Linear(2)), ("gain", Gain("backward"))]))


def test_the_check_misses_no_missing_equation():
    class Misspelt(m.Module):
        def forward(self, weights, x):
            return 2 * x

    with pytest.raises(AssertionError, match="backward of Misspelt is missing"):
        m.check_gradient(Misspelt())
