"""Vectors for pictures and for sounds. Each is only ever compared with its own kind."""

from collections.abc import Sequence
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.extras import require
from gfmrag.models.pretrained import Pretrained
from gfmrag.settings import SAMPLE_RATE

if TYPE_CHECKING:
    from PIL.Image import Image

_WINDOW = 5 * SAMPLE_RATE


class PictureEncoder(Pretrained):
    """DINOv2, CLIP, SigLIP, ResNet and their like."""

    PROCESSOR = "AutoImageProcessor"

    def encode(self, pictures: Sequence["Image"]) -> NDArray[np.float32]:
        """Return unit-length rows, one for each picture."""
        network = self.loaded[1]
        output = getattr(network, "get_image_features", network)(**self._prepared(images=pictures))
        if getattr(output, "pooler_output", None) is None:
            raise ModelUnavailableError(
                f"{self.name!r} gives no vector for a whole picture. Name a DINOv2 or CLIP model."
            )
        return _normalised(output.pooler_output.flatten(1))


class SoundEncoder(Pretrained):
    TYPES: tuple[str, ...] = ("whisper", "clap")

    def encode(self, samples: NDArray[np.int16]) -> NDArray[np.float32]:
        """Return unit-length rows, one for each few seconds that are not silent."""
        pieces = np.array_split(samples, max(ceil(len(samples) / _WINDOW - 0.1), 1))
        # Short pieces are looped, or their length would show in their vectors.
        windows = [np.resize(each, _WINDOW) / 2**15 for each in pieces if each.any()]
        embed = self._clap if self.loaded[1].config.model_type == "clap" else self._whisper
        return np.concatenate([_normalised(embed(window)) for window in windows])

    def _clap(self, window: NDArray[np.float64]) -> Any:
        from scipy.signal import resample_poly

        processor, network = self.loaded
        rate = processor.feature_extractor.sampling_rate
        inputs = self._prepared(audio=resample_poly(window, rate, SAMPLE_RATE), sampling_rate=rate)
        return network.get_audio_features(**inputs).pooler_output

    def _whisper(self, window: NDArray[np.float64]) -> Any:
        """Average the states a third of the way up: higher layers keep little but speech.

        The encoder's own `forward` would pad every window to 30 seconds, and run all layers.
        """
        gelu, encoder = require("torch", "media").nn.functional.gelu, self.loaded[1].encoder
        features = self._prepared(audio=window, sampling_rate=SAMPLE_RATE, max_length=_WINDOW)
        states = gelu(encoder.conv2(gelu(encoder.conv1(features.input_features)))).mT
        states = states + encoder.embed_positions.weight[: states.shape[1]]
        for layer in encoder.layers[: max(len(encoder.layers) // 3, 2)]:
            states = layer(states, None)
        return states.mean(1)


class SoundMatcher(SoundEncoder):
    """Tells how well sentences describe a sound."""

    TYPES = ("clap",)

    def presence(self, samples: NDArray[np.int16], sentences: Sequence[str]) -> list[float]:
        """Return each sentence's highest cosine with any window of the sound."""
        inputs = self._prepared(text=list(sentences), padding=True, truncation=True)
        said = _normalised(self.loaded[1].get_text_features(**inputs).pooler_output)
        return [float(best) for best in (said @ self.encode(samples).T).max(1)]


def _normalised(rows: Any) -> NDArray[np.float32]:
    return np.asarray(require("torch", "media").nn.functional.normalize(rows).cpu(), np.float32)
