"""Outlook's .msg files (MS-OXMSG): compound files with a stream for each property."""

import struct
from datetime import UTC, datetime, timedelta
from email.parser import HeaderParser
from typing import IO, Any

import olefile
from compressed_rtf import decompress

from gfmrag.readers.mail.letter import (
    ENCRYPTED,
    MAX_DEPTH,
    TOO_DEEP,
    Attachment,
    Body,
    Letter,
    Person,
    text_of,
)
from gfmrag.readers.mail.mime import headed, parse_mime
from gfmrag.readers.source import tidy

_CLASS, _SUBJECT, _HEADERS, _SENT, _DELIVERED = 0x001A, 0x0037, 0x007D, 0x0039, 0x0E06
_PLAIN, _RTF, _HTML, _IDS = 0x1000, 0x1009, 0x1013, (0x1035, 0x1042, 0x1039)
_SENDER_NAME, _SENDER_ADDRESS = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F)
_NAME, _ADDRESS, _ROLE = 0x3001, (0x39FE, 0x3003), 0x0C15
_DATA, _FILE_NAME, _CONTENT_ID, _MIME_TYPE = 0x3701, (0x3707, 0x3704, _NAME), 0x3712, 0x370E
_CODE_PAGE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FDE
_ROLES = {1: "to", 2: "cc", 3: "bcc"}
_CHARSETS = {20127: "ascii", 20866: "koi8-r", 50220: "iso2022_jp", 51932: "euc_jp"}
_CHARSETS |= {28590 + n: f"iso-8859-{n}" for n in range(1, 16)}
_TOP_HEADER, _ENCLOSED_HEADER, _PART_HEADER = 32, 24, 8
"""So many bytes come before the properties of fixed size."""


class _Properties:
    """Those of a message, a recipient or an attachment."""

    def __init__(self, file: Any, entry: Any, path: list[str], header: int, page: int) -> None:
        self._file, self._path = file, path
        self._entries = {each.name.lower(): each for each in entry.kids}
        fixed = self._stream("__properties_version1.0")[header:]
        records = struct.iter_unpack("<HH4xQ", fixed[: len(fixed) // 16 * 16])
        self.numbers = {key: n & 0xFFFFFFFF if kind == 3 else n for kind, key, n in records}
        self._page = self.numbers.get(_CODE_PAGE, page)

    def _stream(self, name: str) -> bytes:
        return self._file.openstream([*self._path, name]).read() if name in self._entries else b""

    def data(self, key: int, kind: int = 0x0102) -> bytes:
        return self._stream(f"__substg1.0_{key:04x}{kind:04x}")

    def text(self, *keys: int) -> str:
        """Return the first of these that it has."""
        for key in keys:
            wide = self.data(key, 0x001F).decode("utf-16-le", "replace")
            if text := wide or text_of(self.data(key, 0x001E).rstrip(b"\0"), _charset(self._page)):
                return text.rstrip("\0")
        return ""

    def person(self, names: tuple[int, ...], addresses: tuple[int, ...]) -> Person:
        """Exchange's own addresses, such as /O=FIRM/CN=ANA, are never shown."""
        address = next((each for each in map(self.text, addresses) if "@" in each), "")
        return Person(tidy(self.text(*names)).strip("'"), tidy(address))

    def inside(self, prefix: str, header: int = _PART_HEADER) -> list["_Properties"]:
        return [
            _Properties(self._file, entry, [*self._path, name], header, self._page)
            for name, entry in sorted(self._entries.items())
            if name.startswith(prefix)
        ]


def _charset(page: int) -> str:
    return _CHARSETS.get(page, f"cp{page}")


def parse_outlook(file: IO[bytes], depth: int = 0) -> Letter:
    with olefile.OleFileIO(file) as opened:
        return _letter(_Properties(opened, opened.root, [], _TOP_HEADER, 0), depth)


def _letter(message: _Properties, depth: int) -> Letter:
    letter = _headed(message)
    for part in message.inside("__attach_version"):
        _attach(part, letter, depth)
    if message.text(_CLASS).lower() == "ipm.note.smime":
        letter.attachments, letter.omitted = [], [ENCRYPTED]
    letter.bodies = letter.bodies or _bodies(message, letter)
    return letter


def _headed(message: _Properties) -> Letter:
    """Mail that came from outside has its headers too, and only they know the sender's day."""
    headers = message.text(_HEADERS).removeprefix("Microsoft Mail Internet Headers Version 2.0")
    letter = headed(HeaderParser().parsestr(headers.lstrip()))
    letter.subject = tidy(message.text(_SUBJECT)) or letter.subject
    if not letter.id:
        letter.set_ids(*map(message.text, _IDS))
    if not letter.people["from"] and any(sender := message.person(_SENDER_NAME, _SENDER_ADDRESS)):
        letter.people["from"] = [sender]
    recipients: dict[str, list[Person]] = {}
    for each in message.inside("__recip_version"):
        role = _ROLES.get(each.numbers.get(_ROLE, 1) & 3, "to")
        recipients.setdefault(role, []).append(each.person((_NAME,), _ADDRESS))
    letter.people |= recipients
    ticks = message.numbers.get(_SENT) or message.numbers.get(_DELIVERED, 0)
    if not letter.date and 0 < ticks < 2**58:
        sent = datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        letter.date, letter.time = sent.date().isoformat(), sent.timestamp()
    return letter


def _bodies(message: _Properties, letter: Letter) -> list[Body]:
    charset = _charset(message.numbers.get(_INTERNET_CODE_PAGE, 65001))
    if html := text_of(message.data(_HTML).rstrip(b"\0"), charset) or message.text(_HTML):
        return [Body("html", html)]
    plain = message.text(_PLAIN).replace("\r\n", "\n")
    try:
        rtf = decompress(packed).decode("latin-1") if (packed := message.data(_RTF)) else ""
    except Exception:  # the library raises no narrower kind
        letter.omitted.append("a damaged RTF body")
        rtf = ""
    is_plain = not rtf or (plain and "\\fromtext" in rtf[:200])
    return [Body("plain", plain) if is_plain else Body("rtf", rtf)]


def _attach(part: _Properties, letter: Letter, depth: int) -> None:
    name, data = tidy(part.text(*_FILE_NAME)) or "attachment", part.data(_DATA)
    inner = part.inside(f"__substg1.0_{_DATA:04x}000d", _ENCLOSED_HEADER)
    if inner and depth >= MAX_DEPTH:
        letter.omitted.append(TOO_DEEP)
    elif inner and inner[0].numbers:
        letter.enclosed.append(_letter(inner[0], depth + 1))
    elif part.text(_MIME_TYPE) == "multipart/signed":
        signed = parse_mime(data, depth)
        letter.bodies += signed.bodies
        letter.attachments += signed.attachments
        letter.enclosed += signed.enclosed
        letter.omitted += signed.omitted
    elif data:
        letter.attachments.append(Attachment(name, data, part.text(_CONTENT_ID)))
    else:
        letter.omitted.append("attachments that are links or embedded objects")
