"""Mend the sentences that the end of a column or a page cuts in two."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import regex

from gfmrag.readers.blocks import Block, Heading, Paragraph
from gfmrag.readers.pdf.hyphens import unwrapped
from gfmrag.readers.pdf.layout import ITEM, UNFINISHED
from gfmrag.readers.pdf.page import Placed
from gfmrag.text.labels import caption_label
from gfmrag.text.sentences import split_sentences

_ENDED = regex.compile(r"[.!?:。！？؟][\"”’')\]]*(?:\^\S+|\[[\d, ]+\])?$")
_LEAST_CHARACTERS, _MOST_CHARACTERS = 30, 2_000
_REACH = 12
"""So many footnotes, tables and figures may lie between the halves, on each page."""


def flowed(pages: Sequence[Sequence[Placed]]) -> list[Block]:
    """Move the end of each sentence to the paragraph in which it begins."""
    done: list[Placed] = []
    for page in pages:
        for at, after in enumerate(page):
            tail = done[-2 * _REACH :]
            found = _beginning(tail, after) if _is_prose(after) else None
            if found is None or (tail[found].block.page != after.block.page and at > _REACH):
                done.append(after)
                continue
            place = len(done) - len(tail) + found
            done[place], rest = _mended(done[place], after)
            done += rest
    return [placed.block for placed in done]


def _is_prose(placed: Placed) -> bool:
    block = placed.block
    return isinstance(block, Paragraph) and placed.size > 0 and not caption_label(block.text)


def _beginning(tail: Sequence[Placed], after: Placed) -> int | None:
    """Look back, past floats and small print, for a paragraph that breaks off."""
    for at in reversed(range(len(tail))):
        before = tail[at]
        if isinstance(before.block, Heading):
            return None
        if _is_prose(before) and before.size > 0.95 * after.size:
            return at if _runs_on(before, after) else None
    return None


def _runs_on(before: Placed, after: Placed) -> bool:
    a, b = cast(Paragraph, before.block), cast(Paragraph, after.block)
    first, page = a.page or 0, b.page or 0
    turns = page - (a.last_page or first)
    is_next_column = after.box.left > before.box.right and after.box.top < before.box.bottom
    if not (turns == 1 or (is_next_column and b.page == a.page)) or page > first + 2:
        return False
    if before.size > 1.05 * after.size or len(a.text) < _LEAST_CHARACTERS or ITEM.match(b.text):
        return False
    if _ENDED.search(a.text[-40:]):
        return b.text[0].islower() and a.text.endswith(".") and before.is_full  # after "e.g."
    is_sentence = any(mark in b.text for mark in ".!?。؟") and not b.text.isupper()
    is_open = bool(UNFINISHED.search(a.text[-8:]))
    return b.text[0].islower() or (is_sentence and (is_open or before.is_full))


def _mended(before: Placed, after: Placed) -> tuple[Placed, list[Placed]]:
    """On one page the paragraphs become one. From the next, only a sentence's end is taken."""
    a, b = cast(Paragraph, before.block), cast(Paragraph, after.block)
    end = len(b.text)
    if a.page != b.page:
        end = next(iter(split_sentences(b.text[:_MOST_CHARACTERS])), (0, end))[1]
    taken, rest = b.text[:end], b.text[end:].strip()
    moved = tuple(link for link in b.links if not rest or link.text in taken)
    whole = replace(
        a,
        text=unwrapped([a.text, taken]),
        links=a.links + moved,
        last_page=b.page if a.page != b.page else None,
    )
    if not rest:
        return after._replace(block=whole), []
    left = replace(b, text=rest, links=tuple(link for link in b.links if link not in moved))
    return before._replace(block=whole), [after._replace(block=left)]
