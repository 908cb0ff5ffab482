"""The layers of a transformer, as nodes of an ONNX graph."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gfmrag.models.onnx_graph import Graph

Floats = NDArray[np.float32]

_LEVELS = 63
"""Weights take 7 bits: with 8, a CPU without VNNI overflows, and gives other scores."""


class Layers(Graph):
    """A layer is known by its name in the model's safetensors, which `tensor` reads.

    Args:
        quantized: whether the products of `linear` are taken in 8-bit integers.
    """

    def __init__(self, tensor: Callable[[str], Floats], quantized: bool) -> None:
        super().__init__()
        self.tensor, self._quantized = tensor, quantized

    def normalised(self, name: str, given: str, epsilon: float) -> str:
        return self.add("LayerNormalization", given, *self._parameters(name), epsilon=epsilon)

    def linear(self, name: str, given: str) -> str:
        if not self._quantized:
            return self.exact(name, given)
        weight, bias = self._parameters(name)
        steps = np.maximum(np.abs(weight).max(1), 1e-9) / np.float32(_LEVELS)
        rounded = np.rint(weight / steps[:, None]).astype(np.int8).T
        return self.add("com.microsoft.DynamicQuantizeMatMul", given, rounded, steps, "", bias)

    def exact(self, name: str, given: str) -> str:
        return self.affine(given, *self._parameters(name))

    def affine(self, given: str, weight: Floats, bias: Floats) -> str:
        return self.add("Add", self.add("MatMul", given, weight.T), bias)

    def _parameters(self, name: str) -> tuple[Floats, Floats]:
        return self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")


def cpu_session(model: bytes | Path) -> Any:
    """Return a session that runs each call on one core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
