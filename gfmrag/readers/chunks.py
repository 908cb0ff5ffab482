"""Cut text and tables into documents that the default encoder reads to the end."""

from collections.abc import Iterator
from dataclasses import replace

from gfmrag.models.encoder import MAX_TOKENS, count_tokens
from gfmrag.records import Table
from gfmrag.text.sentences import split_sentences

PASSAGE_CHARACTERS = 900
_LEAST_TOKENS = 64
"""The room that is given even under a title or a header that leaves less."""

Span = tuple[int, int]


def _room(*frame: str) -> int:
    return max(MAX_TOKENS - 2 - sum(map(count_tokens, frame)), _LEAST_TOKENS)


def passage_spans(title: str, text: str) -> list[Span]:
    """Return runs of whole sentences. A new paragraph ends a passage that is half full."""
    room, used = _room(title), 0
    spans: list[Span] = []
    for start, end, tokens in (p for s in split_sentences(text) for p in _pieces(text, *s, room)):
        first, last = spans[-1] if spans else (0, 0)
        fits = spans and used + tokens <= room and end - first <= PASSAGE_CHARACTERS
        half_full = last - first > PASSAGE_CHARACTERS / 2 or used > room * 0.75
        if fits and not (half_full and text.count("\n", last, start) > 1):
            spans[-1], used = (first, end), used + tokens
        else:
            spans.append((start, end))
            used = tokens
    return spans


def _pieces(text: str, start: int, end: int, room: int) -> Iterator[tuple[int, int, int]]:
    """Yield a sentence with its tokens; or if it is too long, its halves."""
    if (tokens := count_tokens(text[start:end])) <= room or end - start < 2:
        yield start, end, tokens
        return
    middle = (start + end) // 2
    space = text.rfind(" ", start + 1, middle + 1)
    left, right = (space, space + 1) if space > 0 else (middle, middle)
    yield from _pieces(text, start, left, room)
    yield from _pieces(text, right, end, room)


def row_runs(title: str, table: Table) -> Iterator[tuple[Table, int]]:
    """Yield runs of whole rows, each under the header, with how many rows come before it."""
    if not table.rows:
        yield table, 0
    room, first, used = _room(title, replace(table, rows=()).text), 0, 0
    sizes = (count_tokens(Table.ROW_MARK + Table.CELL_GAP.join(row)) for row in table.rows)
    for at, tokens in enumerate([*sizes, room + 1]):
        if at > first and used + tokens > room:
            yield replace(table, rows=table.rows[first:at]), first
            first, used = at, 0
        used += tokens
