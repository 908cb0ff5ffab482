"""Find a message's thread, and which of its quotations another message holds already.

Quotations are matched by their words and not by headers, so one that was changed is never lost.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import regex

from gfmrag.readers.blocks import Block, Grid
from gfmrag.readers.mail.letter import Letter
from gfmrag.readers.mail.quotes import Voice

_SHINGLE = 6
"""A paragraph is known if every run of so many words in it is."""
_ADDED = regex.compile(r"<(?:mailto:|https?://|tel:)[^<>]*>|\[(?:cid|image):[^\[\]]*\]")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|-?\d+(?:[.,]\d+)*|\p{L}+|[%\p{Sc}]")
_KEPT_TOPICS = 64


@dataclass(frozen=True, slots=True, eq=False)
class Entry:
    """What is remembered of a message. `said` and `quoted` are the `words_of` its blocks.

    Attributes:
        number: its place in its file.
        root: the first id in its References.
    """

    path: Path
    number: int
    time: float
    id: str
    parent: str
    root: str
    topic: str
    is_reply: bool
    said: tuple[str, ...]
    quoted: tuple[str, ...]

    @classmethod
    def of(
        cls, path: Path, number: int, letter: Letter, blocks: Sequence[tuple[Voice, Block]]
    ) -> "Entry":
        said = tuple(words_of(block) for voice, block in blocks if voice.is_own)
        quoted = tuple(words_of(block) for voice, block in blocks if not voice.is_own)
        ids = letter.id, letter.parent, next(iter(letter.references), "")
        topic = letter.topic.casefold()
        return cls(path, number, letter.time, *ids, topic, letter.is_reply, said, quoted)


def words_of(block: Block) -> str:
    """Return a block's lines as they are after any quoting: bare words in lower case."""
    text = getattr(block, "text", "")
    if isinstance(block, Grid):
        rows = ((block.table.name,), block.table.columns, *block.table.rows)
        text = "\n".join(cell for row in rows for cell in row)
    lines = _ADDED.sub("", text).casefold().split("\n")
    return "\n".join(" ".join(_WORD.findall(line)) for line in lines)


def _shingles(words: Sequence[str]) -> Iterator[int]:
    if len(words) < _SHINGLE:
        return iter([hash(tuple(words))])
    return map(hash, zip(*(words[at:] for at in range(_SHINGLE)), strict=False))


def _all_shingles(paragraphs: Sequence[str]) -> Iterator[int]:
    yield from _shingles(" ".join(paragraphs).split())
    for paragraph in paragraphs:
        for words in map(str.split, (paragraph, *paragraph.split("\n"))):
            yield from _shingles(words) if len(words) < _SHINGLE else ()


class Threads:
    """The messages of a folder."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        ordered = sorted(entries, key=lambda e: (e.time, len(e.quoted), e.path, e.number))
        self.entries = {(each.path, each.number): each for each in ordered}
        self.by_id = {each.id: each for each in reversed(ordered) if each.id}
        self._openers = {e.topic: e for e in reversed(ordered) if not e.is_reply and e.topic}
        self._firsts: dict[Entry, Entry] = {}
        self._by_topic: dict[str, list[Entry]] = {}
        for entry in ordered:
            self._by_topic.setdefault(self.first(entry).topic, []).append(entry)
        self._holders = lru_cache(_KEPT_TOPICS)(self._find_holders)

    def first(self, entry: Entry) -> Entry:
        """Return the earliest message here of those that lead to this one."""
        passed = {entry}
        while entry not in self._firsts and (up := self.above(entry)) and up not in passed:
            passed.add(entry := up)
        first = self._firsts.get(entry, entry)
        self._firsts |= dict.fromkeys(passed, first)
        return first

    def above(self, entry: Entry) -> Entry | None:
        """A reply whose headers do not name its thread's start is placed by its subject."""
        by_subject = self._openers.get(entry.topic) if entry.is_reply and not entry.root else None
        return self.by_id.get(entry.root) or self.by_id.get(entry.parent) or by_subject

    def holders(self, entry: Entry, block: Block) -> set[Entry]:
        """Return the other messages that between them hold all of a block, or none."""
        known = self._holders(self.first(entry).topic)
        words = words_of(block)
        found = {known.get(each, entry) for each in _shingles(words.split())}
        if entry in found and len(words.split()) < _SHINGLE:  # a greeting, its lines set otherwise
            lines = filter(None, map(str.split, words.split("\n")))
            found = {known.get(each, entry) for line in lines for each in _shingles(line)}
        return set() if entry in found else found

    def _find_holders(self, topic: str) -> dict[int, Entry]:
        """Words belong to the first who wrote them, or else to the first who quoted them."""
        holders: dict[int, Entry] = {}
        for entry in reversed(self._by_topic[topic]):
            holders |= dict.fromkeys(_all_shingles(entry.quoted), entry)
        for entry in reversed(self._by_topic[topic]):
            holders |= dict.fromkeys(_all_shingles(entry.said), entry)
        return holders
