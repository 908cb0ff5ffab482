"""Say what a picture shows, by comparing it with a fixed list of labels."""

from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import regex

from gfmrag.models.embedder import VectorCache
from gfmrag.models.layers import Floats
from gfmrag.models.owners import NOBODY
from gfmrag.models.pictures.model import PictureModel
from gfmrag.records import Progress
from gfmrag.settings import DEFAULT_PICTURES

if TYPE_CHECKING:
    from PIL.Image import Image

SHIPPED_VECTORS = Path(__file__).with_name("labels.npy")
_UNSHOWN = "other"
_FLOOR = -2.5
"""About the median baseline of photos, in SigLIP's own logits."""
_LEAST_SHARE = 0.15
_PROMPTS = ("a photo of {}", "{}", "there is {} in this picture")
_UNCOUNTED = regex.compile(
    r".*[^s]s|snow|rice|sushi|pasta|cheese|bread|coffee|fruit|broccoli|coral|graffiti|handwriting"
    r"|sheet music|lightning|scaffolding|something|noise|information|history"
)


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    group: str

    @property
    def is_shown(self) -> bool:
        return self.group != _UNSHOWN


@cache
def labels() -> tuple[Label, ...]:
    text = Path(__file__).with_name("labels.txt").read_text(encoding="utf-8")
    groups = regex.findall(r"(?m)^\[(\w+)\]\n([^\[]+)", text)
    return tuple(Label(n.strip(), group) for group, names in groups for n in names.split(","))


def _with_article(name: str) -> str:
    if _UNCOUNTED.fullmatch(name):
        return name
    return f"{'an' if name[0] in 'aeiouAX' else 'a'} {name}"


def embed_labels(model: PictureModel, progress: Progress) -> Floats:
    """Return a unit row for each label: the mean over a few ways to say it."""
    rows = []
    for label in labels():
        rows.append(
            model.read([each.format(_with_article(label.name)) for each in _PROMPTS]).sum(0)
        )
        progress("Embedding labels", len(rows), len(labels()))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


class Labeller:
    """The default model's vectors of the labels are shipped. Another's are made and cached."""

    def __init__(self, model: PictureModel, cache: VectorCache, progress: Progress) -> None:
        self.model = model
        if model.name == DEFAULT_PICTURES:
            stored = np.load(SHIPPED_VECTORS)
        else:
            key = blake2b(ascii((model.name, labels(), _PROMPTS)).encode(), digest_size=16).digest()
            if not (packed := cache.get_many([key]).get(key)):
                packed = embed_labels(model, progress).astype("<f2").tobytes()
                cache.put_many({key: packed}, lambda _: NOBODY)
            stored = np.frombuffer(packed, "<f2").reshape(len(labels()), -1)
        self._vectors = stored.astype(np.float32)

    def row(self, picture: "Image") -> Floats:
        """Return a picture's vector, scaled so that it gives logits, and then its baseline.

        baseline = log of the sum over labels of exp(logit)

        Some pictures are close to every text, and this evens that out. It has a floor where the
        model says what a match is, or a picture that no label fits would match any question.
        """
        scaled, bias = self.model.scale * self.model.see(picture), self.model.bias
        baseline = np.logaddexp.reduce(np.einsum("ij,j->i", self._vectors, scaled))
        return np.append(scaled, [baseline if bias is None else max(baseline, _FLOOR - bias)])

    def shown(self, row: Floats) -> list[tuple[str, float]]:
        """Return the labels that are sure enough to be facts, with their shares of the baseline."""
        shares = np.exp(np.einsum("ij,j->i", self._vectors, row[:-1].astype("f4")) - row[-1])
        found = (
            (labels()[at], min(shares[at], 1)) for at in np.flatnonzero(shares >= _LEAST_SHARE)
        )
        return [(label.name, float(share)) for label, share in found if label.is_shown]
