"""The web page, in headless Chromium."""

import shutil
from dataclasses import replace

import pytest

from gfmrag import Index

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "<img src=x onerror=alert(1)>"
SIDES = "What both find", "What only flat search finds", "What only the graph finds"


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed.")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Open a server's page. It must raise no error and load nothing from elsewhere."""
    faults = []
    with browser.new_context() as context:

        def open_page(client):
            page, own = context.new_page(), (str(client.base_url), "blob:")
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.goto(own[0])
            return page

        yield open_page
    assert faults == []


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_the_examples_path_leads_to_a_row_and_a_picture(serve, visit, question):
    page = visit(serve())
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    ask(page, question)
    expect(page.locator(".answer blockquote")).to_contain_text("green")
    expect(page.locator(".graph .entity").first).to_have_text("Sable Ropeworks")
    panel = page.locator("#panel")
    for kind, shown in (("text", "mark"), ("table", "tr.quoted"), ("image", "img")):
        page.locator(f".graph .step.{kind}").first.focus()
        page.keyboard.press("Enter")
        expect(panel.locator(shown)).to_be_visible()
        page.keyboard.press("Escape")
    page.get_by_role("group", name="Citations").get_by_role("button").first.click()
    expect(panel.locator(".source")).to_contain_text("Skerrow_Light.png")
    page.keyboard.press("Escape")

    page.locator(".graph .entity").first.click()
    expect(panel.get_by_text("Neighbours")).to_be_visible()
    panel.locator("button.row").first.click()
    expect(panel.locator(".prose")).to_contain_text("Sable Ropeworks")
    page.keyboard.press("Escape")

    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator(".graph.tall")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_text("Flat search", exact=True).click()
    expect(page.get_by_text("What only the graph finds")).to_be_visible()
    found = [page.locator(f"#results > section:has(> h2:text('{who}')) .card") for who in SIDES]
    both, flat, graph = (cards.count() for cards in found)
    assert both + flat == both + graph == 5
    expect(page.locator(".answer")).to_contain_text(f"finds {flat} more, and the graph {graph}.")
    page.get_by_role("link", name="Map").click()
    page.locator(".tile").first.click()
    expect(panel.locator("button.row").first).to_be_visible()


def test_markup_stays_text(serve, visit, write, tmp_path, model, server):
    write(f"docs/{MARKUP}.txt", f"Tern Point has a sign that says {MARKUP}.")
    write("docs/signs.csv", f"Place,{MARKUP}\nTern Point,{MARKUP}\n")
    with Index("index") as index:
        index.add("docs")
    server.reply = lambda request: f"{MARKUP} [1]"
    page = visit(serve(tmp_path / "index", model))
    ask(page, f"What does the sign at Tern Point say? {MARKUP}")
    for place in (".card .prose", ".card .source", ".card th", ".card td", ".answer .written"):
        expect(page.locator(place).filter(has_text=MARKUP)).to_have_count(1)
    page.get_by_label("Citation 1").click()
    expect(page.locator("#panel-body")).to_contain_text(MARKUP)
    assert page.locator("img[onerror]").count() == 0


def test_a_key_unlocks_a_pdf_page_and_a_failure_can_be_tried_again(serve, visit, report_pdf):
    with Index(folder := report_pdf.with_name("index")) as index:
        index.add(report_pdf)
    page = visit(serve(folder, key="right"))
    expect(page.get_by_label("Key", exact=True)).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("Ask whoever runs it")
    page.get_by_role("button", name="Try again").click()
    for key, reason in (("wrong", "Enter the one"), ("right", "not accepted")):
        expect(page.get_by_text(reason)).to_be_visible()
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    held = []
    page.route("**/api/ask/stream", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/ask/stream"):
        ask(page, "Who surveyed Tern Point?")
    expect(page.get_by_role("progressbar")).to_be_visible()
    held[0].abort()
    page.get_by_role("alert").get_by_text("Try again").click()
    page.get_by_text("See the page").first.click()
    expect(page.get_by_alt_text("Page 2 of report.pdf")).to_be_visible()


def test_the_page_shows_confidence_context_and_a_refusal(visit, serve):
    page = visit(serve())
    ask(page, "How tall is Skerrow Light?")
    answer = page.locator(".answer")
    expect(answer.locator("blockquote")).to_have_text("31")
    expect(answer).to_contain_text("Skerrow Light; Height (m)")
    expect(answer).to_contain_text("Confidence")
    ask(page, "Which lighthouse is the tallest?")
    expect(answer).to_contain_text("No answer")
    expect(answer.locator("tbody tr")).to_have_count(6)
    expect(page.get_by_role("heading", name="Closest documents")).to_be_visible()
    assert "Row:" not in page.content()


def test_a_range_of_citations_and_an_unsupported_sentence(
    serve, visit, example_folder, model, server
):
    server.reply = lambda request: "Marit Halvek founded it [1-2]. She was born in 1066 [2]."
    page = visit(serve(shutil.copytree(example_folder, "copy"), model))
    ask(page, "Who founded the firm that built Orin Pier?")
    expect(page.locator(".written button")).to_have_text(["1", "2", "2"])
    expect(page.locator(".unsupported")).to_have_text("She was born in 1066 2.")
    expect(page.locator(".doubt")).to_contain_text("Not in what it cites: 1066.")


def test_a_query_ends_the_path_and_a_failure_keeps_the_evidence(
    serve, visit, write, tmp_path, model, server
):
    with Index("index") as index:
        index.add(write("signs.csv", f"Place,Width\n{MARKUP},12\nTern Point,3\n"))
    sql = f"SELECT place FROM signs WHERE place = '{MARKUP}'"
    server.reply = lambda request: sql
    page = visit(serve(tmp_path / "index", model))
    ask(page, "Which place has the largest width?")
    expect(page.locator(".query code")).to_have_text(sql)
    expect(page.locator(".query td")).to_have_text(MARKUP)
    assert page.locator("img[onerror]").count() == 0

    server.reply = lambda request: 400
    ask(page, "What is the width at Tern Point?")
    expect(page.get_by_role("alert")).to_contain_text("The model gave no answer")
    expect(page.locator(".card")).to_contain_text("Tern Point")


def test_the_short_answer_comes_first_and_is_marked(serve, visit, monkeypatch):
    quoted = {"answer": "In 1887 (sic), 18 (or so) sailed.", "short_answer": "18 (or so)"}
    real = Index.ask
    monkeypatch.setattr(Index, "ask", lambda *args, **more: replace(real(*args, **more), **quoted))
    page = visit(serve())
    ask(page, "How tall is Skerrow Light?")
    expect(page.locator(".short")).to_have_text("18 (or so)")
    expect(page.locator(".short + blockquote mark")).to_have_text("18 (or so)")
    expect(page.locator(".answer blockquote")).to_have_text(quoted["answer"])


def test_a_picture_stays_with_its_own_question(serve, visit, root):
    page, sent = visit(serve()), []
    page.route("**/api/ask/stream", lambda r: (sent.append(r.request.post_data_json), r.abort()))
    chip = page.get_by_label("Remove Skerrow_Light.png")

    def has_picture(step):
        with page.expect_event("requestfailed"):
            step()
        assert chip.count() == ("image" in sent[-1])
        return "image" in sent[-1]

    assert not has_picture(lambda: ask(page, "Who built it?"))
    page.locator("#file").set_input_files(next(root.glob("data/example/**/Skerrow_Light.png")))
    expect(chip).to_be_visible()
    assert has_picture(lambda: ask(page, "How tall is it?"))
    assert not has_picture(page.go_back)
    assert has_picture(page.go_forward)
    assert has_picture(page.reload)
    page.get_by_role("link", name="Map").click()
    assert has_picture(page.get_by_role("link", name="Ask").click)
    copied = page.context.new_page()
    copied.goto(page.url)
    expect(copied.get_by_text("This question came with a picture")).to_be_visible()


def test_long_content_leaves_room_on_a_phone(serve, visit, write, tmp_path, model, server):
    name, words = "Minutes of the harbour board and all its committees", "long and winding " * 14
    write(f"docs/{name} 2023.md", f"# {words}\n\nTern Point has a lamp.")
    rows = "".join(f"Tern Point {n},{words}\n" for n in range(4))
    write(f"docs/{name} 2024.csv", f"Place,Note\n{rows}")
    with Index("index") as index:
        index.add("docs")
    server.reply = lambda request: "It has a lamp [1-2]."
    page = visit(serve(tmp_path / "index", model))
    page.set_viewport_size({"width": 360, "height": 720})
    ask(page, "What is at Tern Point?")
    chips = page.get_by_role("group", name="Citations").get_by_role("button")
    for end in ("2023.md", "2024.csv"):
        expect(chips.filter(has_text=end)).to_have_count(1)
    assert max(card.bounding_box()["height"] for card in page.locator(".card").all()) < 560
    chips.filter(has_text="2023.md").click()
    expect(page.locator("#panel-title")).to_contain_text("winding")
    assert page.locator("#panel > header").bounding_box()["height"] < 180
