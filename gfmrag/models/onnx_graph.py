"""Write a small ONNX graph, or read a tensor. The onnx package is as large as a model."""

from collections.abc import Iterator, Mapping, Sequence
from struct import pack
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"float32": 1, "int8": 3, "int64": 7}
_IR_VERSION = 8
_ATTRIBUTES = {float: (2, 1), int: (3, 2), str: (4, 3)}
"""For each type of an attribute, its field's number and its code."""
_GRAPH, _TENSORS, _SHAPE, _NAME, _DATA = 7, 5, 1, 8, 9

Field = tuple[int, int | float | str | bytes]
"""A field's number in onnx.proto, and its value."""


class Graph:
    """By default, a graph from one float tensor, called `INPUT`, to the output of its last node."""

    INPUT = "input"

    def __init__(self, inputs: Mapping[str, str] | None = None, operator_set: int = 17) -> None:
        """`inputs` gives each one's type, by name."""
        self._inputs = inputs or {self.INPUT: "float32"}
        self._operator_sets = {"": operator_set, "com.microsoft": 1}
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []

    def add(
        self, operator: str, *inputs: str | NDArray[np.generic], **attributes: int | float | str
    ) -> str:
        """Add a node, and return its output's name. An operator may have its domain before it."""
        domain, _, name = operator.rpartition(".")
        output = f"node {len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        fields: list[Field] = [*((1, each) for each in names), (2, output), (4, name), (7, domain)]
        for key, value in attributes.items():
            number, kind = next(own for of, own in _ATTRIBUTES.items() if isinstance(value, of))
            fields.append((5, _message([(1, key), (number, value), (20, kind)])))
        self._nodes.append(_message(fields))
        return output

    def to_bytes(self, *outputs: str) -> bytes:
        outputs = outputs or (f"node {len(self._nodes) - 1}",)
        graph: list[Field] = [
            *((1, node) for node in self._nodes),
            (2, "graph"),
            *((5, constant) for constant in self._constants),
            *((11, _tensor(name, kind)) for name, kind in self._inputs.items()),
            *((12, _tensor(name, "float32")) for name in outputs),
        ]
        sets = [(8, _message([(1, domain), (2, n)])) for domain, n in self._operator_sets.items()]
        return _message([(1, _IR_VERSION), (7, _message(graph)), *sets])

    def _constant(self, array: NDArray[np.generic]) -> str:
        name = f"constant {len(self._constants)}"
        shape = [(1, size) for size in array.shape]
        self._constants.append(
            _message([*shape, (2, _TYPES[array.dtype.name]), (8, name), (9, array.tobytes())])
        )
        return name


def stored_bytes(model: memoryview, name: str) -> NDArray[np.uint8]:
    """Return a model's tensor of unsigned bytes, without copying it."""
    (graph,) = _values(model, _GRAPH)
    tensor = next(t for t in _values(graph, _TENSORS) if name.encode() in _values(t, _NAME))
    return np.frombuffer(next(_values(tensor, _DATA)), np.uint8).reshape(*_values(tensor, _SHAPE))


def _values(message: memoryview, number: int) -> Iterator[Any]:
    """Yield the values of one field. The messages that are read hold only integers and bytes."""
    at = 0
    while at < len(message):
        key, at = _read_varint(message, at)
        value, at = _read_varint(message, at)
        size = value if (is_bytes := key & 7 == 2) else 0
        if key >> 3 == number:
            yield message[at : at + size] if is_bytes else value
        at += size


def _read_varint(message: memoryview, at: int) -> tuple[int, int]:
    if message[at] < 128:
        return message[at], at + 1
    rest, stop = _read_varint(message, at + 1)
    return rest << 7 | message[at] & 127, stop


def _tensor(name: str, kind: str) -> bytes:
    return _message([(1, name), (2, _message([(1, _message([(1, _TYPES[kind])]))]))])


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
