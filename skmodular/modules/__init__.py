"""Bottou and Gallinari's modules, and the networks that join them."""

from .._engine import Cost, Module, Start
from .._utils import register_public
from ._activations import Gaussian, ReLU, Sigmoid, Softmax, Tanh
from ._basis import GaussianBasis
from ._builder import Builder as Builder
from ._cascade import Cascade
from ._costs import CrossEntropy, PerceptronError, SquaredError
from ._distance import Distance, Minimum, Winner
from ._fitted import Fitted
from ._gradient_check import check_gradient
from ._linear import Linear
from ._lvq import GLVQError, LVQ1Error, QuantizationError, SoftLVQError
from ._mixture import ClassLogDensity, GaussianLogDensity, MixtureLikelihood
from ._network import Network, Shared
from ._polynomial import Polynomial
from ._scaling import Encode, Rescale, Standardize
from ._tree import TreeSoftmax
from ._wiring import Columns, Concatenate, GatedSum, Identity, Sum

__all__ = [
    "Cascade",
    "ClassLogDensity",
    "Columns",
    "Concatenate",
    "Cost",
    "CrossEntropy",
    "Distance",
    "Encode",
    "Fitted",
    "GLVQError",
    "GatedSum",
    "Gaussian",
    "GaussianBasis",
    "GaussianLogDensity",
    "Identity",
    "LVQ1Error",
    "Linear",
    "Minimum",
    "MixtureLikelihood",
    "Module",
    "Network",
    "PerceptronError",
    "Polynomial",
    "QuantizationError",
    "ReLU",
    "Rescale",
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
    "Winner",
    "check_gradient",
]

register_public(globals())
