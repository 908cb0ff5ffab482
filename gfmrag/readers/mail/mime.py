"""Internet mail, as .eml files and mailboxes hold it."""

import email
import mimetypes
import quopri
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from email.message import Message
from email.utils import parsedate_to_datetime

import regex

from gfmrag.readers.mail.letter import (
    ENCRYPTED,
    MAX_DEPTH,
    TOO_DEEP,
    Attachment,
    Body,
    Letter,
    header_text,
    people_in,
    text_of,
)
from gfmrag.text.dates import find_date

_SEPARATOR = regex.compile(rb"From (?:\S+ +(?:\w{3},? .{0,20}\d:\d\d.*)?|-)\s*")
_ESCAPED = regex.compile(rb">+From ")
_PADDED_BREAK = regex.compile(rb"=[ \t]++(?=\r?\n)")
_ARMOUR = regex.compile(r"(?s)-----BEGIN PGP (MESSAGE|SIGNATURE)-----.*?(?:-----END PGP \1-----|$)")
_SIGNATURE = regex.compile(r"application/(?:x-)?(?:pgp|pkcs7)-signature")
_TEXTS = ("text/plain", "text/html", "text/rtf", "text/enriched", "message/delivery-status")


def split_mailbox(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike `mailbox`, this takes no sentence that starts with "From" for a new message."""
    message: list[bytes] = []
    for line in lines:
        if _SEPARATOR.fullmatch(line.removeprefix(b"\xef\xbb\xbf")):
            yield from [b"".join(message)] * any(map(bytes.strip, message))
            message = []
        else:
            message.append(line[1:] if _ESCAPED.match(line) else line)
    yield from [b"".join(message)] * any(map(bytes.strip, message))


def parse_mime(data: bytes, depth: int = 0) -> Letter:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = text_of(data, "utf-16").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    try:
        return _letter(email.message_from_bytes(data.removeprefix(b"\xef\xbb\xbf").lstrip()), depth)
    except RecursionError:
        return Letter(omitted=["a message whose parts are nested too deeply"])


def headed(message: Message) -> Letter:
    """Return a letter with just what the headers say."""
    letter = Letter(header_text(_header(message, "subject")))
    letter.people = {key: people_in(_header(message, key)) for key in ("from", "to", "cc", "bcc")}
    letter.set_ids(*(_header(message, key) for key in ("message-id", "in-reply-to", "references")))
    letter.date = find_date(written := _header(message, "date"))
    with suppress(ValueError, OverflowError):
        sent = parsedate_to_datetime(written)
        letter.date = sent.date().isoformat()
        letter.time = sent.replace(tzinfo=sent.tzinfo or UTC).timestamp()
    return letter


def _header(message: Message, name: str) -> str:
    values = [str(value) for key, value in message.raw_items() if key.lower() == name]
    written = ", ".join(values if name in ("to", "cc", "bcc") else values[:1])
    return " ".join(text_of(written.encode(errors="surrogateescape"), "utf-8").split())


def _letter(message: Message, depth: int) -> Letter:
    letter = headed(message)
    _take(message, letter, depth)
    return letter


def _take(part: Message, letter: Letter, depth: int) -> None:
    kind = part.get_content_type()
    if kind == "multipart/encrypted" or kind.endswith("pkcs7-mime"):
        is_signed = part.get_param("smime-type") == "signed-data"
        letter.omitted.append("mail sealed inside its signature" if is_signed else ENCRYPTED)
    elif kind in ("message/rfc822", "message/global") and part.is_multipart():
        _enclose(part, letter, depth + 1)
    elif kind == "multipart/alternative" and _parts(part):
        _take_best(_parts(part), letter, depth)
    elif kind == "message/delivery-status":
        fields = (f"{key}: {value}" for each in _parts(part) for key, value in each.items())
        letter.bodies.append(Body("plain", "\n".join(fields)))
    elif part.is_multipart():
        for each in _parts(part):
            _take(each, letter, depth)
    elif not _SIGNATURE.fullmatch(kind):
        _take_content(part, letter)


def _parts(part: Message) -> list[Message]:
    payload = part.get_payload() if part.is_multipart() else []
    return [each for each in payload if isinstance(each, Message)]


def _enclose(part: Message, letter: Letter, depth: int) -> None:
    if depth > MAX_DEPTH:
        letter.omitted.append(TOO_DEEP)
        return
    for inner in _parts(part):
        if not inner.keys() and _header(part, "content-transfer-encoding").lower() == "base64":
            inner["content-transfer-encoding"] = "base64"  # forbidden here, but common
            letter.enclosed.append(parse_mime(_data(inner), depth))
        else:
            letter.enclosed.append(_letter(inner, depth))


def _take_best(alternatives: list[Message], letter: Letter, depth: int) -> None:
    """The body is read once, as HTML if it can be. Files count in whichever form they stand."""
    forms = [Letter() for _ in alternatives]
    for part, form in zip(alternatives, forms, strict=True):
        _take(part, form, depth)
        letter.attachments += form.attachments
        letter.enclosed += form.enclosed
        letter.omitted += form.omitted
    letter.bodies += max(reversed(forms), key=_richness).bodies


def _richness(form: Letter) -> int:
    said = (b for b in form.bodies if regex.sub(r"<(?!img)[^<>]*>", "", b.text).strip())
    return max((2 if body.kind == "html" else 1 for body in said), default=0)


def _data(part: Message) -> bytes:
    if _header(part, "content-transfer-encoding").lower() == "quoted-printable":
        del part["content-transfer-encoding"]  # the library's decoder takes no padded line ends
        return quopri.decodestring(_PADDED_BREAK.sub(b"=", _data(part)))
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _file_name(part: Message) -> str:
    named = Message()  # with headers that are not ASCII decoded
    for key in ("content-type", "content-disposition"):
        named[key] = _header(part, key)
    with suppress(ValueError, TypeError):
        return header_text(named.get_filename() or "")
    return ""


def _take_content(part: Message, letter: Letter) -> None:
    kind, name, data = part.get_content_type(), _file_name(part), _data(part)
    charset = part.get_content_charset()
    is_text = kind in _TEXTS or kind.startswith("multipart/")  # one whose boundary is missing
    if name or not is_text or part.get_content_disposition() == "attachment":
        name = name or "attachment"
        name += "" if "." in name else mimetypes.guess_extension(kind) or ""
        if charset and kind in ("text/plain", "text/csv"):
            data = text_of(data, charset).encode()
        letter.attachments.append(Attachment(name, data, _header(part, "content-id").strip("<>")))
    elif kind == "text/rtf":
        letter.bodies.append(Body("rtf", data.decode("latin-1")))
    elif kind == "text/html":
        letter.bodies.append(Body("html", text_of(data, charset)))
    else:
        text = regex.sub(r"\r\n?", "\n", text_of(data, charset))
        letter.omitted += [ENCRYPTED] * ("-----BEGIN PGP MESSAGE-----" in text)
        if str(part.get_param("format")).lower() == "flowed":
            text = _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
        letter.bodies.append(Body("plain", _ARMOUR.sub("", text)))


def _unflowed(text: str, drops_space: bool) -> str:
    """Join the lines that end in a space (RFC 3676)."""
    parts: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_depth:
            parts.append("\n" + ">" * depth + " " * (depth > 0 or words.startswith(">")))
        flows = words.endswith(" ") and words != "-- "
        parts.append(words[:-1] if flows and drops_space else words)
        open_depth = depth if flows else None
    return "".join(parts)
