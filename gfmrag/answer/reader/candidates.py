"""Gather a question's candidates, and word each of them for the reader's model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from gfmrag.answer.reader.chains import Approach, ChainFinder, Hop
from gfmrag.answer.reader.head import EXTENT
from gfmrag.answer.reader.passages import Passages, strength
from gfmrag.answer.reader.statements import Statement, heading, statements
from gfmrag.graph.ragged import Array
from gfmrag.models.cross_encoder import Pair
from gfmrag.records import Chain

_RESOLVED = 0.5
_CODE = regex.compile(r"\S*\d\S*")
"""A title such as IMG_0412 says nothing."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A statement, and the hops that lead to it. There are none if it answers alone."""

    statement: Statement
    approach: Approach


def find_candidates(passages: Passages, paths: Sequence[Chain]) -> list[Candidate]:
    approaches = list(ChainFinder(passages, paths).approaches())
    nothing = np.zeros(len(passages.asked.weights), np.float32)
    candidates = []
    for statement in statements(passages, {each.span for each in approaches}):
        spans = statement.spans
        candidates.append(Candidate(statement, Approach(spans.start, (), None, nothing)))
        reaching = {len(each.hops): each for each in reversed(approaches) if each.span in spans}
        candidates += (Candidate(statement, each) for each in reaching.values())
    return candidates


def extents(candidates: Sequence[Candidate], passages: Passages) -> Array:
    """Return each candidate's place among the statements, as records of the type `EXTENT`."""
    numbers: dict[int, int] = {}
    records = []
    for statement in (each.statement for each in candidates):
        spans, number = statement.spans, numbers.setdefault(id(statement), len(numbers))
        start, is_prose = passages.offsets(spans.start)[0], not passages.is_row[spans.start]
        records.append(
            (number, is_prose, spans.start, spans.stop, start, start + len(statement.text))
        )
    return np.array(records, EXTENT)


def model_pair(candidate: Candidate, passages: Passages) -> Pair:
    """Return the question as it stands after the candidate's hops, and the statement in context."""
    statement = candidate.statement
    document = passages.documents[passages.owner(statement.spans.start)]
    title, start = heading(document), passages.offsets(statement.spans.start)[0]
    heard = document.depiction(start) if document.clip else ""
    parts = filter(
        None, (title * (not _CODE.fullmatch(title)), statement.hint or heard, statement.text)
    )
    return _resolved(candidate, passages), ": ".join(parts)


def exit_name(hop: Hop, passages: Passages) -> str:
    writer, owner = passages.writer, passages.owner(hop.span)
    return writer.subject(owner) if hop.exit is None else writer.name(owner, hop.exit)


def _resolved(candidate: Candidate, passages: Passages) -> str:
    """Put the name that the hops found in place of the words that describe it.

    "Who founded the firm that built the pier?" becomes "Who founded the firm Halvek?".
    """
    parsed, approach = passages.asked.parsed, candidate.approach
    left = approach.covered - strength(candidate.statement.own) * ~passages.asked.is_name
    spent = [at for at, slot in enumerate(parsed.slots) if slot >= 0 and left[slot] >= _RESOLVED]
    if not spent:
        return parsed.text
    named = [at for at in spent if passages.asked.is_name[parsed.slots[at]]]
    place, words = (named or spent)[-1], list[str]()
    for at, word in enumerate(parsed.words):
        if at == place:
            words.append(exit_name(approach.hops[-1], passages))
        elif at not in spent and not _lies_between(at, spent, parsed.slots):
            words.append(parsed.text[word.start : word.end])
    return " ".join(words) + "?"


def _lies_between(at: int, spent: list[int], slots: Array) -> bool:
    """Tell whether a stop word has spent words on both sides."""
    content = np.flatnonzero(slots >= 0)
    after = int(content.searchsorted(at))
    return slots[at] < 0 < after < len(content) and {*content[after - 1 : after + 1]} <= {*spent}
