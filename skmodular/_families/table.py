"""The families, by the names that users give."""

from .binomial import BinomialFamily
from .family import Family
from .gamma import GammaFamily
from .gaussian import GaussianFamily
from .negative_binomial import NegativeBinomialFamily
from .poisson import PoissonFamily
from .student import StudentFamily

FAMILIES: dict[str, Family] = {
    "gaussian": GaussianFamily(),
    "student": StudentFamily(),
    "poisson": PoissonFamily(),
    "negative_binomial": NegativeBinomialFamily(),
    "binomial": BinomialFamily(),
    "gamma": GammaFamily(),
}
