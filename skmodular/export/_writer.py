"""Writing the nodes of an ONNX graph."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

_WIDEST_TYPES = {"f": np.float64, "i": np.int64}


class Writer:
    """Collects the nodes of an ONNX graph. A converter gets one.

    Each of ONNX's operators is a method, which takes its inputs and then its
    attributes, and returns the name of its output. An input is such a name, or a
    constant. Numbers are in double precision, with a row for each sample.

    Examples
    --------
    >>> from skmodular.export import Writer
    >>> writer = Writer()
    >>> scaled = writer.Mul(writer.Tanh("x"), 2.0)
    >>> [node.op_type for node in writer.nodes]
    ['Tanh', 'Mul']
    """

    def __init__(self) -> None:
        self._public_names: set[str] = set()
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., str]:
        if not operator[0].isupper():
            raise AttributeError(operator)

        def add(*inputs: ArrayLike, **attributes: Any) -> str:
            names = [self._name_of(operand) for operand in inputs]
            name = self._free(f"{operator} #{len(self.nodes)}")
            self.nodes.append(helper.make_node(operator, names, [name], **attributes))
            return name

        return add

    def columns(self, x: str, positions: ArrayLike) -> str:
        """Return some columns of a value."""
        return self.Gather(x, np.asarray(positions, np.int64), axis=1)

    def row_sums(self, x: str) -> str:
        """Return the sum along the last axis, which is kept."""
        return self.ReduceSum(x, [-1])

    def number(self, x: str) -> str:
        """Return booleans, integers or text as numbers."""
        return self.Cast(x, to=TensorProto.DOUBLE)

    def integer(self, x: str) -> str:
        """Return whole numbers as integers, which can be positions."""
        return self.Cast(x, to=TensorProto.INT64)

    def join(self, values: Sequence[str]) -> str:
        """Return values side by side."""
        return self.Concat(*values, axis=1)

    def public_name(self, name: str) -> str:
        """Return a name for an input or output, with underscores if it is taken."""
        name = self._free(name)
        self._public_names.add(name)
        return name

    def _free(self, name: str) -> str:
        while not name or name in self._public_names:
            name += "_"
        return name

    def _name_of(self, operand: ArrayLike) -> str:
        """A name as it is, or else the name of a new constant."""
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(_WIDEST_TYPES.get(array.dtype.kind, array.dtype))
        name = self._free(f"constant #{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(array, name))
        return name
