"""Retrieve facts by KAMR, and train that search."""

from dataclasses import replace
from random import Random

from gfmrag.engine.core import Engine
from gfmrag.errors import UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.records import Document, FactTraining, Hit, SearchResult
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.retrieve.kamr.search import find_facts
from gfmrag.retrieve.kamr.trained import read_shift, write_shift
from gfmrag.retrieve.kamr.vectors import FactVectors
from gfmrag.retrieve.searcher import Searcher
from gfmrag.settings import FactOptions
from gfmrag.store.view import View


def retrieve_facts(
    engine: Engine, question: str, k: int, options: FactOptions | None, searcher: Searcher
) -> SearchResult:
    graph = fact_graph(searcher.view, engine.progress)
    if not len(graph.triples):
        note = (
            "No document that passes the filter states a fact."
            if searcher.view.is_part
            else "The index has no facts. Add some with: gfmrag index --triples FILE"
        )
        return SearchResult(question, (), (), notes=(note,))
    plain = _vectors(engine, searcher)
    shift, notes = read_shift(engine.folder, plain.encoder.name, plain.size)
    vectors = replace(plain, shift=shift, typed=question)
    found = find_facts(question, k, options or FactOptions(), searcher, graph, vectors)
    return replace(found, notes=(*notes, *found.notes))


def fact_documents(result: SearchResult, view: View) -> tuple[SearchResult, dict[str, Document]]:
    """Make the facts' documents the hits, each with the score of its best fact."""
    scores: dict[str, float] = {}
    for fact in result.facts:
        scores.setdefault(fact.document, fact.score)
    documents = {id_: view.document_with(id_) for id_ in scores}
    return replace(result, hits=tuple(map(Hit.of, documents.values(), scores.values()))), documents


def train_fact_search(
    engine: Engine, model: ChatModel | None, sample: int, seed: int
) -> FactTraining:
    if sample < 1 or seed < 0:
        raise UsageError("The sample must be at least 1, and the seed at least 0.")
    caller, cache = engine.caller(model), engine.vectors.only_while(engine.nothing_removed())
    with engine.searcher() as searcher:
        graph, vectors = fact_graph(searcher.view, engine.progress), _vectors(engine, searcher)
        chosen = Random(seed).sample(range(len(graph.triples)), min(sample, len(graph.triples)))
        triples = [*map(graph.triple, chosen)]
    require("torch")
    from gfmrag.train.kamr.contexts import train_contexts

    vectors = replace(vectors, cache=cache)
    report, shift = train_contexts(triples, vectors, caller, seed, engine.progress)
    if report.kept:
        write_shift(engine.folder, vectors.encoder.name, shift)
    return report


def _vectors(engine: Engine, searcher: Searcher) -> FactVectors:
    size = searcher.view.graph.vectors.width
    return FactVectors(searcher.encoder, size, engine.vectors, progress=engine.progress)
