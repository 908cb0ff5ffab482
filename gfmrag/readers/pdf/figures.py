"""Cut a page's figures out, and find the words that they are known by."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from gfmrag.readers.blocks import Figure, Heading, Paragraph
from gfmrag.readers.pdf.page import Box, Page, Placed
from gfmrag.readers.source import Source, opening
from gfmrag.text.labels import caption_label

_FIGURE_SIDE = 1_400
"""Figures are cut from a page that is drawn with this many pixels on its longer side."""
_LEAST_FIGURE = 0.015
_LEAST_HEIGHT = 24
_NEARBY_CHARACTERS = 200


def with_figures(source: Source, pdf: Any, page: Page, placed: list[Placed]) -> list[Placed]:
    """Put each figure in its caption's place, or else after the text that is nearest to it."""
    area = page.box.width * page.box.height
    # A picture under a whole page is a background, or a scan.
    boxes = [box for box in page.pictures if _LEAST_FIGURE < box.width * box.height / area < 0.8]
    texts = {
        at: (b.text, box)
        for at, (b, box, *_) in enumerate(placed)
        if isinstance(b, Paragraph | Heading)
    }
    figures: list[tuple[int, Box, Figure]] = []
    for at, (text, box) in texts.items():
        label = caption_label(text)
        if label and label.kind == "image" and (parts := _captioned(box, boxes, page, placed)):
            figures.append((at, Box.around(parts), Figure(None, text, page=page.number)))
            boxes = [other for other in boxes if other not in parts]
    for box in boxes if texts else ():
        at = min(texts, key=lambda at: _distance(texts[at][1], box))
        nearby = opening(texts[at][0], _NEARBY_CHARACTERS)
        figures.append((at, box, Figure(None, nearby=nearby, page=page.number)))
    slots = [[each] for each in placed]
    pictures = _cut_out(source, pdf, page, [box for _, box, _ in figures]) if figures else ()
    for (at, box, figure), picture in zip(figures, pictures, strict=True):
        if picture or figure.caption:
            slots[at] = [
                *slots[at] * (not figure.caption),
                Placed(replace(figure, picture=picture), box),
            ]
    return [each for slot in slots for each in slot]


def _cut_out(source: Source, pdf: Any, page: Page, boxes: Sequence[Box]) -> Iterator[str | None]:
    with closing(pdf[page.number - 1]) as drawn:
        bitmap = drawn.render(scale=_FIGURE_SIDE / max(drawn.get_size()))
        image, convert = bitmap.to_pil(), bitmap.get_posconv(drawn).to_bitmap
        for left, top, right, bottom in map(page.to_file, boxes):
            xs, ys = zip(convert(left, -top), convert(right, -bottom), strict=True)
            cut = Box(
                max(min(xs), 0),
                max(min(ys), 0),
                min(max(xs), image.width),
                min(max(ys), image.height),
            )
            buffer = io.BytesIO()
            if cut.width > 0 < cut.height:
                image.crop(cut).convert("RGB").save(buffer, "JPEG", quality=88)
            yield source.keep_picture(buffer.getvalue())


def _captioned(
    caption: Box, pictures: Sequence[Box], page: Page, placed: Sequence[Placed]
) -> list[Box]:
    """Return what is drawn between a caption and the prose above it; or failing that, below it."""
    prose = [
        box
        for block, box, *_ in placed
        if isinstance(block, Paragraph)
        and (len(block.text) > 150 or caption_label(block.text))
        and box.across(caption) > 0
    ]
    top = max((box.bottom for box in prose if box.bottom <= caption.top), default=page.box.top)
    bottom = min((box.top for box in prose if box.top >= caption.bottom), default=page.box.bottom)
    for high, low in ((top, caption.top), (caption.bottom, bottom)):
        for drawn in (pictures, page.strokes):
            parts = [
                box
                for box in drawn
                if high < box.middle < low
                and box.height < 1.3 * (low - high)
                and box.across(caption) > -10
            ]
            if parts and Box.around(parts).height > _LEAST_HEIGHT:
                return parts
    return []


def _distance(one: Box, other: Box) -> float:
    apart = max(one.top - other.bottom, other.top - one.bottom, 0)
    return apart + max(-one.across(other), 0)
