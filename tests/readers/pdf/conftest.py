from pathlib import Path
from types import SimpleNamespace

import pytest
from reportlab.pdfgen.canvas import Canvas

from gfmrag.readers.formats import read_here
from gfmrag.readers.source import Source


class Sheet(Canvas):
    """A PDF to draw on, measuring from the top."""

    def put(self, x, y, text, size=10, font="Helvetica"):
        """Return where the text ends."""
        self.setFont(font, size)
        self.drawString(x, 800 - y, text)
        return x + self.stringWidth(text)

    def lines(self, x, y, lines, **style):
        for n, line in enumerate(lines):
            self.put(x, y + 13 * n, line, **style)

    def rows(self, xs, y, rows, bold=0):
        for n, row in enumerate(rows):
            for x, cell in zip(xs, row, strict=True):
                self.put(x, y + 14 * n, cell, font="Helvetica-Bold" if n < bold else "Helvetica")

    def read(self):
        self.save()
        path = Path("report.pdf").resolve()
        documents = read_here(source := Source(path, path.name, path.parent))
        return SimpleNamespace(
            documents=documents,
            warnings=source.warnings,
            text=" ".join(" ".join(d.text for d in documents if d.kind == "text").split()),
            tables=[(t.columns, *t.rows) for d in documents for t in d.tables],
        )


@pytest.fixture
def pdf():
    return Sheet("report.pdf", (600, 800))
