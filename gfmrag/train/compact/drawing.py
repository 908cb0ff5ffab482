"""Draw pictures to train on: emoji on coloured grounds, some with a title, as posters have."""

import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw, ImageFont

from gfmrag.errors import InputError

FONT = Path("/usr/share/fonts/truetype/noto/NotoColorEmoji.ttf")
_FONT_SIZE, _GLYPH = 109, (136, 128)
"""The one size that the font has."""
_SIDE = 256
_THINGS = (
    *((0x1F330, 0x1F37F), (0x1F3A0, 0x1F3C6), (0x1F3E0, 0x1F3F0), (0x1F400, 0x1F43C)),
    *((0x1F451, 0x1F462), (0x1F680, 0x1F6A6), (0x1F950, 0x1F96F), (0x1F980, 0x1F9A9)),
)
_GROUNDS = ("white", "black", "red", "blue", "green", "yellow", "orange", "purple", "pink", "grey")
_PLACES = ("next to", "and", "beside", "with", "near")


@dataclass(frozen=True, slots=True)
class Scene:
    """The same name always gives the same scene."""

    name: str
    things: tuple[str, ...]
    ground: str
    has_title: bool

    @classmethod
    def of(cls, name: str) -> "Scene":
        random = Random(name)
        things = tuple(random.sample(_emoji(), random.randint(1, 3)))
        return cls(name, things, random.choice(_GROUNDS), random.random() < 0.5)

    def described(self, random: Random, is_full: bool) -> str:
        """People mention a part of what they see, and now and then get it wrong."""
        count = random.randint(1, len(self.things)) if is_full else 1
        things = random.sample(self.things, max(count, min(len(self.things), 2 * is_full)))
        if random.random() < (0.05 if is_full else 0.15):
            things[-1] = random.choice(_emoji())
        names = (f"a {unicodedata.name(each).lower()}" for each in things)
        ground = f" on a {self.ground} background" * (random.random() < (0.5 if is_full else 0.15))
        return f" {random.choice(_PLACES)} ".join(names) + ground

    def draw(self, path: Path, title: str) -> None:
        random, picture = Random(self.name), Image.new("RGB", (_SIDE, _SIDE), self.ground)
        for thing in self.things:
            glyph, side = Image.new("RGBA", _GLYPH), random.randint(_SIDE // 7, _SIDE // 2)
            ImageDraw.Draw(glyph).text((0, 0), thing, font=_font(), embedded_color=True)
            glyph = glyph.resize((side, side)).rotate(random.randint(-25, 25))
            picture.paste(
                glyph, (random.randrange(_SIDE - side), random.randrange(_SIDE - side)), glyph
            )
        if self.has_title:
            words, ink = (
                "\n".join(title.split()[:4]),
                "white" if self.ground == "black" else "black",
            )
            ImageDraw.Draw(picture).text((8, 8), words, ink, font_size=random.randint(12, 28))
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path)


@cache
def _emoji() -> list[str]:
    return [chr(code) for first, last in _THINGS for code in range(first, last + 1)]


@cache
def _font() -> ImageFont.FreeTypeFont:
    if not FONT.is_file():
        raise InputError(f"Training draws with {FONT}. Install fonts-noto-color-emoji.")
    return ImageFont.truetype(FONT, _FONT_SIZE)
