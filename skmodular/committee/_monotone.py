"""Which of the members that the user named can keep a committee's constraints."""

from .._base import NetworkEstimator
from ._members import NamedEstimators, reads_table

_PARAMETER = "monotonic_cst"


def require_constrainable(members: NamedEstimators) -> None:
    for name, member in members:
        params = member.get_params(deep=False)
        has_network = isinstance(member, NetworkEstimator) and params.get("network")
        # Where a member picks its own columns, there is no telling which is which.
        if _PARAMETER not in params or has_network or reads_table(member):
            raise ValueError(
                f"The member {name!r} cannot keep monotonic_cst. Leave it out, or take "
                "a default modular network, or one of scikit-learn's trees, forests "
                "or histogram boosting."
            )
        if params[_PARAMETER] is not None:
            raise ValueError(
                f"The member {name!r} gets the committee's monotonic_cst. Leave its "
                "own at None."
            )
