"""What each node opens into: folders, then files, then headings, and bundles where those are many.

Nothing is made until it is asked for.
"""

from collections.abc import Sequence
from itertools import groupby
from math import ceil
from os.path import commonprefix

import numpy as np

from gfmrag.browse.contents.catalogue import Catalogue
from gfmrag.browse.contents.dividing import clusters, runs, word_rows
from gfmrag.browse.contents.headings import find_section, sections
from gfmrag.browse.contents.nodes import (
    BUNDLE_MARK,
    HINT_DIGITS,
    SECTION_MARK,
    Basis,
    Node,
    bundle,
    file_id,
    folder_id,
    hashed,
)
from gfmrag.browse.contents.titles import base_name, is_dataset, telling_words, title_of
from gfmrag.errors import ChangedError
from gfmrag.graph.ragged import Array
from gfmrag.text.dates import find_date

MOST_CHILDREN = 12
_FEWEST_BUNDLES, _MOST_BUNDLES = 3, 8
_PER_BUNDLE = 3
_READ_AT_ONCE = 5
"""A file or section with no more documents than this is not divided."""
_TITLES_COUNT_UP_TO = 100
_DATED_SHARE, _DATES_READ = 0.9, 200
_COVER_SHARE = 0.03


def root(catalogue: Catalogue) -> Node:
    return catalogue.kept("root", lambda: _folder(catalogue, list(catalogue.files)))


def children(catalogue: Catalogue, node: Node) -> Sequence[Node]:
    """Return none, or from 2 to `MOST_CHILDREN` nodes that partition a node's documents."""
    return catalogue.kept(("children", node.id), lambda: _children(catalogue, node))


def find(catalogue: Catalogue, id_: str) -> Node:
    """Return the node of an id. For a folder that holds just one thing, that is the thing's."""
    return catalogue.kept(("node", id_), lambda: _found(catalogue, id_))


def ancestors(catalogue: Catalogue, node: Node) -> list[Node]:
    """Return the nodes that hold a node and more, from the root down."""
    found: list[Node] = []
    above: Node | None = root(catalogue)
    while above and len(above.documents) > len(node.documents):
        found.append(above)
        above = next((each for each in children(catalogue, above) if each.holds(node)), None)
    return found


def date_of(node: Node) -> str:
    return find_date(base_name(node.name))


def _found(catalogue: Catalogue, id_: str) -> Node:
    owner, is_bundle, rest = id_.partition(BUNDLE_MARK)
    node = _authored(catalogue, owner) if id_ else root(catalogue)
    while node and is_bundle and node.id != id_:
        node = _bundle_with(catalogue, node, id_, rest[:HINT_DIGITS])
    if node is None:
        raise ChangedError(
            "This group is not in the index, whose files may have changed since the link was "
            "made. Choose a group again from the top of the map."
        )
    return node


def _authored(catalogue: Catalogue, id_: str) -> Node | None:
    def paths() -> dict[str, str]:
        names = catalogue.files
        folders = {name[: at + 1] for name in names for at, c in enumerate(name) if c == "/"}
        return {folder_id(p): p for p in ("", *folders)} | {file_id(n): n for n in names}

    whole, is_section, _ = id_.partition(SECTION_MARK)
    if (path := catalogue.kept("paths", paths).get(whole)) is None:
        return None
    if whole == folder_id(path):
        names = [name for name in catalogue.files if name.startswith(path)]
        return _folder(catalogue, names) if names and not is_section else None
    return find_section(catalogue, path, id_) if is_section else _folder(catalogue, [path])


def _bundle_with(catalogue: Catalogue, node: Node, id_: str, hint: str) -> Node | None:
    bundles = [each for each in children(catalogue, node) if each.members]
    hinted = (each for each in bundles if any(m.id.endswith(hint) for m in each.members))
    return next((each for each in bundles if each.id == id_), None) or next(hinted, None)


def _folder(catalogue: Catalogue, names: list[str]) -> Node:
    """Return the deepest folder that has these files, or the file if there is just one."""
    if len(names) == 1:
        return Node("file", file_id(names[0]), catalogue.files[names[0]], names[0])
    shared = commonprefix(names)  # noqa: RUF071 (it is cut at a slash below)
    path = shared[: shared.rfind("/") + 1]
    documents = np.concatenate([np.zeros(0, int), *(catalogue.files[name] for name in names)])
    return Node("folder", folder_id(path), documents, path)


def _children(catalogue: Catalogue, node: Node) -> Sequence[Node]:
    if node.members:
        return _few(catalogue, node.owner, node.members, node.basis)
    if node.role == "folder":
        return _of_folder(catalogue, node)
    if len(node.documents) <= _READ_AT_ONCE:
        return ()
    if node.role == "file" and is_dataset(catalogue, node):
        return _few(catalogue, node.id, _documents(catalogue, node), "similarity")
    if len(found := sections(catalogue, node)) == 1:
        found = _pages(catalogue, node) or _documents(catalogue, node)
    elif node.role == "file" and (cover := _cover(catalogue, node, found)):
        rest = _few(catalogue, node.id, found[len(cover) :], "order", MOST_CHILDREN - 1)
        return [bundle(node.id, cover, "opening"), *rest]
    return _few(catalogue, node.id, found, "order")


def _of_folder(catalogue: Catalogue, node: Node) -> Sequence[Node]:
    """Its subfolders stand alone if they leave room for its own files."""
    inside: dict[tuple[str, str], list[str]] = {}
    for name in catalogue.sources(node.documents):
        inside.setdefault(name.removeprefix(node.name).partition("/")[:2], []).append(name)
    folders = [_folder(catalogue, own) for (_, slash), own in inside.items() if slash]
    files = [_folder(catalogue, own) for (_, slash), own in inside.items() if not slash]
    if len(folders) + bool(files) > MOST_CHILDREN:
        folders, files = [], [*folders, *files]
    basis: Basis = "similarity"
    some = files[:: len(files) // _DATES_READ + 1]
    if sum(bool(date_of(each)) for each in some) >= _DATED_SHARE * len(some):
        files, basis = sorted(files, key=date_of), "date"
    return [*folders, *_few(catalogue, node.id, files, basis, MOST_CHILDREN - len(folders))]


def _few(
    catalogue: Catalogue, owner: str, nodes: Sequence[Node], basis: Basis, room: int = MOST_CHILDREN
) -> Sequence[Node]:
    """Return the nodes if there is room for them, or else bundles of them."""
    count = min(max(ceil(len(nodes) / _PER_BUNDLE), _FEWEST_BUNDLES), _MOST_BUNDLES, room)
    if nodes and nodes[0].role in ("page", "document"):
        size = sum(len(each.documents) for each in nodes)
        if size <= MOST_CHILDREN or len(nodes) == 1:
            return ()
        count = min(count, max(ceil(size / MOST_CHILDREN), _FEWEST_BUNDLES))
    elif len(nodes) <= room:
        return nodes
    sets = _similar(catalogue, nodes, count) if basis == "similarity" else []
    if len(sets) < min(count, _FEWEST_BUNDLES):
        sets = runs([len(each.documents) for each in nodes], count)
    return [bundle(owner, [nodes[at] for at in own.tolist()], basis) for own in sets]


def _similar(catalogue: Catalogue, nodes: Sequence[Node], count: int) -> list[Array]:
    """Where files are few, the words that their titles share count as well as what they say."""

    def rows_at(positions: Array) -> Array:
        return catalogue.vectors([nodes[at].documents for at in positions.tolist()])

    if len(nodes) > _TITLES_COUNT_UP_TO or nodes[0].role == "document":
        return clusters(rows_at, len(nodes), count)
    words = word_rows([telling_words(title_of(catalogue, each)) for each in nodes])
    rows = np.hstack([rows_at(np.arange(len(nodes))), words])
    return clusters(rows.__getitem__, len(nodes), count)


def _cover(catalogue: Catalogue, node: Node, found: list[Node]) -> list[Node]:
    """Return the scraps that open a long file with pages, such as the fields of a form."""
    ends = np.cumsum([len(each.documents) for each in found])
    count = int(ends.searchsorted(_COVER_SHARE * len(node.documents), "right"))
    return found[:count] if count > 1 and catalogue.pages(node.documents) else []


def _pages(catalogue: Catalogue, node: Node) -> list[Node]:
    pages = np.array([entry.page or 0 for entry in catalogue.entries(node.documents)])
    if not pages.any():
        return []
    order = np.argsort(pages, kind="stable").tolist()
    return [
        Node("page", hashed(str(page)), node.documents[list(own)], node.name)
        for page, own in groupby(order, pages.__getitem__)
    ]


def _documents(catalogue: Catalogue, node: Node) -> list[Node]:
    """They go by their content, since an edit gives their ids to others."""
    return [
        Node("document", f"{fingerprint:016x}", node.documents[at : at + 1], node.name)
        for at, fingerprint in enumerate(catalogue.fingerprints(node.documents))
    ]
