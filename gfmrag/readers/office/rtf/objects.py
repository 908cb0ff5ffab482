"""The pictures, equations and form fields of an RTF file."""

from contextlib import suppress

from lxml import etree

from gfmrag.readers.blocks import Block
from gfmrag.readers.office.elements import Element
from gfmrag.readers.office.equations import equation
from gfmrag.readers.office.fields import check_box
from gfmrag.readers.office.flow import UNREADABLE_PICTURES, figure
from gfmrag.readers.office.rtf.syntax import Group
from gfmrag.readers.source import Source

_CHECK_BOX, _DROP_DOWN, _UNSET = 1, 2, 25


def picture(source: Source, group: Group, described: str = "") -> list[Block]:
    kept = None
    if group.words.keys() & {"pngblip", "jpegblip"}:
        with suppress(ValueError):
            data = b"".join(item for item in group.items if isinstance(item, bytes))
            digits = "".join(item for item in group.items if isinstance(item, str))
            kept = source.keep_picture(data or bytes.fromhex("".join(digits.split())))
    else:
        source.omit(UNREADABLE_PICTURES)
    return figure(kept, described or shape_property(group.find("picprop"), "wzDescription").text)


def shape_property(shape: Group, name: str) -> Group:
    own = (each for each in shape.groups("sp") if each.find("sn").text.strip() == name)
    return next(own, Group()).find("sv")


def form_value(form: Group) -> str | None:
    """Return what a check box or a drop-down list shows. Other fields save that as text."""
    words = form.words | {name: n for group in form.groups() for name, n in group.words.items()}
    chosen = words.get("ffres", _UNSET)
    chosen = words.get("ffdefres", 0) if chosen == _UNSET else chosen
    if words.get("fftype") == _CHECK_BOX:
        return check_box(chosen == 1)
    entries = [entry.text for group in (form, *form.groups()) for entry in group.groups("ffl")]
    return (
        entries[chosen]
        if words.get("fftype") == _DROP_DOWN and 0 <= chosen < len(entries)
        else None
    )


def math(group: Group) -> str:
    """RTF writes each element of OMML as a group, with an "m" before its name."""
    root = etree.Element("math")
    _convert(group, root)
    return equation(root)


def _convert(group: Group, parent: Element) -> None:
    for item in group.items:
        if isinstance(item, str):
            text = "".join(each for each in item if each.isprintable())
            if parent.getparent() is not None and parent.getparent().tag.endswith("Pr"):
                parent.set("val", (parent.get("val") + text).strip()[:20])
            else:
                etree.SubElement(parent, "t").text = text
        elif isinstance(item, Group) and item.name != "mmathPict":
            names = [name for name in item.words if name.startswith("m") and name.isalpha()]
            is_element = names and names[0][1:] and not names[0].startswith(("mscr", "msty"))
            _convert(item, etree.SubElement(parent, names[0][1:], val="") if is_element else parent)
