"""Embed pictures and descriptions with a SigLIP or CLIP model."""

import json
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.hub import model_file
from gfmrag.models.layers import Floats
from gfmrag.models.once import once
from gfmrag.models.pictures.towers import ARCHITECTURES, TextTower, VisionTower, Weights

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")

_MAX_CHARACTERS = 1_000


class PictureModel:
    """A hub model or a folder. Each tower is loaded when it is first used.

    Each picture or text is run alone, so that its vector does not depend on a batch.

    Args:
        quantized: whether most products are taken in 8-bit integers.

    Attributes:
        scale, bias: SigLIP's log odds of a match are scale * cosine + bias. CLIP has no bias.
    """

    def __init__(self, name: str, quantized: bool = True) -> None:
        self.name, self._quantized = name, quantized
        self._loading = threading.Lock()
        self._parts: dict[str, Any] = {}
        self._text = lru_cache(maxsize=256)(self._embed_text)
        with self._reading():
            config = self._settings("config")
            if config["model_type"] not in ARCHITECTURES:
                raise ValueError(f"it is a {config['model_type']} model")
            self._weights = Weights(config, model_file(name, "model.safetensors"))
            self.scale = float(np.exp(self._weights.tensor("logit_scale").item()))
            self.bias = None if self._weights.is_clip else self._weights.tensor("logit_bias").item()

    def see(self, picture: "Image") -> Floats:
        """Return the unit vector of an RGB picture. Threads may call this at once."""
        from PIL import ImageOps
        from PIL.Image import Resampling

        tower, mean, spread = self._part("vision", self._load_vision)
        size = tower.side, tower.side
        fit = ImageOps.fit if self._weights.is_clip else type(picture).resize
        square = np.asarray(fit(picture, size, Resampling.BICUBIC), np.float32)
        return _unit(tower(np.asarray((square / 255 - mean) / spread, np.float32)))

    def encode(self, pictures: Sequence["Image"]) -> Floats:
        return np.array([*map(self.see, pictures)])

    def read(self, texts: Sequence[str]) -> Floats:
        """Return a unit row for each text."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.array([*pool.map(self._text, texts)])

    def _embed_text(self, text: str) -> Floats:
        tower, tokenizer = self._part("text", self._load_text)
        return _unit(tower(tokenizer.encode(text[:_MAX_CHARACTERS].lower()).ids))

    def _load_vision(self) -> tuple[VisionTower, Floats, Floats]:
        settings = self._settings("preprocessor_config")
        mean, spread = (np.array(settings[f"image_{n}"], np.float32) for n in ("mean", "std"))
        return VisionTower(self._weights, self._quantized), mean, spread

    def _load_text(self) -> tuple[TextTower, Any]:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(model_file(self.name, "tokenizer.json")))
        tower = TextTower(self._weights, self._quantized)
        tokenizer.enable_truncation(tower.length)
        tokenizer.no_padding()
        if not self._weights.is_clip:  # SigLIP was trained on padded text, with no mask
            pad = self._settings("tokenizer_config")["pad_token"]
            tokenizer.enable_padding(pad_id=tokenizer.token_to_id(pad), length=tower.length)
        return tower, tokenizer

    def _part(self, name: str, load: Callable[[], T]) -> T:
        with self._loading, self._reading():
            if name not in self._parts:
                self._parts[name] = load()
        return cast(T, self._parts[name])

    def _settings(self, name: str) -> Any:
        return json.loads(model_file(self.name, f"{name}.json").read_bytes())

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except ModelUnavailableError:
            raise
        except Exception as error:  # none of the libraries has an error type of its own
            raise ModelUnavailableError(
                f"Cannot load {self.name!r} as a picture model: {error}. Name a SigLIP or CLIP "
                "model that has model.safetensors and tokenizer.json."
            ) from error


@once
def picture_model(name: str) -> PictureModel:
    """Load a model once in a process."""
    return PictureModel(name)


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector), np.float32)
