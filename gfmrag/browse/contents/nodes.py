"""The nodes of the table of contents, and their ids.

An id is made of hashes of what the node is, never of its position, so it cannot come to mean
another. A folder's is of its path, a file's of its name, and a section's of its file and headings.
A bundle is a node that no author made. Its id has that of its `owner`, and a hash of its members.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

import numpy as np

from gfmrag.graph.ragged import Array

Role = Literal["folder", "file", "section", "page", "document", "bundle"]
Basis = Literal["order", "similarity", "date", "opening"]

SECTION_MARK, BUNDLE_MARK = "-", "_"
HINT_DIGITS = 8


@dataclass(eq=False, slots=True)
class Node:
    """A page or a single document is only ever a member of a bundle.

    Attributes:
        documents: rising positions in the catalogue.
        name: a folder's path, or the name of the source that it is or lies in.
        headings: a section's, outermost first. A last one of "" is the text before any subsection.
        owner: the id of the folder, file or section that a bundle divides.
        basis: why a bundle's members are together.
    """

    role: Role
    id: str
    documents: Array
    name: str = ""
    headings: tuple[str, ...] = ()
    members: Sequence["Node"] = ()
    owner: str = ""
    basis: Basis = "order"

    @property
    def is_in_file(self) -> bool:
        return (self.members[0] if self.members else self).role not in ("folder", "file")

    def holds(self, other: "Node") -> bool:
        at = self.documents.searchsorted(other.documents).clip(max=len(self.documents) - 1)
        return bool((self.documents[at] == other.documents).all())


def hashed(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def folder_id(path: str) -> str:
    return f"d{hashed(path)}"


def file_id(name: str) -> str:
    return f"f{hashed(name)}"


def section_id(name: str, headings: Sequence[str]) -> str:
    return f"{file_id(name)}{SECTION_MARK}{hashed(*headings)}"


def bundle(owner: str, members: Sequence[Node], basis: Basis) -> Node:
    """Put nodes together. The end of one's id is a hint, by which the bundle is found again."""
    first = members[0]
    if len(members) == 1 and first.role not in ("page", "document"):
        return first
    ids = sorted(member.id for member in members)
    id_ = f"{owner}{BUNDLE_MARK}{ids[0][-HINT_DIGITS:]}{hashed(*ids)}"
    documents = np.sort(np.concatenate([member.documents for member in members]))
    return Node("bundle", id_, documents, first.name, (), members, owner, basis)
