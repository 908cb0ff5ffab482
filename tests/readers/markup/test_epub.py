import io
import zipfile

import pytest
from PIL import Image

from gfmrag import InputError

PACKAGE = """<?xml version="1.0"?><package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata>
<dc:title>Old piers</dc:title><dc:creator>Ana Roe</dc:creator></metadata><manifest>
<item id="a" href="text/a%20b.xhtml"/><item id="z" href="text/z.xhtml"/>
<item id="n" href="nav.xhtml" properties="nav"/></manifest>
<spine><itemref idref="z"/><itemref idref="a"/><itemref idref="z"/></spine></package>"""


def book(**more):
    Image.new("RGB", (64, 64)).save(picture := io.BytesIO(), "PNG")
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="O/book.opf"/></container>',
        "O/book.opf": PACKAGE,
        "O/nav.xhtml": '<nav><a href="text/a%20b.xhtml">Tides</a></nav>',
        "O/s.css": ".up { vertical-align: super }",
        "O/p.png": picture.getvalue(),
        "O/text/z.xhtml": '<html><head><title/><script src="x"/></head><body><h1>Iron</h1>'
        '<p>It rusts.</p><img src="../p.png" alt="A pier"/></body></html>',
        "O/text/a b.xhtml": '<html><head><link rel="stylesheet" href="../s.css"/></head>'
        '<body><p>10<span class="up">6</span> waves<a id="x"/>.</p></body></html>',
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | more).items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_chapters_follow_the_spine(read, write):
    documents, warnings = read(write("a.epub", book()))
    assert [(d.title, d.place, d.text, len(d.pictures)) for d in documents] == [
        ("Old piers (Iron)", "chapter 1", "It rusts.", 0),
        ("Old piers (Iron)", "chapter 1", "A pier", 1),
        ("Old piers (Tides)", "chapter 2", "10^6 waves.", 0),
    ]
    assert (dict(documents[0].metadata), warnings) == ({"author": "Ana Roe"}, [])


def test_drm_is_refused_but_not_an_obfuscated_font(read, write):
    def sealing(name):
        listed = f'<encryption><enc:CipherReference URI="{name}"/></encryption>'
        return write("a.epub", book(**{"META-INF/encryption.xml": listed}))

    assert read(sealing("O/font.otf"))[0]
    with pytest.raises(InputError, match="DRM"):
        read(sealing("O/text/z.xhtml"))


def test_a_small_book_cannot_unpack_to_a_huge_text(read, write):
    with pytest.raises(InputError, match="100 times"):
        read(write("a.epub", book(**{"O/text/z.xhtml": "a " * 2_000_000})))
