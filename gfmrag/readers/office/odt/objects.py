"""The pictures, formulas, charts and form fields of an OpenDocument text."""

import base64
import posixpath
from contextlib import suppress

from lxml import etree

from gfmrag.readers.blocks import Paragraph
from gfmrag.readers.markup.html import HtmlReader
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    name_of,
    text_of,
)
from gfmrag.readers.office.fields import check_box
from gfmrag.readers.office.flow import (
    OBJECTS,
    Flow,
)
from gfmrag.readers.office.odt.tables import Tables
from gfmrag.readers.office.package import Archive


def picture(archive: Archive, image: Element) -> str | None:
    if data := text_of(find(image, "binary-data")):
        with suppress(ValueError):
            return archive.source.keep_picture(base64.b64decode(data))
    return archive.picture(posixpath.normpath(attribute(image, "href")))


def add_object(archive: Archive, tables: Tables, element: Element, flow: Flow) -> None:
    """A formula is MathML, and a chart holds a table of its values."""
    name = posixpath.normpath(attribute(element, "href") + "/content.xml")
    if name in archive and not archive.take(name):
        return
    root = archive.xml(name) if name in archive else element
    if (chart := find(root, "body/chart/chart")) is not None:
        titles = (text_of(each).strip() for each in descendants(chart, "title", "subtitle"))
        flow.floats.append(Paragraph(", ".join(titles), True))
        for values in find_all(chart, "table"):
            flow.floats += tables.blocks(values, lambda c: [Paragraph(text_of(find(c, "p")))])
    elif find(root, "body") is None and (math := descendant(root, "math")) is not None:
        blocks = HtmlReader(archive.source).fragment(_as_html(math))
        flow.add_apart(" ".join(b.text for b in blocks if isinstance(b, Paragraph)))
    else:
        archive.source.omit(OBJECTS)


def _as_html(math: Element) -> str:
    etree.strip_elements(math, "{*}annotation", with_tail=False)
    for each in math.iter():
        each.tag = name_of(each)
    etree.cleanup_namespaces(math)
    return str(etree.tostring(math, encoding="unicode", method="html", with_tail=False))


def control_value(control: Element) -> str:
    if control is not None and name_of(control) in ("checkbox", "radio"):
        state = attribute(control, "current-state") or attribute(control, "current-selected")
        return f"{check_box(state in ('checked', 'true'))} {attribute(control, 'label')}".strip()
    chosen = (o for o in find_all(control, "option") if attribute(o, "current-selected") == "true")
    given = (attribute(control, name) for name in ("current-value", "value", "label"))
    return ", ".join(attribute(each, "label") for each in chosen) or next(filter(None, given), "")


def field_value(field: Element) -> str:
    """Read one of Word's check boxes or drop-down lists, as LibreOffice keeps them."""
    given = [(attribute(each, "name"), attribute(each, "value")) for each in field]
    if attribute(field, "type").endswith("CHECKBOX"):
        return check_box(("Checkbox_Checked", "true") in given)
    entries = [text for name, text in given if name == "Dropdown_ListEntry"]
    chosen = integer(dict(given).get("Dropdown_Selected", ""))
    return entries[chosen] if 0 <= chosen < len(entries) else ""
