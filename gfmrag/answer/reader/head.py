"""The learnt part of the reader: small networks that weigh the candidates' features."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save
from scipy.special import expit, logit, softmax

from gfmrag.graph.ragged import Array

SHIPPED_HEADS = Path(__file__).with_name("heads.safetensors")
EXTENT = np.dtype(
    [
        ("statement", "i4"),
        ("is_prose", "?"),
        *((n, "i4") for n in ("first", "stop", "start", "end")),
    ]
)
"""A candidate's statement by number, with its units and its characters."""
_SURE = 1e-4
_NEARLY = 0.25
_LONGEST = 500


@dataclass(frozen=True, slots=True)
class Head:
    """An ensemble of networks with one hidden layer, whose logits are averaged.

    Attributes:
        arrays: `hidden` (features, width), `bias` and `output` (width,), `direct` (features,),
            `offset` (1,), and the `calibration` of `evidence_for`.
    """

    features: tuple[str, ...]
    arrays: Mapping[str, Array]

    def logits(self, features: Mapping[str, Array]) -> Array:
        """Return each candidate's logit. That of there being no answer is 0."""
        given, own = np.stack([features[name] for name in self.features], 1), self.arrays
        hidden = np.tanh(given @ own["hidden"] + own["bias"])
        return np.asarray(hidden @ own["output"] + given @ own["direct"] + own["offset"])

    def choose(self, features: Mapping[str, Array], extents: Array) -> tuple[list[int], float]:
        """Return the candidates to quote, best first, and the chance that this is right."""
        chosen, evidence = evidence_for(self.logits(features), extents)
        return chosen, float(expit(evidence @ self.arrays["calibration"]))


def evidence_for(logits: Array, extents: Array) -> tuple[list[int], Array]:
    """Return the candidates to quote, and the log-odds that they answer and that any does.

    Candidates that reach one statement by different hops add up their chances. A sentence next
    to the best is quoted with it if it is nearly as likely, since answers run across sentences.
    """
    none, *chances = softmax(np.append(0, logits.astype(np.float64)))
    statement = extents["statement"]
    totals = np.bincount(statement, chances)[statement]
    chosen = [int(np.where(totals == totals.max(), logits, -np.inf).argmax())]
    while extents["is_prose"][chosen[0]]:
        held = extents[chosen]
        start, end = held["start"].min(), held["end"].max()
        beside = (extents["first"] <= held["stop"].max()) & (extents["stop"] >= held["first"].min())
        beside &= extents["is_prose"] & ~np.isin(statement, held["statement"])
        beside &= np.maximum(extents["end"], end) - np.minimum(extents["start"], start) <= _LONGEST
        if (totals * beside).max() < _NEARLY * totals.max():
            break
        chosen.append(int((totals * beside).argmax()))
    odds = logit(np.clip([totals[chosen].sum(), 1 - none], _SURE, 1 - _SURE))
    return chosen, np.append(odds, 1)


@dataclass(frozen=True, slots=True)
class Heads:
    """`words` draws up the shortlist, and `model` chooses from it once the model has scored it.

    `foreign` chooses where the model does not know the question's language.
    """

    words: Head
    model: Head
    foreign: Head

    @classmethod
    def load(cls, path: Path) -> "Heads":
        with safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            names = json.loads(file.metadata()["features"])
        return cls(
            **{
                head: Head(
                    tuple(features),
                    {
                        k.removeprefix(f"{head}."): v
                        for k, v in arrays.items()
                        if k.startswith(head)
                    },
                )
                for head, features in names.items()
            }
        )

    def to_bytes(self) -> bytes:
        heads = {"words": self.words, "model": self.model, "foreign": self.foreign}
        arrays = {f"{name}.{k}": v for name, head in heads.items() for k, v in head.arrays.items()}
        return save(arrays, {"features": json.dumps({n: h.features for n, h in heads.items()})})


@cache
def shipped_heads() -> Heads:
    return Heads.load(SHIPPED_HEADS)
