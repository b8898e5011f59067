"""Bottou and Gallinari's modules, and the networks that join them."""

from .._engine import Cost, Module, Start
from .._utils import register_public
from ._activations import Exp, Gaussian, Log, ReLU, Sigmoid, Softmax, Tanh
from ._basis import GaussianBasis
from ._builder import Builder as Builder
from ._cascade import Cascade
from ._costs import CrossEntropy, PerceptronError, SquaredError
from ._curves import Curves
from ._distance import Distance, Minimum, Winner
from ._effects import ValueEffects
from ._exponential import ExponentialBasis
from ._family import FamilyLogDensity, Link, ZeroLogDensity
from ._fitted import Fitted
from ._gradient_check import check_gradient
from ._linear import Linear, MonotoneLinear
from ._local_distance import LocalDistance
from ._lvq import GLVQError, LVQ1Error, QuantizationError, SoftLVQError
from ._mixture import (
    ClassLogDensity,
    GaussianLogDensity,
    MixtureLikelihood,
    ScaledLogDensity,
)
from ._network import Network, Shared
from ._noise import NoiseScale
from ._polynomial import Polynomial
from ._regression_costs import GammaDeviance, HuberError, PoissonDeviance, QuantileError
from ._scaling import Encode, NonNegative, Rescale, Standardize
from ._tree import TreeSoftmax
from ._widening import Widening
from ._wiring import Columns, Concatenate, GatedSum, Identity, Sum, WeightedSum

__all__ = [
    "Cascade",
    "ClassLogDensity",
    "Columns",
    "Concatenate",
    "Cost",
    "CrossEntropy",
    "Curves",
    "Distance",
    "Encode",
    "Exp",
    "ExponentialBasis",
    "FamilyLogDensity",
    "Fitted",
    "GLVQError",
    "GammaDeviance",
    "GatedSum",
    "Gaussian",
    "GaussianBasis",
    "GaussianLogDensity",
    "HuberError",
    "Identity",
    "LVQ1Error",
    "Linear",
    "Link",
    "LocalDistance",
    "Log",
    "Minimum",
    "MixtureLikelihood",
    "Module",
    "MonotoneLinear",
    "Network",
    "NoiseScale",
    "NonNegative",
    "PerceptronError",
    "PoissonDeviance",
    "Polynomial",
    "QuantileError",
    "QuantizationError",
    "ReLU",
    "Rescale",
    "ScaledLogDensity",
    "Shared",
    "Sigmoid",
    "SoftLVQError",
    "Softmax",
    "SquaredError",
    "Standardize",
    "Start",
    "Sum",
    "Tanh",
    "TreeSoftmax",
    "ValueEffects",
    "WeightedSum",
    "Widening",
    "Winner",
    "ZeroLogDensity",
    "check_gradient",
]

register_public(globals())
