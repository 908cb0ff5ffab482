"""How far to trust an answer, and checking it against the original."""

from dataclasses import replace

from gfmrag import Index
from paging import DESKTOP, ask, button, expect, look_again, marked_text

SURVEYOR = "Who surveyed Tern Point?"


def test_sure_doubtful_and_not_found_differ_in_words_and_in_looks(serve, visit, monkeypatch):
    real, confidences = Index.ask, iter([0.9, 0.4, 0.0])

    def answer(*given, **more):
        return replace(real(*given, **more), confidence=next(confidences))

    monkeypatch.setattr(Index, "ask", answer)
    page = visit(serve())
    for question in ["How tall is Skerrow Light?"] * 2 + ["Who owns Zanzibar Mills?"]:
        expect(ask(page, question).locator(".answer")).to_be_visible()
    expect(page.locator(".verdict")).to_have_text(
        ["Confident answer", "Doubtful: check the source", "Not found"]
    )
    looks = page.locator(".answer").evaluate_all(
        "cards => cards.map(getComputedStyle).map(s => [s.backgroundColor, s.borderLeft])"
    )
    assert [len(set(part)) for part in zip(*looks, strict=True)] == [3, 3]
    button(page, "Copy").last.click()
    expect(button(page, "Copied")).to_be_visible()
    assert "Doubtful" in page.evaluate("navigator.clipboard.readText()")


def test_a_citation_opens_its_page_with_the_quotation_or_the_cell_marked(
    serve, visit, harbour_pdf, indexed
):
    pdf = harbour_pdf()
    page = visit(serve(indexed()))
    page.set_viewport_size(DESKTOP)
    ask(page, SURVEYOR).get_by_role("button", name="harbour.pdf, page 2").click()
    assert marked_text(page, pdf, ".mark:not(.strong)") == "Tern Point was surveyed by Ada Brook"
    assert marked_text(page, pdf, ".strong") == "Ada Brook"
    width = page.locator(".leaf img").bounding_box()["width"]
    button(page, "Zoom in").click()
    assert page.locator(".leaf img").bounding_box()["width"] > 1.4 * width
    assert marked_text(page, pdf, ".strong") == "Ada Brook"

    button(page, "Previous page").click()
    for _ in range(2):
        expect(page.get_by_alt_text("Page 1 of docs/harbour.pdf")).to_be_visible()
        expect(page.locator(".mark")).to_have_count(0)
        expect(button(page, "Previous page")).to_be_disabled()
        page.reload()
    page.goto(page.url.replace("page=1", "page=3"))
    expect(page.get_by_alt_text("Page 3 of docs/harbour.pdf")).to_be_visible()
    button(page, "Back to the quotation").click()
    expect(page.locator(".mark.strong")).to_be_in_viewport()

    turn = ask(page, "What is the depth of Tessaly Pier?")
    turn.get_by_role("button", name="harbour.pdf, page 3").click()
    assert marked_text(page, pdf, ".strong") == "6"
    assert marked_text(page, pdf, ".mark:not(.strong)") == "Tessaly Pier 85 6"


def test_it_says_when_a_file_has_changed_since_the_answer(serve, visit, harbour_pdf, indexed):
    harbour_pdf()
    page = visit(serve(indexed()))
    turn, panel = ask(page, SURVEYOR), page.locator("#panel")
    expect(turn.locator(".short")).to_have_text("Ada Brook")

    def warning():
        turn.locator(".cite").click()
        return panel.get_by_role("alert")

    harbour_pdf(season="autumn")
    expect(warning()).to_contain_text("changed or gone since it was read")
    expect(panel.locator(".leaf")).to_have_count(0)

    indexed()
    look_again(page)
    expect(turn).to_contain_text(said := "Changed or removed since this answer: docs/harbour.pdf")
    expect(panel.get_by_role("alert")).to_contain_text("It still has this text")
    expect(panel.locator(".mark.strong")).to_be_visible()
    page.keyboard.press("Escape")
    button(turn, "Copy").click()
    expect(button(turn, "Copied")).to_be_visible()
    assert said in page.evaluate("navigator.clipboard.readText()")
    expect(ask(page, "When was the harbour dredged?").locator(".short")).to_have_text("autumn")

    harbour_pdf(surveyor="Omar Reyes", season="autumn")
    indexed()
    page.reload()
    expect(turn.locator(".short")).to_have_text("Ada Brook")
    expect(warning()).to_contain_text("no longer has this text")
    expect(panel.locator("mark")).to_contain_text("Ada Brook")
    with page.expect_request("**/api/ask/stream") as sent:
        button(turn, "Ask again").click()
    assert sent.value.post_data_json["history"] == []
    expect(page.locator(".short")).to_have_text(["Omar Reyes", "autumn"])
    expect(turn.locator(".warning")).to_have_count(0)
    page.go_back()
    expect(page.locator(".short")).to_have_text(["Ada Brook", "autumn"])


def test_not_found_is_not_the_last_word_while_files_come(serve, visit, write, indexed, tmp_path):
    page = visit(serve(tmp_path / "index", writable=True))
    page.route("**/api/activity", lambda route: route.fulfill(json={"busy": True, "changes": 1}))
    turn = ask(page, SURVEYOR)
    expect(turn.get_by_role("progressbar")).to_contain_text("Waiting for the files")
    page.unroute("**/api/activity")
    expect(turn.locator(".verdict")).to_have_text("Not found")
    write("docs/a.md", "Tern Point was surveyed by Ada Brook.")
    indexed()
    button(turn, "Ask again").click()
    expect(turn.locator(".short")).to_have_text("Ada Brook")


def test_a_passage_with_no_page_opens_between_its_neighbours(serve, visit, write, indexed):
    parts = ["The harbour is old.", "It is deep.", "Tern Point was surveyed by Ada Brook.", "End."]
    write("docs/a.md", "\n\n".join(f"# Part {n}\n\n{text}" for n, text in enumerate(parts)))
    page = visit(serve(indexed()))
    ask(page, SURVEYOR).locator(".cite").click()
    prose = page.locator("#panel .prose")
    for shown, side in [(2, "before"), (3, "before"), (4, "after")]:
        button(page, f"Show what comes {side}").click()
        expect(prose).to_have_count(shown)
    expect(prose).to_contain_text(parts)
    expect(page.locator("#panel .more:visible")).to_have_count(0)
    expect(page.locator("#panel mark")).to_have_text(parts[2])
