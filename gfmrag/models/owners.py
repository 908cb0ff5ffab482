"""Say whose a cached reply or vector is, so that it goes when they do."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b

KEY_BYTES = 16
ANY_DOCUMENT = bytes(KEY_BYTES)
"""The key that goes whenever a source is removed or edited."""
ALL_FACTS = b"\xff" * KEY_BYTES
"""The key that goes in place of those of facts, where they are not listed one by one."""


@dataclass(frozen=True, slots=True)
class Owners:
    """An entry goes with the last of its `keys`, or if it `needs_all`, with the first."""

    keys: frozenset[bytes]
    needs_all: bool = False

    @property
    def may_adopt(self) -> bool:
        """Whether they can join the owners of an entry that is there already."""
        return bool(self.keys) and not self.needs_all and self != UNSTATED


UNSTATED = Owners(frozenset([ANY_DOCUMENT]))
"""The default. The entry may quote any document, so it goes at the next removal."""
NOBODY = Owners(frozenset())
"""The entry owes nothing to any document, and stays."""


def content_key(content: str | bytes) -> bytes:
    """Identify a document's `content`, a picture's bytes or a clip's `digest`."""
    data = content.encode() if isinstance(content, str) else content
    return blake2b(data, digest_size=KEY_BYTES).digest()


def terms_key(terms: Sequence[str]) -> bytes:
    """Identify one or two of a fact's head, relation and tail, as written and in that order."""
    return blake2b("\0".join(terms).encode(), digest_size=KEY_BYTES, person=b"terms").digest()


def document_key(id_: str) -> bytes:
    """Identify a document for as long as its source is not edited or its text changed."""
    return blake2b(id_.encode(), digest_size=KEY_BYTES, person=b"document").digest()


def made_for(*contents: bytes) -> Owners:
    """For work that is kept while some document or other has each of these contents."""
    return Owners(frozenset(contents), needs_all=len(contents) > 1) if contents else UNSTATED


def stating(*terms: str) -> Owners:
    """For what is made of one or two terms of a fact. It goes when a change takes them out."""
    return made_for(terms_key(terms), ALL_FACTS)


def quoting(ids: Iterable[str]) -> Owners:
    """For a reply that may quote these documents, and no others."""
    keys = frozenset(map(document_key, ids))
    return Owners(keys, needs_all=True) if keys else UNSTATED
