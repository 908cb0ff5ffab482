"""Link the selected documents to each other by the paths that pass through them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

from gfmrag.graph.entities import EQUIVALENT
from gfmrag.records import Chain, Document, Fact
from gfmrag.text.names import without_qualifier
from gfmrag.text.words import key_of


@dataclass(frozen=True, slots=True)
class Hop:
    """A run of `width` steps of a path, from its step number `start`, and what it adds."""

    path: int
    start: int
    width: int
    head: str
    relation: str
    tail: str
    target: str
    score: float


@dataclass(frozen=True, slots=True)
class Link:
    """Two documents, in the order of their ids, and the hops that join them, best first."""

    documents: tuple[str, str]
    score: float
    hops: tuple[Hop, ...]


def held_names(document: Document, facts: Iterable[Fact]) -> set[int]:
    """Return the keys of a document's subject and of its facts' ends, which include its aliases."""
    names = {without_qualifier(document.title), *(end for f in facts for end in (f.head, f.tail))}
    return set(map(key_of, names)) - {0}


def link_documents(
    paths: Sequence[Chain], held: Mapping[str, set[int]], widest: int = 2, decay: float = 0.4
) -> list[Link]:
    """Return the links between the documents that hold these names, best first.

    In a path of L steps and score p, a run of w steps adds p / L * decay ** (w - 1) to each pair
    of different documents that hold its two ends. Equivalent names count as one.
    """
    holders: dict[int, set[str]] = defaultdict(set)
    for document, keys in held.items():
        for key in keys:
            holders[key].add(document)
    for step in (s for path in paths for s in path.steps if s.relation == EQUIVALENT):
        one, other = holders[key_of(step.from_)], holders[key_of(step.to)]
        both = one | other
        holders.update({key: both for key, of in holders.items() if of is one or of is other})

    joined: dict[tuple[str, str], list[Hop]] = defaultdict(list)
    for hop in _hops(paths, widest, decay):
        ends = product(holders[key_of(hop.head)], holders[key_of(hop.tail)])
        for pair in {(min(pair), max(pair)) for pair in ends if pair[0] != pair[1]}:
            joined[pair].append(hop)
    links = [
        Link(pair, sum(hop.score for hop in hops), tuple(sorted(hops, key=lambda hop: -hop.score)))
        for pair, hops in joined.items()
    ]
    return sorted(links, key=lambda link: (-link.score, link.documents))


def _hops(paths: Sequence[Chain], widest: int, decay: float) -> Iterator[Hop]:
    for number, path in enumerate(paths):
        steps = path.steps
        for width in range(1, min(widest, len(steps)) + 1):
            score = (path.score or 1) / len(steps) * decay ** (width - 1)
            for start in range(len(steps) - width + 1):
                run = steps[start : start + width]
                relation = " => ".join(step.relation for step in run)
                yield Hop(
                    number, start, width, run[0].from_, relation, run[-1].to, steps[-1].to, score
                )
