"""Train the compact scorer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from gfmrag.gnn.compact.network import GraphInput
from gfmrag.gnn.compact.torch_network import CompactNetwork
from gfmrag.gnn.compact.weights import Weights
from gfmrag.graph.ragged import Array
from gfmrag.records import Progress, Question
from gfmrag.retrieve.searcher import Searcher

_BATCH = 8
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.05
_CALIBRATION = 0.2


@dataclass(frozen=True, slots=True)
class Example:
    """A question's local graph, and which of its documents are gold."""

    graph: GraphInput
    gold: Array


def make_examples(
    searcher: Searcher, questions: Sequence[Question], progress: Progress
) -> list[Example]:
    """Leave out questions whose candidates are all gold or hold none: they teach nothing."""
    ids = searcher.view.ids()
    sources = searcher.view.sources()
    examples = []
    for done, question in enumerate(questions, 1):
        documents, graph = searcher.network_input(question.text)
        wanted = set(question.supporting)
        gold = np.array([ids[n] in wanted or sources[n] in wanted for n in documents])
        if 0 < gold.sum() < len(gold):
            nodes, edges, pairs = (a.astype("f2") for a in (graph.nodes, graph.edges, graph.pairs))
            small = replace(graph, nodes=nodes, edges=edges, pairs=pairs)
            examples.append(Example(small, gold))
        progress("Building local graphs", done, len(questions))
    return examples


def ranking_loss(logits: Tensor, gold: Tensor) -> Tensor:
    """Each gold document competes with all the others, but not with other gold ones.

    loss = mean over gold g of log(1 + sum over others n of exp(s_n - s_g))

    A little cross-entropy is added, so that the sigmoid of a logit reads as a probability.
    """
    ranking = softplus(logits[~gold].logsumexp(0) - logits[gold]).mean()
    calibration = binary_cross_entropy_with_logits(logits, gold.float(), reduction="sum")
    return ranking + _CALIBRATION * calibration / gold.sum()


def train_network(
    examples: Sequence[Example],
    epochs: int,
    seed: int,
    progress: Progress,
    start: Weights | None = None,
    rate: float = _LEARNING_RATE,
) -> CompactNetwork:
    """Train anew, or on from `start`. The same inputs give the same weights on one machine."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    network = CompactNetwork(examples[0].graph.features)
    if start:
        arrays = start.reading(network.features).arrays
        network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
    steps = ceil(len(examples) / _BATCH)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, total_steps=epochs * steps, pct_start=0.15
    )
    for epoch in range(epochs):
        for step, chosen in enumerate(np.array_split(random.permutation(len(examples)), steps), 1):
            batch = [examples[at] for at in chosen]
            scored = zip(network([example.graph for example in batch]), batch, strict=True)
            losses = [
                ranking_loss(logits, torch.from_numpy(each.gold))
                for stages, each in scored
                for logits in stages
            ]
            optimizer.zero_grad()
            torch.autograd.backward(torch.stack(losses).mean())
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimizer.step()
            schedule.step()
            progress("Training", epoch * steps + step, epochs * steps)
    return network
