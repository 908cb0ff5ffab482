"""What a file says of all its passages: their place in its tree, their date, who speaks in them.

Words that a passage takes from around it are searched like its own, but are never quoted.
"""

from bisect import bisect_right
from datetime import date
from pathlib import PurePosixPath

import regex

from gfmrag.build.analysis import HEADING_TERMS
from gfmrag.build.rules.collector import Collector, Mention, Span, TreePlace
from gfmrag.graph.dual import Mark
from gfmrag.readers.formats import is_code
from gfmrag.records import Document
from gfmrag.text.discourse import FIRST_PERSON, turns
from gfmrag.text.names import MONTHS, without_qualifier
from gfmrag.text.words import MAX_NAME_WORDS, Word, opaque_key, split_words

_FOLDERS = 2
_ALIASES = ("aliases", "alias")
_DESCRIBING = (*_ALIASES, "title", "tags", "keywords", "categories", "author", "owner", "status")
_MOST_CHARACTERS, _MOST_ALIASES = 200, 8
_SERIAL = regex.compile(r"(?<![\p{L}\d])(?!(?:19|20)\d\d(?!\d))\d+(?![\p{L}\d])")
_UNSPOKEN = regex.compile(r"^(?:\p{L}+ )?\d+(?:\.\d+)*\p{Lu}?(?:[.:) —–-]|$)|[(\[].*")
_PERSON = regex.compile(r"(\p{Lu})\p{Ll}+(?: \p{Lu}\p{Ll}*\.?)? (\p{Lu}[\p{L}'’-]+)")


def place_in_tree(document: Document) -> TreePlace:
    """A file of records or of mail has a tree for each title."""
    day = date.fromisoformat(f"{document.date}-15"[:10]).toordinal() if document.date else 0
    whole, _, number = document.id.rpartition("#")
    if not (document.is_part and number.isdecimal()):
        return TreePlace(day=day)
    file = f"{whole}\n{without_qualifier(document.title)}"
    section = f"{file}\n{document.title}"
    keys, heading = (opaque_key(file), opaque_key(section)), _heading_terms(document)
    return TreePlace(*keys, int(number), bool(document.previous), day, heading)


def _heading_terms(document: Document) -> tuple[int, ...]:
    """Leave out its number and what is in brackets, as people do when they name it."""
    heading = _UNSPOKEN.sub(" ", "".join(document.headings[-1:]))
    terms = dict.fromkeys(word.term for word in split_words(heading) if word.term)
    return (*terms, *[0] * HEADING_TERMS)[:HEADING_TERMS]


def read_context(out: Collector, words: list[Word], first: int) -> None:
    """Add to the title, whose `words` have just been read."""
    document = out.document
    if not document.is_part:
        return
    _read_heading(out, words, first)
    if out.subject:
        listed, given = dict(document.lists), dict(document.metadata)
        aliases = [a for key in _ALIASES for a in listed.get(key) or given.get(key, "").split(",")]
        for alias in aliases[:_MOST_ALIASES]:
            out.equate(out.subject, alias.strip()[:_MOST_CHARACTERS], None)
        person = _PERSON.fullmatch(out.subject.text)
        is_thing = document.text.startswith(("It ", "Its ")) or out.is_ordinary(
            out.subject.words[-1]
        )
        if person and not document.previous and not is_thing:
            out.also_known(out.subject, f"{person[1]}. {person[2]}")
    out.imply(" ".join(_surroundings(document)), unless=words)


def _surroundings(document: Document) -> list[str]:
    path = PurePosixPath(document.source)
    named = _SERIAL.sub("", " ".join([*path.parent.parts[-_FOLDERS:], path.stem]))
    described = [value[:_MOST_CHARACTERS] for key, value in document.metadata if key in _DESCRIBING]
    when = [MONTHS[int(document.date[5:7]) - 1], document.date[:4]] if document.date else []
    return [named, *document.headings, *described, *when]


def _read_heading(out: Collector, words: list[Word], first: int) -> None:
    """A section is about its heading, if that is a name; and code about the symbols it defines."""
    title, headings, code = out.document.title, out.document.headings, is_code(out.document.source)
    last = headings[-1] if headings else ""
    at = title.rfind(last.partition("(")[0], len(without_qualifier(title))) if last else -1
    for name in regex.finditer(r"[^,\s][^,]*" if code else r"^[^(]+", last if at >= 0 else ""):
        start, end = at + name.start(), at + name.end()
        own = [n for n, word in enumerate(words) if start <= word.start < end]
        run = [words[n] for n in own]
        terms = [word for word in run if word.term]
        is_plain = len(terms) < 2 and all(map(out.is_ordinary, terms))
        is_name = all(w.capital for w in terms) and not is_plain
        if terms and len(run) <= MAX_NAME_WORDS and (code or is_name):
            marks = Mark.NAME | Mark.SUBJECT
            out.mentions.append(Mention(name[0], run, first + own[0], marks, (start, end)))


class Voices:
    """Gives each sentence the name of its speaker, which "I" and "we" stand for."""

    def __init__(self, document: Document) -> None:
        self._text = document.text
        self._turns = turns(document.text) if document.speakers else []
        self._first = "".join(document.speakers[:1])

    def read(self, out: Collector, span: Span) -> None:
        turn = bisect_right(self._turns, span[1] - 1, key=lambda each: each[0])
        name = self._turns[turn - 1][1] if turn else self._first
        if name and (self._turns or FIRST_PERSON.search(self._text, *span)):
            out.imply(name, unless=split_words(self._text, *span))
