"""Read the rows of a large XML part one at a time."""

from collections.abc import Iterator
from typing import IO

from lxml import etree

from gfmrag.readers.office.elements import Element


def streamed(file: IO[bytes], *names: str) -> Iterator[Element]:
    """Yield each element of these local names once it is whole. Its reader may `drop` it."""
    events = etree.iterparse(
        file,
        tag=["{*}" + name for name in names],
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )
    with file:
        yield from (element for _, element in events)


def drop(element: Element) -> None:
    """Free an element, and the emptied one of its kind before it."""
    element.clear()
    if (before := element.getprevious()) is not None and before.tag == element.tag:
        element.getparent().remove(before)
