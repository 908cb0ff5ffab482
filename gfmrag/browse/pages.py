"""Draw a PDF's pages, and find a quotation on them. Neither needs a view of the index."""

import json
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gfmrag.errors import InputError, NotFoundError, UsageError
from gfmrag.readers.isolated import child_environment
from gfmrag.records import Document

SIDE, MAX_SIDE = 1_600, 3_200
_PATIENCE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Mark:
    """A box around a line of prose or of a cell, in fractions of the drawn page, from its top left.

    One that is `strong` is around the words that answer, and lies within another.
    """

    page: int
    left: float
    top: float
    right: float
    bottom: float
    strong: bool


@dataclass(frozen=True, slots=True)
class PageMarks:
    """Where a quotation stands in a file of so many `pages`, and the `page` to open."""

    pages: int
    page: int
    marks: tuple[Mark, ...]


def draw_page(path: Path, page: int, side: int = SIDE) -> bytes:
    """Return a PNG whose longer side has so many pixels."""
    if not 1 <= side <= MAX_SIDE:
        raise UsageError(f"A page is drawn with a side of 1 to {MAX_SIDE:,} pixels, not {side:,}.")
    drawn = _run("draw", path, page, str(page), str(side))
    if drawn.isdigit():
        pages = f"{int(drawn):,} page" + "s" * (int(drawn) != 1)
        raise NotFoundError(f"{path.name} has {pages}, so it has no page {page}.")
    return drawn


def find_marks(
    path: Path, document: Document, quote: str, words: str = "", context: str = ""
) -> PageMarks:
    """Find a step's quotation on its document's pages. What is in doubt gets no mark.

    Args:
        quote: a part of the document's prose, or a row or the header of its table.
        words: the part of the quotation that answers.
        context: ends with the name of the column of `words`, as an answer's `context` does.
    """
    page, request = document.page or 1, pickle.dumps((document, quote, words, context))
    pages, found = json.loads(_run("marks", path, page, request=request))
    marks = tuple(Mark(*each) for each in found)
    first = max(marks, key=lambda mark: mark.strong, default=None)
    return PageMarks(pages, first.page if first else page, marks)


def _run(program: str, path: Path, page: int, *arguments: str, request: bytes = b"") -> bytes:
    """PDFium is not for threads, and may crash, so it gets a process of its own."""
    command = [sys.executable, "-P", "-m", f"gfmrag.readers.pdf.{program}", str(path), *arguments]
    try:
        return subprocess.run(
            command,
            input=request,
            capture_output=True,
            check=True,
            timeout=_PATIENCE_SECONDS,
            env=child_environment(),
        ).stdout
    except subprocess.SubprocessError as error:
        raise InputError(
            f"Page {page} of {path.name} cannot be shown. Save the file again."
        ) from error
