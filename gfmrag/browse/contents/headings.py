"""Divide a file by its headings, without those that say nothing of what is under them."""

from collections import Counter
from itertools import groupby

import numpy as np
import regex

from gfmrag.browse.contents.catalogue import Catalogue
from gfmrag.browse.contents.nodes import Node, section_id

Headings = tuple[str, ...]

_FURNITURE = regex.compile(
    r"(?i)\W*(?:(?:table of )?contents|page \d+(?: of \d+)?|continued|unaudited|)\W*"
)
_CONTINUED = regex.compile(r"(?i)\s*(?:[-\p{Pd}]\s*\(?|\()cont(?:inued|'d|\.)\)?$")
_RUNNING_FROM = 4
"""A heading that starts anew this often under the same ones is a running head."""
_CONTENTS_SHARE, _LISTED = 0.05, 2
"""A heading this near the start, over this few documents, that comes again is in a list of them."""
_FEWEST = 3
_DOMINANT_SHARE = 0.8


def sections(catalogue: Catalogue, node: Node) -> list[Node]:
    """Return the sections of a file or a section, in order. There is at least one.

    One that is nearly all of it, as under a title, gives way to its own sections.
    """
    found = _subsections(catalogue, node)
    while True:
        largest = max(found, key=lambda each: len(each.documents))
        is_dominant = len(largest.documents) >= _DOMINANT_SHARE * len(node.documents)
        if not (is_dominant or len(found) < _FEWEST):
            return found
        inner = _subsections(catalogue, largest)
        if len(inner) == 1 and not inner[0].headings[-1]:
            return found
        found.remove(largest)
        found = sorted([*found, *inner], key=lambda each: int(each.documents[0]))


def find_section(catalogue: Catalogue, name: str, id_: str) -> Node | None:
    """Find a section of a file, even one that has given way to its own."""
    paths = _paths(catalogue, name)
    for headings in {path[:end] for path in set(paths) for end in range(1, len(path) + 1)}:
        if section_id(name, headings) == id_:
            is_under = [path[: len(headings)] == headings for path in paths]
            return Node("section", id_, catalogue.files[name][is_under], name, headings)
    return None


def is_furniture(heading: str) -> bool:
    return bool(_FURNITURE.fullmatch(heading))


def _subsections(catalogue: Catalogue, node: Node) -> list[Node]:
    """Those with the same heading are one, since nothing lasting would tell them apart."""
    paths, first = _paths(catalogue, node.name), int(catalogue.files[node.name][0])
    under: dict[Headings, list[int]] = {}
    for position in node.documents.tolist():
        under.setdefault(paths[position - first][: len(node.headings) + 1], []).append(position)
    return [
        Node("section", section_id(node.name, headings), np.array(own), node.name, headings)
        for headings, own in under.items()
    ]


def _paths(catalogue: Catalogue, name: str) -> list[Headings]:
    """Return the headings of each of a file's documents, with "" after the last."""

    def read() -> list[Headings]:
        return _cleaned([entry.headings for entry in catalogue.entries(catalogue.files[name])])

    return catalogue.kept(("headings", name), read)


def _cleaned(stated: list[Headings]) -> list[Headings]:
    """What has no heading, or only a running head, goes on with the section before it."""
    runs = [
        (tuple(_CONTINUED.sub("", heading) for heading in path), len(list(run)))
        for path, run in groupby(stated)
    ]
    starts: Counter[Headings] = Counter()
    last: Headings = ()
    for path, _ in runs:
        starts.update(path[:end] for end in range(1, len(path) + 1) if path[:end] != last[:end])
        last = path
    cleaned: list[Headings] = []
    for path, size in runs:
        is_listed = len(cleaned) + size <= _CONTENTS_SHARE * len(stated) and size <= _LISTED
        is_kept = [
            starts[path[: at + 1]] < (2 if is_listed and len(path) == 1 else _RUNNING_FROM)
            and not is_furniture(heading)
            for at, heading in enumerate(path)
        ]
        own = tuple(dict.fromkeys(h for h, keep in zip(path, is_kept, strict=True) if keep))
        goes_on = cleaned and not any(is_kept[-1:]) and cleaned[-1][: len(own)] == own
        cleaned += [cleaned[-1] if goes_on else (*own, "")] * size
    return cleaned
