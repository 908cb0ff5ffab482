"""SubRip and WebVTT files."""

import html
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import regex

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.files import read_text
from gfmrag.readers.inline import superscript
from gfmrag.readers.media.decoding import clock
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document

_TIMES = r"[ \t]*(?:(\d{1,3}):)?(\d\d?):(\d\d?)(?:[.,](\d+))?[ \t]*-->.*\n"
_NEXT_CUE = r"(?:\d+[ \t]*\n)?[ \t]*[\d:.,]{3,16}[ \t]*-->"
_CUE = regex.compile(
    rf"^{_TIMES}(?:[ \t]\n(?=.*<c>))?((?:(?!{_NEXT_CUE})[^\S\n]*\S.*\n)*)", regex.M
)
_TIMED = regex.compile(r"(?m)^[ \t]*\d[\d:.,]*[ \t]*-->")
_MARKUP = regex.compile(
    r"(?i)</?(?:[a-z]+(?:\.[\w.-]+)?|(?:font|lang|v|span)[ .][^<>\n]*|[\d:]+\.\d{3})>"
    r"|\{\\[^{}\n]*\}"
)
_RAISED = regex.compile(r"<sup>([^<>]*)</sup>")
_VOICE = regex.compile(r"<v(?:\.[\w.-]+)? +([^<>\n]{1,80})>")
_NAMED = regex.compile(r"(?:- ?|>> ?)?(\p{Lu}[\p{L}.'’-]*(?: [\p{Lu}\d][\p{L}\d.'’-]*){0,2}): ")
_SENTENCE_END = regex.compile(r"(?<!\b(?:Mrs?|Ms|Dr|St)|\.)[.!?。！？♪][\"'”’)\]]*$")
_PAUSE_SECONDS, _MAX_SENTENCE = 20, 600


class _Line(NamedTuple):
    """Its `voice` is the speaker that a WebVTT tag names."""

    start: float
    text: str
    voice: str


def read_subtitles(path: Path) -> list[tuple[float, str]]:
    """Return each line with the second at which it starts."""
    return [(line.start, line.text) for line in _lines(read_text(path), str(path))]


def read_subtitle_file(source: Source) -> list[Document]:
    """Read subtitles that have no clip. A passage is cited by the time at which it starts."""
    paragraphs, last = [], ""
    for speaker, lines in _sentences(_lines(source.text(), source.name)):
        text = " ".join(line.text for line in lines)
        label = f"{speaker}: " if speaker != last and lines[0].voice else ""
        paragraphs.append(Paragraph(label + text, place=clock(lines[0].start), speaker=speaker))
        last = speaker
    return compose(source, source.title, paragraphs)


def _lines(text: str, name: str) -> list[_Line]:
    """Rolling captions repeat their lines, which are given once."""
    cues = _CUE.findall(text + "\n")
    is_empty = not text.strip() or text.startswith("WEBVTT")
    if len(cues) < len(_TIMED.findall(text)) or not (cues or (is_empty and "-->" not in text)):
        raise InputError(
            f"{name} is not in the SubRip or WebVTT format. Start each subtitle with a blank line "
            "and its times, as in 00:01:02,000 --> 00:01:05,000."
        )
    lines: list[_Line] = []
    for hours, minutes, seconds, fraction, said in cues:
        start = 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        parts = ["", *_VOICE.split(_RAISED.sub(lambda found: superscript(found[1]), said))]
        for voice, words in zip(parts[::2], parts[1::2], strict=True):
            for line in map(tidy, html.unescape(_MARKUP.sub("", words)).split("\n")):
                new = _Line(start, line, tidy(html.unescape(voice)))
                is_again = lines and lines[-1].text == line
                if line and not (is_again and len({lines[-1].voice, new.voice} - {""}) < 2):
                    lines.append(new)
    return sorted(lines, key=lambda line: line.start)


def _sentences(lines: list[_Line]) -> Iterator[tuple[str, list[_Line]]]:
    """Join lines up to the end of a sentence, a change of speaker, or a long pause."""
    speaker, size = "", 0
    held: list[_Line] = []
    for line in lines:
        named = line.voice or (found[1] if (found := _NAMED.match(line.text)) else speaker)
        if held and (
            named != speaker
            or size > _MAX_SENTENCE
            or line.start - held[-1].start > _PAUSE_SECONDS
            or _SENTENCE_END.search(held[-1].text)
        ):
            yield speaker, held
            held, size = [], 0
        speaker, size = named, size + len(line.text)
        held.append(line)
    if held:
        yield speaker, held
