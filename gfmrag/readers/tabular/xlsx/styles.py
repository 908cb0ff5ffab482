"""The cell styles and the strings of an Open XML workbook."""

import regex

from gfmrag.readers.number_formats import BUILT_IN
from gfmrag.readers.office.elements import Element, find, find_all, integer, switch, value
from gfmrag.readers.office.flow import PLAIN, SCRIPTS, Look
from gfmrag.readers.source import tidy
from gfmrag.readers.tabular.style import Style, look_of

String = str | list[tuple[str, Look | None]]
"""Plain text, or runs. One without a look of its own has its cell's."""

_ESCAPE = regex.compile(r"_x((?![dD][89a-fA-F])[\da-fA-F]{4})_")


def cell_styles(root: Element) -> dict[str, Style]:
    """Return the styles by their number, as cells write it."""
    codes = BUILT_IN | {
        integer(each.get("numFmtId", "")): each.get("formatCode", "")
        for each in find_all(root, "numFmts/numFmt")
    }
    fonts = {n: (_look(f), switch(f, "b")) for n, f in enumerate(find_all(root, "fonts/font"))}
    return {
        str(number): Style(
            codes.get(integer(each.get("numFmtId", "")), "General"),
            *fonts.get(integer(each.get("fontId", "")), (PLAIN, False)),
        )
        for number, each in enumerate(find_all(root, "cellXfs/xf"))
    }


def string_of(item: Element) -> String:
    """Phonetic guides, which are neither `t` nor `r`, are not shown."""
    if len(item) == 1 and not len(item[0]):
        return tidy(_unescaped(item[0].text or ""))
    runs = [(text, None) for text in find_all(item, "t")]
    runs += ((text, find(run, "rPr")) for run in find_all(item, "r") for text in find_all(run, "t"))
    return [(_unescaped(t.text or ""), None if font is None else _look(font)) for t, font in runs]


def _look(font: Element) -> Look:
    name = value(font, "name") or value(font, "rFont")
    return look_of(SCRIPTS.get(value(font, "vertAlign"), ""), name, switch(font, "strike"))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    return _ESCAPE.sub(lambda code: chr(max(int(code[1], 16), 32)), text)
