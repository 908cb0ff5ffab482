"""The one interface to chat models, whichever back end runs them."""

import base64
import io
import json
import wave
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from gfmrag.errors import InputError
from gfmrag.models.pictures.extra import picture_formats
from gfmrag.settings import SAMPLE_RATE

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

_PIXELS_PER_TOKEN = 28 * 28
_TOKENS_PER_SECOND = 32
_SOUND_SECONDS = 30
"""The window of Whisper's encoder, on which many models that hear are built."""


def upright(image: "Image", longest_side: int) -> "Image":
    """Scale a picture down, in place, and return it in RGB as it is meant to be seen."""
    from PIL import Image, ImageOps

    image = image.convert("L") if image.mode == "1" else image  # else thin strokes are lost
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    image.thumbnail((longest_side, longest_side))
    turned = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", turned.size, "white")  # dark ink on a clear ground stays visible
    flat.paste(turned, mask=turned)
    return flat


def open_picture(path: str | Path, longest_side: int) -> "Image":
    from PIL import Image

    try:
        picture_formats()
        with Image.open(path) as image:
            return upright(image, longest_side)
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the picture {path}: {error}. Give a PNG or JPEG file."
        ) from error


def _eight_bits(image: "Image") -> "Image":
    """Pillow would clip deeper greys to white. Scanners fill 10, 12 or all of the 16 bits."""
    import numpy as np
    from PIL import Image

    values = np.asarray(image)
    top = float(np.nanmax(values))
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if top < 2**bits), top)
    scaled = np.multiply(values, 255 / white, dtype=np.float32)
    grey = Image.fromarray(np.nan_to_num(scaled, copy=False).clip(0, 255, scaled).astype(np.uint8))
    grey.info["exif"] = image.getexif().tobytes()
    return grey


@dataclass(frozen=True, slots=True)
class Picture:
    """A JPEG, scaled to the limit and ready to be sent inline."""

    data: bytes
    width: int
    height: int

    @classmethod
    def of(cls, image: "Image", longest_side: int) -> "Picture":
        flat = upright(image, longest_side)
        buffer = io.BytesIO()
        flat.save(buffer, "JPEG", quality=90)
        return cls(buffer.getvalue(), *flat.size)

    @classmethod
    def load(cls, path: str | Path, longest_side: int) -> "Picture":
        return cls.of(open_picture(path, longest_side), longest_side)

    @property
    def url(self) -> str:
        return "data:image/jpeg;base64," + base64.b64encode(self.data).decode()

    def image(self) -> "Image":
        from PIL import Image

        return Image.open(io.BytesIO(self.data))


@dataclass(frozen=True, slots=True)
class Sound:
    """A WAV file, ready to be sent inline. With `is_cut`, it is the start of a longer sound."""

    data: bytes
    seconds: float
    is_cut: bool

    @classmethod
    def of(cls, samples: "NDArray[Any]") -> "Sound":
        """Take mono 16-bit samples at `SAMPLE_RATE`."""
        kept = samples[: _SOUND_SECONDS * SAMPLE_RATE]
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, len(kept), "NONE", ""))
            file.writeframes(kept.tobytes())
        return cls(buffer.getvalue(), len(kept) / SAMPLE_RATE, len(kept) < len(samples))


Part = str | Picture | Sound


def estimate_tokens(*parts: Part) -> int:
    """Guess without a tokenizer, erring high: a token is 3 bytes, 28 x 28 pixels or 1/32 second."""
    return sum(ceil(_tokens(part)) for part in parts)


def _tokens(part: Part) -> float:
    if isinstance(part, Picture):
        return part.width * part.height / _PIXELS_PER_TOKEN
    return part.seconds * _TOKENS_PER_SECOND if isinstance(part, Sound) else len(part.encode()) / 3


@dataclass(frozen=True, slots=True)
class Prompt:
    """A user turn, answered at temperature 0. It has no system turn: not every model takes one.

    `schema` is the JSON Schema of the reply, which a back end enforces if it can. `earlier` holds
    the user turns that came before, each with its reply. `is_urgent` says that someone is waiting,
    so a server that fails is soon given up on.
    """

    parts: tuple[Part, ...]
    max_tokens: int
    schema: Mapping[str, Any] | None = None
    earlier: tuple[tuple[tuple[Part, ...], str], ...] = ()
    is_urgent: bool = False

    @property
    def all_parts(self) -> list[Part]:
        return [part for parts, reply in self.earlier for part in (*parts, reply)] + [*self.parts]

    @property
    def text(self) -> str:
        return "".join(part for part in self.all_parts if isinstance(part, str))

    @property
    def pictures(self) -> list[Picture]:
        return [part for part in self.all_parts if isinstance(part, Picture)]

    @property
    def has_sound(self) -> bool:
        return any(isinstance(part, Sound) for part in self.all_parts)

    def messages(
        self, picture: Callable[[Picture], dict[str, Any]], listed: bool = False
    ) -> list[dict[str, Any]]:
        """Return the chat messages, with each picture in the form that a back end wants.

        Sound is in OpenAI's form. With `listed`, a message of text alone is a list of parts too.
        """

        def written(part: Part) -> dict[str, Any]:
            if isinstance(part, Picture):
                return picture(part)
            return _sound_part(part) if isinstance(part, Sound) else _text_part(part)

        def message(role: str, *parts: Part) -> dict[str, Any]:
            texts = [part for part in parts if isinstance(part, str)]
            if len(texts) == len(parts):
                text = "".join(texts)
                return {"role": role, "content": [_text_part(text)] if listed else text}
            return {"role": role, "content": [*map(written, parts)]}

        messages = []
        for parts, reply in self.earlier:
            messages += [message("user", *parts), message("assistant", reply)]
        return [*messages, message("user", *self.parts)]

    def key(self, model: str, with_limit: bool = False) -> bytes:
        """Identify the reply by all that it depends on. A whole one outlasts the token limit."""
        said = self.messages(lambda picture: {"picture": blake2b(picture.data).hexdigest()})
        limit = self.max_tokens if with_limit else None
        return blake2b(json.dumps([model, said, limit, self.schema]).encode()).digest()


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _sound_part(sound: Sound) -> dict[str, Any]:
    data = base64.b64encode(sound.data).decode()
    return {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}


@dataclass(frozen=True, slots=True)
class Reply:
    """`whole` is False for a reply that was cut off. Token counts are 0 where unknown.

    `has_reasoned` says that the server kept reasoning out of the text. It still took tokens.
    """

    text: str
    whole: bool
    prompt_tokens: int = 0
    reply_tokens: int = 0
    has_reasoned: bool = False


class CallError(Exception):
    """One call failed for good, though others may succeed."""


class NotTriedError(CallError):
    """The call never reached the model, so it cost nothing."""


class SoundRefusedError(NotTriedError):
    """The server or back end takes no sound. The same prompt without it may succeed."""


class PictureRefusedError(CallError):
    """The model reads only text. The same prompt without its pictures may succeed."""


class PromptCutError(CallError):
    """The prompt was longer than the context, and the server answered from a part of it."""


class ContentRefusedError(CallError):
    """The model or a content filter would not reply, so asking again is of no use."""


class Backend(Protocol):
    """Runs a model. A fault that would fail every call is a `ModelUnavailableError`."""

    @property
    def name(self) -> str: ...

    @property
    def batch_size(self) -> int:
        """How many prompts `complete` should be given at once."""

    @property
    def threaded(self) -> bool:
        """Whether several threads may call at once."""

    def complete(self, prompts: Sequence[Prompt]) -> list[Reply]:
        """Answer every prompt, or raise `CallError`."""

    def stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """Answer one prompt, passing on its text as it comes."""


@runtime_checkable
class _KnowsContext(Protocol):
    def context_window(self) -> int | None: ...


def context_window_of(backend: Backend) -> int | None:
    """Return how many tokens a prompt and its reply may have together, if the back end knows."""
    return backend.context_window() if isinstance(backend, _KnowsContext) else None
