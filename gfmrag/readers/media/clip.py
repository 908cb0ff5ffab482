"""Sound and video files, in parts that are short enough to cite and for Whisper to hear whole."""

import io
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from gfmrag.graph.ragged import Array
from gfmrag.readers.files import read_text
from gfmrag.readers.media.decoding import Recording, clock, decode, sound_digest
from gfmrag.readers.media.sidecars import SUBTITLES, read_beside
from gfmrag.readers.media.subtitles import read_subtitles
from gfmrag.readers.source import Source
from gfmrag.records import Clip, Document
from gfmrag.settings import SAMPLE_RATE

if TYPE_CHECKING:
    from PIL.Image import Image

_PART_SECONDS = 30
_SEEK_SECONDS = 10
_PAUSE_SECONDS = 0.25
_REPEATED_CHARACTERS = 300
_LEAST_CHANGE = 12


def read_clip(source: Source) -> Iterator[Document]:
    beside, subtitles = read_beside(source, ".txt"), read_beside(source, *SUBTITLES)
    lines = read_subtitles(subtitles) if subtitles else []
    frames = _Frames(source)
    recording = decode(source.path, frames.add, tick=source.tick)
    if recording.is_damaged:
        source.warnings.append("Some of it seems damaged or cut off. The rest was read.")
    tags = recording.tags
    source.describe(author=tags.get("artist"))
    title = source.best_title(tags.get("title"))
    caption = (read_text(beside) if beside else tags.get("description", "")).strip()

    starts = _starts(recording)
    said, shown = _by_part(lines, starts), _by_part(frames.kept, starts)
    for number, (start, end) in enumerate(pairwise([*starts, recording.seconds])):
        own = caption if number == 0 or len(caption) <= _REPEATED_CHARACTERS else ""
        text = "\n\n".join(filter(None, [own, " ".join(said[number])]))
        part = source.document(
            "video" if frames.seen else "audio",
            title,
            text or title,
            f"{clock(start)}-{clock(ceil(end))}",
            pictures=tuple(dict.fromkeys(shown[number])),
        )
        digest = sound_digest(recording.between(start, end))
        caption_end = len(own if text else title)
        yield replace(
            part, clip=Clip(str(source.path), start, end, digest, caption_end, bool(lines))
        )


class _Frames:
    """Keeps frames in the index. One that looks like the last is that same picture again."""

    def __init__(self, source: Source) -> None:
        self.kept: list[tuple[float, str]] = []
        self.seen = False
        self._source = source
        self._glance: Array | None = None

    def add(self, at: float, frame: "Image") -> None:
        self.seen = True
        glance = np.asarray(frame.resize((32, 32)), np.int16)
        if self._glance is not None and np.abs(glance - self._glance).max() < _LEAST_CHANGE:
            self.kept.append((at, self.kept[-1][1]))
            return
        frame.save(buffer := io.BytesIO(), "JPEG", quality=85)
        if name := self._source.keep_picture(buffer.getvalue()):
            self.kept.append((at, name))
            self._glance = glance


def _starts(recording: Recording) -> list[float]:
    """End each part in the quietest moment of its last seconds, so as not to cut a word."""
    starts, width = [0.0], int(_PAUSE_SECONDS * SAMPLE_RATE)
    while recording.seconds - starts[-1] > _PART_SECONDS:
        latest = min(starts[-1] + _PART_SECONDS, recording.seconds // 1 - 2)
        sound = recording.between(latest - _SEEK_SECONDS, latest).astype(np.float32)
        if len(sound) == _SEEK_SECONDS * SAMPLE_RATE:
            from_the_end = np.abs(sound).reshape(-1, width).mean(1)[::-1].argmin()
            latest -= (int(from_the_end) + 0.5) * _PAUSE_SECONDS
        starts.append(latest)
    return starts


def _by_part(timed: list[tuple[float, str]], starts: list[float]) -> list[list[str]]:
    parts: list[list[str]] = [[] for _ in starts]
    for at, item in timed:
        parts[bisect_right(starts, at) - 1].append(item)
    return parts
