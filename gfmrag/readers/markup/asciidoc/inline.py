"""The markup within a line of AsciiDoc."""

import html

import regex

from gfmrag.readers.inline import STRUCK, subscript, superscript
from gfmrag.readers.markup.expansion import Allowance
from gfmrag.readers.source import Source
from gfmrag.records import Link

_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "wj": "", "plus": "+", "deg": "°"}
_BUILT_IN |= {"amp": "&", "lt": "<", "gt": ">", "vbar": "|", "caret": "^", "tilde": "~"}
_BUILT_IN |= {"asterisk": "*", "startsb": "[", "endsb": "]", "cpp": "C++", "apos": "'"}
_REFERENCE = regex.compile(r"(?<!\\)\{(\w[\w-]*)\}")
_TEXT = r"(?:[^\]\\]|\\.){0,2000}+"
_INNER = r"\S(?:.{0,500}?\S)??"
_MARKUP = regex.compile(
    rf"""(?sx)\\(?P<literal>[*_`\#^~+{{\[<|])
    |(?P<fence>\+\+\+|\$\$)(?P<literal>.{{1,2000}}?)(?P=fence)
    |\b(?:pass|stem|latexmath|asciimath):[a-z,]*\[(?P<literal>{_TEXT})\]
    |(?<![\w+])`?\+(?P<literal>[^\s\d+](?:[^+\n]{{0,200}}[^\s+])?)\+`?(?![\w+])
    |``?(?P<literal>[^`\n]{{1,500}})``?
    |\[\[[\w:.-]+(?:,[^\[\]]*)?\]\]|\(\(\([^()]*\)\)\)
    |<<(?P<target>[\w\#/.:-][^<>,]{{0,200}})(?:,\s*(?P<label>[^<>]{{0,500}}))?>>
    |\b(?P<macro>link|xref|mailto|image|footnote|kbd|btn|menu|icon|anchor):
        (?P<target>[^\s\[]{{0,500}}+)\[(?P<label>{_TEXT})\]
    |(?P<target>\b(?:https?|ftp)://[^\s\[\]<>]*[^\s\[\]<>.,;:)])(?:\[(?P<label>{_TEXT})\])?
    |(?:\[(?P<role>[\w.\#\ -]{{1,60}})\])?
        (?:(?P<fence>\*\*|__|\#\#)(?P<inner>{_INNER})(?P=fence)
        |(?<![\w*\#])(?P<fence>[*_\#])(?P<inner>{_INNER})(?P=fence)(?!\w))
    |\^(?P<super>[^\s^]{{1,100}})\^|~(?P<sub>[^\s~]{{1,100}})~
    |(?P<entity>&\#?\w{{2,8}};)|\ \+(?=\n|$)"""
)


class Inline:
    """`links` and `pictures` gather those of all the text so far, until they are cleared."""

    def __init__(self, source: Source, allowance: Allowance) -> None:
        self.attributes = dict(_BUILT_IN)
        self.links: list[Link] = []
        self.pictures: list[tuple[str, str]] = []
        self._source, self.allowance = source, allowance

    def filled(self, written: str) -> str:
        """Put the values of attributes in place of their names."""
        return _REFERENCE.sub(self._value, written)

    def text(self, written: str) -> str:
        return _MARKUP.sub(self._shown, self.filled(written))

    def _value(self, found: regex.Match[str]) -> str:
        value = self.attributes.get(found[1].lower(), found[0])
        self.allowance.spend(len(value))
        return value

    def _shown(self, found: regex.Match[str]) -> str:
        start, end = found.span()
        before, after = found.string[max(start - 1, 0) : start], found.string[end : end + 1]
        if found["inner"] and "line-through" in (found["role"] or ""):
            self._source.omit(STRUCK)
            return " " * (before.isalnum() and after.isalnum())
        if found["inner"]:
            is_power = before.isdecimal() and found["fence"] == "**" and after.isdecimal()
            return found[0] if is_power else _MARKUP.sub(self._shown, found["inner"])
        if found["super"]:
            return superscript(found["super"], before) + " " * after.isdecimal()
        if found["sub"]:
            return subscript(found["sub"], before)
        if found["target"] is not None:
            return self._macro(found["macro"] or "link", found["target"], found["label"] or "")
        return html.unescape(found["entity"]) if found["entity"] else found["literal"] or ""

    def _macro(self, name: str, target: str, written: str) -> str:
        if name == "image":
            self.pictures.append((target, written))
            return ""
        label = _MARKUP.sub(self._shown, written.replace("\\]", "]"))
        if name in ("link", "xref", "mailto"):
            label = regex.sub(r",\s*\w+=.*|\^$", "", label).strip('"') or target
            self.links.append(Link(label, f"mailto:{target}" if name == "mailto" else target))
        elif name == "footnote":
            return f" ({label})" if label else ""
        elif name == "menu":
            return f"{target} > {label}"
        return "" if name in ("icon", "anchor") else label
