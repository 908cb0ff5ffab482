import hashlib
import io
import os
from email.message import EmailMessage
from pathlib import Path

import pytest
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from gfmrag import Filter, InputError, NotFoundError, Record, UsageError
from gfmrag.browse.originals import evidence_of, original_file, page_file
from gfmrag.browse.pages import draw_page

NOTE = "The door code is 1111.\n\n| Pump | Flow |\n|---|---|\n| Kelom | 12 |"


@pytest.fixture
def report():
    canvas = Canvas("a.pdf", (600, 800))
    canvas.drawString(50, 700, "The pier is long.")
    canvas.showPage()
    canvas.setFillColorRGB(1, 0, 0)
    canvas.rect(0, 400, 300, 400, stroke=0, fill=1)
    canvas.save()
    return Path("a.pdf")


def seen(index, function, *arguments):
    with index._engine.view() as view:
        return function(view, *arguments)


def test_any_page_is_drawn_at_any_size(index, report):
    index.add(report)
    assert seen(index, page_file, "a.pdf#1")[1] == 1
    picture = Image.open(io.BytesIO(draw_page(*seen(index, page_file, "a.pdf#1", 2), 333)))
    corners = [picture.getpixel(at) for at in ((5, 5), (245, 5), (5, 328))]
    assert (picture.size, corners) == ((250, 333), [(255, 0, 0), (255,) * 3, (255,) * 3])
    for number in 0, 3:
        with pytest.raises(NotFoundError, match=f"has 2 pages, so it has no page {number}"):
            draw_page(*seen(index, page_file, "a.pdf#1", number))
    with pytest.raises(UsageError, match="3,200 pixels"):
        draw_page(report, 1, 3_201)

    report.write_bytes(b"broken")
    assert not seen(index, evidence_of, "a.pdf#1").has_page
    with pytest.raises(NotFoundError, match="has changed or gone"):
        seen(index, page_file, "a.pdf#1")
    with pytest.raises(InputError, match="cannot be shown"):
        draw_page(report, 1)


def test_a_file_is_changed_only_while_its_bytes_differ(index, write):
    index.add(path := write("note.txt", "A gull."))
    version = hashlib.sha256(b"A gull.").hexdigest()[:12]
    for edit, changed in [
        (lambda: os.utime(path, (1, 1)), False),
        (lambda: path.write_text("A tern."), True),
        (lambda: path.write_text("A gull."), False),
        (path.unlink, True),
    ]:
        edit()
        found = seen(index, evidence_of, "note.txt#1")
        assert (found.version, found.changed) == (version, changed)


def test_a_file_is_not_hashed_for_every_hit(index, write, monkeypatch):
    index.add(write("note.txt", "A gull."))  # too new for its stamp's times to be trusted
    monkeypatch.setattr("gfmrag.build.sources.stamps._SETTLING_NANOSECONDS", 0)
    seen(index, evidence_of, "note.txt#1")
    monkeypatch.delattr(hashlib, "file_digest")
    assert not seen(index, evidence_of, "note.txt#1").changed


def test_a_download_is_the_file_that_was_indexed(index, write):
    index.add(path := write("note.txt", "A gull."))
    with seen(index, original_file, "note.txt") as file:
        path.unlink()
        path.symlink_to(write("other.txt", "A tern."))
        assert file.read() == b"A gull."
    with pytest.raises(NotFoundError, match="has changed or gone"):
        seen(index, original_file, "note.txt")


def test_a_view_learns_nothing_of_a_file_that_it_does_not_wholly_see(index, write):
    index.add(note := write("note.md", NOTE))
    index.add(write("secret.txt", "A gull."))
    view = index.restricted(Filter(kind="table"))
    note.write_text(NOTE.replace("1111", "2222"))
    found = seen(view, evidence_of, view.files().files[0].first)
    assert (found.version, found.changed) == ("", False)
    for name in "note.md", "secret.txt", "absent.txt":
        with pytest.raises(NotFoundError, match=f"^The index has no file '{name}'"):
            seen(view, original_file, name)


def test_records_and_datasets_have_no_file_to_download(index, dataset):
    index.upsert([Record("r.pdf", "A gull.")])
    index.add(folder := dataset({"Tern": "A tern."}))
    record, own = (seen(index, evidence_of, id_) for id_ in ("r.pdf#1", "Tern"))
    assert (record.version, record.changed, len(own.version), own.changed) == ("", False, 12, False)
    for name in "r.pdf", folder.name:
        assert seen(index, lambda view, name: view.ids_in(name), name)
        with pytest.raises(NotFoundError, match="has no file"):
            seen(index, original_file, name)
    dataset({"Tern": "A skua."})
    assert seen(index, evidence_of, "Tern").changed


def test_an_attached_pdf_has_no_page_and_comes_with_its_mail(index, write, report):
    mail = EmailMessage()
    mail["Subject"] = "Survey"
    mail.set_content("See the file.")
    mail.add_attachment(report.read_bytes(), "application", "pdf", filename="a.pdf")
    index.add(path := write("mail.eml", bytes(mail)))
    found = seen(index, evidence_of, "mail.eml#2")
    assert (found.prose, found.has_page) == ("The pier is long.", False)
    with seen(index, original_file, "mail.eml") as file:
        assert file.read() == path.read_bytes()
