"""Write a small ONNX graph. The onnx package would add as much to an install as a model does."""

from collections.abc import Sequence
from struct import pack

import numpy as np
from numpy.typing import NDArray

_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_OPERATOR_SETS = {"": 17, "com.microsoft": 1}
_IR_VERSION = 8
_FLOAT_ATTRIBUTE, _INT_ATTRIBUTE = 1, 2

Field = tuple[int, int | float | str | bytes]
"""A field's number in onnx.proto, and its value."""


class Graph:
    """A graph from one float tensor, called `INPUT`, to the output of its last node."""

    INPUT = "input"

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def add(
        self, operator: str, *inputs: str | NDArray[np.generic], **attributes: int | float
    ) -> str:
        """Add a node, and return its output's name. An operator may have its domain before it."""
        domain, _, name = operator.rpartition(".")
        output = f"node {len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        fields: list[Field] = [*((1, each) for each in names), (2, output), (4, name), (7, domain)]
        for key, value in attributes.items():
            number, kind = (
                (2, _FLOAT_ATTRIBUTE) if isinstance(value, float) else (3, _INT_ATTRIBUTE)
            )
            fields.append((5, _message([(1, key), (number, value), (20, kind)])))
        self._nodes.append(_message(fields))
        return output

    def to_bytes(self) -> bytes:
        floats = _message([(1, _message([(1, _TYPES["float32"])]))])
        graph: list[Field] = [
            *((1, node) for node in self._nodes),
            (2, "graph"),
            *((5, constant) for constant in self._constants),
            (11, _message([(1, self.INPUT), (2, floats)])),
            (12, _message([(1, f"node {len(self._nodes) - 1}"), (2, floats)])),
        ]
        sets = [(8, _message([(1, domain), (2, n)])) for domain, n in _OPERATOR_SETS.items()]
        return _message([(1, _IR_VERSION), (7, _message(graph)), *sets])

    def _constant(self, array: NDArray[np.generic]) -> str:
        name = f"constant {len(self._constants)}"
        shape = [(1, size) for size in array.shape]
        self._constants.append(
            _message([*shape, (2, _TYPES[array.dtype.name]), (8, name), (9, array.tobytes())])
        )
        return name


def _message(fields: Sequence[Field]) -> bytes:
    parts = []
    for number, value in fields:
        if isinstance(value, int):
            parts += [_varint(number << 3), _varint(value)]
        elif isinstance(value, float):
            parts += [_varint(number << 3 | 5), pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            parts += [_varint(number << 3 | 2), _varint(len(data)), data]
    return b"".join(parts)


def _varint(value: int) -> bytes:
    rest, low = divmod(value, 128)
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])
