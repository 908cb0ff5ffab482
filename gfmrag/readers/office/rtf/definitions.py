"""What the tables at the head of an RTF file define: fonts, styles and lists."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from gfmrag.readers.office.counters import MAX_LEVELS, Count, Level, bullet
from gfmrag.readers.office.flow import Look, heading_level, is_white
from gfmrag.readers.office.rtf.syntax import Group, Word

_KINDS = {1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 5: "ordinal"}
_KINDS |= {6: "cardinalText", 7: "ordinalText", 22: "decimalZero", 23: "bullet", 255: "none"}
_MAX_NAME = 100


class Definitions:
    def __init__(self, root: Group) -> None:
        self._fonts = dict(_fonts(root.find("fonttbl")))
        self.plain = Look(font=self._fonts.get(root.words.get("deff", -1), ""))
        self._styles = {
            words.get("s", 0): (
                style.text.strip("; ").lower()[:_MAX_NAME],
                words.get("outlinelevel"),
            )
            for style in root.find("stylesheet").groups()
            if not (words := style.words).keys() & {"cs", "ds", "ts"}
        }
        lists = {g.words.get("listid"): _levels(g) for g in root.find("listtable").groups("list")}
        self._lists = {
            words.get("ls"): (words.get("listid"), lists.get(words.get("listid"), {}))
            for words in (g.words for g in root.find("listoverridetable").groups("listoverride"))
        }
        self._whites = set(_whites(root.find("colortbl")))
        self.is_on_white = not _has_drawing(root)
        self._counts: dict[int | None, Count] = defaultdict(Count)

    def changed(self, look: Look, word: Word) -> Look:
        """Return a look after a control word. RTF repeats a style's words wherever it is used."""
        name, number = word
        if name == "plain":
            return self.plain
        if name in ("super", "sub", "nosupersub"):
            return replace(look, script=name if number and name != "nosupersub" else "")
        if name in ("up", "dn"):
            points = 3 if number == 1 else number / 2
            return replace(look, shift=points if name == "up" else -points)
        if name in ("strike", "striked"):
            return replace(look, is_struck=bool(number))
        if name == "cf":
            return replace(look, is_white=number in self._whites)
        if name in ("cb", "chcbpat", "highlight", "chshdng") and number:
            return replace(look, is_shaded=look.is_shaded or number not in self._whites)
        if name == "v":
            return replace(look, is_hidden=bool(number))
        return replace(look, font=self._fonts.get(number, "")) if name == "f" else look

    def role(self, paragraph: dict[str, int]) -> tuple[int | None, bool]:
        """Return a paragraph's level as a heading, and whether it is a caption."""
        name, outline = self._styles.get(paragraph.get("s", 0), ("", None))
        return heading_level([name], paragraph.get("outlinelevel", outline)), name == "caption"

    def number(self, paragraph: dict[str, int]) -> str:
        key, levels = self._lists.get(paragraph.get("ls", 0), (None, {}))
        return self._counts[key].next(levels, paragraph.get("ilvl", 0))


def _whites(table: Group) -> Iterator[int]:
    """Colours are numbered by their place, and each ends in a semicolon."""
    number, colour = 0, ""
    for item in table.items:
        if isinstance(item, Word) and item.name in ("red", "green", "blue"):
            colour += f"{item.number:02x}"
        elif isinstance(item, str) and ";" in item:
            yield from [number] * is_white(colour)
            number, colour = number + item.count(";"), ""


def _has_drawing(group: Group) -> bool:
    return group.name in ("shp", "shpgrp", "do") or any(map(_has_drawing, group.groups()))


def _fonts(table: Group) -> Iterator[tuple[int, str]]:
    """Each font may have a group of its own, or not."""
    number, name = 0, ""
    for item in table.items:
        if isinstance(item, Group) and not item.is_optional:
            yield from _fonts(item)
        elif isinstance(item, Word) and item.name == "f":
            number, name = item.number, ""
        elif isinstance(item, str) and item.strip():
            name = (name + item)[:_MAX_NAME]
            yield number, name.partition(";")[0].strip()


def _levels(definition: Group) -> dict[int, Level]:
    levels = {}
    for at, level in zip(range(MAX_LEVELS), definition.groups("listlevel"), strict=False):
        words, text = level.words, level.find("leveltext").text
        text = text[1 : 1 + ord(text[0])] if text else ""  # it opens with its length
        pattern = "".join(f"%{ord(each) + 1}" if ord(each) < 9 else each for each in text)
        kind = _KINDS.get(words.get("levelnfc", 0), "decimal")
        start, is_legal = words.get("levelstartat", 1), bool(words.get("levellegal"))
        levels[at] = (
            bullet(text) if kind == "bullet" else Level(pattern, kind, start, is_legal=is_legal)
        )
    return levels
