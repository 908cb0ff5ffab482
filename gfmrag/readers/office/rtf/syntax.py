"""RTF's groups and control words, with all text decoded."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import regex

from gfmrag.errors import InputError
from gfmrag.readers.source import Source

MAX_DEPTH = 100
_TOKEN = regex.compile(
    rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?|\\'([0-9a-fA-F]{2})|\\(.)|([{}])|([^\\{}]+)", regex.DOTALL
)
_CHARSETS = {77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254}
_CHARSETS |= {163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}
_CHARSETS |= {2: 28591, 254: 437, 255: 850}
_CODECS = {10000: "mac_roman", 28591: "latin-1", 65001: "utf-8"}
_PAGES = {"mac": 10000, "pc": 437, "pca": 850}
_CHARACTERS = {"emdash": "—", "endash": "–", "bullet": "•", "lquote": "‘", "rquote": "’"}
_CHARACTERS |= {"ldblquote": "“", "rdblquote": "”", "line": "\n", "~": "\xa0", "_": "-", "-": ""}
_CHARACTERS |= dict.fromkeys(("tab", "emspace", "enspace", "qmspace"), " ")


class Word(NamedTuple):
    name: str
    number: int = 1


@dataclass(slots=True)
class Group:
    """Its `name` is its first word. One that `is_optional` is for readers that know that word."""

    items: list["Group | Word | str | bytes"] = field(default_factory=list)
    name: str = ""
    is_optional: bool = False

    def groups(self, *names: str) -> Iterator["Group"]:
        return (g for g in self.items if isinstance(g, Group) and (not names or g.name in names))

    def find(self, *names: str) -> "Group":
        """Return the first such group at any depth, or else an empty one."""
        found = (g if g.name in names else g.find(*names) for g in self.groups())
        return next((group for group in found if group.name), Group())

    @property
    def words(self) -> dict[str, int]:
        return dict(item for item in self.items if isinstance(item, Word))

    @property
    def text(self) -> str:
        return "".join(
            item if isinstance(item, str) else item.text
            for item in self.items
            if isinstance(item, str) or (isinstance(item, Group) and not item.is_optional)
        )


@dataclass(slots=True)
class _Scope:
    group: Group
    font: int | None = None
    fallback: int = 1
    """So many characters follow each \\u, for readers that do not know Unicode."""


class _Parser:
    def __init__(self, name: str) -> None:
        self.name, self.scopes = name, [_Scope(Group())]
        self.page, self.default_font, self.font_pages = 1252, 0, dict[int | None, int]()
        self.pending, self.units, self.skipping = bytearray(), list[int](), 0
        self.is_whole = False

    def parse(self, data: bytes) -> Group:
        at = data.find(b"{") + 1
        while found := _TOKEN.search(data, at):
            at, (word, number, code, symbol, brace, text) = found.end(), found.groups()
            if text or code or symbol in (b"\\", b"{", b"}"):
                self._bytes(
                    bytes.fromhex(code.decode())
                    if code
                    else symbol or text.translate(None, b"\r\n\0")
                )
            elif word == b"u" and number:
                self._flush_bytes()
                self.units.append(int(number) % 0x10000)
                self.skipping = self.scopes[-1].fallback
            elif word == b"bin":
                self.scopes[-1].group.items.append(data[at : (at := at + max(int(number or 0), 0))])
            elif brace == b"}" and len(self.scopes) == 1:
                self.is_whole = True
                break
            elif brace:
                self._brace(brace == b"{")
            else:
                self._word((word or symbol).decode("latin-1"), int(number or 1))
        self._flush()
        return self.scopes[0].group

    def _bytes(self, data: bytes) -> None:
        data, self.skipping = data[self.skipping :], max(self.skipping - len(data), 0)
        if data:
            self._flush_units()
            self.pending += data

    def _brace(self, opens: bool) -> None:
        self._flush()
        self.skipping = 0
        if not opens:
            self.scopes.pop()
        elif len(self.scopes) < MAX_DEPTH:
            self.scopes[-1].group.items.append(group := Group())
            self.scopes.append(replace(self.scopes[-1], group=group))
        else:
            raise InputError(
                f"{self.name} has groups nested over {MAX_DEPTH} deep. Open it, and save it again."
            )

    def _word(self, name: str, number: int) -> None:
        if name == "uc":  # it may stand between the halves of one character
            self.scopes[-1].fallback = max(number, 0)
            return
        self._flush()
        scope, group = self.scopes[-1], self.scopes[-1].group
        was_skipping, self.skipping = self.skipping, 0
        if name in _CHARACTERS:
            group.items.append("" if was_skipping else _CHARACTERS[name])
        elif name == "*":
            group.is_optional |= not group.items
        else:
            group.name = group.name if group.items else name
            group.items.append(Word("par" if name in "\r\n" else name, number))
        if name in ("f", "plain"):
            scope.font = number if name == "f" else None
        elif name == "deff":
            self.default_font = number
        elif name == "ansicpg" or name in _PAGES:
            self.page = _PAGES.get(name, number)
        elif name == "cpg" or (name == "fcharset" and number in _CHARSETS):
            self.font_pages[scope.font] = number if name == "cpg" else _CHARSETS[number]

    def _flush(self) -> None:
        self._flush_bytes()
        self._flush_units()

    def _flush_bytes(self) -> None:
        if self.pending:
            font = self.scopes[-1].font
            page = self.font_pages.get(self.default_font if font is None else font, self.page)
            self.scopes[-1].group.items.append(self.pending.decode(_codec(page), "replace"))
            self.pending.clear()

    def _flush_units(self) -> None:
        if self.units:
            data = b"".join(unit.to_bytes(2, "little") for unit in self.units)
            self.scopes[-1].group.items.append(data.decode("utf-16-le", "replace"))
            self.units.clear()


def _codec(page: int) -> str:
    try:
        return codecs.lookup(_CODECS.get(page, f"cp{page}")).name
    except LookupError:
        return "cp1252"


def parse_rtf(data: bytes, source: Source) -> Group:
    name = source.name
    if not regex.match(rb"(?:\xef\xbb\xbf)?\s*\{\s*\\rtf", data):
        raise InputError(f"{name} is damaged, or is not a .rtf file. Open it, and save it again.")
    root = (parser := _Parser(name)).parse(data)
    if not parser.is_whole:
        source.warn("It ends too early, so some of it may be missing. Save it again.")
    return root
