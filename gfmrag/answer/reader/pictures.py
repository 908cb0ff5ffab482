"""Find the picture that a question asks for, or that it describes."""

from dataclasses import dataclass, replace

import numpy as np
import regex

from gfmrag.answer.reader.passages import Passages
from gfmrag.graph.ragged import Array
from gfmrag.records import Answer, Chain, Step
from gfmrag.retrieve.evidence import KIN
from gfmrag.retrieve.paths.step_writer import differ
from gfmrag.retrieve.query.description import find_description, names_medium
from gfmrag.text.words import split_words, terms_of

_PICKS_ONE = regex.compile(r"(?i)\W*(?:which|(?:is|are) there)\b")
_REFERS_BACK = regex.compile(r"(?s)\s*[:,;.–—-]\s*(.*?)\b(?:it|them|him)\b(.*)")
"""As in "The old pier: who built it?"."""
_DEMAND = regex.compile(r"(?i)\W*(?:show|find) (?:me )?(?:an?|the) (?:photo|picture) of\b")
_BY_WORDS, _NEARLY, _LEADING, _FAMOUS = 0.9, 0.8, 3, 0.85


@dataclass(frozen=True, slots=True)
class Shown:
    """A picture, by its place among the documents that are read, and why it is the one."""

    owner: int
    confidence: float
    path: Chain


def must_be_picture(question: str) -> bool:
    """No quotation answers "Show me the photo of the gate"."""
    return bool(_DEMAND.match(question))


def requested_picture(passages: Passages) -> Shown | None:
    """A mere description is a request too, if the pixels of a leading hit fit all of it."""
    parsed = passages.asked.parsed
    if not (described := find_description(parsed.text, parsed.words, parsed.english)):
        return None
    owners = [at for at, document in enumerate(passages.documents) if document.pictures]
    if not described.is_request:
        reach = _LEADING if _PICKS_ONE.match(parsed.text) else int(described.is_bare)
        owners = [
            at for at in owners if at < reach and at in passages.looks and described.share == 1
        ]
    places = range(described.first, len(parsed.words))
    slots = parsed.slots[[at for at in places if not names_medium(parsed.words[at])]]
    wanted = np.isin(np.arange(len(parsed.terms)), slots) & (passages.asked.weights > 0)
    if not (owners and (wanted.any() or passages.looks)):
        return None
    chances = [_chance(owner, wanted, passages) for owner in owners]
    at = next(at for at, chance in enumerate(chances) if chance >= _NEARLY * max(chances))
    owner, writer = owners[at], passages.writer
    first, stop = passages.evidence.span_starts[owner : owner + 2]
    if look := passages.looks.get(owner):
        step = writer.likeness(owner, None, look)
    else:
        step = writer.excerpt(owner, None, first + int(passages.is_quotable[first:stop].argmax()))
    return Shown(owner, chances[at], Chain(chances[at], (step,)))


def _chance(owner: int, wanted: Array, passages: Passages) -> float:
    """Words or pixels must account for the wanted terms. Pixels must be very sure of a name."""
    look = passages.looks.get(owner)
    knows_names = bool(look and look.confidence >= _FAMOUS)
    is_seen = (passages.seen[owner] > 0) & (knows_names | ~passages.asked.is_name)
    missed = wanted & (passages.anywhere[owner] < KIN) & ~is_seen
    if (missed & passages.asked.is_name).any() or not (look or wanted.any()):
        return 0.0
    share = 1 - missed.sum() / max(wanted.sum(), 1)
    return float((look.confidence if look else _BY_WORDS) * share**3)


@dataclass(frozen=True, slots=True)
class Recognised:
    """A question with a picture's name in place of the words that describe it, and that step."""

    question: str
    confidence: float
    step: Step

    def leading(self, answer: Answer) -> Answer | None:
        """Put the step before the answer's path, if that starts there and has the other names."""
        if len(answer.paths) != 1 or differ(
            (steps := answer.paths[0].steps)[0].from_, self.step.to
        ):
            return None
        said = terms_of(" ".join(f"{s.from_} {s.quote} {s.to} {answer.context}" for s in steps))
        if any(w.capital and w.term and w.term not in said for w in split_words(self.question)[1:]):
            return None
        chain = Chain(min(answer.confidence or 0, self.confidence), (self.step, *steps))
        cited = tuple(dict.fromkeys((*answer.citations, self.step.document)))
        return replace(answer, paths=(chain,), citations=cited, confidence=chain.score)


def recognised(passages: Passages) -> Recognised | None:
    """ "Who keeps the lighthouse with the green tower?" becomes "Who keeps Skerrow Light?".

    A figure is not named by its title, which is its file's.
    """
    named = {
        owner: look.confidence * look.share
        for owner, look in passages.looks.items()
        if not (look.colour or (document := passages.documents[owner]).previous or document.page)
    }
    if not named or (passages.seen.any(0) | (passages.asked.weights == 0)).all():
        return None
    owner, question = max(named, key=named.__getitem__), passages.asked.parsed.text
    step = passages.writer.likeness(owner, None, passages.looks[owner], reverse=True)
    before, _, after = question.partition(step.from_)
    if not before and (pronoun := _REFERS_BACK.fullmatch(after)):
        before, after = pronoun.groups()
    return Recognised(before + step.to + after, named[owner], step)
