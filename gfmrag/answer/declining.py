"""Decline to answer, as about someone whom the documents do not know."""

from collections.abc import Sequence
from dataclasses import replace

from gfmrag.records import Answer, SearchResult, UnknownName
from gfmrag.text.words import split_words

_FEW_TERMS = 3


def reasons_to_decline(result: SearchResult, has_model: bool) -> list[UnknownName]:
    """Return the unknown names that stand in the way of an answer.

    One that is near another always does. Any other does if the question has too few other words
    to pick out a passage, as "Ada's salary" has; a model is left to judge those itself.
    """
    names, question = _asked_names(result), result.question
    unknown = {word for name in names for word in name.asked.split()}
    rest = {w.term for w in split_words(question) if question[w.start : w.end] not in unknown}
    is_bare = not has_model and len(rest - {0}) <= _FEW_TERMS
    return [name for name in names if name.nearest or is_bare]


def cautions(result: SearchResult) -> tuple[str, ...]:
    """Return the notes for an answer that is given although a name is unknown."""
    return tuple(map(_absence, _asked_names(result)))


def declined(result: SearchResult, names: Sequence[UnknownName], k: int | None = None) -> Answer:
    return saying(replace(result, unknown_names=tuple(names)), " ".join(map(_absence, names)), k)


def saying(
    result: SearchResult, why: str, k: int | None, confidence: float | None = None
) -> Answer:
    """Give no answer. The k closest documents are shown, but no path: that would read as proof."""
    return Answer(
        result.question,
        result.hits[:k],
        (),
        why,
        (),
        quotation=False,
        answered=False,
        confidence=confidence,
        notes=result.notes,
        unknown_names=result.unknown_names,
        facts=result.facts,
    )


def _asked_names(result: SearchResult) -> list[UnknownName]:
    """What was searched for may be more than the question, such as a picture put into words."""
    words = {result.question[word.start : word.end] for word in split_words(result.question)}
    return [name for name in result.unknown_names if words.issuperset(name.asked.split())]


def _absence(name: UnknownName) -> str:
    hint = f' Did you mean "{name.nearest}"?' if name.nearest else ""
    return f'The documents do not mention "{name.asked}".{hint}'
