"""Tell what a sender wrote from what they quote or forward, and who wrote that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.mail.body import Line
from gfmrag.readers.source import tidy
from gfmrag.text.dates import find_date

_FORWARD = regex.compile(
    r"(?i)-{2,} ?(?:forwarded|weitergeleitete|message transféré|mensaje reenviado).{0,80}"
    r"|begin forwarded message:"
)
_RULE = regex.compile(r"-{2,} ?\p{L}[\p{L} ’']{3,30}-{2,}|[_-]{20,}")
_ORIGINAL = regex.compile(r"(?i)-+ ?original message ?-+")
_FIELD = regex.compile(
    r"(?i)\*?(?:(?P<from>from|von|de|van|da|från|fra|发件人|差出人)"
    r"|(?P<date>sent|date|gesendet|datum|envoyé|enviado(?: el)?|fecha|verzonden|inviato|data"
    r"|skickat|sendt|发送时间|送信日時)|to|b?cc|subject|reply-to|importance|an|betreff|à|objet"
    r"|para|asunto|assunto|aan|onderwerp|a|oggetto|till?|[äe]mne|收件人|抄送|主题|宛先|件名)"
    r"\s?[:：]\*?\s*(?P<value>.*)"
)
_VERB = r"wrote|writes|a écrit|escribió|escreveu|ha scritto|schrieb|schreef|skrev|写道"
_OPENING = regex.compile(r"(?:On|At|Le|El|Em|Il|Am|Op|Den) ")
_ATTRIBUTION = regex.compile(rf".*(?:{_VERB})\s?[:：]|(?:Am|Op|Den) .*\d.* (?:{_VERB}) .*:")
_ADDRESS = regex.compile(r"[<\[(]\s?(?:mailto:)?([^\s<>\[\]()]+@[^\s<>\[\]()]+).*")
_WHEN = regex.compile(r".*\d(?:\s?[AaPp]\.?[Mm]\b\.?| Uhr)?(?: [A-Z]{3,4}(?=,))?[,)]*\s|On [^,]*, ")
_MAX_LINE, _MAX_FIELDS, _MAX_WRAPPED = 300, 30, 6


@dataclass(frozen=True, slots=True, eq=False)
class Voice:
    """The writer of a part of a message. `heading` is what introduces their words."""

    speaker: str = ""
    date: str = ""
    heading: str = ""
    is_own: bool = False
    is_forwarded: bool = False


def voiced(lines: Sequence[Line], own: Voice, is_forward: bool) -> list[tuple[Voice, Block]]:
    """Return the paragraphs and other blocks of a body, each with its writer."""
    found: list[tuple[Voice, Block]] = []
    for voice, run in groupby(_voices(lines, own, is_forward), lambda each: each[0]):
        for is_text, group in groupby((line for _, line in run), lambda e: bool(e.text.strip())):
            if is_text:
                found.append((voice, _paragraph(list(group), voice)))
            else:
                found += ((voice, line.block) for line in group if line.block)
    return found


def _paragraph(lines: Sequence[Line], voice: Voice) -> Paragraph:
    """Where nobody is named, the signs stay: they may be a prompt, or mean "more than"."""
    text = "\n".join((each.marks * (not voice.heading) + each.text).rstrip() for each in lines)
    return Paragraph(text.strip(), links=tuple(link for each in lines for link in each.links))


def _voices(lines: Sequence[Line], own: Voice, is_forward: bool) -> Iterator[tuple[Voice, Line]]:
    voices, at = {0: own}, 0
    while at < len(lines):
        line = lines[at]
        if found := _header(lines, at) or _attribution(lines, at):
            start, (at, speaker, date) = at, found
            heading = "\n".join(each.text.strip() for each in lines[start:at] if not each.is_blank)
            above = voices.get(line.depth, own)
            forwards = above.is_own and bool(is_forward or _FORWARD.match(heading))
            if (following := _next_said(lines, at)) is None:
                yield from ((above, each) for each in lines[start:at])
                continue
            depth = lines[following].depth
            voices.pop(depth + 1, None)
            voices[depth] = Voice(speaker, date, heading, False, forwards or above.is_forwarded)
            continue
        if line.depth not in voices:
            voices[line.depth] = Voice(is_forwarded=is_forward)
        yield voices[line.depth], line
        at += 1


def _next_said(lines: Sequence[Line], start: int, reach: int = 12) -> int | None:
    places = range(start, min(start + reach, len(lines)))
    return next((at for at in places if not lines[at].is_blank), None)


def _header(lines: Sequence[Line], start: int) -> tuple[int, str, str] | None:
    """Return the end, sender and date of a block of fields such as Outlook puts over a message."""
    first = lines[start].text.strip()
    is_named = bool(_FORWARD.fullmatch(first) or _ORIGINAL.fullmatch(first))
    is_ruled = is_named or bool(_RULE.fullmatch(first))
    if not (is_ruled or _FIELD.match(first)):
        return None
    values: dict[str, str] = {}
    end = start + is_ruled
    for _ in range(_MAX_FIELDS):
        if (at := _next_field(lines, end, bool(values))) is None:
            break
        found = _FIELD.match(lines[at].text.strip())
        assert found
        key = "from" if found["from"] else "date" if found["date"] else str(at)
        if key in values:
            break
        values[key], end = found["value"][:_MAX_LINE], at + 1
    is_mail = "date" in values or "@" in values.get("from", "")
    if is_named or ("from" in values and is_mail and len(values) > 2):
        return end, _name(values.get("from", "")), _date(values.get("date", ""))
    return None


def _next_field(lines: Sequence[Line], start: int, may_wrap: bool) -> int | None:
    """Pass over blank lines, or over the rest of a field that was wrapped."""
    if (at := _next_said(lines, start)) is not None and _FIELD.match(lines[at].text.strip()):
        return at
    for at in range(start, min(start + _MAX_WRAPPED * may_wrap, len(lines))):
        if _FIELD.match(lines[at].text.strip()):
            return at
        if not regex.search("[@;]", lines[at].text):
            break
    return None


def _attribution(lines: Sequence[Line], start: int) -> tuple[int, str, str] | None:
    """Return the end, writer and date of "On ..., ... wrote:", which may be wrapped."""
    opens, depth = bool(_OPENING.match(lines[start].text.lstrip())), lines[start].depth
    for end in range(start + 1, min(start + (3 if opens else 1), len(lines)) + 1):
        text, last = tidy(" ".join(each.text for each in lines[start:end])), lines[end - 1]
        if last.is_blank or last.depth != depth or len(text) > _MAX_LINE:
            return None
        if end > start + 1 and _OPENING.match(last.text):
            return None
        if text.endswith((":", "：")) and _ATTRIBUTION.fullmatch(text):
            following = _next_said(lines, end)
            is_deeper = following is not None and lines[following].depth > depth
            if is_deeper or (opens and regex.search(r"\d:\d\d|@", text)):
                return end, _writer(text), _date(text)
    return None


def _writer(attribution: str) -> str:
    before, after = regex.split(rf"\s?(?:{_VERB})\s?", attribution.rstrip(":："), maxsplit=1)
    who = after or before
    when = None if after else _WHEN.match(_ADDRESS.sub("", who))
    return _name(who[when.end() if when else 0 :])


def _name(written: str) -> str:
    address = _ADDRESS.search(written)
    return _ADDRESS.sub("", written).strip(" ,\"'*") or (address[1] if address else "")


def _date(written: str) -> str:
    return find_date(regex.sub(r"(?<=\d)\. (?=\p{L})", " ", written))
