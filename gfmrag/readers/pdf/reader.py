"""Read a PDF page by page: its text, or failing that its pixels; and its figures."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import pypdfium2 as pdfium
import regex

from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.pdf import ocr
from gfmrag.readers.pdf.extract import extract
from gfmrag.readers.pdf.layout import Placed, body_size, lay_out, with_settled_levels
from gfmrag.readers.pdf.page import Box, Page
from gfmrag.readers.pdf.running import strip_running
from gfmrag.readers.source import Source, check_pages, encrypted, opening
from gfmrag.records import Document
from gfmrag.text.labels import caption_label

_FIGURE_SIDE = 1_400
"""Figures are cut from a page that is drawn with this many pixels on its longer side."""
_LEAST_FIGURE = 0.015
_LEAST_HEIGHT = 24
_SCAN_LETTERS = 100
_NEARBY_CHARACTERS = 200
_GARBLED = regex.compile(r"[\p{Cc}\p{Co}\ufffd]")
_LOCKED = (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)


def read_pdf(source: Source) -> list[Document]:
    try:
        pdf = pdfium.PdfDocument(source.path)
    except pdfium.PdfiumError as error:
        if getattr(error, "err_code", None) in _LOCKED:
            raise encrypted(source) from error
        raise
    with closing(pdf):
        check_pages(source, len(pdf))
        about = pdf.get_metadata_dict()
        source.describe(author=about.get("Author"), subject=about.get("Subject"))
        pages, scans = _read_pages(source, pdf)
        strip_running(pages)
        body = body_size(run for page in pages if page.number not in scans for run in page.runs)
        blocks: list[Block] = []
        for page in pages:
            source.tick(len(pdf) + page.number, 2 * len(pdf))
            last = blocks[-1] if blocks else None
            before = last.table if isinstance(last, Grid) and last.page == page.number - 1 else None
            placed = lay_out(
                page, body_size(iter(page.runs)) if page.number in scans else body, before
            )
            blocks += _with_figures(source, pdf, page, placed)
    cover = [block for block in blocks if isinstance(block, Heading) and block.page == 1]
    largest = min(cover, key=lambda heading: heading.level).text if cover else ""
    return compose(
        source,
        source.best_title(about.get("Title"), largest),
        with_settled_levels(blocks, len(pages)),
        join=True,
    )


def _read_pages(source: Source, pdf: Any) -> tuple[list[Page], list[int]]:
    """Also return the numbers of the scanned pages."""
    pages, scans, broken = [], [], []
    for number in range(1, len(pdf) + 1):
        source.tick(number, 2 * len(pdf))
        try:
            with closing(pdf[number - 1]) as drawn:
                pages.append(page := extract(drawn, number))
                text = "".join(run.text for run in page.runs)
                if garbled := len(_GARBLED.findall(text)) > 0.3 * len(text):
                    page.runs = []
                if garbled or _is_scan(page, len(text)):
                    scans.append(number)
                    if ocr.available():
                        pages[-1] = _recognised(drawn, page)
        except pdfium.PdfiumError:
            broken.append(number)
    if broken:
        source.warnings.append(f"Damaged pages were left out: {_listed(broken)}.")
    if scans and not ocr.available():
        source.lacks_ocr = True
        source.warnings.append(f"These pages need OCR to be read: {_listed(scans)}. {ocr.REMEDY}")
    return pages, scans


def _is_scan(page: Page, letters: int) -> bool:
    """It has next to no text, and is mostly picture, or is drawn as letters are."""
    pictured = (
        sum(box.width * box.height for box in page.pictures)
        > 0.4 * page.box.width * page.box.height
    )
    return letters < _SCAN_LETTERS and (pictured or (not letters and len(page.strokes) > 200))


def _recognised(drawn: Any, page: Page) -> Page:
    """Return the page as OCR reads it, unless that finds no more text than it has."""
    image = drawn.render(scale=ocr.SIDE / max(drawn.get_size())).to_pil().convert("RGB")
    runs = ocr.recognise(image)
    found, own = (sum(len(run.text) for run in each) for each in (runs, page.runs))
    return Page(page.number, Box(0, 0, *image.size), runs) if found > 1.5 * own else page


def _with_figures(source: Source, pdf: Any, page: Page, placed: list[Placed]) -> list[Block]:
    """Put each figure in its caption's place, or else after the text that is nearest to it."""
    area = page.box.width * page.box.height
    # A picture under a whole page is a background, or a scan.
    boxes = [box for box in page.pictures if _LEAST_FIGURE < box.width * box.height / area < 0.8]
    texts = {
        at: (b.text, box)
        for at, (b, box) in enumerate(placed)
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
    slots = [[block] for block, _ in placed]
    pictures = _cut_out(source, pdf, page, [box for _, box, _ in figures]) if figures else ()
    for (at, _, figure), picture in zip(figures, pictures, strict=True):
        if picture or figure.caption:
            slots[at] = [*slots[at] * (not figure.caption), replace(figure, picture=picture)]
    return [block for slot in slots for block in slot]


def _cut_out(source: Source, pdf: Any, page: Page, boxes: Sequence[Box]) -> Iterator[str | None]:
    with closing(pdf[page.number - 1]) as drawn:
        bitmap = drawn.render(scale=_FIGURE_SIDE / max(drawn.get_size()))
        image, convert = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(drawn).to_bitmap
        for left, top, right, bottom in (box.turned(-page.quarters) for box in boxes):
            xs, ys = zip(convert(left, -top), convert(right, -bottom), strict=True)
            cut = Box(
                max(min(xs), 0),
                max(min(ys), 0),
                min(max(xs), image.width),
                min(max(ys), image.height),
            )
            buffer = io.BytesIO()
            if cut.width > 0 < cut.height:
                image.crop(cut).save(buffer, "JPEG", quality=88)
            yield source.keep_picture(buffer.getvalue())


def _captioned(
    caption: Box, pictures: Sequence[Box], page: Page, placed: Sequence[Placed]
) -> list[Box]:
    """Return what is drawn between a caption and the prose above it; or failing that, below it."""
    prose = [
        box
        for block, box in placed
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


def _listed(numbers: Sequence[int]) -> str:
    """Write 1, 2, 3, 7 as "1-3, 7"."""
    known = set(numbers)
    firsts, lasts = ([n for n in numbers if n + step not in known] for step in (-1, 1))
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
