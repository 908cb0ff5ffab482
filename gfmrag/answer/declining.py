"""Decline to answer about someone whom the documents do not know."""

from collections.abc import Sequence

from gfmrag.records import Answer, SearchResult, UnknownName
from gfmrag.text.words import split_words


def reasons_to_decline(result: SearchResult, has_model: bool) -> list[UnknownName]:
    """A model can see that a name is absent. It cannot see that the search was for another.

    What was searched for may be more than the question, such as a picture put into words.
    """
    asked = {result.question[word.start : word.end] for word in split_words(result.question)}
    return [
        name
        for name in result.unknown_names
        if name.asked in asked and (name.nearest or not has_model)
    ]


def declined(result: SearchResult, names: Sequence[UnknownName], k: int | None = None) -> Answer:
    """The k closest documents are shown, but no path: that would read as proof."""
    text = " ".join(
        f'The documents do not mention "{name.asked}".'
        + f' Did you mean "{name.nearest}"?' * bool(name.nearest)
        for name in names
    )
    return Answer(
        result.question,
        result.hits[:k],
        (),
        text,
        (),
        quotation=False,
        answered=False,
        notes=result.notes,
        unknown_names=tuple(names),
    )
