"""Cut a file's lines at its named parts: definitions, sections or keys."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import accumulate

from gfmrag.models.encoder import count_tokens
from gfmrag.readers.blocks import Block, Heading
from gfmrag.readers.chunker.passages import PASSAGE_CHARACTERS, SHORT_CHARACTERS
from gfmrag.readers.chunker.sections import HEADING_CHARACTERS, TRAIL
from gfmrag.readers.source import TITLE_CHARACTERS, Source, tidy

Record = dict[str, str | tuple[str, ...]]
_JOINED_CHARACTERS, _JOINED_TOKENS = 600, 180
"""Joined symbols make one passage, so that its title names only what is in it."""
_FEW_LISTS = 20
"""A short list stands apart only at the top of a file that has no more symbols than this."""
_SCRAP = 60
"""So few characters, such as a closing bracket, are no passage even beside a full one."""


@dataclass(slots=True)
class Symbol:
    """A named part of a file, on the lines from `start` up to `stop`, counted from 0.

    Attributes:
        whole_up_to: with more characters, it is cut at its members.
        records: each with its line, if it is a list of like records.
    """

    name: str
    start: int
    stop: int
    members: list["Symbol"] = field(default_factory=list)
    whole_up_to: int = PASSAGE_CHARACTERS
    records: Sequence[tuple[int, Record]] = ()


@dataclass(frozen=True, slots=True)
class Span:
    """Lines inside the symbols of `trail`, which hold the whole symbols of `names`."""

    trail: tuple[str, ...]
    names: tuple[str, ...]
    start: int
    stop: int
    records: Sequence[tuple[int, Record]] = ()

    def headings(self, line: int | None = None, place: str | None = None) -> list[Block]:
        """Start a section. The chunker takes only so many headings in a row, so outer ones join."""
        own = ", ".join(dict.fromkeys(filter(None, self.names)))
        names = [name for name in (*self.trail, own) if name] or [""]
        if len(names) > TRAIL:
            names[: 1 - TRAIL] = [_end_of(".".join(names[: 1 - TRAIL]), HEADING_CHARACTERS)]
        return [
            Heading(_start_of(name, HEADING_CHARACTERS), level, line=line, place=place)
            for level, name in enumerate(names, 1)
        ]


def path_title(source: Source) -> str:
    """Return the file's path from the folder that was given."""
    is_inside = source.root in source.path.parents
    path = source.path.relative_to(source.root).as_posix() if is_inside else source.path.name
    return _end_of(tidy(path), TITLE_CHARACTERS)


def spans_of(lines: Sequence[str], symbols: Sequence[Symbol]) -> list[Span]:
    """Return spans in order, such that each line with text is in just one."""
    offsets = [*accumulate((len(line.strip()) for line in lines), initial=0)]
    cutter = _Cutter(offsets, cache(lambda at: count_tokens(lines[at])))
    spans: list[Span] = []
    for span in cutter.cut((), symbols, 0, len(lines)):
        if spans and cutter.can_join(spans[-1], span):
            span = _joined(spans.pop(), span)
        spans.append(span)
    return spans


@dataclass(frozen=True, slots=True)
class _Cutter:
    """`offsets` has the characters before each line, without indentation, and `tokens` its own."""

    offsets: Sequence[int]
    tokens: Callable[[int], int]

    def size(self, part: Span | Symbol) -> int:
        return self.offsets[part.stop] - self.offsets[part.start]

    def cut(
        self, trail: tuple[str, ...], symbols: Sequence[Symbol], start: int, stop: int
    ) -> Iterator[Span]:
        """A line that two symbols share goes with the first."""
        for found in symbols:
            symbol = replace(found, start=max(found.start, start), stop=min(found.stop, stop))
            if symbol.start >= symbol.stop:
                continue
            yield from self._between(trail, start, symbol.start)
            if (trail or len(symbols) > _FEW_LISTS) and self.size(symbol) < SHORT_CHARACTERS:
                symbol.records = ()
            if symbol.members and not symbol.records and self.size(symbol) > symbol.whole_up_to:
                yield from self.cut(
                    (*trail, symbol.name), symbol.members, symbol.start, symbol.stop
                )
            else:
                yield Span(trail, (symbol.name,), symbol.start, symbol.stop, symbol.records)
            start = symbol.stop
        yield from self._between(trail, start, stop)

    def _between(self, trail: tuple[str, ...], start: int, stop: int) -> list[Span]:
        return [Span(trail, (), start, stop)] * (self.offsets[stop] > self.offsets[start])

    def can_join(self, one: Span, other: Span) -> bool:
        if one.records or other.records:
            return False
        if self._is_scrap(one) and other.trail[: len(one.trail)] == one.trail:
            return True
        if self._is_scrap(other) and one.trail[: len(other.trail)] == other.trail:
            return True
        sizes = self.size(one), self.size(other)
        return (
            one.trail == other.trail
            and min(sizes) < SHORT_CHARACTERS
            and sum(sizes) <= _JOINED_CHARACTERS
            and sum(map(self.tokens, range(one.start, other.stop))) <= _JOINED_TOKENS
        )

    def _is_scrap(self, span: Span) -> bool:
        return not span.names and self.size(span) < _SCRAP


def _joined(one: Span, other: Span) -> Span:
    if one.trail == other.trail:
        return Span(one.trail, one.names + other.names, one.start, other.stop)
    inner = max(one, other, key=lambda span: len(span.trail))
    return replace(inner, start=one.start, stop=other.stop)


def _start_of(text: str, size: int) -> str:
    text = tidy(text[: 2 * size])
    return text if len(text) <= size else text[: size - 1] + "…"


def _end_of(text: str, size: int) -> str:
    return text if len(text) <= size else "…" + text[1 - size :]
