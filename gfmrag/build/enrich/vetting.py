"""Keep out of the graph what a model repeats, makes up, or copies from a prompt's example."""

from collections.abc import Iterable

from gfmrag.records import Triple
from gfmrag.text.words import ROOT_SHIFT, Word, split_words


class Source:
    """A text that a model was given. Words are compared by root, so their endings may differ."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._roots = {word.term >> ROOT_SHIFT for word in split_words(text) if word.term}

    def mentions(self, phrase: str) -> bool:
        """Tell whether it has every name and number of a phrase, and at least half of its words."""
        if not (words := [word for word in split_words(phrase) if word.term]):
            return phrase != phrase.lower() and phrase in self._text  # such as "The Who"
        missing = [word for word in words if word.term >> ROOT_SHIFT not in self._roots]
        return 2 * len(missing) <= len(words) and not any(map(_is_name_or_number, missing))


def distinct(triples: Iterable[Triple]) -> tuple[Triple, ...]:
    """Drop repeats, in any case, and triples in which one term fills two places."""
    kept: dict[tuple[str, ...], Triple] = {}
    for triple in triples:
        if len(set(folded := tuple(map(str.casefold, triple)))) == len(triple):
            kept.setdefault(folded, triple)
    return tuple(kept.values())


def stated(triples: Iterable[Triple], source: Source) -> tuple[Triple, ...]:
    """Keep the distinct triples whose ends a text mentions. A relation may be in other words."""
    return distinct(each for each in triples if all(map(source.mentions, each[::2])))


def _is_name_or_number(word: Word) -> bool:
    return word.capital or any(map(str.isdigit, word.folded))
