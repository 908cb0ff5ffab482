"""Search with a GFM-RAG checkpoint. Needs the `neural` extra."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from weakref import WeakKeyDictionary

import numpy as np
import torch

from gfmrag.errors import EncoderMismatchError, InputError
from gfmrag.gnn.foundation.checkpoint import load_checkpoint
from gfmrag.gnn.foundation.incremental import IncrementalPass
from gfmrag.gnn.foundation.passes import BatchPass, Pass, Scored
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.graph.entities import EntityGraph, Seeds
from gfmrag.graph.ragged import Array, top
from gfmrag.models.embedder import Embedder, EmbedderSettings, VectorCache
from gfmrag.records import Progress
from gfmrag.retrieve.foundation.edge_owners import edge_owners
from gfmrag.retrieve.foundation.entity_graph import (
    LinkedGraph,
    index_graph,
    question_entities,
)
from gfmrag.retrieve.foundation.entity_paths import PathFinder
from gfmrag.retrieve.foundation.rankers import Ranker, fuse
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.retrieve.ranking import Ranking
from gfmrag.settings import Checkpoint, SearchSettings
from gfmrag.store.derived import Derived, basis_of
from gfmrag.store.view import View
from gfmrag.text.words import opaque_key

_UNNAMED = "The question names nothing in the graph, so the search started from the best flat hit."
_FAINT = 0.5


@dataclass(frozen=True, slots=True)
class _Prepared:
    """All that depends on the state of the index and on the filter."""

    linked: LinkedGraph
    run: Pass
    ranker: Ranker


def check_vector_size(embedder: Embedder, size: int, checkpoint: str) -> None:
    if embedder.size != size:
        raise EncoderMismatchError(
            f"The checkpoint {checkpoint} takes text vectors of {size} numbers, and "
            f"{embedder.settings.name!r} gives {embedder.size}. Use the text model that it was "
            "trained with."
        )


class FoundationScorer:
    """Runs on a GPU if there is one, in batches; and on a CPU, from the cached seedless pass.

    Args:
        embedder: is used in place of the checkpoint's own text model.
        graph: is searched in place of the one that the index's facts give.
    """

    def __init__(
        self,
        choice: Checkpoint,
        vectors: VectorCache,
        progress: Progress,
        embedder: EmbedderSettings | None = None,
        graph: EntityGraph | None = None,
    ) -> None:
        self.name = os.fspath(choice.name)
        loaded = load_checkpoint(self.name)
        if not loaded.network.shape.reads_questions:
            raise InputError(
                f"The checkpoint {self.name} is only pre-trained, so cannot read a question. "
                "Fine-tune it with gfmrag.workflow.stage2_qa_finetune."
            )
        if not (embedder := embedder or loaded.embedder):
            raise InputError(
                f"The checkpoint {self.name} does not say which text model it was trained with. "
                "Give its folder, with config.json."
            )
        self.embedder = Embedder(embedder)
        check_vector_size(self.embedder, loaded.network.shape.vector_size, self.name)
        self._network = loaded.network.to("cuda" if torch.cuda.is_available() else "cpu")
        self.digest = loaded.digest
        self._choice = choice
        self._vectors = vectors
        self._progress = progress
        self._graph = graph
        self._prepared: WeakKeyDictionary[Derived, _Prepared] = WeakKeyDictionary()
        self._preparing = threading.Lock()

    def rank(
        self, view: View, questions: Sequence[PreparedQuery], k: int, settings: SearchSettings
    ) -> Iterator[Ranking]:
        prepared = self._prepare(view)
        linked, weighted = prepared.linked, settings.foundation.weigh_seeds
        entries = [question_entities(query, linked, view.graph) for query in questions]
        seeds = [linked.graph.seeds(entities, weighted) for entities, _ in entries]
        vectors = self.embedder.embed([query.question.text for query in questions], True)
        for at, scored in enumerate(prepared.run.score(vectors, seeds)):
            notes = () if entries[at][1] else (_UNNAMED,)
            yield _ranking(prepared, view, questions[at], seeds[at], scored, k, settings, notes)

    def graph(self, view: View) -> LinkedGraph:
        return self._prepare(view).linked

    def _prepare(self, view: View) -> _Prepared:
        """Threads prepare one at a time, and one whose view is prepared waits for none."""
        if prepared := self._prepared.get(view.derived):
            return prepared
        with self._preparing:
            if view.derived not in self._prepared:
                self._progress("Linking", 0, 1)
                linked = LinkedGraph.of(self._graph, view) if self._graph else index_graph(view)
                self._progress("Linking", 1, 1)
                ranker = Ranker(linked.graph, self._choice.ranker, self._choice.top_entities)
                run = self._pass(linked, view)
                self._prepared[view.derived] = _Prepared(linked, run, ranker)
            return self._prepared[view.derived]

    def _pass(self, linked: LinkedGraph, view: View) -> Pass:
        network, graph, adjacency = self._network, linked.graph, linked.graph.adjacency
        names, owners = cache(graph.edge_names), edge_owners(linked, view)

        def vectors_of(kinds: Array) -> Array:
            texts = [names()[kind] for kind in kinds]
            return self.embedder.cached(
                texts, self._vectors, self._progress, owners=lambda at: owners(kinds[at])
            )

        def make(earlier: Seedless | None) -> Seedless:
            keys = np.fromiter(map(opaque_key, names()), np.uint64)
            return Seedless.of(network, adjacency, keys, vectors_of, earlier)

        if network.device.type != "cpu":
            return BatchPass(network, adjacency, vectors_of(np.arange(len(names()))))
        texts = graph.relations.packed
        basis = basis_of(adjacency.starts, graph.triples, texts.starts, texts.values)
        version = self.embedder.settings.key(self.digest).hex()
        seedless = view.derived.renew(Seedless, version, basis, make)
        return IncrementalPass(network, adjacency, seedless, self._choice.budget)


def _ranking(
    prepared: _Prepared,
    view: View,
    query: PreparedQuery,
    seeds: Seeds,
    scored: Scored,
    k: int,
    settings: SearchSettings,
    notes: tuple[str, ...],
) -> Ranking:
    linked, options = prepared.linked, settings.foundation
    indexed = linked.numbers >= 0
    raw = np.zeros(len(view.graph.rows))
    raw[linked.numbers[indexed]] = prepared.ranker.scores(scored.logits)[indexed]
    is_picture = view.graph.documents["picture"]
    micro = query.activation.micro_scores() if options.micro_scores else {}
    if options.micro_scores and (pixels := query.flat.pixels):
        seen = query.flat.best(settings.seeds_per_kind, pixels.documents)
        fits = zip(seen.tolist(), pixels.flat(seen).tolist(), strict=True)
        micro |= {d: max(fit, micro.get(d, 0)) for d, fit in fits if fit > _FAINT}
    text, image = fuse(raw, is_picture, micro if options.fusion else None, options.other_scale)
    scores = np.maximum(text, image)
    # The top-k rankers leave most documents level, so the flat score breaks ties.
    best = top(scores + 1e-9 * query.flat.hybrid(), k)
    paths = PathFinder(linked, view, query.question, best, scores[best]).chains(
        scored, seeds, settings
    )
    branches = [
        raw[best] * ~is_picture[best],
        raw[best] * is_picture[best],
        text[best],
        image[best],
    ]
    names = (linked.graph.names[entity] for entity in top(scored.logits, settings.entities))
    return Ranking(best, scores[best], paths, notes, np.stack(branches, 1), tuple(names))
