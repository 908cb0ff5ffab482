"""The two towers of SigLIP and of CLIP, run on ONNX Runtime from their safetensors."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from gfmrag.models.layers import Floats, Layers, cpu_session

_COMMON = {"num_hidden_layers": 12, "num_attention_heads": 12}
_SIGLIP = {**_COMMON, "hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6}
_CLIP = {**_COMMON, "hidden_act": "quick_gelu", "layer_norm_eps": 1e-5}
_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    "siglip": {"text": _SIGLIP, "vision": _SIGLIP},
    "clip": {"text": {**_CLIP, "num_attention_heads": 8}, "vision": _CLIP},
}
"""What a config.json may leave out."""
ARCHITECTURES = tuple(_DEFAULTS)
_ACTIVATIONS = {"gelu": "Gelu", "gelu_pytorch_tanh": "FastGelu", "quick_gelu": "QuickGelu"}


@dataclass(frozen=True, slots=True)
class Weights:
    """A model's config.json, and the file of its tensors, each of which is read when needed."""

    config: Mapping[str, Any]
    path: Path

    @property
    def is_clip(self) -> bool:
        return bool(self.config["model_type"] == "clip")

    def tensor(self, name: str) -> Floats:
        with safe_open(self.path, "numpy") as file:
            return np.asarray(file.get_tensor(name), np.float32)


class _Tower(Layers):
    def __init__(self, weights: Weights, part: str, quantized: bool) -> None:
        super().__init__(weights.tensor, quantized)
        self.name = f"{part}_model"
        self._config = _DEFAULTS[weights.config["model_type"]][part] | weights.config.get(
            f"{part}_config", {}
        )

    def norm(self, name: str, given: str) -> str:
        epsilon = float(self._config["layer_norm_eps"])
        return self.normalised(f"{self.name}.{name}", given, epsilon)

    def encoder(self, states: str, is_causal: bool = False) -> str:
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layers.{number}"
            given, own = self.norm(f"{layer}.layer_norm1", states), f"{self.name}.{layer}.self_attn"
            projected = (self.linear(f"{own}.{part}_proj", given) for part in "qkv")
            attended = self.linear(f"{own}.out_proj", self.attend(*projected, is_causal=is_causal))
            states = self.add("Add", states, attended)
            states = self.add("Add", states, self.mlp(layer, "layer_norm2", states))
        return states

    def attend(self, *given: str | Floats, is_causal: bool = False) -> str:
        heads, operator = self._config["num_attention_heads"], "com.microsoft.MultiHeadAttention"
        return self.add(operator, *given, num_heads=heads, unidirectional=int(is_causal))

    def mlp(self, layer: str, norm: str, states: str) -> str:
        wide = self.linear(f"{self.name}.{layer}.mlp.fc1", self.norm(f"{layer}.{norm}", states))
        active = self.add(f"com.microsoft.{_ACTIVATIONS[self._config['hidden_act']]}", wide)
        # A few of these inputs are huge, so in 8 bits the rest would round to nothing.
        return self.exact(f"{self.name}.{layer}.mlp.fc2", active)

    def token(self, states: str, position: int) -> str:
        return self.add("Gather", states, np.array([position], np.int64), axis=1)


class TextTower:
    """`length` is the most tokens that it takes."""

    def __init__(self, weights: Weights, quantized: bool) -> None:
        self._words = weights.tensor("text_model.embeddings.token_embedding.weight")
        self._positions = weights.tensor("text_model.embeddings.position_embedding.weight")
        self.length = len(self._positions)
        tower = _Tower(weights, "text", quantized)
        states = tower.encoder(tower.INPUT, is_causal=weights.is_clip)
        last = tower.norm("final_layer_norm", tower.token(states, -1))
        if weights.is_clip:
            tower.add("MatMul", last, weights.tensor("text_projection.weight").T)
        else:
            tower.exact("text_model.head", last)
        self._session = cpu_session(tower.to_bytes())

    def __call__(self, ids: list[int]) -> Floats:
        """The last token stands for the text."""
        embedded = self._words[ids] + self._positions[: len(ids)]
        return np.ravel(self._session.run(None, {Layers.INPUT: embedded[None]})[0])


class VisionTower:
    """`side` is that of the square pictures which it takes."""

    def __init__(self, weights: Weights, quantized: bool) -> None:
        tower, embeddings = _Tower(weights, "vision", quantized), "vision_model.embeddings"
        kernel = weights.tensor(f"{embeddings}.patch_embedding.weight")
        positions = weights.tensor(f"{embeddings}.position_embedding.weight")
        self._patch = kernel.shape[-1]
        self.side = self._patch * round((len(positions) - weights.is_clip) ** 0.5)
        patches = tower.add("MatMul", tower.INPUT, kernel.reshape(len(kernel), -1).T)
        if weights.is_clip:
            first = weights.tensor(f"{embeddings}.class_embedding")[None, None]
            states = tower.add("Add", tower.add("Concat", first, patches, axis=1), positions)
            states = tower.encoder(tower.norm("pre_layrnorm", states))  # so it is spelt
            pooled = tower.norm("post_layernorm", tower.token(states, 0))
            tower.add("MatMul", pooled, weights.tensor("visual_projection.weight").T)
        else:
            shift = positions + weights.tensor(f"{embeddings}.patch_embedding.bias")
            states = tower.encoder(tower.add("Add", patches, shift))
            _attention_pooling(tower, tower.norm("post_layernorm", states))
        self._session = cpu_session(tower.to_bytes())

    def __call__(self, pixels: Floats) -> Floats:
        """Take (side, side, 3) normalised values."""
        across, patch = self.side // self._patch, self._patch
        patches = pixels.reshape(across, patch, across, patch, 3).transpose(0, 2, 4, 1, 3)
        given = patches.reshape(1, across**2, -1)
        return np.ravel(self._session.run(None, {Layers.INPUT: given})[0])


def _attention_pooling(tower: _Tower, states: str) -> None:
    """SigLIP has no class token: one learnt query attends to all patches."""
    head = "vision_model.head"
    (query, *weights), (shift, *biases) = (
        np.split(tower.tensor(f"{head}.attention.in_proj_{part}"), 3) for part in ("weight", "bias")
    )
    probe = tower.tensor(f"{head}.probe") @ query.T + shift
    others = (tower.affine(states, *each) for each in zip(weights, biases, strict=True))
    pooled = tower.exact(f"{head}.attention.out_proj", tower.attend(probe, *others))
    tower.add("Add", pooled, tower.mlp("head", "layernorm", pooled))
