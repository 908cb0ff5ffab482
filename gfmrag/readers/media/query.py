"""The picture, sound or video that comes with a question."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gfmrag.errors import InputError
from gfmrag.graph.ragged import Array
from gfmrag.models.chat import Picture, Sound
from gfmrag.readers.media.decoding import decode
from gfmrag.settings import MAX_QUERY_SECONDS

if TYPE_CHECKING:
    from PIL.Image import Image

PICTURE_SIDE = 768
_FRAMES = 4


@dataclass(frozen=True, slots=True)
class Media:
    """A picture is a video of one frame. `sound` is None where there is only silence."""

    frames: tuple["Image", ...]
    sound: Array | None
    is_picture: bool = False

    def sheet(self, side: int) -> Picture | None:
        """Return the frames as one picture, two to a row, which any vision model takes."""
        from PIL import Image

        if not self.frames:
            return None
        width, height = (max(frame.size[axis] for frame in self.frames) for axis in (0, 1))
        count = len(self.frames)
        sheet = Image.new("RGB", (width * min(count, 2), height * ((count + 1) // 2)))
        for number, frame in enumerate(self.frames):
            sheet.paste(frame, (width * (number % 2), height * (number // 2)))
        return Picture.of(sheet, side)

    def track(self) -> Sound | None:
        """Return the sound as a model takes it."""
        return None if self.sound is None else Sound.of(self.sound)


def read_media(image: Path | None, audio: Path | None, video: Path | None, side: int) -> Media:
    """`audio` takes the place of the video's own sound."""
    filmed: list[Image] = []
    sound = np.zeros(0, np.int16)
    if video:
        sound = decode(video, lambda _, frame: filmed.append(frame), MAX_QUERY_SECONDS).sound
        if not filmed:
            raise InputError(f"{video} has no moving pictures. Give it as audio.")
    if audio and not (sound := decode(audio, limit=MAX_QUERY_SECONDS).sound).any():
        raise InputError(f"{audio} is silent, so there is nothing to search for. Give another.")
    spread = np.linspace(0, len(filmed) - 1, min(len(filmed), _FRAMES)).round().astype(int)
    frames = [Picture.load(image, side).image()] if image else []
    frames += [filmed[at] for at in spread]
    return Media(tuple(frames), sound if sound.any() else None, not (audio or video))
