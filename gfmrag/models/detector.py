"""Open-vocabulary detection."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from gfmrag.models.chances import expit
from gfmrag.models.pictures.labels import Labeller
from gfmrag.models.pretrained import Pretrained

if TYPE_CHECKING:
    from PIL.Image import Image

_OWL_THRESHOLD = 0.1
_DINO_THRESHOLD = 0.8
_MODEL_THRESHOLD = 0.5
_CORNER = 0.6


class Detector(Pretrained):
    NETWORK = "AutoModelForZeroShotObjectDetection"
    TYPES = ("owlvit", "owlv2", "grounding-dino")

    @property
    def threshold(self) -> float:
        """The least that a fact's two ends should score together. OWL's scores run far lower."""
        return _OWL_THRESHOLD if self._is_owl else _DINO_THRESHOLD

    def presence(self, frames: Sequence["Image"], things: Sequence[str]) -> list[float]:
        """Return each thing's highest confidence, in any box of any frame."""
        by_frame = [self._confidences(frame, things) for frame in frames]
        return [max(each) for each in zip(*by_frame, strict=True)]

    @property
    def _is_owl(self) -> bool:
        return bool(self.loaded[1].config.model_type.startswith("owl"))

    def _confidences(self, frame: "Image", things: Sequence[str]) -> list[float]:
        network = self.loaded[1]
        if self._is_owl:
            asked = [f"a photo of {thing}" for thing in things]
            most = network.config.text_config.max_position_embeddings
            inputs = self._prepared(images=frame, text=[asked], truncation=True, max_length=most)
            return [float(best) for best in network(**inputs).logits[0].sigmoid().amax(0)]
        # Grounding DINO scores tokens, so each thing is asked for alone.
        each = (self._prepared(images=frame, text=f"{t.lower()}.", truncation=True) for t in things)
        return [float(network(**inputs).logits.sigmoid().max()) for inputs in each]


class PictureDetector:
    """The picture model as a detector. It draws no boxes, so it looks at the corners too."""

    threshold = _MODEL_THRESHOLD

    def __init__(self, labeller: Labeller) -> None:
        self._labeller = labeller

    def presence(self, frames: Sequence["Image"], things: Sequence[str]) -> list[float]:
        """Return sigmoid(margin / 2 + 2) for each thing, in the view where that is highest."""
        rows = np.array([self._labeller.row(view) for frame in frames for view in _views(frame)])
        said = self._labeller.model.read([f"a photo of {thing}" for thing in things])
        margins = (said @ rows[:, :-1].T - rows[:, -1]).max(1)
        return [float(each) for each in expit(margins / 2 + 2)]


def _views(frame: "Image") -> list["Image"]:
    width, height = (max(round(_CORNER * side), 1) for side in frame.size)
    corners = product((0, frame.width - width), (0, frame.height - height))
    return [frame, *(frame.crop((x, y, x + width, y + height)) for x, y in corners)]
