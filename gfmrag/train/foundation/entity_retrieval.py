"""Fine-tuning: from a question's entities, find those of its gold documents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gfmrag.evaluate.ranks import rank_metrics
from gfmrag.gnn.foundation.network import Queries
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.foundation.rankers import Ranker
from gfmrag.train.foundation.task import DeviceGraph, Task


@dataclass(frozen=True, slots=True)
class LinkedQuestion:
    """A question with its seeds, and its gold entities and text documents, all by number."""

    text: str
    seeds: Array
    entities: Array
    documents: Array


@dataclass(frozen=True, slots=True)
class Loss:
    """For a loss `on_documents`, a document's logit is the sum of its entities' logits."""

    function: Callable[[Tensor, Tensor], Tensor]
    weight: float
    on_documents: bool = False


@dataclass(frozen=True, slots=True)
class QuestionSettings:
    """Each metric is reported for entities, as ent_NAME, and for documents, as doc_NAME."""

    losses: Sequence[Loss]
    metrics: Sequence[str]
    ranker: str = "idf_topk"
    ranker_entities: int | None = None
    weigh_seeds: bool = True


class QuestionTask(Task):
    """Only the text branch is trained and measured."""

    criterion = "ent_mrr"

    def __init__(
        self,
        name: str,
        data: DeviceGraph,
        questions: Sequence[LinkedQuestion],
        vectors: Array,
        settings: QuestionSettings,
    ) -> None:
        graph = data.graph
        self.name, self.size = name, len(questions)
        self._names = list(dict.fromkeys([*settings.metrics, "mrr"]))
        self.metrics = [f"{level}_{name}" for level in ("ent", "doc") for name in self._names]
        self._data = data
        self._questions = questions
        self._vectors = vectors
        self._settings = settings
        self._ranker = Ranker(graph, settings.ranker, settings.ranker_entities)
        self._texts = np.flatnonzero(~graph.is_picture)
        self._held = [data.tensor(part.astype(np.int64)) for part in graph.held.take(self._texts)]

    def losses(self, network: nn.Module, batch: Array, own: slice, seed: Sequence[int]) -> Tensor:
        questions = [self._questions[at] for at in batch[own]]
        logits = self._logits(network, batch[own])
        total = logits.new_zeros(len(questions))
        for loss in self._settings.losses:
            scores, gold = logits, [question.entities for question in questions]
            if loss.on_documents:
                entities, holders = self._held
                scores = logits.new_zeros(len(questions), len(self._texts))
                scores = scores.index_add(1, holders, logits[:, entities])
                gold = [self._texts.searchsorted(question.documents) for question in questions]
            positive = torch.zeros_like(scores, dtype=torch.bool)
            for row, columns in zip(positive, gold, strict=True):
                row[self._data.tensor(columns)] = True
            total = total + loss.weight * loss.function(scores, positive)
        return total

    def measure(self, network: nn.Module, batch: Array) -> Iterator[list[float]]:
        nothing = np.zeros(0, np.int64)
        for at, logits in zip(batch, self._logits(network, batch).cpu().numpy(), strict=True):
            question, row = self._questions[at], []
            for scores, gold in (
                (logits, question.entities),
                (
                    self._ranker.scores(logits)[self._texts],
                    self._texts.searchsorted(question.documents),
                ),
            ):
                blank = [np.nan] * len(self._names)
                row += rank_metrics(self._names, scores, gold, nothing) if len(gold) else blank
            yield row

    def _logits(self, network: nn.Module, batch: Array) -> Tensor:
        graph, weighted = self._data.graph, self._settings.weigh_seeds
        seeds = [graph.seeds(self._questions[at].seeds, weighted) for at in batch]
        return self._data.logits(
            network, Queries.of(self._data.tensor(self._vectors[batch]), seeds)
        )
