"""How a cell is shown, whatever the format of its file."""

from typing import NamedTuple

import regex

from gfmrag.readers.office.flow import PLAIN, Look

_SYMBOL_FONTS = regex.compile(r"(?i)symbol|w(?:ing|eb)dings")


class Style(NamedTuple):
    code: str = "General"
    look: Look = PLAIN
    is_bold: bool = False


def look_of(script: str, font: str, is_struck: bool) -> Look:
    """Nearly every look reads as `PLAIN`, which cells can then tell at a glance."""
    look = Look(script, font if _SYMBOL_FONTS.match(font) else "", is_struck=is_struck)
    return PLAIN if look == PLAIN else look
