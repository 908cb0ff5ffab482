"""Split text into sentences."""

from collections.abc import Iterator

import regex

MAX_SENTENCE_CHARACTERS = 700

ABBREVIATION = r"\p{Lu}|St|Mt|Ft|Mrs?|Ms|Dr|Prof|Rev|Gen|Col|Lt|Sgt|Capt|Jr|Sr|Bros|No|Op|Vol|Fig"
_BOUNDARY = regex.compile(
    rf"""
      [.!?؟।](?<!\b(?:{ABBREVIATION}|vs?|ca?|e\.g|i\.e)\ ?\.)["'”’»)\]]*(?=\s+[^\s\p{{Ll}},;:)])
    | [。！？][”’」』）]*
    | \n(?=[^\S\n]*+(?:\n|(?:[-*•]|\d+[.)])\s))  # before an empty line or a list item
    | \n(?<![^\n]{{50}}\n)(?!\p{{Ll}})  # after a line too short to have been wrapped
    """,
    regex.VERBOSE,
)
_PIECE = regex.compile(
    rf"\S.{{0,{MAX_SENTENCE_CHARACTERS}}}(?<=\S)(?!\S)|\S{{1,{MAX_SENTENCE_CHARACTERS}}}",
    regex.DOTALL,
)


def split_sentences(text: str, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each sentence in text[:end]. One that runs on is cut at a space."""
    end = len(text) if end is None else end
    start = 0
    for stop in [*(match.end() for match in _BOUNDARY.finditer(text, 0, end)), end]:
        yield from (piece.span() for piece in _PIECE.finditer(text, start, stop))
        start = stop


def group_sentences(text: str, size: int) -> list[tuple[int, int]]:
    """Return the offsets of runs of whole sentences, each of at most `size` characters."""
    spans: list[tuple[int, int]] = []
    for start, end in split_sentences(text):
        if spans and end - spans[-1][0] <= size:
            start = spans.pop()[0]
        spans.append((start, end))
    return spans
