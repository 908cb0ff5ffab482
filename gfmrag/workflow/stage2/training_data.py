"""The graphs and questions of stage 2, from whichever form a dataset has."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gfmrag.errors import InputError
from gfmrag.graph.entities import EntityGraph
from gfmrag.graph.ragged import Array, distinct
from gfmrag.models.embedder import Embedder
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.tabular.triples import read_triples
from gfmrag.records import Progress
from gfmrag.retrieve.foundation.entity_graph import index_graph, question_entities
from gfmrag.retrieve.searcher import Request
from gfmrag.store.caches import VectorStore
from gfmrag.train.foundation.entity_retrieval import LinkedQuestion
from gfmrag.workflow.common import stage1_files
from gfmrag.workflow.common.datasets import Dataset

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TrainingData:
    """By split: `held_out` triples, which the graph lacks, and questions with their vectors."""

    graph: EntityGraph
    relation_vectors: Array
    held_out: dict[str, Array] = field(default_factory=dict)
    questions: dict[str, tuple[list[LinkedQuestion], Array]] = field(default_factory=dict)


def check_dataset(dataset: Dataset, key: str) -> None:
    if not (dataset.has_raw or dataset.has_own_graph or (dataset.folder / "train.txt").exists()):
        raise InputError(
            f"{dataset.folder} has no raw/dataset_corpus.json, processed/stage1/kg.txt or "
            f"train.txt. Check datasets.cfgs.root and {key}."
        )


def load_training_data(
    dataset: Dataset, splits: Sequence[str], embedder: Embedder, progress: Progress
) -> TrainingData:
    """Load the graph and the questions of `splits`, indexing a raw dataset if need be."""
    held_out: dict[str, Array] = {}
    questions: dict[str, list[LinkedQuestion]] = {}
    if dataset.has_own_graph:
        graph = stage1_files.read_graph(dataset.stage1, with_documents=bool(splits))
        questions = {s: _linked_rows(graph, dataset.question_file(s)) for s in splits}
    elif dataset.has_raw:
        graph, questions = _from_index(dataset, splits, progress)
    else:
        graph, held_out = _knowledge_graph(dataset.folder)
    if not len(graph.triples):
        raise InputError(f"{dataset.folder} gives no facts to train on. Add documents.")
    questions = {s: _usable(rows, dataset.question_file(s)) for s, rows in questions.items()}
    with dataset.alone(), _vector_store(dataset) as cache:
        relations = embedder.cached(graph.edge_names(), cache, progress)
        embedded = {
            split: (rows, embedder.cached([q.text for q in rows], cache, progress, True))
            for split, rows in questions.items()
        }
    return TrainingData(graph, relations, held_out, embedded)


@contextmanager
def _vector_store(dataset: Dataset) -> Iterator[VectorStore]:
    """An index's own store is used where there is one, so that searches find the vectors too."""
    folder = dataset.index if dataset.index.exists() else dataset.stage1.with_name("stage2")
    folder.mkdir(exist_ok=True)
    with closing(VectorStore(folder)) as store:
        yield store


def _knowledge_graph(folder: Path) -> tuple[EntityGraph, dict[str, Array]]:
    """train.txt is the graph. Held-out triples with a relation that it lacks cannot be asked."""
    paths = {split: folder / f"{split}.txt" for split in ("valid", "test")}
    others = {split: read_triples(path) for split, path in paths.items() if path.exists()}
    ends = (name for triples in others.values() for triple in triples for name in triple[::2])
    graph = EntityGraph.of(read_triples(folder / "train.txt"), more_names=ends)
    names, kinds = _numbered(graph.names.all()), _numbered(graph.relations.all())
    held_out = {
        split: np.array([(names[h], kinds[r], names[t]) for h, r, t in triples if r in kinds])
        for split, triples in others.items()
    }
    return graph, {split: triples for split, triples in held_out.items() if len(triples)}


def _linked_rows(graph: EntityGraph, path: Path) -> list[LinkedQuestion]:
    names, texts = _numbered(graph.names.all()), _text_documents(graph)
    return [
        LinkedQuestion(
            row.question,
            _known(row.question_entities, names),
            _known(row.supporting_entities, names),
            _known(row.supporting_facts, texts),
        )
        for row in stage1_files.read_linked_rows(path)
    ]


def _from_index(
    dataset: Dataset, splits: Sequence[str], progress: Progress
) -> tuple[EntityGraph, dict[str, list[LinkedQuestion]]]:
    asked = {split: read_questions(dataset.question_file(split)) for split in splits}
    with dataset.searchable(progress) as engine, engine.searcher() as searcher:
        linked = index_graph(searcher.view)
        graph, texts = linked.graph, _text_documents(linked.graph)
        questions: dict[str, list[LinkedQuestion]] = {split: [] for split in splits}
        for split, rows in asked.items():
            for done, row in enumerate(rows, 1):
                query = searcher.prepare(Request(row.text))
                seeds, _ = question_entities(query, linked, searcher.view.graph)
                gold = _known(row.supporting, texts)
                entities = distinct(graph.held.take(gold)[0].astype(np.int64))
                questions[split].append(LinkedQuestion(row.text, seeds, entities, gold))
                progress("Linking questions", done, len(rows))
    return graph, questions


def _usable(questions: Sequence[LinkedQuestion], path: Path) -> list[LinkedQuestion]:
    usable = [each for each in questions if len(each.seeds) and len(each.entities)]
    if len(usable) < len(questions):
        _LOG.warning(
            "%s: using %d of %d questions. The rest have no seed, or no gold text document.",
            path,
            len(usable),
            len(questions),
        )
    return usable


def _numbered(names: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(names)}


def _text_documents(graph: EntityGraph) -> dict[str, int]:
    return {
        id_: n for id_, n in _numbered(graph.documents.all()).items() if not graph.is_picture[n]
    }


def _known(names: Iterable[str], numbers: dict[str, int]) -> Array:
    return distinct(np.array([numbers[name] for name in names if name in numbers], np.int64))
