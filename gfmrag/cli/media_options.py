"""The options that put a picture or a clip to a search, shared by `search` and `ask`."""

from pathlib import Path
from typing import Annotated, TypedDict

from gfmrag.cli.groups import option, with_group
from gfmrag.settings import MediaOptions

_DEFAULT = MediaOptions()


class GivenMedia(TypedDict, total=False):
    """The arguments of `Index.search` and `Index.ask`. It is empty if no option was given."""

    image: Path | None
    audio: Path | None
    video: Path | None
    media: MediaOptions | None


def _given_media(
    image: Annotated[Path | None, option("--image", "FILE", "A picture to ask about.")] = None,
    audio: Annotated[Path | None, option("--audio", "FILE", "A sound to ask about.")] = None,
    video: Annotated[Path | None, option("--video", "FILE", "A video to ask about.")] = None,
    picture_encoder: Annotated[
        str | None,
        option("--picture-encoder", "MODEL", "Compares pictures, if not the index's own; or none."),
    ] = _DEFAULT.picture_encoder,
    sound_encoder: Annotated[
        str, option("--sound-encoder", "MODEL", "Compares sounds: Whisper, CLAP or none.")
    ] = _DEFAULT.sound_encoder,
    detector: Annotated[
        str | None, option("--detector", "MODEL", "Drop facts that SigLIP, OWL or DINO misses.")
    ] = None,
    sound_matcher: Annotated[
        str | None, option("--sound-matcher", "MODEL", "Drop facts that CLAP does not hear.")
    ] = None,
    threshold: Annotated[
        float | None, option("--threshold", "SCORE", "The least score with which those keep one.")
    ] = None,
) -> GivenMedia:
    options = MediaOptions(
        picture_encoder=picture_encoder,
        sound_encoder=sound_encoder,
        detector=detector,
        sound_matcher=sound_matcher,
        threshold=threshold,
    )
    media = None if options == _DEFAULT else options
    given = GivenMedia(image=image, audio=audio, video=video, media=media)
    return given if any(given.values()) else {}


with_media = with_group("media", _given_media)
