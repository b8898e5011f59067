"""How a fitted estimator reads its table: the classes of its ``encoder_``."""

from .._data import Encoder, Schema
from .._utils import register_public

__all__ = ["Encoder", "Schema"]
register_public(globals())
