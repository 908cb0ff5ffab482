"""Show a document's pictures and its PDF page, from the very files that were indexed."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gfmrag.build.sources.stamps import Stamp, file_state
from gfmrag.errors import InputError, NotFoundError
from gfmrag.readers.isolated import child_environment
from gfmrag.records import Document, Hit, Table
from gfmrag.store.view import View

_DRAWING_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Evidence:
    """A document in the parts in which it is shown. With `has_page`, its PDF page can be drawn."""

    document: Hit
    prose: str
    tables: tuple[Table, ...]
    has_page: bool


def has_page(view: View, document: Document) -> bool:
    """A page shows all that is on it, so none is drawn of a file that is partly hidden."""
    is_paged = bool(document.page) and document.source.lower().endswith(".pdf")
    return is_paged and not view.hides_part_of(document.source)


def picture_file(view: View, id_: str, number: int) -> Path:
    pictures = view.document_with(id_).pictures
    if not 0 <= number < len(pictures):
        raise NotFoundError(f"{id_} has {len(pictures)} pictures, counted from 0.")
    return _unchanged(view, id_, Path(pictures[number]))


def page_file(view: View, id_: str) -> tuple[Path, int]:
    if not has_page(view, document := view.document_with(id_)):
        raise NotFoundError(
            f"{id_} is not from a PDF that can be shown, so it has no page to draw."
        )
    return _unchanged(view, id_, view.origin(id_)[0]), document.page or 1


def draw_page(path: Path, page: int) -> bytes:
    """Return a PNG. PDFium is not for threads, and may crash, so it gets a process of its own."""
    command = [sys.executable, "-P", "-m", "gfmrag.readers.pdf.draw", str(path), str(page)]
    try:
        return subprocess.run(
            command,
            capture_output=True,
            check=True,
            timeout=_DRAWING_SECONDS,
            env=child_environment(),
        ).stdout
    except subprocess.SubprocessError as error:
        raise InputError(f"Page {page} of {path.name} cannot be drawn. Save it again.") from error


def _unchanged(view: View, id_: str, path: Path) -> Path:
    """Whatever has taken a file's place since, such as a link, is no part of the index."""
    stamp = view.origin(id_)[1]
    files = Stamp.from_json(stamp).files if stamp else {}
    digest = file_state(path, files.get(str(path)))[1]
    if not digest or all(digest != known for _, known in files.values()):
        raise NotFoundError(f"{path.name} has changed or gone since it was read. Index it again.")
    return path
