"""The graph around a path, the map, and lists that go on."""

import shutil
from itertools import combinations

from paging import DESKTOP, ask, button, expect, look_again


def overlap(one, other):
    sides = [("x", "width"), ("y", "height")]
    return all(one[a] < other[a] + other[b] and other[a] < one[a] + one[b] for a, b in sides)


def test_the_graph_has_the_path_and_widens_from_a_click(serve, visit, write, indexed):
    write("docs/pier.md", "# Orin Pier\n\nOrin Pier was built by Halvek Stoneworks.")
    ships = [f"Sea {name}" for name in ("Lark", "Wren", "Swan", "Dove", "Hawk", "Crow", "Kite")]
    for ship in ships:
        write(f"docs/{ship}.md", f"# {ship}\n\nThe {ship} carried granite for Halvek Stoneworks.")
    page = visit(serve(indexed()))
    page.set_viewport_size(DESKTOP)
    ask(page, "Who built Orin Pier?")
    button(page, "Graph").click()
    expect(page.locator(".node.name.on-path")).to_contain_text(["Orin Pier", "Halvek Stoneworks"])
    expect(page.locator(".canvas path.on-path")).to_have_count(2)
    around, firm = page.locator(".node.document:not(.on-path)"), page.locator(".node.name.more")
    expect(around).to_have_count(3)
    firm.locator(".widen").click()
    for _ in range(2):
        expect(around).to_have_count(len(ships))
        expect(firm).to_have_count(0)
        page.reload()
    around.filter(has_text="Sea Wren").locator(".widen").click()
    expect(page.locator(".node.name").filter(has_text="Sea Wren")).to_be_visible()
    boxes = [node.bounding_box() for node in page.locator(".node").all()]
    assert not any(overlap(*pair) for pair in combinations(boxes, 2))
    around.filter(has_text="Sea Wren").get_by_label("Open").click()
    expect(page.locator("#panel mark")).to_contain_text("Sea Wren carried granite")


def test_the_map_opens_into_groups_and_never_shows_another_under_an_old_title(
    serve, visit, write, indexed, harbour_pdf
):
    harbour_pdf("docs/reports/harbour.pdf")
    write("docs/reports/tides.md", "# Tides\n\nThe tide turns at noon.")
    for name in ("cod", "herring"):
        write(f"docs/fish/{name}.md", f"The {name} of Tern Point were surveyed by Omar Reyes.")
    page = visit(serve(indexed()), "#map")
    titles = page.locator(".tile strong")
    expect(titles).to_have_text(["fish", "reports"])
    expect(page.locator(".tile").last).to_contain_text("harbour.pdf")
    titles.last.click()
    page.locator(".tile").filter(has_text="harbour.pdf").click()
    page.reload()
    expect(page.locator("#map-view .row strong")).to_contain_text(["Dredging", "Surveys", "Berths"])
    button(page, "Ask within this").click()
    turn = ask(page, "Who surveyed Tern Point?")
    expect(turn.locator(".short")).to_have_text("Ada Brook")
    assert all("harbour.pdf" in text for text in turn.locator(".card .source").all_inner_texts())

    page.get_by_role("link", name="Map", exact=True).click()
    titles.first.click()
    expect(titles).to_have_text(["cod", "herring"])
    write("docs/anchors/a.md", "An anchor lies off Coal Quay.")
    write("docs/fish/ling.md", "The ling is long.")
    indexed()
    look_again(page)
    expect(titles).to_have_text(["cod", "herring", "ling"])
    shutil.rmtree("docs/fish")
    indexed()
    look_again(page)
    expect(page.get_by_text("This group is no longer there")).to_be_visible()
    page.get_by_text("Open the map again").click()
    expect(titles).to_have_count(2)


def test_lists_go_on_to_their_ends(serve, visit, write, indexed, encoder):
    for n in range(61):
        write(f"docs/{n:02}.md", f"# Voyage {n}\n\nIt was paid for by Halvek Stoneworks.")
    page = visit(serve(indexed(encoder), encoder=encoder), "#library&entity=Halvek+Stoneworks")
    for more, rows, size in [
        (button(page, "Show more sources"), page.locator("#panel .row"), 20),
        (button(page, "Show more neighbours"), page.locator("#panel .fact"), 20),
        (button(page, "Show more"), page.locator("#files .file"), 50),
    ]:
        for shown in range(size, 61, size):
            expect(rows).to_have_count(shown)
            more.click()
        expect(rows).to_have_count(61)
        expect(more).to_be_hidden()
        assert len(set(rows.all_inner_texts())) == 61
