"""Fitted models as ONNX files, which run without Python. This needs the onnx extra."""

from ._models import to_onnx
from ._modules import register_converter
from ._writer import Writer

__all__ = ["Writer", "register_converter", "to_onnx"]
