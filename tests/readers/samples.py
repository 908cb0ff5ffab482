import io

from PIL import Image

LAKES = (("Lake", "Depth"), ("Orin", "40"), ("Ettrey", "12"))


def png():
    Image.new("RGB", (64, 64), "green").save(buffer := io.BytesIO(), "PNG")
    return io.BytesIO(buffer.getvalue())


def summary(documents):
    return [(d.kind, d.title, d.place, d.tables[0] if d.tables else d.text) for d in documents]


COLUMNS, ROWS = ("Lake", "Depth"), (("Orin", "40"), ("Ettrey", "12"))
