"""Cut a page's figures out, and find the words that they are known by."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from typing import Any

from PIL.Image import Image

from gfmrag.readers.blocks import Figure, Heading, Paragraph
from gfmrag.readers.pdf.charts import Chart
from gfmrag.readers.pdf.page import BACKGROUND, Box, Page, Placed
from gfmrag.readers.pdf.whole import is_mostly_graphics, name_of
from gfmrag.readers.source import Source, opening
from gfmrag.text.labels import caption_label

_FIGURE_SIDE, _PAGE_SIDE = 1_400, 1_024
"""The pixels on a page's longer side, when figures are cut from it and when it is kept whole."""
_LEAST_FIGURE = 0.015
_LEAST_HEIGHT = 24
_NEAR = 40
_NEARBY_CHARACTERS, _PROSE_CHARACTERS = 200, 150


def with_figures(
    source: Source, pdf: Any, page: Page, placed: list[Placed], charts: Sequence[Chart]
) -> list[Placed]:
    """Put each figure in its caption's place, or else after the text that is nearest to it."""
    loose = [each._replace(box=_trimmed(each.box, placed)) for each in _with_pictures(charts, page)]
    texts = {
        at: (b.text, box)
        for at, (b, box, *_) in enumerate(placed)
        if isinstance(b, Paragraph | Heading)
    }
    slots = [*([each] for each in placed), []]
    figures: list[tuple[int, Box, Figure]] = []
    for at, (text, box) in texts.items():
        label = caption_label(text)
        boxes = [each.box for each in loose]
        if label and label.kind == "image" and (parts := _captioned(box, boxes, page, placed)):
            words = _words(text, [each for each in loose if each.box in parts])
            figures.append((at, Box.around(parts), Figure(None, words, page=page.number)))
            loose, slots[at] = [each for each in loose if each.box not in parts], []
    for each in loose if texts or charts or not page.is_scan else ():
        at = min(texts, key=lambda at: _distance(texts[at][1], each.box), default=-1)
        nearby = opening(texts[at][0], _NEARBY_CHARACTERS) if texts else ""
        figures.append((at, each.box, Figure(None, _words("", [each]), nearby, page=page.number)))
    boxes = [box for _, box, _ in figures]
    pictures = _cut_out(source, pdf, page, boxes) if figures else ()
    for (at, box, figure), picture in zip(figures, pictures, strict=True):
        if picture or figure.caption:
            slots[at].append(Placed(replace(figure, picture=picture), box))
    if is_mostly_graphics(page, placed, boxes, lambda side: _drawn(pdf, page, side)):
        picture = source.keep_picture(_jpeg(_drawn(pdf, page, _PAGE_SIDE), quality=80))
        name = name_of(placed) or opening(_words("", charts), _NEARBY_CHARACTERS)
        slots[-1] += [Placed(Figure(picture, nearby=name, page=page.number), page.box)] * bool(
            picture
        )
    return [each for slot in slots for each in slot]


def _with_pictures(charts: Sequence[Chart], page: Page) -> list[Chart]:
    """A picture that is in a chart, or has a chart in it, makes one figure with it."""
    found, bare = list(charts), []
    for box in _unsliced(page.pictures):
        if not _LEAST_FIGURE * page.box.area < box.area < BACKGROUND * page.box.area:
            continue
        for at, chart in enumerate(found):
            down = min(box.bottom, chart.box.bottom) - max(box.top, chart.box.top)
            if max(down, 0) * box.across(chart.box) > min(box.area, chart.box.area) / 2:
                found[at] = chart._replace(box=Box.around((box, chart.box)))
                break
        else:
            bare.append(Chart(box))
    return [*sorted(found, key=lambda chart: (chart.box.top // _NEAR, chart.box.left)), *bare]


def _unsliced(pictures: Sequence[Box]) -> list[Box]:
    """Some programs write a photograph as level strips, one after the other."""
    found = list(pictures[:1])
    for last, box in pairwise(pictures):
        is_flush = max(abs(last.left - box.left), abs(last.right - box.right)) < 1
        if is_flush and last.width > 2.5 * last.height and _distance(last, box) < 1:
            found[-1] = Box.around((found[-1], box))
        else:
            found.append(box)
    return found


def _words(caption: str, charts: Sequence[Chart]) -> str:
    lines = (line for chart in charts for line in (chart.title, chart.labels))
    return "\n".join(filter(None, (caption, *lines)))


def _drawn(pdf: Any, page: Page, side: int) -> Image:
    with closing(pdf[page.number - 1]) as drawn:
        image: Image = drawn.render(scale=side / max(drawn.get_size())).to_pil().convert("RGB")
    return image


def _jpeg(image: Image, quality: int) -> bytes:
    image.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return buffer.getvalue()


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
            is_seen = cut.width > 0 < cut.height
            yield source.keep_picture(_jpeg(image.crop(cut), quality=88)) if is_seen else None


def _captioned(
    caption: Box, pictures: Sequence[Box], page: Page, placed: Sequence[Placed]
) -> list[Box]:
    """Return what is drawn between a caption and the prose above it; or failing that, below it."""
    prose = [
        box
        for block, box, *_ in placed
        if isinstance(block, Paragraph)
        and (len(block.text) > _PROSE_CHARACTERS or caption_label(block.text))
        and box.across(caption) > 0
    ]
    top = max((box.bottom for box in prose if box.bottom <= caption.top), default=page.box.top)
    bottom = min((box.top for box in prose if box.top >= caption.bottom), default=page.box.bottom)
    found = []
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
                found.append(parts)
    return min(found, key=lambda parts: _distance(Box.around(parts), caption) > _NEAR, default=[])


def _trimmed(figure: Box, placed: Sequence[Placed]) -> Box:
    """A drawing's bounds include what is clipped away, so they may reach into the text around."""
    for block, box, *_ in placed:
        overlaps = figure.across(box) > 0 and box.top < figure.bottom and figure.top < box.bottom
        if not (overlaps and isinstance(block, Paragraph)):
            continue
        if caption_label(block.text) and box.top > figure.top + _LEAST_HEIGHT:
            figure = figure._replace(bottom=box.top)
        elif len(block.text) > _PROSE_CHARACTERS and Box.around((figure, box)) != figure:
            cuts = (
                *(figure._replace(left=box.right), figure._replace(right=box.left)),
                *(figure._replace(top=box.bottom), figure._replace(bottom=box.top)),
            )
            best = max(cuts, key=lambda cut: cut.area)
            figure = best if best.area > figure.area / 3 else figure
    return figure


def _distance(one: Box, other: Box) -> float:
    apart = max(one.top - other.bottom, other.top - one.bottom, 0)
    return apart + max(-one.across(other), 0)
