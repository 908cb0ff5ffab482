"""What lies over the cells of an Open XML sheet: text boxes, pictures and comments."""

from collections.abc import Iterator, Mapping

from gfmrag.readers.blocks import Block
from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.office.drawing.graphics import lines
from gfmrag.readers.office.drawing.text import paragraphs
from gfmrag.readers.office.elements import (
    Element,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    is_on,
    text_of,
)
from gfmrag.readers.office.flow import LINKED_PICTURES, OBJECTS, Look, figure, placed
from gfmrag.readers.office.package import Part
from gfmrag.readers.tabular.notation import span_of
from gfmrag.readers.tabular.sheet import CHARTS, Sheet
from gfmrag.readers.tabular.xlsx.styles import string_of

_UNREAD = {"oleObject": OBJECTS, "control": "form controls", "ctrlProp": "form controls"}
_UNREAD_DRAWN = {"chart": CHARTS, "chartEx": CHARTS, "diagramData": "SmartArt"}


def add_drawings(sheet: Sheet, part: Part, root: Element) -> None:
    _report(sheet, part, _UNREAD)
    for drawing in filter(None, map(part.referred, find_all(root, "drawing"))):
        _report(sheet, drawing, _UNREAD_DRAWN)
        for anchor in drawing.root if part.archive.take(drawing.name) else ():
            row, column = (integer(text_of(find(anchor, f"from/{n}"))) for n in ("row", "col"))
            place = sheet.place(row, max(column, 0))
            for shape in descendants(anchor, "sp", "pic"):
                sheet.floats += placed(_shape(sheet, drawing, shape), place=place)


def add_comments(sheet: Sheet, part: Part, people: Mapping[str, str]) -> None:
    """Excel writes each thread twice, once as a note for its older versions."""
    threads, notes = (part.related(kind) for kind in ("threadedComment", "comments"))
    threaded = set()
    for each in find_all(_once(threads), "threadedComment"):
        threaded.add(each.get("ref"))
        row, column = span_of(each.get("ref", ""))[:2]
        author, date = people.get(each.get("personId"), ""), each.get("dT", "")[:10]
        sheet.add_comment(row, column, author, text_of(find(each, "text")), date)
    root = _once(notes)
    authors = dict(enumerate(map(text_of, find_all(root, "authors/author"))))
    for each in find_all(root, "commentList/comment"):
        if each.get("ref") not in threaded and (body := find(each, "text")) is not None:
            row, column = span_of(each.get("ref", ""))[:2]
            if not isinstance(text := string_of(body), str):
                text = sheet.book.rich_text((run, look or Look()) for run, look in text)
            sheet.add_comment(row, column, authors.get(integer(each.get("authorId", "")), ""), text)


def _once(part: Part) -> Element:
    return part.root if part.archive.take(part.name) else None


def _report(sheet: Sheet, part: Part, unread: Mapping[str, str]) -> None:
    for each in part.relationships.values():
        if each.kind in unread:
            sheet.book.source.omit(unread[each.kind])


def _shape(sheet: Sheet, drawing: Part, shape: Element) -> Iterator[Block]:
    about = descendant(shape, "cNvPr")
    if about is not None and is_on(about.get("hidden", "")):
        if text_of(shape).strip():
            sheet.book.source.omit(HIDDEN)
        return
    if (blip := descendant(shape, "blip")) is not None:
        if not (found := drawing.referred(blip, "embed")):
            sheet.book.source.omit(LINKED_PICTURES)
        picture = drawing.archive.picture(found.name) if found else None
        yield from figure(picture, "" if about is None else about.get("descr", ""))
    yield from lines(paragraphs(drawing, find(shape, "txBody")))
