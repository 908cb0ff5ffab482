"""Cut text into passages that the default encoder reads to the end."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

from gfmrag.models.encoder import MAX_TOKENS, count_tokens
from gfmrag.text.sentences import split_sentences

PASSAGE_CHARACTERS = 900
SHORT_CHARACTERS = 200
"""A shorter passage says too little to be found or understood by itself."""
_LEAST_TOKENS = 64
"""The room that is given even under a title or a header that leaves less."""
_LINE = regex.compile(
    rf"[^\S\n]{{0,80}}\S(?:[^\n]{{0,{PASSAGE_CHARACTERS - 82}}}\S(?!\S))?\S{{0,80}}[\w.]{{0,40}}"
)


class Piece(NamedTuple):
    """A sentence or a line, which is not cut further."""

    start: int
    end: int
    tokens: int


def room_under(*frame: str) -> int:
    return max(MAX_TOKENS - 2 - sum(map(count_tokens, frame)), _LEAST_TOKENS)


def pieces(text: str, offset: int, room: int, is_verbatim: bool = False) -> Iterator[Piece]:
    """Yield the sentences or lines of a paragraph that starts at `offset`."""
    spans = (line.span() for line in _LINE.finditer(text)) if is_verbatim else split_sentences(text)
    for start, end, tokens in (piece for span in spans for piece in _halved(text, *span, room)):
        yield Piece(offset + start, offset + end, tokens)


def passage_spans(text: str, parts: Iterable[Piece], room: int) -> list[tuple[int, int]]:
    """Return runs of whole pieces. A new paragraph ends a passage that is half full."""
    runs: list[list[Piece]] = []
    used = 0
    for piece in parts:
        first, last = (runs[-1][0].start, runs[-1][-1].end) if runs else (0, 0)
        fits = runs and used + piece.tokens <= room and piece.end - first <= PASSAGE_CHARACTERS
        half_full = last - first > PASSAGE_CHARACTERS / 2 or used > room * 0.75
        if not fits or (half_full and text.count("\n", last, piece.start) > 1):
            runs.append([])
            used = 0
        runs[-1].append(piece)
        used += piece.tokens
    if len(runs) > 1 and _length(runs[-1]) < SHORT_CHARACTERS:
        runs[-2:] = _balanced(runs[-2], runs[-1], room)
    return [(run[0].start, run[-1].end) for run in runs]


def _balanced(before: list[Piece], tail: list[Piece], room: int) -> list[list[Piece]]:
    """Join a short last passage to the one before, or let it have the end of that."""
    if _tokens(whole := before + tail) <= room:
        return [whole]
    at = len(before)
    while (
        _length(whole[at:]) < SHORT_CHARACTERS <= _length(whole[: at - 1])
        and _tokens(whole[at - 1 :]) <= room
    ):
        at -= 1
    return [whole[:at], whole[at:]]


def _length(run: list[Piece]) -> int:
    return run[-1].end - run[0].start if run else 0


def _tokens(run: list[Piece]) -> int:
    return sum(piece.tokens for piece in run)


def _halved(text: str, start: int, end: int, room: int) -> Iterator[tuple[int, int, int]]:
    """Yield a sentence with its tokens; or if it is too long, its halves."""
    if (tokens := count_tokens(text[start:end])) <= room or end - start < 2:
        yield start, end, tokens
        return
    middle = (start + end) // 2
    space = text.rfind(" ", start + 1, middle + 1)
    middle = start + (len(text[start:middle].rstrip("0123456789.")) or middle - start)
    left, right = (space, space + 1) if space > 0 else (middle, middle)
    yield from _halved(text, start, left, room)
    yield from _halved(text, right, end, room)
