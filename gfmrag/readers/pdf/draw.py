"""A program that writes one page of a PDF to standard output, as a PNG.

For a page that is not there, it writes how many there are. It starts anew for each page, so it
imports little: Pillow would take longer to load and encode than PDFium takes to draw.
"""

import struct
import sys
import zlib
from typing import Any

import pypdfium2 as pdfium


def _png(bitmap: Any) -> bytes:
    pixels, length = memoryview(bitmap.buffer).cast("B"), 3 * bitmap.width
    rows = (pixels[at : at + length] for at in range(0, len(pixels), bitmap.stride))
    chunks = (
        b"IHDR" + struct.pack(">2I5B", bitmap.width, bitmap.height, 8, 2, 0, 0, 0),  # 8-bit RGB
        b"IDAT" + zlib.compress(b"\0".join([b"", *rows]), 1),  # a 0 before a row: it has no filter
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def _drawn(path: str, number: int, side: int) -> bytes:
    pdf = pdfium.PdfDocument(path)
    if not 1 <= number <= len(pdf):
        return b"%d" % len(pdf)
    pdf.init_forms()  # with no platform for scripts, so none is run
    page = pdf[number - 1]
    scale = (side - 0.01) / max(page.get_size())  # the size is rounded up
    rgb = {"force_bitmap_format": pdfium.raw.FPDFBitmap_BGR, "rev_byteorder": True}
    return _png(page.render(scale=scale, **rgb))


if __name__ == "__main__":
    sys.stdout.buffer.write(_drawn(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
