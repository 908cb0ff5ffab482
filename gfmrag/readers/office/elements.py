"""XML elements by their local names, which is all that the office formats need to tell apart."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

Element = Any


def parse(data: bytes) -> Element:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(data, parser)
    etree.strip_elements(root, etree.Entity, with_tail=False)
    return root


def name_of(element: Element) -> str:
    return str(element.tag.rpartition("}")[2])


def find_all(element: Element, path: str) -> list[Element]:
    """Follow a path of local names, such as "pPr/numPr". Nothing is found in None."""
    found = [] if element is None else [element]
    for step in path.split("/"):
        found = [child for each in found for child in each.iterchildren("{*}" + step)]
    return found


def find(element: Element, path: str) -> Element:
    return next(iter(find_all(element, path)), None)


def descendants(element: Element, *names: str) -> Iterator[Element]:
    return iter(()) if element is None else element.iter(*("{*}" + name for name in names))


def descendant(element: Element, *names: str) -> Element:
    return next(descendants(element, *names), None)


def attribute(element: Element, name: str, default: str = "") -> str:
    for key, text in () if element is None else element.items():
        if key.rpartition("}")[2] == name:
            return str(text)
    return default


def value(element: Element, path: str, default: str = "") -> str:
    return attribute(find(element, path), "val", default)


def text_of(element: Element) -> str:
    return "" if element is None else "".join(element.itertext())


def is_on(text: str) -> bool:
    return text in ("1", "true", "on")


def switch(element: Element, path: str) -> bool:
    """Read a property that is on if its element is there, unless its value says otherwise."""
    return (found := find(element, path)) is not None and is_on(attribute(found, "val", "1"))


def integer(text: str, default: int = 0) -> int:
    return int(text) if len(text) < 12 and text.removeprefix("-").isdecimal() else default
