"""The styles of an OpenDocument spreadsheet, and text as they show it."""

from collections.abc import Iterator
from dataclasses import replace

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.office.elements import Element, attribute, descendants, find, find_all, name_of
from gfmrag.readers.office.flow import PLAIN, Look, once
from gfmrag.readers.office.opendocument import restyled, text_properties
from gfmrag.readers.source import tidy
from gfmrag.readers.tabular.sheet import Book
from gfmrag.readers.tabular.style import Style, look_of

_FIELDS = {"s": " ", "tab": " ", "line-break": " ", "page-number": "\ufffc", "page-count": "\ufffc"}
_PRINTED = ("sheet-name", "title", "file-name", "date", "time")
"""What a page's header shows of these is filled in when it is printed."""


class Styles:
    def __init__(self, book: Book, common: Element) -> None:
        self.book = book
        self.hidden: set[str] = set()
        self._styles: dict[str, Style] = {}
        self._page_names: dict[str, str] = {}
        self._pages = {attribute(each, "name"): each for each in descendants(common, "master-page")}
        self.add(common)

    def __getitem__(self, name: str) -> Style:
        return self._styles.get(name) or Style()

    def add(self, root: Element) -> None:
        for each in descendants(root, "style"):
            name, parent = attribute(each, "name"), self[attribute(each, "parent-style-name")]
            self._styles[name] = _inherited(find(each, "text-properties"), parent)
            self._page_names[name] = attribute(each, "master-page-name")
            if attribute(find(each, "table-properties"), "display") == "false":
                self.hidden.add(name)

    def text(self, holder: Element, style: str = "") -> str:
        """Return the paragraphs that stand directly in a cell or a shape, as one line."""
        look, lines = self[style].look, []
        for paragraph in holder.iterchildren("{*}p"):
            if look is PLAIN and not len(paragraph):
                lines.append(paragraph.text or "")
            else:
                lines.append(self.book.rich_text(self._runs(paragraph, look)))
        return tidy(" ".join(lines))

    def margins(self, table_style: str) -> list[Block]:
        """Return the header and the footer of a sheet's pages, the first time that it is asked."""
        page = self._pages.pop(self._page_names.get(table_style, ""), None)
        texts = (
            Paragraph(text, place=kind)
            for kind in ("header", "footer")
            for margin in find_all(page, kind)
            if attribute(margin, "display") != "false"
            for holder in (margin, *margin)
            if any(map(str.isalnum, text := self.text(holder)))
        )
        return list(once(texts, set()))

    def _runs(self, element: Element, look: Look) -> Iterator[tuple[str, Look]]:
        if (name := name_of(element)) in _FIELDS or name in _PRINTED:
            yield _FIELDS.get(name, ""), PLAIN
            return
        if (own := self[attribute(element, "style-name")].look) is not PLAIN:
            look = replace(own, is_struck=own.is_struck or look.is_struck)
        yield element.text or "", look
        for child in element:
            yield from self._runs(child, look)
            yield child.tail or "", look


def _inherited(font: Element, parent: Style) -> Style:
    own = restyled(parent.look, text_properties(font))
    look = look_of(own.script, own.font, own.is_struck)
    weight = attribute(font, "font-weight")
    return Style(look=look, is_bold=weight in ("bold", "700") if weight else parent.is_bold)
