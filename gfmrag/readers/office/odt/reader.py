"""OpenDocument texts. A place is a paragraph's or a table's number."""

from collections.abc import Iterator

from gfmrag.readers.blocks import Block
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendants,
    find,
    find_all,
    name_of,
    text_of,
)
from gfmrag.readers.office.flow import Margins, placed, title_of
from gfmrag.readers.office.odt.story import Story
from gfmrag.readers.office.odt.styles import Styles
from gfmrag.readers.office.opendocument import opened
from gfmrag.readers.office.package import Archive
from gfmrag.readers.office.tables import unpacked
from gfmrag.readers.source import Source
from gfmrag.records import Document


def read_odt(source: Source) -> list[Document]:
    with source.path.open("rb") as file:
        archive = opened(source, file)
        blocks, meta = _blocks(archive), find(archive.xml("meta.xml"), "meta")
    author = text_of(find(meta, "initial-creator")) or text_of(find(meta, "creator"))
    source.describe(author=author, subject=text_of(find(meta, "subject")))
    return compose(source, title_of(source, blocks, text_of(find(meta, "title"))), blocks)


def _blocks(archive: Archive) -> list[Block]:
    content, named, margins = archive.xml("content.xml"), archive.xml("styles.xml"), Margins()
    if (body := find(content, "body/text")) is None:
        raise archive.wrong_format()
    story, blocks = Story(archive, Styles(named, content), margins, body), list[Block]()
    for element in story.elements(body):
        place = story.places.enter("table" if name_of(element) == "table" else "paragraph")
        blocks += placed(story.read(element), place=place)
    running = Story(archive, Styles(named, named), margins)
    for element in _running(named, content):
        margins.add_running(name_of(element)[:6], running.blocks(element))
    return unpacked([*blocks, *margins.blocks()])


def _running(named: Element, content: Element) -> Iterator[Element]:
    """Yield the headers and footers of the usual page style, and of those that styles call for."""
    pages = {attribute(page, "name"): page for page in find_all(named, "master-styles/master-page")}
    styles = (style for root in (content, named) for style in descendants(root, "style"))
    called = [attribute(style, "master-page-name") for style in styles]
    for name in ["Standard" if "Standard" in pages else next(iter(pages), ""), *called]:
        while (page := pages.pop(name, None)) is not None:
            name = attribute(page, "next-style-name")
            for each in page:
                if (
                    name_of(each)[:6] in ("header", "footer")
                    and attribute(each, "display") != "false"
                ):
                    yield each
