"""Put the current file before the one that it replaced, unless the question asks for the old."""

import numpy as np

from gfmrag.graph.dual import Tree
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.query.time import Time

_OUTDATED = 0.3
"""What is left of a replaced document's score."""


def current_file(tree: Tree, file: int) -> int:
    """Follow a file's successors to the last. Where they run in a circle, none is current."""
    seen = {file}
    while (following := int(tree.successors[file])) >= 0:
        if following in seen:
            return -1
        seen.add(file := following)
    return file


def replaced_files(tree: Tree, documents: Array) -> list[int]:
    files = np.unique(tree.places["file"][documents])
    return [file for file in files.tolist() if file >= 0 and tree.replaced[file]]


def up_to_date(documents: Array, scores: Array, tree: Tree, time: Time) -> Array:
    """A successor's best document takes the best score of the file that it replaces."""
    files, updated = tree.places["file"][documents], scores.copy()
    for old in [] if time.earlier or time.period else replaced_files(tree, documents):
        if (new := current_file(tree, old)) < 0:
            continue
        updated[files == old] *= _OUTDATED
        if new != old and len(own := np.flatnonzero(files == new)):
            best = own[scores[own].argmax()]
            updated[best] = max(updated[best], scores[files == old].max())
    return updated
