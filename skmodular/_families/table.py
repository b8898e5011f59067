"""The families, by the names that users give."""

from .._utils import one_of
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

# A family as a user gives it: a name, a subclass or an instance.
FamilyLike = str | Family | type[Family]
FAMILY = {"family": [one_of(*FAMILIES), Family, type(Family)]}


def family_of(family: FamilyLike) -> Family:
    if isinstance(family, str):
        return FAMILIES[family]
    found = family() if isinstance(family, type) else family
    if not isinstance(found, Family):
        raise ValueError(f"family must be a name or a Family. Got {family!r}.")
    return found


def name_of(family: FamilyLike) -> str:
    return family if isinstance(family, str) else type(family_of(family)).__name__
