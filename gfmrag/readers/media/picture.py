"""Picture files. A picture is known by its name, its caption, and any text that OCR finds."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from gfmrag.errors import InputError
from gfmrag.models.chat import upright
from gfmrag.models.pictures.extra import picture_formats
from gfmrag.readers.blocks import Block
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.files import read_text
from gfmrag.readers.media.sidecars import read_beside
from gfmrag.readers.pdf import ocr
from gfmrag.readers.pdf.hyphens import with_hyphens
from gfmrag.readers.pdf.layout import body_size, lay_out
from gfmrag.readers.pdf.page import Box, Page
from gfmrag.readers.source import Source, check_pages
from gfmrag.records import Document
from gfmrag.settings import MAX_PIXELS

if TYPE_CHECKING:
    from PIL.Image import Image

_EXIF_DESCRIPTION = 270
_GLANCE = 600


def read_picture(source: Source) -> Iterator[Document]:
    """Caption a picture by its caption file, else its own description, else its name."""
    from PIL import Image

    beside = read_beside(source, ".txt")
    try:
        with Image.open(source.path, formats=picture_formats()) as image:
            _check_pixels(source, image)
            tagged, described = (
                image.getexif().get(_EXIF_DESCRIPTION),
                image.info.get("Description"),
            )
            blocks = list(_written(source, image))
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(
            f"{source.name} cannot be read as a picture: {error}. Save it again as PNG or JPEG."
            + (f" Its caption file {beside.name} was left out with it." if beside else "")
        ) from error
    # Cameras put their make there, in capitals. Pillow reads the tag's UTF-8 as Latin-1.
    if isinstance(tagged, str) and not tagged.isupper():
        described = tagged.encode("latin-1", "replace").decode(errors="replace")
    caption = read_text(beside) if beside else described if isinstance(described, str) else ""
    caption = caption.strip("\0 \t\n") or source.title
    yield source.document("image", source.title, caption, pictures=(str(source.path),))
    yield from compose(source, source.title, with_hyphens(blocks))


def _check_pixels(source: Source, image: "Image") -> None:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(
            f"{source.name} has {image.width:,} x {image.height:,} pixels, and the limit is "
            f"{MAX_PIXELS:,} in all. Scale it down."
        )


def _written(source: Source, image: "Image") -> Iterator[Block]:
    """Yield the text in each page of a picture. Only a TIFF file has more than one."""
    from PIL import ImageSequence

    pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
    check_pages(source, pages)
    if not ocr.available():
        source.lacks_ocr = True
        if _is_scan(upright(image, _GLANCE)):
            source.warnings.append(
                f"It looks like a scan, which needs OCR to be read. {ocr.remedy()}"
            )
        return
    for number, frame in enumerate(islice(ImageSequence.Iterator(image), pages), 1):
        source.tick(number, pages)
        _check_pixels(source, frame)
        seen = upright(frame.copy() if pages > 1 else frame, ocr.SIDE)
        page = Page(number, Box(0, 0, *seen.size), ocr.recognise(seen))
        if any(len(run.text.strip()) > 1 for run in page.runs):  # OCR takes shapes for lone letters
            yield from (placed.block for placed in lay_out(page, body_size(page.runs)))


def _is_scan(glance: "Image") -> bool:
    """It is mostly white, with some grey, and no colour."""
    _, colour, light = np.asarray(glance.convert("HSV"), float).reshape(-1, 3).T / 255
    return (
        min(glance.size) >= _GLANCE / 2
        and 0.6 < (light > 0.8).mean() < 0.998
        and colour.mean() < 0.05
    )
