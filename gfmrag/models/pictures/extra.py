"""The `pictures` extra, which brings the format of phones' photos, and turns the model on."""

from functools import cache
from importlib.util import find_spec

from gfmrag.models.extras import how_to_install

HEIF_SUFFIXES = (".heic", ".heif")
_COMMON = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


def has_pictures_extra() -> bool:
    return bool(find_spec("pillow_heif"))


def remedy() -> str:
    return how_to_install("pictures")


@cache
def picture_formats() -> tuple[str, ...]:
    """Return those that Pillow may open."""
    if not find_spec("pillow_heif"):
        return _COMMON
    from pillow_heif import register_heif_opener

    register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    return (*_COMMON, "HEIF")
