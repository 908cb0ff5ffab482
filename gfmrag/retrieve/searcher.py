"""The one search that every front uses."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Union

import numpy as np

from gfmrag.errors import EncoderMismatchError, UsageError
from gfmrag.gnn.compact.network import CompactScorer, GraphInput, relevance, shipped_scorer
from gfmrag.graph.ragged import Array, find, top
from gfmrag.models.blas import single_threaded_blas
from gfmrag.models.cross_encoder import PairScorer, cross_encoder
from gfmrag.models.encoder import TextEncoder, question_vector
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Hit, SearchResult, Triple
from gfmrag.retrieve.compact.candidates import choose_documents
from gfmrag.retrieve.compact.context import with_context
from gfmrag.retrieve.compact.features import describe, describe_whole
from gfmrag.retrieve.compact.local_graph import LocalGraph, build_local_graph
from gfmrag.retrieve.compact.row_patterns import with_row_patterns
from gfmrag.retrieve.evidence import EvidenceReader
from gfmrag.retrieve.excerpts import excerpted, with_excerpts
from gfmrag.retrieve.flat import FlatScores, keyword_scores
from gfmrag.retrieve.paths.selection import best_paths
from gfmrag.retrieve.paths.steps import PathWriter
from gfmrag.retrieve.pixels import score_pixels
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.retrieve.query.activation import Activation, Activator
from gfmrag.retrieve.query.parsing import ParsedQuestion, parse_question
from gfmrag.retrieve.query.parts import question_parts
from gfmrag.retrieve.query.patterns import parse_patterns
from gfmrag.retrieve.query.spelling import corrected
from gfmrag.retrieve.query.unknown_names import unknown_names
from gfmrag.retrieve.ranking import Ranking, interleaved
from gfmrag.retrieve.rerank import RERANKED, rerank_result
from gfmrag.retrieve.route import Route
from gfmrag.retrieve.scope import scoped
from gfmrag.retrieve.succession import up_to_date
from gfmrag.settings import (
    DEFAULT_ENCODER,
    DEFAULT_READER,
    MAX_QUESTION_CHARACTERS,
    Checkpoint,
    SearchSettings,
)
from gfmrag.store.view import View

if TYPE_CHECKING:
    from gfmrag.retrieve.foundation.scorer import FoundationScorer

_FILTERED_OUT, _NOTHING_YET = "No document passes the filter.", "The index has no documents yet."
SCORERS = ("compact", "flat")
Scorer = Union[str, "FoundationScorer"]
Fetch = Callable[[int], Document]
_QUIET_BLAS = np.errstate(invalid="ignore")
"""On AVX-512, OpenBLAS now and then raises this flag on small products of finite numbers."""


def scorer_choice(given: str | Checkpoint) -> str | Checkpoint:
    """Tell a built-in scorer from a checkpoint, which is a path or a hub id."""
    if isinstance(given, Checkpoint) or given in SCORERS:
        return given
    name = os.fspath(given)
    if "/" in name or name.endswith(".pth") or os.path.exists(name):  # noqa: PTH110
        return Checkpoint(name)
    raise UsageError(
        f"There is no scorer {name!r}. Choose {' or '.join(SCORERS)}, or give a checkpoint's "
        "folder or hub id."
    )


def check_request(question: str, k: int) -> None:
    if not question.strip():
        raise UsageError("The question is empty. Give a question or a few keywords.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise UsageError(
            f"The question is over {MAX_QUESTION_CHARACTERS:,} characters. Shorten it."
        )
    if question != question.encode(errors="replace").decode():
        raise UsageError("The question is not valid Unicode text. Give it as UTF-8.")
    if k < 1:
        raise UsageError(f"k is {k}, and must be at least 1.")


@dataclass(frozen=True, slots=True)
class Request:
    """A question, with any parts of its search that the caller has done already.

    Attributes:
        pattern: is matched in place of the rules' patterns.
        entities: seed a checkpoint's search, in place of the names found in the text.
        activation: is used in place of matching any pattern.
        wordings: other words for it, as the documents might put it, which are searched too.
        route: the documents that the compact scorer is to favour.
        paths: whether paths and excerpts are wanted. The same hits come sooner without.
    """

    text: str
    pattern: Sequence[Triple] = ()
    entities: Sequence[str] | None = None
    activation: Activation | None = None
    wordings: Sequence[str] = ()
    route: Route | None = None
    paths: bool = True


@dataclass(frozen=True, slots=True)
class Retrieval:
    """A result, with the ranking behind it and the micro scores of documents by number."""

    result: SearchResult
    ranking: Ranking
    micro: Mapping[int, float]
    question: ParsedQuestion | None = None


class Searcher:
    """Searches one state of an index: seeds, activation, a network, then paths."""

    def __init__(
        self,
        view: View,
        encoder: Callable[[], TextEncoder],
        network: Callable[[], CompactScorer] = shipped_scorer,
        settings: SearchSettings | None = None,
        reader: Callable[[], PairScorer] = lambda: cross_encoder(DEFAULT_READER),
    ) -> None:
        self.view = view
        self._graph = view.graph
        self._encoder = encoder
        self._network = network
        self._settings = settings or SearchSettings()
        self._reader = reader

    @property
    def encoder(self) -> TextEncoder:
        return self._encoder()

    @property
    def reader(self) -> PairScorer:
        return self._reader()

    def using(self, network: CompactScorer) -> "Searcher":
        return Searcher(self.view, self._encoder, lambda: network, self._settings, self._reader)

    def within(self, part: View) -> "Searcher":
        return Searcher(part, self._encoder, self._network, self._settings, self._reader)

    def search(self, texts: Sequence[str], k: int, scorer: Scorer) -> Iterator[SearchResult]:
        return (each.result for each in self.retrieve([*map(Request, texts)], k, scorer))

    def find(self, request: Request, k: int, scorer: Scorer, rerank: bool = False) -> SearchResult:
        """Answer one request, with excerpts. With `rerank`, the reader's model orders the hits."""
        fetch = cache(self.view.document)
        (found,) = self._retrieve([request], k, scorer, rerank, fetch)
        if not request.paths:
            return found.result
        ranking = found.ranking
        if found.question and ranking.evidence and not rerank:
            return excerpted(
                found.result, ranking.documents, ranking.evidence, found.question, fetch
            )
        return with_excerpts(found.result, self.view, found.question)

    def retrieve(
        self, requests: Sequence[Request], k: int, scorer: Scorer, rerank: bool = False
    ) -> Iterator[Retrieval]:
        """Answer the requests in order. A checkpoint is given them in batches."""
        size = 1 if isinstance(scorer, str) else self._settings.foundation.batch_size
        for at in range(0, len(requests), size):
            fetch = cache(self.view.document)
            yield from self._retrieve(requests[at : at + size], k, scorer, rerank, fetch)

    def _retrieve(
        self, batch: Sequence[Request], k: int, scorer: Scorer, rerank: bool, fetch: Fetch
    ) -> Iterator[Retrieval]:
        for request in batch:
            check_request(request.text, k)
        if not len(self._graph.rows):
            nothing = Ranking(np.zeros(0, np.int64), np.zeros(0))
            notes = (_FILTERED_OUT if self.view.is_part else _NOTHING_YET,)
            yield from (
                Retrieval(SearchResult(r.text, (), (), notes=notes), nothing, {}) for r in batch
            )
            return
        depth = max(k, RERANKED) if rerank else k
        queries = [self.prepare(request, activate=scorer != "flat") for request in batch]
        if not isinstance(scorer, str):
            rankings = scorer.rank(self.view, queries, depth, self._settings)
        elif scorer == "flat":
            rankings = iter([_flat_ranking(queries[0], depth)])
        else:
            own = replace(batch[0], paths=True) if rerank else batch[0]  # reranking reads the path
            rankings = iter([self._each_part(own, queries[0], depth, fetch)])
        for request, query, ranking in zip(batch, queries, rankings, strict=True):
            result = SearchResult(
                request.text,
                _hits(ranking, fetch),
                ranking.paths,
                pattern=tuple(request.pattern),
                notes=tuple(dict.fromkeys((*query.spelling.notes, *query.notes, *ranking.notes))),
                unknown_names=unknown_names(request.text, query.spelling, self.view),
            )
            if rerank:
                result = rerank_result(result, query.question.text, self.reader)
                result = replace(result, hits=result.hits[:k])
            yield Retrieval(result, ranking, query.activation.micro_scores(), query.question)

    def prepare(self, request: Request, activate: bool = True) -> PreparedQuery:
        graph, table, encoder = self._graph, word_table(), self._encoder()
        embedded = question_vector(encoder, request.text)  # few questions have a typo
        spelling = corrected(request.text, self.view, table)
        if spelling.text != request.text:
            embedded = question_vector(encoder, spelling.text)
        question = parse_question(spelling.text, graph, table)
        activation = request.activation or (
            self._activate(question, request.pattern) if activate else Activation()
        )
        keywords, reader = keyword_scores(question, graph), EvidenceReader(question, graph, table)
        vector = self._checked(embedded())
        pixels, notes = score_pixels(question, self.view, request.text)
        english_only = encoder.name == DEFAULT_ENCODER
        flat = FlatScores(question, keywords, vector, graph, english_only, pixels)
        given = request.entities, notes, request.route
        return PreparedQuery(question, flat, activation, reader, vector, spelling, *given)

    def _activate(self, question: ParsedQuestion, pattern: Sequence[Triple]) -> Activation:
        if not ((settings := self._settings.activation) and self._graph.micro.size):
            return Activation()
        anchors = [question.spelling(n.first, n.stop) for n in question.names if not n.nested]
        patterns = [list(pattern)] if pattern else parse_patterns(question)
        return Activator(self._graph, word_table(), settings).activate(patterns, anchors)

    @_QUIET_BLAS
    def network_input(self, text: str) -> tuple[Array, GraphInput]:
        """Return a question's candidates, by number, and the graph on which they are scored."""
        query = self._scoped(self.prepare(Request(text)))[0]
        local = self._local_graph(query)
        return local.documents, describe_whole(local, query, self._graph)

    def _scoped(self, query: PreparedQuery) -> list[PreparedQuery]:
        return (self._settings.scope and scoped(query, self.view, self._embed)) or [query]

    def _each_part(self, request: Request, query: PreparedQuery, k: int, fetch: Fetch) -> Ranking:
        """Search for each thing that is asked, each wording and each owner, and take their hits
        in turn."""
        texts = (*question_parts(query.question.text), *request.wordings)
        others = (Request(text, route=query.route) for text in texts)
        queries = [
            own for each in (query, *map(self.prepare, others)) for own in self._scoped(each)
        ]
        with single_threaded_blas():  # its products are small, and threads would wait on each other
            ranking = interleaved([self._compact(q, k, fetch, request.paths) for q in queries], k)
        return ranking if queries[0] is query else replace(ranking, evidence=None)

    @_QUIET_BLAS
    def _compact(self, query: PreparedQuery, k: int, fetch: Fetch, has_paths: bool) -> Ranking:
        local = self._local_graph(query)
        inputs = describe(local, query, self._graph)
        logits, affinity = self._network().score(inputs)
        tree = self._graph.tree
        chances = relevance(logits, inputs, tree.places["file"][local.documents] >= 0)
        if self._settings.activation:
            chances = with_row_patterns(local, chances, query, self._graph, fetch)
        if pixels := query.flat.pixels:
            chances = pixels.steered(local.documents, chances)
        chances = up_to_date(local.documents, chances, tree, query.question.time)
        scores = with_context(local, chances, tree)
        if query.route:
            scores = scores * query.route.weights(local.documents)
        best = top(scores, k)
        documents, scores = local.documents[best], scores[best]
        if k > len(best):  # beyond the candidates, the flat order goes on
            rest = query.flat.best(k + len(best))
            rest = rest[find(local.documents, rest) < 0][: k - len(best)]
            documents, scores = np.append(documents, rest), np.append(scores, np.zeros(len(rest)))
        evidence = local.evidence if len(documents) == len(best) else None
        ranking = Ranking(documents, scores, notes=query.notes, evidence=evidence)
        if not has_paths:
            return ranking
        question = query.question
        paths = best_paths(local, inputs, affinity, chances, best, question, self._settings)
        writer = PathWriter(local, question, self._graph, fetch, query.flat.pixels)
        return replace(ranking, paths=tuple(map(writer.tell, paths)))

    def _embed(self, text: str) -> Array:
        return self._checked(question_vector(self._encoder(), text)())

    def _checked(self, vector: Array) -> Array:
        if len(vector) != self._graph.vectors.width:
            raise EncoderMismatchError(
                f"{self.encoder.name!r} now gives vectors of {len(vector)} numbers, and the index "
                f"holds {self._graph.vectors.width}. Use the model that built it, or build it anew."
            )
        return vector

    def _local_graph(self, query: PreparedQuery) -> LocalGraph:
        graph, settings = self._graph, self._settings
        return build_local_graph(choose_documents(query, graph, settings), query, graph, settings)


def _flat_ranking(query: PreparedQuery, k: int) -> Ranking:
    best = query.flat.best(k)
    return Ranking(best, query.flat.hybrid(best))


def _hits(ranking: Ranking, fetch: Fetch) -> tuple[Hit, ...]:
    documents = map(fetch, ranking.documents.tolist())
    return tuple(map(Hit.of, documents, ranking.scores.tolist()))
