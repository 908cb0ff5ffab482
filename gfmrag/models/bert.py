"""A BERT or RoBERTa classifier or span marker, run on ONNX Runtime from its safetensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from gfmrag.models.layers import Layers, cpu_session

ARCHITECTURES = ("bert", "roberta", "xlm-roberta")


class Bert:
    """Its graph is built as it loads, which takes no longer than reading a stored one would.

    Args:
        quantized: whether the layers' products are taken in 8-bit integers.
    """

    def __init__(self, config: Mapping[str, Any], path: Path, quantized: bool = True) -> None:
        if config["hidden_act"] != "gelu":
            raise ValueError(f"its activation is {config['hidden_act']}, not gelu")
        weights = {
            name.removeprefix("bert.").removeprefix("roberta."): array.astype("f4", copy=False)
            for name, array in load_file(path).items()
        }
        self._config, self._graph = config, Layers(weights.__getitem__, quantized)
        self._words, positions, self._types = (
            weights[f"embeddings.{part}_embeddings.weight"]
            for part in ("word", "position", "token_type")
        )
        is_bert = config["model_type"] == "bert"
        self._positions = positions[0 if is_bert else config["pad_token_id"] + 1 :]

        states = self._normalised("embeddings", Layers.INPUT)
        layers, marks_spans = config["num_hidden_layers"], "qa_outputs.weight" in weights
        for layer in range(layers):
            is_pooled = layer == layers - 1 and not marks_spans
            states = self._layer(f"encoder.layer.{layer}", states, is_pooled)
        head = (
            ("pooler.dense", "classifier")
            if is_bert
            else ("classifier.dense", "classifier.out_proj")
        )
        if marks_spans:
            self._graph.exact("qa_outputs", states)
        else:
            self._graph.exact(head[1], self._graph.add("Tanh", self._graph.exact(head[0], states)))
        self._session = cpu_session(self._graph.to_bytes())
        del self._graph

    def __call__(self, ids: list[int], types: list[int]) -> NDArray[np.float32]:
        """Return the logits of one sequence: for spans, each token's as a start and as an end."""
        embedded = self._words[ids] + self._positions[: len(ids)]
        embedded += self._types.take(types, 0, mode="clip")
        return np.ravel(self._session.run(None, {Layers.INPUT: embedded[None]})[0])

    def _layer(self, name: str, states: str, is_pooled: bool) -> str:
        """Only the first token is classified, so a classifier's last layer updates no other."""
        add, linear = self._graph.add, self._graph.linear
        updated = add("Gather", states, np.zeros(1, np.int64), axis=1) if is_pooled else states
        attended = add(
            "com.microsoft.MultiHeadAttention",
            linear(f"{name}.attention.self.query", updated),
            linear(f"{name}.attention.self.key", states),
            linear(f"{name}.attention.self.value", states),
            num_heads=self._config["num_attention_heads"],
        )
        mixed = self._residual(f"{name}.attention.output", attended, updated)
        wide = add("com.microsoft.Gelu", linear(f"{name}.intermediate.dense", mixed))
        return self._residual(f"{name}.output", wide, mixed)

    def _residual(self, name: str, given: str, skipped: str) -> str:
        total = self._graph.add("Add", self._graph.linear(f"{name}.dense", given), skipped)
        return self._normalised(name, total)

    def _normalised(self, name: str, given: str) -> str:
        epsilon = float(self._config["layer_norm_eps"])
        return self._graph.normalised(f"{name}.LayerNorm", given, epsilon)
