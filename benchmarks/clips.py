"""Make sound and video files, for the media benchmark and the tests."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps

from gfmrag.graph.ragged import Array
from gfmrag.readers.media.decoding import decode
from gfmrag.settings import SAMPLE_RATE

SPEAKER = shutil.which("espeak-ng")
_SIZE = (480, 360)
_CODECS = {".wav": "pcm_s16le", ".mp3": "mp3", ".flac": "flac", ".ogg": "libopus"}
_CODECS |= {".webm": "libopus"}


def write_clip(
    path: Path, sound: Array | None, scenes: Sequence[tuple[Image.Image, int]] = (), **tags: str
) -> Path:
    """`scenes` are pictures, each with the seconds for which it is shown."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as file:
        file.metadata.update(tags)
        film: Any = None
        if scenes:
            film = file.add_stream("libvpx" if path.suffix == ".webm" else "mpeg4", 2)
            film.width, film.height = _SIZE
        if sound is not None:
            codec = _CODECS.get(path.suffix, "aac")
            track: Any = file.add_stream(codec, SAMPLE_RATE, layout="mono")
            whole = av.AudioFrame.from_ndarray(sound.astype(np.int16)[None], layout="mono")
            whole.sample_rate, whole.pts = SAMPLE_RATE, 0
            file.mux([*track.encode(whole), *track.encode()])
        for picture, seconds in scenes:
            pixels = np.asarray(ImageOps.fit(picture.convert("RGB"), _SIZE))
            for _ in range(2 * seconds):
                file.mux(film.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(film.encode() if film else [])
    return path


def spoken(text: str, seconds: int, scratch: Path) -> Array:
    """Return a synthetic voice that says a text, and then silence."""
    subprocess.run([str(SPEAKER), "-s", "140", "-v", "en-us", "-w", scratch, text], check=True)
    sound = decode(scratch).sound
    return np.pad(sound, (SAMPLE_RATE, (seconds - 1) * SAMPLE_RATE - len(sound)))
