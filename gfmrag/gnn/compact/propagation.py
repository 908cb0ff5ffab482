"""The compact scorer's message passing, as one call of ONNX Runtime."""

from collections.abc import Mapping

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.models.layers import cpu_session
from gfmrag.models.onnx_graph import Graph

NORM_EPSILON = 1e-5
_INPUTS = {
    "nodes": "float32",
    "edges": "float32",
    "sources": "int64",
    "targets": "int64",
    "floor": "float32",
    "documents": "int64",
}
_SCATTERS_MAXIMUM = 18
"""The first operator set in which ScatterND does."""


class Propagation:
    """An NBFNet with max aggregation, whose boundary condition is the nodes' features."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        add = (graph := Graph(_INPUTS, _SCATTERS_MAXIMUM)).add
        columns = np.ones(1, np.int64)

        def parameters(name: str) -> tuple[Array, Array]:
            return weights[f"{name}.weight"], weights[f"{name}.bias"]

        def linear(name: str, given: str) -> str:
            return add("Gemm", given, *parameters(name), transB=1)

        state = boundary = linear("start.2", add("Relu", linear("start.0", "nodes")))
        receivers, affinities = add("Unsqueeze", "targets", columns), []
        for layer in range(sum(name.startswith("relations.") for name in weights)):
            relations = add("MatMul", "edges", weights[f"relations.{layer}.weight"].T)
            messages = add("Mul", relations, add("Gather", state, "sources"))
            strongest = add("ScatterND", "floor", receivers, messages, reduction="max")
            update = linear(f"updates.{layer}.0", add("Concat", state, strongest, boundary, axis=1))
            norm = parameters(f"updates.{layer}.1")
            update = add("LayerNormalization", update, *norm, epsilon=NORM_EPSILON)
            state = add("Add", state, add("Relu", update))
            agreement = add("Mul", messages, add("Gather", state, "targets"))
            affinities.append(add("ReduceSum", agreement, columns, keepdims=0))
        documents = add("Gather", add("Concat", state, boundary, axis=1), "documents")
        summary = add("Relu", linear("end.0", documents))
        self._width = len(weights["start.2.bias"])
        self._session = cpu_session(graph.to_bytes(summary, linear("end.1", summary), *affinities))

    def __call__(
        self, nodes: Array, sources: Array, targets: Array, edges: Array, documents: int
    ) -> tuple[Array, Array, Array]:
        """Return the first nodes' summaries and logits, and the (layers, edges) affinities."""
        floor = np.zeros((len(nodes), self._width), np.float32)  # a node with no edges keeps this
        floor[targets] = -np.inf
        values: list[Array] = [nodes, edges, sources, targets, floor, np.arange(documents)]
        given = {n: v.astype(_INPUTS[n], copy=False) for n, v in zip(_INPUTS, values, strict=True)}
        summary, logits, *affinities = self._session.run(None, given)
        return summary, logits[:, 0], np.array(affinities)
