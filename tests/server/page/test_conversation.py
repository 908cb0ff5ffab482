"""Follow-ups, scopes, and the address."""

import shutil

from gfmrag import Filter, Keys
from paging import ask, button, expect, look_again


def test_a_follow_up_keeps_the_earlier_answer_which_can_be_copied(serve, visit):
    page = visit(client := serve())
    first = ask(page, "How tall is Skerrow Light?")
    second = ask(page, "When was it first lit?")
    expect(second).to_contain_text('Read as a follow-up about "Skerrow Light"')
    expect(page.locator(".answer blockquote")).to_have_text(["31", "1878"])
    expect(first.locator(".card")).to_have_count(0)
    button(first, "Evidence").click()
    expect(first.locator(".card").first).to_be_visible()
    expect(second.locator(".card")).to_have_count(0)

    button(first, "Copy").click()
    expect(button(first, "Copied")).to_be_visible()
    question, quotation, source = page.evaluate("navigator.clipboard.readText()").split("\n\n")
    assert (question, quotation[:4]) == ("How tall is Skerrow Light?", "“31”")
    assert source.endswith("] data/example/lighthouses.csv, lines 2-7")
    page.evaluate("delete Navigator.prototype.clipboard")  # as over plain HTTP
    button(second, "Copy").click()
    expect(second.get_by_label("Copy this by hand")).to_contain_text("“1878”")

    copied = visit(client, page.url.rpartition("/")[2])
    expect(copied.locator(".answer blockquote")).to_have_text(["31", "1878"])
    page.route("**/api/ask/stream", lambda route: route.abort())
    button(page, "Start again").click()
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    for step in (page.go_back, page.reload):
        step()
        expect(page.locator(".answer blockquote")).to_have_text(["31", "1878"])


def test_a_question_is_limited_to_files_folders_kinds_or_dates(serve, visit, write, indexed):
    for name, date in [("a.md", "2021-03-01"), ("old/docs/a.md", "2019-05-01")]:
        write(f"docs/{name}", f"---\ndate: {date}\n---\nThe crane at Orin Pier is red.")
    write("docs/old/cranes.csv", "Crane,Colour\nOrin Pier,blue\n")
    page = visit(serve(indexed()))

    def cited(*ticked, **dates):
        button(page, "Limit to…").click()
        for name in ticked:
            page.locator("#scope label").filter(has=page.get_by_text(name, exact=True)).click()
        for end, date in dates.items():
            page.locator(f"#scope-{end}").fill(date)
        button(page, "Apply").click()
        expect(page.locator("#limits button")).to_have_count(len(ticked) + len(dates))
        sources = ask(page, "What colour is the crane at Orin Pier?").locator(".card .source")
        expect(sources.first).to_be_visible()
        found = {text.partition(",")[0] for text in sources.all_inner_texts()}
        for _ in [*ticked, *dates]:
            page.get_by_role("button", name="Remove the limit").first.click()
        return found

    assert cited("docs/a.md") == {"docs/a.md"}
    assert cited("docs/old/") == {"docs/old/docs/a.md", "docs/old/cranes.csv"}
    assert cited("docs/old/", "Tables") == {"docs/old/cranes.csv"}
    assert cited(to="2020-01-01") == {"docs/old/docs/a.md"}
    assert cited(**{"from": "2020-01-01"}) == {"docs/a.md"}
    assert len(cited()) == 3
    page.reload()
    limits = ["a.md", "old/", "old/", "Tables", "Up to 2020-01-01", "From 2020-01-01"]
    expect(page.locator(".turn .chip")).to_have_text(limits)


def test_back_reload_and_a_link_keep_the_path_the_entity_and_the_document(serve, visit):
    page = visit(client := serve())
    ask(page, "Which is taller, Skerrow Light or Gannet Rock Light?")
    button(page, "Path 2").click()
    name = page.locator(".chain .entity").first
    expect(name).to_contain_text("Gannet Rock")
    name.click()
    entity = name.inner_text()
    page.locator("#panel .row").first.click()
    expect(page.locator("#panel .origin")).to_be_visible()
    document = page.locator("#panel .origin").inner_text()
    page.reload()
    for each in (page, visit(client, page.url.rpartition("/")[2])):
        expect(each.locator("#panel .origin")).to_have_text(document)
        expect(button(each, "Path 2")).to_have_attribute("aria-pressed", "true")
    button(page, "Back").click()
    expect(page.locator("#panel-kind")).to_have_text("Name")
    expect(page.locator("#panel-title")).to_have_text(entity)
    page.go_back()
    expect(page.locator("#panel")).to_be_hidden()
    page.go_back()
    expect(button(page, "Path 1")).to_have_attribute("aria-pressed", "true")


def test_a_limit_that_holds_nothing_or_is_garbled_can_be_dropped(serve, visit):
    client = serve()
    for limit, said in [("file=gone.md", "nothing was searched"), ("kind=x", "cannot be used")]:
        page = visit(client, f"#q=How+tall+is+Skerrow+Light%3F&{limit}")
        expect(page.locator(".reply")).to_contain_text(said)
        button(page, "Ask without the limit").click()
        expect(page.locator(".answer blockquote")).to_have_text("31")
        expect(page.locator(".chip")).to_have_count(0)
    button(page, "Limit to…").click()
    page.go_back()
    expect(page.locator("#scope")).to_be_hidden()


def test_another_key_sees_nothing_that_the_first_was_shown(serve, visit, example_folder):
    keys = Keys(folder := shutil.copytree(example_folder, "copy"))
    first, second = keys.add("first"), keys.add("second", Filter(kind="image"))
    page = visit(serve(folder))
    page.get_by_label("Key", exact=True).fill(first)
    page.keyboard.press("Enter")
    expect(ask(page, "How tall is Skerrow Light?").locator(".cite")).to_contain_text("lighthouses")
    keys.revoke("first")
    button(page, "Graph").click()
    page.get_by_label("Key", exact=True).fill(second)
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_be_visible()
    assert "lighthouses.csv" not in page.content() + page.evaluate("JSON.stringify(sessionStorage)")


def test_the_page_notices_that_the_server_is_away_and_that_it_is_back(serve, visit):
    page = visit(serve())
    expect(page.get_by_text("Ask, and see why")).to_be_visible()
    page.route("**/api/**", lambda route: route.abort())
    page.get_by_role("link", name="Library", exact=True).click()
    for place in ("#files", "#activity"):
        expect(page.locator(place)).to_contain_text("cannot be reached")
    page.unroute("**/api/**")
    look_again(page)
    expect(page.locator(".file").first).to_be_visible()
    expect(page.locator("#activity")).to_be_empty()
