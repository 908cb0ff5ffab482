"""Tell which long files a question is about, so that one firm's total is not taken for another's.

A long file, such as a report or a manual, has an owner that few of its passages name.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

import numpy as np
import regex

from gfmrag.graph.dual import Keywords, inverse_frequency
from gfmrag.graph.entities import Strings
from gfmrag.graph.ragged import Array, find
from gfmrag.models.word_table import word_table
from gfmrag.retrieve.evidence import EvidenceReader
from gfmrag.retrieve.flat import keyword_scores
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.retrieve.query.parsing import ParsedQuestion
from gfmrag.retrieve.query.time import named_years
from gfmrag.store.view import View
from gfmrag.text.names import without_qualifier
from gfmrag.text.words import Word

VERSION = "2"
_LONG = 30
"""A file with this many documents is long."""
_CONCENTRATED = 0.6
"""A word names some files if this share of the documents that have it are in them."""
_COVER, _RECURRING, _SAMPLE = 3, 0.03, 20
_LEAST_PREFIX, _MOST_WORDS, _MOST_PARTS = 3, 3, 4
_PERIOD = regex.compile(r"fy\d*|[qh]?\d+(?:q\d)?")
_LABEL_WORD = regex.compile(r"\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+|\p{L}+|\d+")


@dataclass(frozen=True, slots=True)
class LongFiles:
    """Attributes:
    file_of: each document's long file, or -1.
    is_cover: whether it is among the first of its file.
    labels: the words of each file's path and title, in lower case, with spaces around each.
    """

    file_of: Array
    is_cover: Array
    labels: Strings

    @classmethod
    def of(cls, view: View) -> "LongFiles":
        files, size = view.graph.tree.files, len(view.graph.rows)
        file_of, is_cover, labels = np.full(size, -1, np.int32), np.zeros(size, bool), list[str]()
        for file in _long_files(view).tolist():
            own = files[file]
            file_of[own], is_cover[own[:_COVER]] = len(labels), True
            first = view.document(int(own[0]))
            label = (
                f"{PurePosixPath(first.source).with_suffix('')} {without_qualifier(first.title)}"
            )
            labels.append(f" {' '.join(_LABEL_WORD.findall(label)).casefold()} ")
        return cls(file_of, is_cover, Strings.of(labels))


def _long_files(view: View) -> Array:
    return np.flatnonzero(np.diff(view.graph.tree.files.starts) >= _LONG)


def scoped(query: PreparedQuery, view: View, embed: Callable[[str], Array]) -> list[PreparedQuery]:
    """Return the query as each owner that it names would see it, alone in the index.

    What other files say of it by name stays in. There its name tells nothing, so it is left out of
    the vector and the entities, and terms are weighed again by their rarity inside.
    """
    if len(_long_files(view)) < 2:
        return []
    owners = _Owners(query.question, view)
    files = owners.files
    if not (named := owners.named()):
        return []
    question, text = _without(query.question, named)
    vector, is_long = embed(text) if text.strip() else query.vector, files.file_of >= 0
    names = " or ".join(f'"{query.question.spelling(run.start, run.stop)}"' for run in named)
    found, note = [], f"Left out the long files that are not about {names}."
    for part in _scopes([*named.values()], owners.of_years):
        outside = is_long & ~np.isin(files.file_of, [*part])
        for run in (run for run, own in named.items() if part <= own):
            held = owners.holders(query.question.words[run.start : run.stop])
            outside[held[~np.isin(files.file_of[held], [*named[run]])]] = False
        ratio = _rarity_inside(question.terms, outside, view.graph.keywords)
        own = question.weighed(ratio)
        # A short file need not be the owner's, so there the name still counts.
        lexical = keyword_scores(own, view.graph, ratio)[0] * (is_long & ~outside)
        lexical = np.where(is_long, lexical / max(lexical.max(), 1e-9), query.flat.lexical)
        flat = query.flat.within(outside, lexical, vector)
        reader = EvidenceReader(own, view.graph, word_table())
        found.append(replace(query, question=own, flat=flat, reader=reader, notes=(note,)))
    return found


def without_owner(question: ParsedQuestion, documents: Array, view: View) -> str:
    """Return the question without its owner's name, if all the documents are that owner's."""
    owners = _Owners(question, view)
    named, files = owners.named(), set(owners.files.file_of[documents].tolist())
    if not named or not all(files <= own for own in named.values()):
        return question.text
    return " ".join(_without(question, named)[1].split()) or question.text


def _without(question: ParsedQuestion, runs: Collection[range]) -> tuple[ParsedQuestion, str]:
    text, dropped = question.text, {at for run in runs for at in run}
    for word in (question.words[at] for at in sorted(dropped, reverse=True)):
        text = text[: word.start] + regex.sub(r"^['’]s\b", "", text[word.end :])
    names = [name for name in question.names if not {*range(name.first, name.stop)} <= dropped]
    return replace(question, names=names), text


def _rarity_inside(terms: Array, outside: Array, keywords: Keywords) -> Array:
    """Return by how much each term is rarer among the documents that are not outside."""
    known, ratio = terms[terms >= 0], np.ones(len(terms), np.float32)
    postings, slot = keywords.postings.take(known)
    holders = np.bincount(slot, ~outside[postings["document"]], len(known))
    rarity = inverse_frequency(holders, int(np.count_nonzero(~outside)))
    ratio[terms >= 0] = (holders > 0) * rarity / keywords.idf[known]
    return ratio


def _scopes(named: Sequence[set[int]], dated: Callable[[set[int]], set[int]]) -> list[set[int]]:
    """Return the files of each search. Names that share files narrow each other.

    An owner's files of the years that are named get a search of their own, beside that of all
    its files, since later ones may restate them.
    """
    parts: list[set[int]] = []
    for files in named:
        if shared := next((part for part in parts if part & files), None):
            shared &= files
        else:
            parts.append(set(files))
    parts = parts[:_MOST_PARTS]
    return [own for part in parts if set() < (own := dated(part)) < part] + parts


class _Owners:
    def __init__(self, question: ParsedQuestion, view: View) -> None:
        self._question, self._view, self._keywords = question, view, view.graph.keywords
        self.files = view.derived.get(LongFiles, VERSION, lambda: LongFiles.of(view))
        self._labels = self.files.labels.all()

    @cached_property
    def _sizes(self) -> Array:
        return np.bincount(self.files.file_of[self.files.file_of >= 0])

    def of_years(self, files: set[int]) -> set[int]:
        """Of the files, return those of a year that is named; or the newest, if that is asked."""
        years = {at: set(named_years(self._labels[at])) for at in files}
        asked = set(named_years(self._question.text))
        if self._question.time.latest and not asked:
            asked = set(sorted(set().union(*years.values()))[-1:])
        return {at for at in files if years[at] & asked}

    def named(self) -> dict[range, set[int]]:
        """Return the words that name an owner, with its files. A word that opens a file and
        recurs in it is a weaker sign than one in its name."""
        if len(self._labels) < 2:
            return {}
        return dict(self._runs(by_cover=False)) or dict(self._runs(by_cover=True))

    def _runs(self, by_cover: bool) -> Iterator[tuple[range, set[int]]]:
        words, at = self._question.words, 0
        while at < len(words):
            runs = (words[at : at + n] for n in range(min(_MOST_WORDS, len(words) - at), 0, -1))
            found = ((run, own) for run in runs if (own := self._files_of(run, by_cover)))
            run, named = next(found, ((), set()))
            if named:
                yield range(at, at + len(run)), named
            at += max(len(run), 1)

    def _files_of(self, run: Sequence[Word], by_cover: bool) -> set[int]:
        if not (run[0].term and run[-1].term) or any(_PERIOD.fullmatch(w.folded) for w in run):
            return set()
        held = self.holders(run)
        in_file = self.files.file_of[held]
        named = self._by_label(run, is_unknown=not len(held))
        if by_cover and len(run) == 1 and run[0].capital and run[0].start:
            counts = np.bincount(in_file[in_file >= 0], minlength=len(self._sizes))
            covers = set(in_file[self.files.is_cover[held]].tolist()) - {-1}
            named |= {f for f in covers if counts[f] >= max(_RECURRING * self._sizes[f], _COVER)}
        is_own = not len(held) or np.isin(in_file, [*named]).mean() >= _CONCENTRATED
        is_owner = is_own and 0 < len(named) < len(self._labels) and self._is_name(run, held)
        return named if is_owner else set()

    def _is_name(self, run: Sequence[Word], held: Array) -> bool:
        """One ordinary word, such as "annual", is a name only if it is written as one: in the
        question, or else all through a sample of the documents."""
        word, *more = run
        if more or (word.capital and word.start) or not word_table().row(word):
            return True
        sample = np.union1d(
            held[self.files.is_cover[held]][:_SAMPLE], held[:: len(held) // _SAMPLE + 1]
        )
        text = "\n".join(self._view.document(number).text for number in sample.tolist())
        written = regex.findall(rf"(?i)(?<=\w ){regex.escape(word.folded)}\b(?!\.\w)", text)
        return bool(written) and not any(each.islower() for each in written)

    def _by_label(self, run: Sequence[Word], is_unknown: bool) -> set[int]:
        """File names run words together, and people shorten names: MGM for MGMRESORTS, J&J."""
        typed = self._question.text[run[0].start : run[-1].end]
        pieces = [piece.casefold() for piece in _LABEL_WORD.findall(typed)]
        forms = [" ?".join(map(regex.escape, pieces)) + " "] * (len("".join(pieces)) > 1)
        if run[0].capital and len(joined := "".join(pieces)) >= _LEAST_PREFIX:
            forms.append(regex.escape(joined))
        if is_unknown and len(run) == 1 and len(initials := regex.findall(r"\p{Lu}", typed)) > 1:
            forms.append(r"\w+ ".join(initials).casefold())
        pattern = regex.compile(f" (?:{'|'.join(forms)})") if forms else None
        return {at for at, label in enumerate(self._labels) if pattern and pattern.search(label)}

    def holders(self, run: Sequence[Word]) -> Array:
        """Return the documents that have all the words."""
        terms = find(self._keywords.terms, np.array([w.term for w in run if w.term], np.uint64))
        held = self._keywords.holders(terms[0]) if terms.min() >= 0 else terms[:0]
        for term in terms[1:] if len(held) else ():
            held = np.intersect1d(held, self._keywords.holders(term), True)
        return np.asarray(held)
