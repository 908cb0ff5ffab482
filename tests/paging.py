"""What a person does on the web page, for the tests that drive it."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = "<img src=x onerror=alert(1)>"
PHONE, DESKTOP = {"width": 360, "height": 720}, {"width": 1400, "height": 900}


def ask(page, question):
    """Return the turn that it starts."""
    earlier = page.locator(".turn").count()
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return page.locator(".turn").nth(earlier)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(target):
    """Reach it with Tab alone, and press Enter."""
    expect(target).to_be_visible()
    element = target.element_handle()
    for _ in range(200):
        if element.evaluate("node => node === document.activeElement"):
            return target.page.keyboard.press("Enter")
        target.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {target}.")


def look_again(page):
    """Have the page ask for news now, as it does when its tab is shown again."""
    with page.expect_response("**/api/activity"):
        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def marked_text(page, pdf, selector=".mark"):
    """Return the PDF's own text under the marks, going by where they are on the screen."""
    import pypdfium2

    expect(page.locator(f".leaf {selector}").first).to_be_visible()
    number = int(page.get_by_label("Page", exact=True).input_value())
    sheet, texts = page.locator(".leaf img").bounding_box(), []
    with pypdfium2.PdfDocument(pdf) as document:
        (width, height), text = document[number - 1].get_size(), document[number - 1].get_textpage()
        for box in (mark.bounding_box() for mark in page.locator(f".leaf {selector}").all()):
            scale = width / sheet["width"]
            left, top = (box["x"] - sheet["x"]) * scale, height - (box["y"] - sheet["y"]) * scale
            right, middle = left + box["width"] * scale, top - box["height"] * scale / 2
            texts.append(text.get_text_bounded(left + 1, middle - 2, right - 1, middle + 1))
    return " ".join(" ".join(texts).split()).rstrip(".")


def check_access(page):
    """Axe finds no fault, and nothing is wider than the screen."""
    from axe_playwright_python.sync_playwright import Axe

    expect(page.locator(".loading:visible")).to_have_count(0)
    found = Axe().run(page).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
