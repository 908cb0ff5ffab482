"""What can be quoted: sentences, turns of a conversation, and cells, each with its context."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from pathlib import PurePath

import numpy as np

from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.dual import Mark
from gfmrag.graph.ragged import Array, top
from gfmrag.records import Document, Table
from gfmrag.retrieve.evidence import KIN
from gfmrag.retrieve.paths.step_writer import opening
from gfmrag.retrieve.pixels import Look
from gfmrag.text.discourse import LIST_ITEM, is_lead_in, is_personal, leans_back, speakers
from gfmrag.text.names import is_value
from gfmrag.text.words import split_words, terms_of

MAX_QUOTATION = 600
_MAX_TURN = 400
_MAX_HEADING = 160
_SENTENCES, _ROWS, _COLUMNS = 16, 3, 12
"""The most that are read of one document, of its tables, and of one row."""
_LOOK_BACK = 3


@dataclass(frozen=True, slots=True)
class Statement:
    """`text` is copied from the document of `spans`, which are consecutive.

    Attributes:
        subject: for a cell, the name of its row; for a turn, its speaker.
        context: what it takes to understand the text, other than the document's title.
        hint: as much of that as the model is given. It would credit the text with the rest.
        own, frame, near: how close to each of the question's terms are its own words (for a cell,
            those of its row and column), its title and speaker, and the words just before it.
        column: for a cell, its column's name.
        antecedent: the span that says what its opening pronoun stands for.
        look: what a model saw, if the text says that and is not copied.
    """

    spans: range
    text: str
    subject: str
    context: str
    hint: str
    own: Array
    frame: Array
    near: Array
    column: str | None = None
    antecedent: int | None = None
    look: Look | None = None


def heading(document: Document) -> str:
    return opening(document.title, _MAX_HEADING)


def titles(document: Document) -> str:
    """Return its title with the name of its file."""
    return f"{document.title}; {PurePath(document.source).stem}".replace("_", " ")


def spanning(statement: Statement, spans: range, passages: Passages) -> Statement:
    """Widen a statement to more of its document's sentences."""
    text = passages.documents[passages.owner(spans.start)].text
    return replace(
        statement,
        spans=spans,
        text=text[passages.offsets(spans.start)[0] : passages.offsets(spans[-1])[1]],
    )


def statements(passages: Passages, wanted: Collection[int]) -> list[Statement]:
    """Return those that best match the question, and those of the `wanted` spans."""
    evidence, found = passages.evidence, list[Statement]()
    worth = evidence.singles + passages.own @ passages.asked.weights / 4
    for owner, document in enumerate(passages.documents):
        spans = np.arange(*evidence.span_starts[owner : owner + 2])
        is_row = passages.is_row[spans] & bool(document.tables)
        prose, rows = spans[passages.is_quotable[spans] & ~is_row], spans[is_row]
        kept = {*wanted, *prose[top(worth[prose], _SENTENCES)], *rows[top(worth[rows], _ROWS)]}
        if document.kind != "image" or document.text != document.title:  # a name says nothing
            found += (s for s in _sentences(passages, owner, prose.tolist()) if kept & {*s.spans})
        if len(prose) and (look := passages.colours.get(owner)):
            found = [each for each in found if each.spans.start != prose[0]]
            own, seen = range(prose[0], prose[0] + 1), passages.seen[owner]
            matches = seen, passages.title[owner], 0 * seen
            found.append(Statement(own, look.sentence, "", "", "", *matches, look=look))
        cells = ((table, row) for table in document.tables for row in table.rows)
        for span, (table, row) in zip(rows.tolist(), cells, strict=True):
            found += _cells(passages, span, table, row) if span in kept else ()
    return found


def _sentences(passages: Passages, owner: int, spans: list[int]) -> Iterator[Statement]:
    document, offsets = passages.documents[owner], [*map(passages.offsets, spans)]
    text, texts = document.text, [*map(passages.text, spans)]
    spoken = speakers(document.title, text, offsets, lambda: _text_before(passages, document))
    goes_on = [False, *(_goes_on(text, *pair) for pair in pairwise(offsets))]
    first, before = 0, np.zeros_like(passages.title[owner])
    while first < len(spans):
        (speaker, turn), stop, reach = spoken[first], first + 1, _reach(texts[first])
        while (
            stop < len(spans)
            and spoken[stop][1] == turn
            and texts[stop].strip("_-=— \n")  # and is no ruled line
            and offsets[stop][1] - offsets[first][0] <= max(reach, _MAX_TURN * bool(speaker))
            and (goes_on[stop] or (reach and stop == first + 1))
        ):
            stop += 1
        leaned_on = [] if speaker or document.triples else _antecedents(texts, goes_on, first)
        context = " ".join(word for at in leaned_on for word in texts[at].split())
        names = {_first_name(spans[at], passages) for at in leaned_on} - {""}
        referent = context if is_lead_in(context) else "".join(names) * (len(names) == 1)
        context = _said_to(first, texts, spoken) if speaker else context
        own = passages.own[spans[first] : spans[stop - 1] + 1].max(0)
        yield Statement(
            range(spans[first], spans[stop - 1] + 1),
            text[offsets[first][0] : offsets[stop - 1][1]],
            speaker,
            context,
            context if speaker else referent[:_MAX_HEADING],
            own,
            np.maximum(passages.title[owner], passages.matches(speaker or referent)),
            np.max([before, *(passages.own[spans[at]] for at in leaned_on)], 0),
            antecedent=spans[leaned_on[0]] if leaned_on else None,
        )
        # What a lead-in brings can also be quoted alone.
        first, before = (stop, own) if speaker else (first + 1, passages.own[spans[first]])


def _reach(sentence: str) -> int:
    """Return how many characters a sentence may bring with it. A question brings its answer."""
    return MAX_QUOTATION if is_lead_in(sentence) else _MAX_TURN * sentence.endswith("?")


def _said_to(at: int, texts: list[str], spoken: list[tuple[str, int]]) -> str:
    """Return who speaks, if the words do not show it, or else the question that they answer."""
    speaker, turn = spoken[at]
    if (at and spoken[at - 1][1] == turn) or not turn:
        return f"{speaker} says"
    earlier = (n for n in reversed(range(at)) if spoken[n][1] == turn - 1)
    return next((" ".join(texts[n].split()) for n in earlier if texts[n].endswith("?")), "")


def _first_name(span: int, passages: Passages) -> str:
    """Return whom a sentence is most likely about, unless that is its document's subject."""
    owner, records = passages.owner(span), passages.evidence.mentions
    for mention in passages.mentions(span):
        if records["entity"][mention] in passages.about[owner]:
            break
        if records["marks"][mention] == Mark.NAME:
            return passages.writer.name(owner, mention)
    return ""


def _goes_on(text: str, last: tuple[int, int], following: tuple[int, int]) -> bool:
    """Tell whether a sentence is in the same paragraph or list as the last."""
    return text.count("\n", last[1], following[0]) < 2 or bool(LIST_ITEM.match(text, following[0]))


def _antecedents(texts: list[str], goes_on: list[bool], at: int) -> list[int]:
    """Return the sentences that say what a pronoun stands for, or what a list is of.

    "She" may be someone from either of two. An "It" that opens a paragraph seldom points back.
    """
    earlier = range(at - 1, -1, -1)
    if LIST_ITEM.match(texts[at]):
        return [n for n in earlier if is_lead_in(texts[n])][:1]
    if is_personal(texts[at]):
        return [n for n in earlier[:_LOOK_BACK] if not leans_back(texts[n])][:2][::-1]
    near = takewhile(lambda n: goes_on[n + 1], earlier[:_LOOK_BACK])
    return [n for n in near if not leans_back(texts[n])][:1] if leans_back(texts[at]) else []


def _text_before(passages: Passages, document: Document) -> str:
    texts: list[str] = []
    while (
        len(texts) < _LOOK_BACK and (number := passages.view.number(document.previous)) is not None
    ):
        document = passages.fetch(number)
        texts.append(document.prose)
    return "\n".join(texts[::-1])


def _cells(
    passages: Passages, span: int, table: Table, row: tuple[str, ...]
) -> Iterator[Statement]:
    owner = passages.owner(span)
    filled = [at for at, cell in enumerate(row) if any(map(str.isalnum, cell))]
    if not filled:
        return
    labels = [*table.columns, *[""] * len(row)]
    held = {at: passages.matches(row[at]) for at in filled}
    key = next((at for at in filled if not is_value(split_words(row[at]))), filled[0])
    asked = [at for at in filled if ((held[at] >= KIN) & (passages.asked.weights > 0)).any()]
    frame = np.maximum(passages.title[owner], passages.matches(table.name))
    is_titled = terms_of(table.name) <= terms_of(passages.documents[owner].title)
    fits = np.array([passages.matches(labels[at]) @ passages.asked.weights for at in filled])
    for at in np.array(filled)[top(fits, _COLUMNS)].tolist():
        others = [each for each in filled if each != at]
        known = [each for each in others if each == key or each in asked][:3] or others[:2]
        own = np.max([passages.matches(labels[at]), *(held[each] for each in others)], 0)
        named = [passages.matches(labels[each]) for each in known]
        parts = [table.name * (not is_titled), *(table.labelled(row, each) for each in known)]
        context = "; ".join(filter(None, [*parts, labels[at]]))
        yield Statement(
            range(span, span + 1),
            row[at],
            row[known[0]] if known else "",
            context,
            context,
            np.max([own, *named], 0),
            frame,
            passages.header[owner],
            labels[at],
        )
