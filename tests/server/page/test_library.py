"""Bringing files, finding them, and taking them away."""

from pathlib import Path

from paging import MARKUP, ask, button, expect


def drop(page, *paths):
    """Drag files or folders in from the desktop."""
    data = {"items": [], "files": [str(Path(p).resolve()) for p in paths], "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 300, "data": data})


def test_a_person_drops_a_folder_asks_downloads_and_removes(
    serve, visit, write, harbour_pdf, tmp_path
):
    pdf = harbour_pdf("Port/2024/harbour #1.pdf")
    write("Port/.DS_Store", b"\0")
    write("Port/broken.pdf", "not a PDF")
    write("Port/empty.txt", "")
    write(f"Port/{MARKUP}.txt", "The quay is long.")
    page = visit(serve(tmp_path / "index", writable=True))
    expect(page.get_by_text("There are no files yet")).to_be_visible()
    drop(page, "Port", write("a:b.txt", "Words."))
    uploads = page.get_by_label("Files being added")
    expect(uploads.get_by_role("progressbar")).to_be_visible()
    expect(uploads.get_by_role("status")).to_have_text("2 added, 1 skipped, 2 not added")
    for name, said in [("broken", "damaged"), ("a:b", "has a colon"), ("empty", "no text")]:
        expect(uploads.locator(".file").filter(has_text=name)).to_contain_text(said)
    expect(uploads).to_contain_text(f"Port/{MARKUP}.txt")

    files = page.locator("#files .name")
    expect(files).to_have_count(3)
    page.get_by_label("Only those with a note").check()
    expect(files).to_have_text(["Port/empty.txt"])
    page.get_by_label("Only those with a note").uncheck()
    page.get_by_label("Find a file", exact=True).fill("HARB")
    expect(files).to_have_text([name := "Port/2024/harbour #1.pdf"])
    with page.expect_download() as download:
        button(page, f"Download {name}").click()
    assert download.value.suggested_filename == "harbour #1.pdf"
    assert download.value.path().read_bytes() == pdf.read_bytes()
    files.click()
    expect(page.get_by_alt_text(f"Page 1 of {name}")).to_be_visible()

    button(page, f"Ask about {name}").click()
    turn = ask(page, "Who surveyed Tern Point?")
    expect(turn.locator(".card .source").first).to_have_text(f"{name}, page 2")
    assert str(tmp_path) not in page.content()
    page.get_by_role("link", name="Library", exact=True).click()
    for choice, left in [("Keep it", 3), ("Remove", 2)]:
        button(page, f"Remove {name}").click()
        button(page.locator("#confirm"), choice).click()
        expect(files).to_have_count(left)
    assert not [*tmp_path.glob("index/**/*.pdf")]
    page.get_by_role("link", name="Ask", exact=True).click()
    expect(turn).to_contain_text(f"Changed or removed since this answer: {name}")


def test_a_different_file_of_the_same_name_is_replaced_only_when_asked(
    serve, visit, write, tmp_path, encoder
):
    page = visit(client := serve(tmp_path / "index", writable=True, encoder=encoder), "#library")
    summary = page.locator("#uploads").get_by_role("status")

    def choose(text, outcome):
        with page.expect_file_chooser() as chooser:
            button(page, "Choose files").click()
        chooser.value.set_files(write("scan.txt", text))
        expect(summary).to_have_text(outcome)
        return client.get("/api/documents/scan.txt%231").json()["prose"]

    assert choose("The first.", "1 added") == "The first."
    assert choose("The first.", "1 already here") == "The first."
    assert choose("Another.", "1 not replaced") == "The first."
    button(page, "Replace scan.txt").click()
    expect(summary).to_have_text("1 replaced")
    assert "is empty" in client.put("/api/sources/scan.txt", content=b"").json()["detail"]
    assert client.get("/api/documents/scan.txt%231").json()["prose"] == "Another."


def test_files_that_were_not_sent_are_counted_and_can_follow(serve, visit, write, encoder):
    page = visit(serve(Path("index"), writable=True, encoder=encoder), "#library")
    held, summary = [], page.locator("#uploads").get_by_role("status")
    page.route("**/api/sources/*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/sources/*"):
        page.locator("#chosen-files").set_input_files([write(f"{n}.txt", n) for n in "abc"])
    button(page, "Stop").click()
    held[0].continue_()
    expect(summary).to_have_text("1 added, 2 not sent")
    button(page, "Continue").click()
    expect(summary).to_have_text("3 added")


def test_what_was_left_out_is_said_and_a_remedy_for_the_terminal_is_folded(
    serve, visit, indexed, encoder, harbour_pdf
):
    from PIL import Image

    harbour_pdf()
    Image.effect_noise((600, 800), 60).save("docs/scan.pdf")
    page = visit(serve(indexed(encoder), encoder=encoder), "#library")
    scan = page.locator(".file").filter(has_text="scan.pdf")
    expect(scan.locator(".message > p")).to_contain_text("need OCR")
    expect(scan.get_by_text("GFMRAG_OCR")).to_be_hidden()
    scan.get_by_text("For whoever runs the server").click()
    expect(scan.get_by_text("GFMRAG_OCR")).to_be_visible()
    expect(page.locator(".file .state").first).to_have_text("Ready")
