"""Configuration, logs and code that has no grammar here, as text that is cut between lines."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from gfmrag.readers.blocks import Block, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.code.outline import Symbol, path_title, spans_of
from gfmrag.readers.source import Source
from gfmrag.records import Document
from gfmrag.text.dates import find_date

_ESCAPE = regex.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][0-9A-Z]|[78=>])"
)
_WITH_SECTIONS = (".ini", ".cfg", ".conf", ".toml", ".service")
_SECTION = regex.compile(r"\[\[?([^\[\],]+)\]\]?\s*(?:[#;].*)?")
_CTIME = regex.compile(r"\b([A-Z][a-z]{2}) +(\d\d?) \d\d:\d\d:[\d.]+ (?:[A-Z]{3,4} )?(\d{4})\b")
_STAMP_CHARACTERS = 80
"""A log's entry has its date this near its start."""


def read_verbatim(source: Source) -> list[Document]:
    lines = without_escapes(source.text()).split("\n")
    suffix = source.path.suffix.lower()
    if suffix == ".log":
        return compose(source, path_title(source), _days(lines))
    return by_line(source, lines, _sections(lines) if suffix in _WITH_SECTIONS else ())


def by_line(source: Source, lines: Sequence[str], symbols: Sequence[Symbol] = ()) -> list[Document]:
    blocks: list[Block] = []
    for span in spans_of(lines, symbols):
        blocks += *span.headings(span.start + 1), _paragraph(lines, span.start, span.stop)
    return compose(source, path_title(source), blocks)


def without_escapes(text: str) -> str:
    """Drop the codes that tell a terminal of colours, links and the cursor."""
    return _ESCAPE.sub("", text)


def with_comments(lines: Sequence[str], start: int) -> int:
    """Return the first line of the comments that stand directly above a line."""
    while start and lines[start - 1].lstrip().startswith(("#", ";")):
        start -= 1
    return start


def _paragraph(lines: Sequence[str], start: int, stop: int, date: str = "") -> Paragraph:
    return Paragraph("\n".join(lines[start:stop]), is_verbatim=True, line=start + 1, date=date)


def _sections(lines: Sequence[str]) -> list[Symbol]:
    starts, is_quoted = [], False
    for at, line in enumerate(lines):
        if not is_quoted and (found := _SECTION.fullmatch(line)):
            starts.append((with_comments(lines, at), found[1].strip()))
        is_quoted ^= (line.count('"""') + line.count("'''")) % 2 == 1
    ends = pairwise([*starts, (len(lines), "")])
    return [Symbol(name, start, stop) for (start, name), (stop, _) in ends]


def _days(lines: Sequence[str]) -> Iterator[Block]:
    """A line with no date, or an indented one as in a traceback, belongs to the entry above."""
    start, day = 0, ""
    for at, line in enumerate(lines):
        stamp = "" if line[:1].isspace() else _CTIME.sub(r"\1 \2, \3", line[:_STAMP_CHARACTERS])
        if (date := find_date(stamp)) and date != day:
            yield from (_paragraph(lines, start, at, day), Heading("", 1)) if day else ()
            start, day = at if day else 0, date
    yield _paragraph(lines, start, len(lines), day)
