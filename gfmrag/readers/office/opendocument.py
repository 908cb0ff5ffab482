"""What OpenDocument's texts and spreadsheets have in common."""

from dataclasses import replace
from typing import IO

import regex

from gfmrag.readers.office.elements import Element, attribute, descendant
from gfmrag.readers.office.flow import Look, is_white
from gfmrag.readers.office.package import Archive
from gfmrag.readers.source import Source, encrypted

_OF_TEXT = """text-position display font-name font-family text-line-through-style
    text-line-through-type color use-window-font-color background-color"""


def opened(source: Source, file: IO[bytes]) -> Archive:
    archive = Archive(source, file)
    if descendant(archive.xml("META-INF/manifest.xml"), "encryption-data") is not None:
        raise encrypted(source)
    return archive


def text_properties(element: Element) -> dict[str, str]:
    return {name: text for name in _OF_TEXT.split() if (text := attribute(element, name))}


def restyled(look: Look, own: dict[str, str]) -> Look:
    """Return the look of what has these properties, inside something with another look."""
    if position := own.get("text-position"):
        look = replace(look, script=_script(position.strip().partition(" ")[0]))
    if line := own.get("text-line-through-style") or own.get("text-line-through-type"):
        look = replace(look, is_struck=line != "none")
    if display := own.get("display"):
        look = replace(look, is_hidden=display == "none")
    if font := own.get("font-name") or own.get("font-family"):
        look = replace(look, font=font[:100].strip("'\""))
    if (is_automatic := own.get("use-window-font-color") == "true") or "color" in own:
        look = replace(look, is_white=not is_automatic and is_white(own["color"]))
    return replace(look, is_shaded=True) if is_fill(own.get("background-color", "")) else look


def is_fill(colour: str) -> bool:
    return colour not in ("", "transparent") and not is_white(colour)


def _script(position: str) -> str:
    if position in ("super", "sub"):
        return position
    share = regex.match(r"(-?)[1-9]\d", position)  # a shift of under a tenth only aligns letters
    return "" if not share else "sub" if share[1] else "super"
