"""Tie tables and figures to the words that describe them."""

from collections.abc import Sequence
from dataclasses import replace

from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.source import opening, tidy
from gfmrag.text.labels import caption_label

_CAPTION_CHARACTERS = 200
_REACH = 4


def with_captions(blocks: list[Block]) -> list[Block]:
    """Move each caption into the table or the figure beside it, on the file's usual side."""
    taken: set[int] = set()
    for form, kind, usual in ((Grid, "table", -1), (Figure, "image", 1)):
        places = [at for at, block in enumerate(blocks) if isinstance(block, form)]
        found = {
            side: {at: _caption(blocks, at, side, kind) for at in places}
            for side in (usual, -usual)
        }
        for side in sorted(found, key=lambda side: -sum(map(bool, found[side].values()))):
            for at in [at for at in places if found[side][at] and at + side not in taken]:
                found[-side][at] = ""
                caption = found[side][at]
                blocks[at] = _captioned(blocks[at], caption)
                if kind == "image" or len(caption) <= _CAPTION_CHARACTERS:
                    taken.add(at + side)
    kept = [block for at, block in enumerate(blocks) if at not in taken]
    for at in range(1, len(kept)):
        before, block = kept[at - 1 : at + 1]
        if isinstance(before, Grid) and isinstance(block, Grid) and before.page != block.page:
            goes_on = block.table.columns == before.table.columns and not (
                block.table.name or block.place
            )
            kept[at] = _captioned(block, before.table.name) if goes_on else block
    return kept


def _caption(blocks: Sequence[Block], at: int, side: int, kind: str) -> str:
    other = blocks[at + side] if 0 <= at + side < len(blocks) else None
    if not isinstance(other, Paragraph) or other.page != blocks[at].page:
        return ""
    label = caption_label(other.text)
    return other.text if (label.kind == kind if label else other.is_caption) else ""


def _captioned(block: Block, caption: str) -> Block:
    if isinstance(block, Grid):
        name = " ".join(f"{opening(caption, _CAPTION_CHARACTERS)} {block.table.name}".split())
        return replace(block, table=replace(block.table, name=name))
    if isinstance(block, Figure):
        return replace(block, caption=f"{caption}\n{block.caption}".strip())
    return block


def words_around(blocks: Sequence[Block], at: int) -> str:
    """Return the end of the prose before a figure, and the start of that after it."""
    found = []
    for side in (blocks[max(at - _REACH, 0) : at][::-1], blocks[at + 1 : at + 1 + _REACH]):
        near = next((b for b in side if isinstance(b, Paragraph | Heading)), None)
        is_prose = isinstance(near, Paragraph) and near.page == blocks[at].page
        found.append(near.text if near and is_prose else "")
    end = opening(found[0][: -_CAPTION_CHARACTERS - 2 : -1], _CAPTION_CHARACTERS)[::-1]
    return tidy(f"{end} {opening(found[1], _CAPTION_CHARACTERS)}")
