"""The methods of `Index` that retrieve facts by KAMR, answer from them, and train that search."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

from gfmrag.answer.facts import as_evidence
from gfmrag.answer.generate import generate_answer
from gfmrag.answer.reader.answering import check_confidence, read_answer
from gfmrag.errors import UsageError
from gfmrag.filters import Filter
from gfmrag.index.base import Base, ignore
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.records import Answer, FactTraining, Hit, SearchResult
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.retrieve.kamr.search import find_facts
from gfmrag.retrieve.kamr.trained import read_shift, remove_shift, write_shift
from gfmrag.retrieve.kamr.vectors import FactVectors
from gfmrag.retrieve.searcher import Searcher, check_request
from gfmrag.settings import DEFAULT_FACTS, TRAINING_FACTS, AnswerOptions, FactOptions


class Facts(Base):
    def facts(
        self,
        question: str,
        k: int = DEFAULT_FACTS,
        *,
        retrieval: FactOptions | None = None,
        where: Filter | None = None,
    ) -> SearchResult:
        """Return k `facts`, and as the one path, the chain of them that best fits the question."""
        check_request(question, k)
        with self._engine.searcher(where=where) as searcher:
            return self._facts(question, k, retrieval, searcher)

    def ask_facts(
        self,
        question: str,
        k: int = DEFAULT_FACTS,
        *,
        model: ChatModel | None = None,
        options: AnswerOptions | None = None,
        on_text: Callable[[str], None] | None = None,
        retrieval: FactOptions | None = None,
        where: Filter | None = None,
        min_confidence: float | None = None,
    ) -> Answer:
        """Have `model` answer from k facts, or with none, quote from their documents.

        The hits are the facts' documents.
        """
        check_request(question, k)
        check_confidence(min_confidence, model)
        if options and not model:
            raise UsageError("An answer option needs a model. Name one.")
        with self._engine.searcher(where=where) as searcher:
            result = self._facts(question, k, retrieval, searcher)
            scores: dict[str, float] = {}
            for fact in result.facts:
                scores.setdefault(fact.document, fact.score)
            documents = {id_: searcher.view.document_with(id_) for id_ in scores}
            result = replace(result, hits=tuple(map(Hit.of, documents.values(), scores.values())))
            if not (caller := self._engine.caller(model)):
                return read_answer(result, searcher, k, min_confidence=min_confidence)
        evidence = {document.id: document for document in as_evidence(result.facts, documents)}
        return generate_answer(
            result, evidence, k, None, caller, options or AnswerOptions(), on_text or ignore
        )

    def train_facts(
        self, *, model: ChatModel | None = None, sample: int = TRAINING_FACTS, seed: int = 0
    ) -> FactTraining:
        """Train on three questions about each of `sample` facts, from `model` or from templates.

        Training starts afresh. `facts` uses the result if the held-out loss clearly falls.
        """
        if sample < 1 or seed < 0:
            raise UsageError("The sample must be at least 1, and the seed at least 0.")
        with self._engine.searcher() as searcher:
            graph, vectors = (
                fact_graph(searcher.view, self._engine.progress),
                self._vectors(searcher),
            )
            chosen = Random(seed).sample(range(len(graph.triples)), min(sample, len(graph.triples)))
            triples = [*map(graph.triple, chosen)]
        require("torch")
        from gfmrag.train.kamr import train_contexts

        caller = self._engine.caller(model)
        report, shift = train_contexts(triples, vectors, caller, seed, self._engine.progress)
        if report.kept:
            write_shift(self._engine.folder, vectors.encoder.name, shift)
        return report

    def reset_fact_training(self) -> None:
        """Go back to the index's encoder as it is."""
        with self._engine.view():
            remove_shift(self._engine.folder)

    def _facts(
        self, question: str, k: int, options: FactOptions | None, searcher: Searcher
    ) -> SearchResult:
        graph = fact_graph(searcher.view, self._engine.progress)
        if not len(graph.triples):
            note = (
                "No document that passes the filter states a fact."
                if searcher.view.is_part
                else "The index has no facts. Add some with: gfmrag index --triples FILE"
            )
            return SearchResult(question, (), (), notes=(note,))
        plain = self._vectors(searcher)
        shift, notes = read_shift(self._engine.folder, plain.encoder.name, plain.size)
        vectors = replace(plain, shift=shift)
        found = find_facts(question, k, options or FactOptions(), searcher, graph, vectors)
        return replace(found, notes=(*notes, *found.notes))

    def _vectors(self, searcher: Searcher) -> FactVectors:
        size, engine = searcher.view.graph.vectors.width, self._engine
        return FactVectors(searcher.encoder, size, engine.vectors, progress=engine.progress)
