"""Answers, their paths and their evidence."""

import shutil
from dataclasses import replace

from gfmrag import Index
from paging import MARKUP, PHONE, ask, button, expect

SIDES = "What both find", "What only flat search finds", "What only the graph finds"


def test_the_examples_path_leads_to_a_row_and_a_picture(serve, visit, question):
    page = visit(serve())
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    ask(page, question)
    expect(page.locator(".answer blockquote")).to_contain_text("green")
    expect(page.locator(".chain .entity").first).to_have_text("Sable Ropeworks")
    panel = page.locator("#panel")
    for kind, shown in (("text", "mark"), ("table", "tr.quoted"), ("image", "img")):
        page.locator(f".chain .step.{kind}").first.focus()
        page.keyboard.press("Enter")
        expect(panel.locator(shown)).to_be_visible()
        page.keyboard.press("Escape")
    page.get_by_role("group", name="Citations").get_by_role("button").first.click()
    expect(panel.locator(".origin")).to_contain_text("Skerrow_Light.png")
    page.keyboard.press("Escape")

    page.locator(".chain .entity").first.click()
    expect(panel.get_by_role("heading", name="Neighbours")).to_be_visible()
    panel.locator("button.row").first.click()
    expect(panel.locator(".prose")).to_contain_text("Sable Ropeworks")
    page.keyboard.press("Escape")

    page.set_viewport_size(PHONE)
    expect(page.locator(".chain.tall")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    button(page, "Flat search").click()
    expect(page.get_by_text("What only the graph finds")).to_be_visible()
    found = [page.locator(f".section:has(> h3:text('{who}')) .card") for who in SIDES]
    both, flat, graph = (cards.count() for cards in found)
    assert both + flat == both + graph == 5
    expect(page.locator(".comparison")).to_contain_text(
        f"finds {flat} more, and the graph {graph}."
    )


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
    button(page, "Graph").click()
    expect(page.locator(".node.document").filter(has_text="onerror").first).to_be_visible()
    button(page, "Limit to…").click()
    page.get_by_role("checkbox", name=MARKUP).check()
    button(page, "Apply").click()
    expect(page.locator("#limits")).to_contain_text(MARKUP)
    for view, place in (("Library", ".file"), ("Map", ".tile")):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(place).filter(has_text=f"{MARKUP}.txt")).to_have_count(1)
    page.goto(f"{page.url}&entity={MARKUP}")
    expect(page.locator("#panel-title")).to_have_text(MARKUP)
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
    answer = ask(page, "How tall is Skerrow Light?").locator(".answer")
    expect(answer.locator("blockquote")).to_have_text("31")
    expect(answer).to_contain_text("Skerrow Light; Height (m)")
    expect(answer).to_contain_text("Confidence")
    answer = ask(page, "Which lighthouse is the tallest?").locator(".answer")
    expect(answer).to_contain_text("Not found")
    expect(answer.locator("tbody tr")).to_have_count(6)
    expect(page.get_by_role("heading", name="Closest passages")).to_be_visible()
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


def test_a_picture_stays_with_its_own_question(serve, visit, root, model):
    page, sent = visit(serve(model=model)), []
    page.route("**/api/ask/stream", lambda r: (sent.append(r.request.post_data_json), r.abort()))

    def pictured(step):
        """Return whether each question that was asked had a picture, and each turn shows one."""
        sent.clear()
        step()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        expect(page.get_by_role("alert")).to_have_count(page.locator(".turn").count())
        shown = [turn.locator(".chip img").count() == 1 for turn in page.locator(".turn").all()]
        return ["image" in each for each in sent], shown

    assert pictured(lambda: ask(page, "Who built it?")) == ([False], [False])
    with page.expect_file_chooser() as chooser:
        button(page, "Add a picture").click()
    chooser.value.set_files(next(root.glob("data/example/**/Skerrow_Light.png")))
    expect(page.get_by_label("Remove Skerrow_Light.png")).to_be_visible()
    assert pictured(lambda: ask(page, "How tall is it?")) == ([True], [False, True])
    assert pictured(page.go_back) == ([], [False])
    assert pictured(page.go_forward) == ([True], [False, True])
    assert pictured(page.reload) == ([False, True], [False, True])
    assert pictured(lambda: ask(page, "And its keeper?")) == ([False], [False, True, False])
    copied = page.context.new_page()
    copied.route("**/api/ask/stream", lambda route: route.abort())
    copied.goto(page.url)
    expect(copied.get_by_text("This question came with a picture")).to_be_visible()


def test_nothing_is_offered_that_the_server_cannot_do(serve, visit):
    page = visit(serve())
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    expect(button(page, "Add a picture")).to_be_hidden()
    page.get_by_role("link", name="Library", exact=True).click()
    expect(page.locator(".file").first.get_by_role("button")).to_have_count(2)  # open, and ask
    expect(button(page, "Choose files")).to_be_hidden()


def test_long_content_leaves_room_on_a_phone(serve, visit, write, tmp_path, model, server):
    name, words = "Minutes of the harbour board and all its committees", "long and winding " * 14
    write(f"docs/{name} 2023.md", f"# {words}\n\nTern Point has a lamp.")
    rows = "".join(f"Tern Point {n},{words}\n" for n in range(4))
    write(f"docs/{name} 2024.csv", f"Place,Note\n{rows}")
    with Index("index") as index:
        index.add("docs")
    server.reply = lambda request: "It has a lamp [1-2]."
    page = visit(serve(tmp_path / "index", model))
    page.set_viewport_size(PHONE)
    ask(page, "What is at Tern Point?")
    chips = page.get_by_role("group", name="Citations").get_by_role("button")
    for end in ("2023.md", "2024.csv"):
        expect(chips.filter(has_text=end)).to_have_count(1)
    assert max(card.bounding_box()["height"] for card in page.locator(".card").all()) < 560
    chips.filter(has_text="2023.md").click()
    expect(page.locator("#panel-title")).to_contain_text("winding")
    assert page.locator("#panel > .head").bounding_box()["height"] < 180
