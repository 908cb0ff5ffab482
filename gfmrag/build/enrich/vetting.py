"""Keep out of the graph what a model repeats, makes up, or copies from a prompt's example."""

from collections.abc import Iterable

from gfmrag.records import Triple
from gfmrag.text.grounding import Source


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
