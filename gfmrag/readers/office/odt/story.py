"""The paragraphs, frames and notes of an OpenDocument text's body, or of its headers."""

from collections.abc import Iterator

from gfmrag.readers.blocks import Block
from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    find,
    find_all,
    integer,
    name_of,
    text_of,
)
from gfmrag.readers.office.flow import (
    DELETED,
    HIDDEN_SHAPES,
    OBJECTS,
    PLAIN,
    Flow,
    Look,
    Margins,
    as_body,
    figure,
)
from gfmrag.readers.office.odt import objects
from gfmrag.readers.office.odt.lists import Numbering
from gfmrag.readers.office.odt.styles import Styles
from gfmrag.readers.office.odt.tables import Tables
from gfmrag.readers.office.package import Archive
from gfmrag.readers.office.tables import Places
from gfmrag.text.dates import find_date

_DRAWING = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}
_UNSEEN = ("number", "script", "forms", "binary-data", "event-listeners", "desc", "creator", "date")
_SPACES = str.maketrans("\n\r", "  ")


class Story:
    def __init__(
        self, archive: Archive, styles: Styles, margins: Margins, body: Element = None
    ) -> None:
        """Without a `body`, it reads headers and footers."""
        self.archive, self.source, self.styles = archive, archive.source, styles
        self.margins, self.places, self.is_running = margins, Places(), body is None
        self.numbering, self.tables = Numbering(styles), Tables(self.source)
        self.controls = {attribute(each, "id"): each for each in find_all(body, "forms/form/*")}

    def blocks(self, parent: Element) -> list[Block]:
        return [block for each in self.elements(parent) for block in self.read(each)]

    def elements(self, parent: Element) -> Iterator[Element]:
        for child in () if parent is None else parent:
            name = name_of(child)
            if name in ("p", "h", "table") or child.tag.startswith(_DRAWING):
                yield child
            elif name == "tracked-changes":
                if descendant(child, "deletion") is not None:
                    self.source.omit(DELETED)
            elif name == "section" and _is_hidden(child):
                self.source.omit(HIDDEN)
            elif name not in _UNSEEN and not name.endswith(("-source", "-decls")):
                yield from self.elements(child)

    def read(self, element: Element) -> list[Block]:
        name, flow = name_of(element), Flow(self.source)
        if name == "table":
            return self.tables.blocks(element, self.blocks)
        if name not in ("p", "h"):
            self._drawn(element, flow)
            return flow.blocks()
        if any(
            attribute(each, "is-hidden") == "true" for each in find_all(element, "hidden-paragraph")
        ):
            self.source.omit(HIDDEN)
            return []
        style = self.styles.of(element, "paragraph")
        flow.is_on_white = self.styles.is_on_white and not (
            self.is_running
            or "filled" in style.properties
            or any(
                name_of(e) == "table" or e.tag.startswith(_DRAWING) for e in element.iterancestors()
            )
        )
        self._inline(element, flow, look := self.styles.look(style, PLAIN))
        level = integer(attribute(element, "outline-level"), 1) if name == "h" else None
        level = 0 if "title" in style.names[:2] and "subtitle" not in style.names else level
        number = "" if look.is_hidden and not flow.text else self.numbering.next(element, style)
        return flow.blocks(number, level, "caption" in style.names)

    def _inline(self, parent: Element, flow: Flow, look: Look) -> None:
        flow.add((parent.text or "").translate(_SPACES), look)
        for child in parent:
            self._child(child, flow, look)
            flow.add((child.tail or "").translate(_SPACES), look)

    def _child(self, child: Element, flow: Flow, look: Look) -> None:
        name, mark = name_of(child), flow.runs.mark()
        if name in _CHARACTERS:
            flow.add(_CHARACTERS[name], look)
        elif name == "annotation":
            author, date = text_of(find(child, "creator")), find_date(text_of(find(child, "date")))
            self.margins.add_comment(author, date, self.places.current, self.blocks(child))
        elif name == "note" or child.tag.startswith(_DRAWING):
            if flow.shows(look):
                (self._note if name == "note" else self._drawn)(child, flow)
        elif name in ("page-number", "page-count") and self.is_running:
            flow.add_page_number()
        elif name == "hidden-text" and attribute(child, "is-hidden") == "true":
            self.source.omit(HIDDEN)
        elif name == "fieldmark":
            flow.add(objects.field_value(child), look)
        elif name == "ruby-text":
            flow.add(f"({text_of(child)})", look)
        elif (
            name not in (*_UNSEEN, "placeholder")
            and attribute(child, "showing-place-holder") != "true"
        ):
            self._inline(child, flow, self.styles.look(self.styles.of(child, "text"), look))
            anchor = attribute(child, "ref-name") if name.endswith("-ref") else ""
            flow.link(mark, attribute(child, "href") if name == "a" else anchor and f"#{anchor}")

    def _note(self, note: Element, flow: Flow) -> None:
        kind = "endnote" if attribute(note, "note-class") == "endnote" else "footnote"
        mark = text_of(find(note, "note-citation")).strip()[:10] or "*"
        flow.add(f"[{mark}]")
        self.margins.add_note(kind, mark, self.blocks(find(note, "note-body")))

    def _drawn(self, shape: Element, flow: Flow) -> None:
        """A frame's children are the same thing in several forms, the best first."""
        name = name_of(shape)
        if attribute(shape, "display") == "none":
            self.source.omit(HIDDEN_SHAPES)
        elif name == "control":
            flow.add_apart(
                objects.control_value(self.controls.pop(attribute(shape, "control"), None))
            )
        elif name != "frame":
            flow.floats += as_body(self.blocks(shape))
        elif (box := find(shape, "text-box")) is not None:
            flow.floats += as_body(self.blocks(box))
        elif (embedded := find(shape, "object")) is not None:
            objects.add_object(self.archive, self.tables, embedded, flow)
        elif any(find(shape, kind) is not None for kind in ("object-ole", "plugin", "applet")):
            self.source.omit(OBJECTS)
        elif images := find_all(shape, "image"):
            described = text_of(find(shape, "desc")) or text_of(find(shape, "title"))
            is_vector = attribute(images[0], "href").endswith(".svg")
            flow.floats += figure(
                objects.picture(self.archive, images[-1] if is_vector else images[0]), described
            )


def _is_hidden(section: Element) -> bool:
    return attribute(section, "display") == "none" or attribute(section, "is-hidden") == "true"
