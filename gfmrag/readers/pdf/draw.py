"""A program that writes one page of a PDF to standard output, as a PNG.

For a page that is not there, it writes how many there are.
"""

import io
import sys

import pypdfium2 as pdfium


def _drawn(path: str, number: int, side: int) -> bytes:
    pdf = pdfium.PdfDocument(path)
    if not 1 <= number <= len(pdf):
        return b"%d" % len(pdf)
    pdf.init_forms()  # with no platform for scripts, so none is run
    page = pdf[number - 1]
    scale = (side - 0.01) / max(page.get_size())  # the size is rounded up
    page.render(scale=scale).to_pil().convert("RGB").save(
        png := io.BytesIO(), "PNG", compress_level=1
    )
    return png.getvalue()


if __name__ == "__main__":
    sys.stdout.buffer.write(_drawn(sys.argv[1], int(sys.argv[2]), int(sys.argv[3])))
