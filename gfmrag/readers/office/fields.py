"""The instructions of Word's fields, which RTF has too."""

import regex

from gfmrag.readers.inline import fraction, in_font, superscript
from gfmrag.readers.office.flow import Flow

_WORDS = regex.compile(r'"([^"]*)"|(\S+)')
_PAGE_FIELDS = ("PAGE", "NUMPAGES", "SECTIONPAGES")
_CODE = regex.compile(r"(?i)[1-9][0-9]{0,3}|0x(?!d)[0-9a-f]{1,4}")
_FRACTION = regex.compile(r"(?i)\\f\s*\(([^(),;]*)[,;]([^(),;]*)\)")
_SCRIPT = regex.compile(r"(?i)\\s\s*\\(up|do)\s*\d*\s*\(([^()]*)\)")
_ROOT = regex.compile(r"(?i)\\r\s*\([,;]?([^(),;]*)\)")


def _words(instruction: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORDS.findall(instruction)] or [""]


def _option(words: list[str], name: str) -> str:
    return "".join(words[words.index(name) + 1 :][:1]) if name in words else ""


def is_page_number(instruction: str) -> bool:
    return _words(instruction)[0].upper() in _PAGE_FIELDS


def finish(flow: Flow, mark: int, instruction: str) -> None:
    """Link a field's result, which starts at `mark`; or write one that Word never saves."""
    kind, *words = _words(instruction)
    kind, first = kind.upper(), "".join(words[:1])
    if kind == "HYPERLINK":
        anchor = _option(words, r"\l")
        flow.link(mark, first * (first[:1] != "\\") + (anchor and f"#{anchor}"))
    elif kind in ("REF", "NOTEREF") and first:
        flow.link(mark, f"#{first}")
    elif flow.runs.mark() > mark:
        return
    elif kind == "SYMBOL" and _CODE.fullmatch(first):
        flow.add(in_font(chr(int(first, 0)), _option(words, r"\f")))
    elif kind == "EQ":
        flow.add_apart(_old_equation(flow, instruction.strip()[2:].strip()))
    elif kind in ("MACROBUTTON", "GOTOBUTTON"):
        flow.add(" ".join(words[1:]))


def _old_equation(flow: Flow, code: str) -> str:
    code = _SCRIPT.sub(lambda m: superscript(m[2]) if m[1].lower() == "up" else f"_{m[2]}", code)
    code = _FRACTION.sub(lambda m: " " + fraction(m[1], m[2]), _ROOT.sub(r"√\1", code)).strip()
    if "\\" in code:
        flow.source.omit("equations written as EQ fields")
        return ""
    return code


def check_box(is_checked: bool) -> str:
    return "☒" if is_checked else "☐"
