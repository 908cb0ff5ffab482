"""The whole job by keyboard alone, with every view checked for accessibility."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from paging import DESKTOP, PHONE, button, check_access, expect, marked_text, press


@dataclass
class Job:
    pdf: Path
    question: str
    answer: str
    citation: str


@pytest.fixture
def job(request, harbour_pdf, shared):
    if request.param == "written":
        pdf = harbour_pdf("harbour.pdf", appendices=12)
        return Job(pdf, "Who surveyed Tern Point?", "Ada Brook", "harbour.pdf, page 2")
    pdf = shared("pdfs") / "files" / "watch_d.pdf"
    question = "How long should I rest my wrist before the next measurement?"
    return Job(pdf, question, "1 to 2 minutes", "watch_d.pdf, page 14")


@pytest.mark.parametrize(
    ("job", "size", "scheme"),
    [
        ("written", PHONE, "dark"),
        ("real", DESKTOP, "light"),
        pytest.param("real", PHONE, "light", marks=pytest.mark.long),
        pytest.param("real", DESKTOP, "dark", marks=pytest.mark.long),
    ],
    indirect=["job"],
)
def test_bring_ask_check_and_browse(serve, visit, tmp_path, job, size, scheme):
    page = visit(serve(tmp_path / "index", writable=True))
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=scheme)
    name = job.pdf.name

    def reach(target, then):
        press(target)
        expect(then).to_be_visible()
        check_access(page)

    press(page.get_by_role("link", name="choose them in the library"))
    with page.expect_file_chooser() as chooser:
        press(button(page, "Choose files"))
    chooser.value.set_files(job.pdf)
    expect(button(page, "Dismiss")).to_be_visible(timeout=120_000)
    reach(button(page, f"Remove {name}"), page.locator("#confirm"))
    page.keyboard.press("Escape")
    check_access(page)

    reach(page.get_by_role("link", name="Map", exact=True), page.locator(".tile").first)
    press(page.locator(".tile").last)
    press(button(page, "Ask within this"))
    expect(page.locator("#limits button")).to_have_count(1)
    reach(button(page, "Limit to…"), page.get_by_role("checkbox", name=name))
    press(button(page, "No limit"))
    expect(page.locator("#limits button")).to_have_count(0)
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.type(f"{job.question}\n")
    expect(page.locator(".answer mark")).to_have_text(job.answer)
    check_access(page)

    citation = page.get_by_role("group", name="Citations").get_by_role("button", name=job.citation)
    reach(citation, page.locator(".mark.strong").first)
    assert job.answer in marked_text(page, job.pdf, ".strong")
    expect(page.locator(".mark.strong").first).to_be_in_viewport()
    press(button(page, "Next page"))
    expect(button(page, "Back to the quotation")).to_be_visible()
    page.keyboard.press("Escape")
    expect(citation).to_be_focused()

    reach(button(page, "Graph"), page.locator(".node.on-path").first)
    reach(page.locator(".node.name .open").first, page.locator("#panel .row").first)
    page.keyboard.press("Escape")
    reach(button(page, "Flat search"), page.locator(".comparison"))
