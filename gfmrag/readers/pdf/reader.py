"""Read a PDF page by page: its text, or failing that its pixels; and its figures."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import pypdfium2 as pdfium
import regex

from gfmrag.readers.blocks import Grid
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.pdf import ocr
from gfmrag.readers.pdf.bookmarks import mark_bookmarks
from gfmrag.readers.pdf.breaks import flowed
from gfmrag.readers.pdf.charts import take_charts
from gfmrag.readers.pdf.extract import extract
from gfmrag.readers.pdf.figures import with_figures
from gfmrag.readers.pdf.headings import title_of, with_settled_levels
from gfmrag.readers.pdf.hyphens import with_hyphens
from gfmrag.readers.pdf.layout import body_size, lay_out
from gfmrag.readers.pdf.page import Box, Page, Placed
from gfmrag.readers.pdf.running import strip_running
from gfmrag.readers.source import Source, check_pages, encrypted
from gfmrag.records import Document

_SCAN_LETTERS = 100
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
        _open_forms(source, pdf)
        about = pdf.get_metadata_dict()
        source.describe(author=about.get("Author"), subject=about.get("Subject"))
        pages = _read_pages(source, pdf)
        mark_bookmarks(pdf, pages)
        blocks = with_hyphens(flowed(list(_laid_out(source, pdf, pages))))
    title = title_of(source, about.get("Title", ""), blocks)
    return compose(source, title, with_settled_levels(blocks, len(pages)), join=True)


def _open_forms(source: Source, pdf: Any) -> None:
    if pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
        source.warn("It is an XFA form, whose fields are not read. Print it to a new PDF.")
    pdf.init_forms()  # with no platform for scripts, so none is run
    if pdf.count_attachments():
        source.omit("attached files")


def _laid_out(source: Source, pdf: Any, pages: Sequence[Page]) -> Iterator[list[Placed]]:
    body = body_size(run for page in pages if not page.is_scan for run in page.runs)
    strip_running(pages, body or float("inf"))
    last = None
    for page in pages:
        source.tick(len(pdf) + page.number, 2 * len(pdf))
        before = last.table if isinstance(last, Grid) and last.page == page.number - 1 else None
        size = body_size(page.runs) if page.is_scan else body
        charts = take_charts(page, size)
        placed = lay_out(page, size, before)
        flow = (each.block for each in placed[::-1] if each.size or isinstance(each.block, Grid))
        last = next(flow, None)
        yield with_figures(source, pdf, page, placed, charts)


def _read_pages(source: Source, pdf: Any) -> list[Page]:
    pages, scans, broken = [], [], []
    for number in range(1, len(pdf) + 1):
        source.tick(number, 2 * len(pdf))
        try:
            with closing(pdf[number - 1]) as drawn:
                pages.append(page := extract(drawn, number, source.omit))
                text = "".join(run.text for run in page.runs)
                if garbled := len(_GARBLED.findall(text)) > 0.3 * len(text):
                    page.runs = []
                if garbled or _is_scan(page, len(text)):
                    scans.append(number)
                    page.is_scan = True
                    if ocr.available():
                        pages[-1] = _recognised(drawn, page)
        except pdfium.PdfiumError:
            broken.append(number)
    if broken:
        source.warnings.append(f"Damaged pages were left out: {_listed(broken)}.")
    if scans and not ocr.available():
        source.lacks_ocr = True
        source.warnings.append(f"These pages need OCR to be read: {_listed(scans)}. {ocr.remedy()}")
    return pages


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
    return (
        Page(page.number, Box(0, 0, *image.size), runs, is_scan=True, is_recognised=True)
        if found > 1.5 * own
        else page
    )


def _listed(numbers: Sequence[int]) -> str:
    """Write 1, 2, 3, 7 as "1-3, 7"."""
    known = set(numbers)
    firsts, lasts = ([n for n in numbers if n + step not in known] for step in (-1, 1))
    return ", ".join(f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
