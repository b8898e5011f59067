"""The records that fitted estimators keep beside their networks and prototypes.

They are public so that a stored model can name them. Their fields are not an interface.
"""

from .._utils import register_public

__all__: list[str] = []
register_public(globals())
