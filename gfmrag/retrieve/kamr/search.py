"""Retrieve a question's facts, and put them and the best chain into words."""

from collections.abc import Sequence
from functools import cache

from gfmrag.records import Chain, Fact, FoundFact, SearchResult, Step, Triple
from gfmrag.retrieve.kamr.even import expand_evenly
from gfmrag.retrieve.kamr.expansion import Hop, best_by_fact, expand_by_score, fullest_chain
from gfmrag.retrieve.kamr.graph import FactGraph
from gfmrag.retrieve.kamr.matching import Matcher
from gfmrag.retrieve.kamr.vectors import FactVectors
from gfmrag.retrieve.query.unknown_names import unknown_names
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.settings import FactOptions
from gfmrag.store.view import View


def find_facts(
    question: str,
    k: int,
    options: FactOptions,
    searcher: Searcher,
    graph: FactGraph,
    vectors: FactVectors,
) -> SearchResult:
    """The graph must have a fact. Each one that is returned comes after its parent."""
    query = searcher.prepare(Request(question), activate=False)
    matcher = Matcher(query, graph, vectors)
    if options.spread == "even":
        chosen = expand_evenly(matcher, k, options)
        last = chosen[0]
    else:
        hops = expand_by_score(matcher, k, options)
        chosen = best_by_fact(hops)[:k]
        last = fullest_chain(hops, chosen)
    places = {hop.fact: place for place, hop in enumerate(chosen)}
    facts = _found(chosen, places, graph, searcher.view)
    steps: list[Step] = []
    for hop in last.chain():
        steps.append(_step(facts[places[hop.fact]], hop.is_reverse, steps[-1] if steps else None))
    paths, notes = (Chain(last.score, tuple(steps)),), query.spelling.notes
    unknown = unknown_names(question, query.spelling, searcher.view)
    return SearchResult(question, (), paths, notes=notes, facts=facts, unknown_names=unknown)


def _found(
    hops: Sequence[Hop], places: dict[int, int], graph: FactGraph, view: View
) -> tuple[FoundFact, ...]:
    fetch = cache(view.document)

    @cache
    def stated(id_: str) -> dict[Triple, Fact]:
        return {(f.head, f.relation, f.tail): f for f in reversed(view.facts(id_))}

    found = []
    for hop in hops:
        document = fetch(int(graph.documents[hop.fact]))
        fact = stated(document.id)[graph.triple(hop.fact)]
        parent = places[hop.parent.fact] if hop.parent else None
        found.append(FoundFact.of(fact, document, hop.score, parent))
    return tuple(found)


def _step(fact: FoundFact, reverse: bool, previous: Step | None) -> Step:
    """A step starts at the name where the last one ended, however its own fact spells that."""
    start, end = (fact.tail, fact.head) if reverse else (fact.head, fact.tail)
    stated = fact.document, fact.origin, fact.quote, fact.source, fact.place
    start = previous.to if previous else start
    rest = fact.page, fact.outdated, fact.context
    return Step(start, fact.relation, end, *stated, reverse, *rest, reference=fact.reference)
