import pytest
from PIL import Image, PngImagePlugin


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
