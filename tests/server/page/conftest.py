"""The web page, in headless Chromium."""

import shutil
from pathlib import Path

import pytest

from gfmrag import Index

playwright = pytest.importorskip("playwright.sync_api")
playwright.expect.set_options(timeout=30_000)

BERTHS = [
    ["Berth", "Length (m)", "Depth (m)"],
    ["Orin Pier", "120", "9"],
    ["Tessaly Pier", "85", "6"],
    ["Coal Quay", "240", "11"],
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a server's page. It must raise no error, break no policy, and load nothing else."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:

        def open_page(client, address=""):
            page, own = context.new_page(), (str(client.base_url), "blob:")
            page.on("pageerror", lambda error: faults.append(error))
            page.on("console", lambda said: "Policy" in said.text and faults.append(said.text))
            page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.goto(f"{own[0]}/{address}")
            return page

        yield open_page
    assert faults == []


@pytest.fixture
def harbour_pdf():
    """Write a PDF of three pages, with prose on the second and a table on the third."""
    from reportlab.lib.styles import getSampleStyleSheet
    from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

    def write(name="docs/harbour.pdf", surveyor="Ada Brook", season="spring", appendices=0):
        styles, story = getSampleStyleSheet(), []
        for heading, text in [
            ("Dredging", f"The harbour was dredged in {season}."),
            ("Surveys", f"Tern Point was surveyed by {surveyor}. The tide there is strong."),
            ("Berths", "Three berths are in use."),
        ]:
            story += [PageBreak(), Paragraph(heading, styles["Heading1"]), Paragraph(text)]
        table = Table(BERTHS, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")], spaceBefore=20)
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        story.append(table)
        for n in range(appendices):
            heading = Paragraph(f"Appendix {n}", styles["Heading1"])
            story += [PageBreak(), heading, Paragraph(f"Storm number {n} did no harm.")]
        SimpleDocTemplate(name, invariant=True).build(story[1:])
        return Path(name)

    return write


@pytest.fixture
def indexed(tmp_path):
    """Bring ./index in line with ./docs, and return its folder."""

    def sync(encoder=None):
        with Index("index", encoder=encoder) as index:
            index.add("docs")
        return tmp_path / "index"

    return sync
