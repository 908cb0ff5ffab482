"""Sound and video files as samples and frames, by FFmpeg."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gfmrag.errors import InputError
from gfmrag.graph.ragged import Array
from gfmrag.models.extras import how_to_install, require
from gfmrag.records import Clip
from gfmrag.settings import MAX_CLIP_SECONDS, SAMPLE_RATE

if TYPE_CHECKING:
    from PIL.Image import Image

_FRAME_SIDE = 640
_FRAME_SECONDS = 5.0
_LEAST_FRAMES = 4
_MOST_DAMAGE = 0.1
# FFmpeg goes by content, and would follow a playlist that is named like a clip to other files.
_CONTAINERS = "wav,w64,mp3,aac,flac,ogg,aiff,asf,mov,matroska,avi,mpeg,mpegvideo"


@dataclass(slots=True)
class Recording:
    """`sound` is mono 16-bit samples, and is empty where the file has none."""

    sound: Array
    seconds: float = 0.0
    is_damaged: bool = False
    tags: dict[str, str] = field(default_factory=dict)

    def between(self, start: float, end: float) -> Array:
        return self.sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]

    def part(self, clip: Clip) -> Array:
        """Return the samples of a part that was indexed."""
        if sound_digest(samples := self.between(clip.start, clip.end)) != clip.digest:
            raise InputError(f"{clip.path} has changed since it was read. Index it again.")
        return samples


def remedy() -> str:
    return f"Sound and video need the media extra. {how_to_install('media')}"


def available() -> bool:
    return find_spec("av") is not None


def sound_digest(samples: Array) -> str:
    """Silence has none, since there is nothing in it to hear."""
    return blake2b(samples.tobytes(), digest_size=16).hexdigest() if samples.any() else ""


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes > 59 else f"{minutes}:{rest:02}"
    )


def decode(
    path: Path,
    on_frame: Callable[[float, "Image"], None] | None = None,
    limit: int = MAX_CLIP_SECONDS,
    tick: Callable[[int, int], None] = lambda done, total: None,
) -> Recording:
    """Read a file once through. `on_frame` is given evenly spaced frames, with their times."""
    av = require("av", "media")
    with _opened(av, path) as container:
        stated = (container.duration or 0) / av.time_base
        _check_length(path, stated, limit)
        cover = av.stream.Disposition.attached_pic
        films = [s for s in container.streams.video if on_frame and not s.disposition & cover]
        streams = [*container.streams.audio[:1], *films[:1]]
        origin = (container.start_time or 0) / av.time_base
        step = min(_FRAME_SECONDS, max(stated / _LEAST_FRAMES, 0.1)) if stated else 1.0
        sound, due, reached, packets, bad = _Sound(av), 0.0, 0.0, 0, 0
        for packet in container.demux(streams) if streams else ():
            packets += 1
            try:
                frames = packet.decode()
            except av.FFmpegError:
                bad += 1
                continue
            for frame in frames:
                at = max(frame.time - origin, 0) if frame.time is not None else reached
                _check_length(path, max(at, sound.seconds), limit)
                if packet.stream.type == "audio":
                    sound.add(frame, at)
                elif on_frame and at >= due:
                    on_frame(at, _picture(frame))
                    due = (at // step + 1) * step
                if at // 10 > reached // 10:
                    tick(int(at), int(max(stated, at + 1)))
                reached = max(reached, at)
        samples = sound.finish()
        if not (len(samples) or due) or bad > _MOST_DAMAGE * packets:
            raise _damaged(path, "too little of it can be decoded")
        seconds = max(reached, sound.seconds)
        is_cut_short = seconds < 0.8 * stated - _FRAME_SECONDS * bool(films)
        tags = container.metadata | (streams[0].metadata if container.format.name == "ogg" else {})
        tags = {key.lower(): _as_text(value) for key, value in tags.items()}
        return Recording(samples, seconds, bad > 1 or is_cut_short, tags)


class _Sound:
    """Gathers frames at one rate. Gaps become silence, so a sample's position is its time."""

    def __init__(self, av: Any) -> None:
        self._av = av
        self._resampler: Any = None
        self._form: object = None
        self._bytes = bytearray()

    @property
    def seconds(self) -> float:
        return len(self._bytes) / 2 / SAMPLE_RATE

    def add(self, frame: Any, at: float) -> None:
        if (form := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._form:
            self._resample(None)
            self._resampler, self._form = self._av.AudioResampler("s16", "mono", SAMPLE_RATE), form
        if (gap := at - self.seconds) > 0.5:
            self._bytes += bytes(2 * int(gap * SAMPLE_RATE))
        self._resample(frame)

    def finish(self) -> Array:
        self._resample(None)
        return np.frombuffer(self._bytes, np.int16)

    def _resample(self, frame: Any) -> None:
        for piece in self._resampler.resample(frame) if self._resampler else ():
            self._bytes += piece.to_ndarray().tobytes()


@contextmanager
def _opened(av: Any, path: Path) -> Iterator[Any]:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    # Tags need not be UTF-8. PyAV lets them through from version 19, and before that if asked.
    lenient = (
        {"metadata_errors": "surrogateescape"} if int(av.__version__.split(".")[0]) < 19 else {}
    )
    try:
        with av.open(f"file:{path}", container_options=options, **lenient) as opened:
            yield opened
    except av.FFmpegError as error:
        raise _damaged(path, error.strerror) from error


def _as_text(tag: str) -> str:
    return tag.encode(errors="surrogateescape").decode(errors="replace")


def _picture(frame: Any) -> "Image":
    scale = min(1, _FRAME_SIDE / max(frame.width, frame.height))
    width, height = (max(round(side * scale), 1) for side in (frame.width, frame.height))
    picture: Image = frame.to_image(width=width, height=height)
    return picture.rotate(frame.rotation, expand=True)  # phones film sideways


def _check_length(path: Path, seconds: float, limit: int) -> None:
    if seconds > limit:
        raise InputError(
            f"{path.name} is longer than the limit of {limit // 60} minutes. Split it."
        )


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path.name} is damaged, or is not a sound or video file ({cause}). "
        "Export it again, for instance as WAV or MP4."
    )
