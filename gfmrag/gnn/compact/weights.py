"""The compact scorer's weights, stored with the names of the features that they read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from gfmrag.graph.ragged import Array

SHIPPED_WEIGHTS = Path(__file__).with_name("compact.safetensors")
_UNNAMED = Path(__file__).with_name("format1_features.json")
"""Index format 1 began with weights that name no features. They read these, in this order."""
_KEY = "features"


@dataclass(frozen=True, slots=True)
class FeatureNames:
    """What each column of a node, a link and a pair of documents holds."""

    nodes: tuple[str, ...]
    links: tuple[str, ...]
    pairs: tuple[str, ...]

    @classmethod
    def from_json(cls, text: str) -> "FeatureNames":
        return cls(**{part: tuple(names) for part, names in dict(json.loads(text)).items()})


@dataclass(frozen=True, slots=True)
class Weights:
    arrays: Mapping[str, Array]
    features: FeatureNames

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with safe_open(path, "numpy") as file:
            named = (file.metadata() or {}).get(_KEY) or _UNNAMED.read_text()
        return cls(load_file(path), FeatureNames.from_json(named))

    def to_bytes(self) -> bytes:
        return save(dict(self.arrays), {_KEY: json.dumps(asdict(self.features))})

    def reading(self, wanted: FeatureNames) -> "Weights":
        """Return the same network for other columns. A feature that it never met has no say.

        Links and pairs are given in both directions, one after the other.
        """
        own, arrays = self.features, dict(self.arrays)
        for name, matrix in self.arrays.items():
            if name == "start.0.weight":
                arrays[name] = _columns(matrix, own.nodes, wanted.nodes, 1)
            elif name.startswith("relations."):
                arrays[name] = _columns(matrix, own.links, wanted.links, 2)
            elif name == "compare.pair.weight":
                arrays[name] = _columns(matrix, own.pairs, wanted.pairs, 2, fixed=2)
        return Weights(arrays, wanted)


def _columns(
    matrix: Array, own: Sequence[str], wanted: Sequence[str], copies: int, fixed: int = 0
) -> Array:
    """Rearrange `copies` blocks of named columns, which are followed by `fixed` others."""
    if matrix.shape[1:] != (copies * len(own) + fixed,):
        raise ValueError("they do not fit the features that they name")
    places = {name: at for at, name in enumerate(own)}
    chosen = [
        copy * len(own) + places[name] if name in places else -1
        for copy in range(copies)
        for name in wanted
    ]
    padded = np.pad(matrix, ((0, 0), (0, 1)))
    return np.ascontiguousarray(padded[:, [*chosen, *range(copies * len(own), matrix.shape[1])]])


@cache
def shipped_weights() -> Weights:
    return Weights.load(SHIPPED_WEIGHTS)
