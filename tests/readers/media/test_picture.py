import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from gfmrag.models.chat import upright
from gfmrag.readers.media.picture import read_picture
from gfmrag.readers.pdf import ocr
from gfmrag.readers.pdf.page import Box, Run
from gfmrag.readers.source import Source


@pytest.mark.parametrize(
    ("tagged", "caption"), [("OLYMPUS DIGITAL CAMERA ", "pier"), ("Café à Zürich", "Café à Zürich")]
)
def test_exif_descriptions(tagged, caption, tmp_path, read):
    exif = Image.Exif()
    exif[270] = tagged.encode()
    Image.new("RGB", (2, 2)).save("pier.jpg", exif=exif)
    assert read(tmp_path / "pier.jpg")[0][0].text == caption


def test_a_picture_is_captioned_by_its_file_then_itself_then_its_name(tmp_path, write, read):
    path = tmp_path / "pictures" / "Orin_pier.PNG"
    path.parent.mkdir()
    Image.new("RGB", (2, 2)).save(path)
    assert read(path.parent)[0][0].text == "Orin pier"

    described = PngImagePlugin.PngInfo()
    described.add_text("Description", "A pier at dusk")
    Image.new("RGB", (2, 2)).save(path, pnginfo=described)
    assert read(path.parent)[0][0].text == "A pier at dusk"

    write("pictures/Orin_pier.txt", "An iron pier\n")
    (document,), _ = read(path.parent)
    assert (document.kind, document.text, document.pictures) == (
        "image",
        "An iron pier",
        (str(path),),
    )


@pytest.mark.parametrize("white", [4_095, 65_535])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_a_scan_of_16_bits_keeps_its_ink(white, suffix, tmp_path, read):
    pixels = np.full((800, 700), white, np.uint16)
    pixels[100:200] = white // 5
    Image.fromarray(pixels).save(path := tmp_path / f"letter.{suffix}")
    with Image.open(path) as image:
        assert upright(image, 400).convert("L").getextrema()[0] == pytest.approx(51, abs=15)
    assert "looks like a scan" in read(path)[1][0]


@pytest.mark.parametrize(("seen", "texts"), [(["G"], []), (["No entry"], ["No entry"])])
def test_shapes_that_ocr_takes_for_letters_make_no_passage(seen, texts, monkeypatch, tmp_path):
    runs = [Run(text, Box(9, 90, 90, 110), 15, False, at) for at, text in enumerate(seen)]
    monkeypatch.setattr(ocr, "available", lambda: True)
    monkeypatch.setattr(ocr, "recognise", lambda image: runs)
    Image.new("RGB", (200, 200)).save(path := tmp_path / "pier.png")
    documents = read_picture(Source(path, path.name, tmp_path, tmp_path))
    assert [each.text for each in documents if each.kind == "text"] == texts
