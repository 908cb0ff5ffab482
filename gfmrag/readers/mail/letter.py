"""A message, whichever kind of file it came from."""

from contextlib import suppress
from dataclasses import dataclass, field
from email.errors import HeaderParseError
from email.header import decode_header
from email.utils import getaddresses
from typing import Literal, NamedTuple

import regex

from gfmrag.errors import InputError
from gfmrag.readers.files import decoded
from gfmrag.readers.source import tidy

MAX_DEPTH = 5
TOO_DEEP = f"messages attached more than {MAX_DEPTH} deep"
ENCRYPTED = "the content of encrypted mail"

_FORWARD = "fwd?|wg|tr|rv|enc|vb|doorst|转发|轉寄"
_PREFIXES = regex.compile(
    rf"(?i)(?:(\[[^\[\]]{{1,40}}\] *)?(?:re|aw|sv|antw|res|odp|回复|答复|回覆|{_FORWARD})"
    r"(?:\[\d+\]|\(\d+\))? ?[:：] *)*"
)
_FORWARDED = regex.compile(rf"(?i)(?:\[[^\[\]]{{1,40}}\] *)?(?:{_FORWARD}) ?[:：]")
_ENCODED_WORDS = regex.compile(r"(?:(?:(?<=\?=)\s+)?=\?[^?\s]+\?[bBqQ]\?[^?]*\?=){1,100}")
_SUPERSETS = {"iso-8859-1": "cp1252", "latin1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
_SUPERSETS |= {"ks_c_5601-1987": "cp949", "shift_jis": "cp932", "iso-8859-8-i": "cp1255"}
_SUPERSETS |= {"windows-874": "cp874"}


class Person(NamedTuple):
    name: str
    address: str

    def __str__(self) -> str:
        is_both = self.name and self.address and self.name != self.address
        return f"{self.name} <{self.address}>" if is_both else self.name or self.address


class Body(NamedTuple):
    """RTF is given as Latin-1."""

    kind: Literal["plain", "html", "rtf"]
    text: str


class Attachment(NamedTuple):
    """An HTML body shows it by its `content_id`."""

    name: str
    data: bytes
    content_id: str = ""


@dataclass(slots=True)
class Letter:
    """Its `references` are the ids of the messages before it in its thread, oldest first.

    Attributes:
        people: under "from", "to", "cc" and "bcc".
        time: when it was sent, in seconds, by which a thread is ordered.
        enclosed: the messages that are attached to it.
        omitted: what of it cannot be read.
    """

    subject: str = ""
    people: dict[str, list[Person]] = field(default_factory=dict)
    date: str = ""
    time: float = 0
    id: str = ""
    parent: str = ""
    references: list[str] = field(default_factory=list)
    bodies: list[Body] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    enclosed: list["Letter"] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)

    @property
    def topic(self) -> str:
        """The subject without Re: and Fwd:."""
        return _PREFIXES.sub("", self.subject, count=1)

    @property
    def is_forward(self) -> bool:
        return bool(_FORWARDED.match(self.subject))

    @property
    def is_reply(self) -> bool:
        return bool(self.parent) or self.topic != self.subject

    @property
    def speaker(self) -> str:
        return next((each.name or each.address for each in self.people.get("from", ())), "")

    def set_ids(self, own: str, parent: str, references: str) -> None:
        self.id, self.references = next(iter(_ids(own)), ""), _ids(references)
        self.parent = next(iter(_ids(parent) or self.references[-1:]), "")


def _ids(header: str) -> list[str]:
    return regex.findall(r"<([^<>\s]{1,250})>", header) or regex.findall(r"^\S{1,250}$", header)


def text_of(data: bytes, charset: str | None) -> str:
    """Mail often names no charset, a wrong one, or a part of the one that it uses."""
    name = (charset or "ascii").lower()
    with suppress(LookupError, ValueError):
        return data.decode(_SUPERSETS.get(name, name)).encode(errors="replace").decode()
    with suppress(InputError):
        return decoded(data, "")[0]
    return data.decode(errors="replace")


def header_text(written: str) -> str:
    return tidy(_ENCODED_WORDS.sub(_words, written))


def _words(found: regex.Match[str]) -> str:
    try:
        return "".join(text_of(data, charset) for data, charset in decode_header(found[0]))
    except (HeaderParseError, AttributeError):
        return found[0]


def people_in(header: str) -> list[Person]:
    """Names are decoded last, since an encoded one may hold a comma."""
    if "@" in header:
        with suppress(RecursionError):
            found = [Person(header_text(n), a) for n, a in getaddresses([header]) if n or a]
            if found and all("@" in each.address for each in found):
                return found
    parts = (header_text(each).partition("<") for each in regex.split(r";|(?<=>),", header))
    return [Person(n.strip(" \"'"), a.strip("> ")) for n, _, a in parts if n or a]
