"""Carry what a model read in a source's documents over to those that take their place.

A reading is stored by its document's title and text. When the same words are cut or titled anew,
each triple follows the sentence that states it, and what was seen in a picture follows its pixels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gfmrag.build.enrich.enricher import pixel_digest
from gfmrag.readers.source import tidy
from gfmrag.records import Document, Reading
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import terms_of

_RAREST, _CANDIDATES = 3, 50
_COVERED = 0.9
"""A passage with this share of its words in what a model has read is not read again."""

Terms = frozenset[int]


def carried(
    old: Sequence[Document], new: Sequence[Document], is_same_file: bool
) -> dict[str, Reading]:
    """Return readings, by id, for pictures and for documents that are in no old one as they stand.

    If the file was edited, a passage passes on nothing unless all its sentences are still there,
    and a triple must still have the words that the title gave it.
    """
    was = {document.without_reading().content for document in old}
    now = {document.content for document in new}
    orphans = [d for d in old if d.reading and d.without_reading().content not in now]
    heirs = [document for document in new if document.content not in was]
    readings = _by_pixels(old, new)
    if not (orphans and heirs):
        return readings
    finder = _Finder(heirs)
    kept = {sentence for heir in heirs for sentence in _sentences(heir.text)}
    for orphan in orphans:
        if is_same_file or kept.issuperset(_sentences(orphan.without_reading().text)):
            for heir, part in _shared_out(orphan, finder, is_same_file):
                readings[heir.id] = _joined(readings.get(heir.id, Reading()), part)
    return readings


def covered(old: Sequence[Document], new: Iterable[Document]) -> set[str]:
    """Return the ids of the new documents that hold nothing which the old ones lacked."""
    known = {term for document in old for term in terms_of(document.content)}
    seen = {document.reading.pixels for document in old if document.reading}
    return {
        document.id
        for document in new
        if len((own := terms_of(document.text)) & known) >= _COVERED * len(own)
        if not document.pictures or pixel_digest(document) in seen
    }


class _Finder:
    """Finds the document to which a sentence has gone, by its rarest words."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = documents
        self.terms = [terms_of(document.content) for document in documents]
        self._texts = [tidy(document.text) for document in documents]
        self._places = {document.id: at for at, document in enumerate(documents)}
        self._holders: dict[int, list[int]] = {}
        for at, terms in enumerate(self.terms):
            for term in terms:
                self._holders.setdefault(term, []).append(at)

    def heir(self, orphan: Document, sentence: str, around: Terms) -> int | None:
        """Where a sentence stands twice, the words `around` it decide."""
        if not orphan.is_part:
            return self._places.get(orphan.id)
        own = terms_of(sentence)

        def fit(at: int) -> tuple[bool, int, int, int]:
            is_there = sentence in self._texts[at]
            return is_there, len(own & self.terms[at]), len(around & self.terms[at]), -at

        best = max({*self._holding(own), *self._holding(around)}, key=fit, default=None)
        return best if best is not None and 2 * fit(best)[1] >= len(own) else None

    def _holding(self, terms: Terms) -> list[int]:
        lists = sorted((self._holders[t] for t in sorted(terms) if t in self._holders), key=len)
        return [at for holders in lists[:_RAREST] for at in holders[:_CANDIDATES]]


def _shared_out(
    orphan: Document, finder: _Finder, is_same_file: bool
) -> Iterable[tuple[Document, Reading]]:
    plain, reading = orphan.without_reading(), orphan.reading or Reading()
    sentences = {sentence: terms_of(sentence) for sentence in _sentences(plain.text)}
    around = terms_of(plain.content)
    titles_own = frozenset() if is_same_file else around - terms_of(plain.text)
    heirs = {sentence: finder.heir(plain, sentence, around) for sentence in sentences}
    parts: list[tuple[str, tuple[str, ...], Reading]]
    parts = [(triple[2], triple, Reading(triples=(triple,))) for triple in reading.triples]
    parts += [(name, (name,), Reading(names=(name,))) for name in reading.names]
    parts += [(s.concept, (s.concept,), Reading(senses=(s,))) for s in reading.senses]
    for end, words, part in parts if sentences else ():
        last, every = terms_of(end), terms_of(" ".join(words))
        stating = max(sentences, key=lambda s: len(last & sentences[s]) + len(every & sentences[s]))
        at = heirs[stating]
        if at is not None and every & titles_own <= finder.terms[at]:
            yield finder.documents[at], replace(part, origin=reading.origin)


def _by_pixels(old: Sequence[Document], new: Sequence[Document]) -> dict[str, Reading]:
    seen = {d.reading.pixels: d.reading for d in old if d.reading and d.reading.pixels}
    found = ((each.id, seen.get(pixel_digest(each))) for each in new if seen and each.pictures)
    return {id_: Reading(caption=r.caption, seen=r.seen, pixels=r.pixels) for id_, r in found if r}


def _joined(whole: Reading, part: Reading) -> Reading:
    """A passage that is made of a model's and of an imported one counts as a model's."""
    is_first = not (whole.names or whole.triples)
    return replace(
        whole,
        origin=part.origin if is_first or part.origin == whole.origin else "model",
        names=tuple(dict.fromkeys(whole.names + part.names)),
        triples=tuple(dict.fromkeys(whole.triples + part.triples)),
        senses=tuple(dict.fromkeys(whole.senses + part.senses)),
    )


def _sentences(text: str) -> list[str]:
    return [tidy(text[start:end]) for start, end in split_sentences(text)]
