"""The table of contents as callers see it: a group, the groups in it, and its documents."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gfmrag.browse.contents import naming, tree
from gfmrag.browse.contents.catalogue import Catalogue
from gfmrag.browse.contents.nodes import Node
from gfmrag.browse.files import check_at_least
from gfmrag.graph.ragged import Array
from gfmrag.records import Hit
from gfmrag.store.view import View

GroupKind = Literal["folder", "files", "file", "section"]

_NAMES = 3


@dataclass(frozen=True, slots=True)
class Crumb:
    """A group on the way from the top to another."""

    id: str
    title: str


@dataclass(frozen=True, slots=True)
class Group:
    """A folder, some files that belong together, a file, or a part of one.

    Attributes:
        id: for links and for `Filter(group=...)`. It opens this group or none. The top's is "".
        description: its main headings or titles, or else its first words.
        names: up to three sources that stand for it.
        pages: the first and the last, if it lies in one file that has pages.
        above: the groups that it is in, from the top down.
        groups: those that it divides into. Their own `above` and `groups` are left empty.
        parts: how many groups it divides into.
    """

    id: str
    title: str
    kind: GroupKind
    description: str
    documents: int
    files: int
    names: tuple[str, ...]
    pages: tuple[int, int] | None
    above: tuple[Crumb, ...] = ()
    groups: tuple["Group", ...] = ()
    parts: int = 0


def group_of(view: View, id_: str = "") -> Group:
    """Return a group with those in it, or raise `ChangedError` if the id means none any more."""
    catalogue = Catalogue(view)
    node = tree.find(catalogue, id_)
    above = tree.ancestors(catalogue, node)
    *titles, title = (
        _title(catalogue, each, parent)
        for each, parent in zip([*above, node], [None, *above], strict=True)
    )
    crumbs = [Crumb(above[at].id if at else "", own) for at, own in enumerate(titles)]
    inside = zip(
        tree.children(catalogue, node), naming.sibling_titles(catalogue, node), strict=True
    )
    groups = tuple(_group(catalogue, *each) for each in inside)
    return replace(_group(catalogue, node, title), id=id_, above=tuple(crumbs), groups=groups)


def members(view: View, id_: str = "", offset: int = 0, k: int = 20) -> tuple[Hit, ...]:
    """Return k of a group's documents, in reading order."""
    check_at_least(offset=(offset, 0), k=(k, 1))
    catalogue = Catalogue(view)
    positions = tree.find(catalogue, id_).documents[offset : offset + k]
    return tuple(Hit.of(catalogue.document(at), 1.0) for at in positions.tolist())


def numbers_in(view: View, id_: str) -> Array:
    """Return, in rising order, the numbers of a group's documents."""
    catalogue = Catalogue(view)
    return np.sort(catalogue.numbers[tree.find(catalogue, id_).documents])


def _title(catalogue: Catalogue, node: Node, parent: Node | None) -> str:
    """A group has the title by which it was opened."""
    if parent is None:
        return "All files" if node.role == "folder" else naming.title(catalogue, node)
    ids = [each.id for each in tree.children(catalogue, parent)]
    if node.id in ids:
        return naming.sibling_titles(catalogue, parent)[ids.index(node.id)]
    return naming.title(catalogue, node)


def _group(catalogue: Catalogue, node: Node, title: str) -> Group:
    def make() -> Group:
        files = len(catalogue.sources(node.documents))
        return Group(
            node.id,
            title,
            _kind(node),
            naming.description(catalogue, node),
            documents=len(node.documents),
            files=files,
            names=naming.typical_sources(catalogue, node, _NAMES),
            pages=catalogue.pages(node.documents) if files == 1 else None,
            parts=len(tree.children(catalogue, node)),
        )

    return catalogue.kept(("group", node.id, title), make)


def _kind(node: Node) -> GroupKind:
    if node.role == "folder" or node.role == "file":
        return node.role
    return "section" if node.is_in_file else "files"
