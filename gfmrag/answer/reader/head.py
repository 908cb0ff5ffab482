"""The learnt part of the reader: small networks that weigh the candidates' features."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from gfmrag.graph.ragged import Array, top
from gfmrag.models.chances import expit, logit, softmax

SHIPPED_HEADS = Path(__file__).with_name("heads.safetensors")
EXTENT = np.dtype(
    [
        ("statement", "i4"),
        ("is_prose", "?"),
        *((n, "i4") for n in ("first", "stop", "start", "end")),
    ]
)
"""A candidate's statement by number, with its spans and its characters."""
MODEL_SCORE, SHORT_AND_NAMED = "model: statement", "question: is short, with names"
SPAN_SCORE = "span: odds"
_SURE = 1e-4
SHORTLIST, FINALISTS = 10, 6
_MODEL_WEIGHT = 1.5
_LIKELY = 0.15
_LONGEST = 500


@dataclass(frozen=True, slots=True)
class Head:
    """Ensembles of networks with one hidden layer, which give each candidate two logits.

    The listwise one competes with the other candidates', and with 0 for there being no answer.
    The pointwise one says whether it is right by itself, as several may be.

    Attributes:
        arrays: `hidden` (features, width) and its `bias`; `output` (width, 2), `direct`
            (features, 2) and their `offset`; and the slopes and intercept of the `calibration`.
    """

    features: tuple[str, ...]
    arrays: Mapping[str, Array]

    def logits(self, features: Mapping[str, Array]) -> Array:
        """Return (2, candidates): the listwise logits, and the pointwise."""
        given, own = np.stack([features[name] for name in self.features], 1), self.arrays
        hidden = np.tanh(given @ own["hidden"] + own["bias"])
        return np.asarray(hidden @ own["output"] + given @ own["direct"] + own["offset"]).T

    def shortlist(self, features: Mapping[str, Array], size: int = SHORTLIST) -> Array:
        return top(self.logits(features).mean(0), size)

    def weigh(self, features: Mapping[str, Array], extents: Array) -> tuple[list[int], Array]:
        """Return the candidates to quote, best first, and the evidence that this is right.

        The model's own logit counts beside the learnt ones: it has seen far more kinds of text.
        In a short question, though, a name alone earns much of it. Calibration allows for that,
        and for a quotation of several sentences.
        """
        listwise, pointwise = self.logits(features)
        prior = features[MODEL_SCORE] if MODEL_SCORE in self.features else 0
        chosen, chance = choose_run((listwise + pointwise) / 2 + prior, extents)
        models, is_short, marked = (
            features[name][chosen].max() if name in self.features else 0
            for name in (MODEL_SCORE, SHORT_AND_NAMED, SPAN_SCORE)
        )
        odds = logit(np.clip(chance, _SURE, 1 - _SURE))
        return chosen, np.array(
            [
                odds + pointwise[chosen].max() + _MODEL_WEIGHT * models,
                is_short,
                is_short * models,
                len(chosen) > 1,
                np.tanh(marked),
            ]
        )

    def confidence(self, evidence: Array) -> float:
        return float(expit(np.append(evidence, 1) @ self.arrays["calibration"]))


def choose_run(logits: Array, extents: Array) -> tuple[list[int], float]:
    """Return the candidates to quote, best first, and their share of the softmax.

    Candidates that reach one statement by different hops add up their chances. A sentence next
    to the best is quoted with it if it is likely too, since answers run across sentences.
    """
    statement = extents["statement"]
    totals = np.bincount(statement, softmax(np.append(0, logits.astype(np.float64)))[1:])[statement]
    chosen = [int(np.where(totals == totals.max(), logits, -np.inf).argmax())]
    while extents["is_prose"][chosen[0]]:
        held = extents[chosen]
        start, end = held["start"].min(), held["end"].max()
        beside = (extents["first"] <= held["stop"].max()) & (extents["stop"] >= held["first"].min())
        beside &= extents["is_prose"] & ~np.isin(statement, held["statement"])
        beside &= np.maximum(extents["end"], end) - np.minimum(extents["start"], start) <= _LONGEST
        if (totals * beside).max() <= _LIKELY * totals.max():
            break
        chosen.append(int((totals * beside).argmax()))
    return chosen, float(totals[chosen].sum())


@dataclass(frozen=True, slots=True)
class Heads:
    """`words` draws up the shortlist, `model` keeps the finalists once the cross-encoder has scored
    that, and `spans` chooses among them once the span model has.

    `model` itself chooses where there is no span model, and `foreign` where neither model knows
    the question's language.
    """

    words: Head
    model: Head
    spans: Head
    foreign: Head

    @classmethod
    def load(cls, path: Path) -> "Heads":
        with safe_open(path, "numpy") as file:
            names = json.loads(file.metadata()["features"])
        arrays: dict[str, dict[str, Array]] = {head: {} for head in names}
        for key, array in load_file(path).items():
            head, _, name = key.partition(".")
            arrays[head][name] = array
        return cls(**{head: Head(tuple(names[head]), arrays[head]) for head in names})

    def to_bytes(self) -> bytes:
        heads = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {f"{name}.{k}": v for name, head in heads.items() for k, v in head.arrays.items()}
        return save(arrays, {"features": json.dumps({n: h.features for n, h in heads.items()})})


@cache
def shipped_heads() -> Heads:
    return Heads.load(SHIPPED_HEADS)
