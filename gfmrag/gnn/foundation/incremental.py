"""The pass that CPUs run: start from the states with no seeds, and compute what the seeds change.

An entity more than l hops from every seed has, after layer l, the state that it has with no
seeds. Messages and `linear` are linear, so a layer needs only the changes:

    mixed = seedless mixed + linear(concat(change of x, change of m))
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gfmrag.gnn.foundation.network import FoundationNetwork
from gfmrag.gnn.foundation.passes import Scored
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.gnn.foundation.sums import Terms, chunked_sum, chunks
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.graph.ragged import Array, distinct, top


@dataclass(frozen=True, slots=True)
class _Changes:
    """How far some entities' states are from the seedless ones. Seeds come first."""

    entities: Array
    values: Tensor


class IncrementalPass:
    """Exact; or with a `budget`, it recomputes at most that many entities in each layer."""

    def __init__(
        self,
        network: FoundationNetwork,
        adjacency: Adjacency,
        seedless: Seedless,
        budget: int | None = None,
    ) -> None:
        self._network = network
        self._adjacency = adjacency
        self._seedless = seedless
        self._budget = budget
        self._projected = torch.from_numpy(seedless.projected).unbind()
        self._mixed = torch.from_numpy(seedless.mixed).unbind()
        self._hidden = torch.from_numpy(seedless.hidden)

    def score(self, questions: Array, seeds: Sequence[Seeds]) -> Iterator[Scored]:
        return map(self._score, questions, seeds)

    @torch.no_grad()
    def _score(self, question: Array, seeds: Seeds) -> Scored:
        q = self._network.question_mlp(torch.tensor(question))
        history = [_Changes(seeds.entities, torch.tensor(seeds.weights)[:, None] * q)]
        slots = np.full(self._adjacency.entities, -1)
        slots[seeds.entities] = np.arange(len(seeds.entities))
        for layer in range(len(self._mixed)):
            history.append(self._advance(layer, history[-1], history[0].values, slots))
        logits = self._read_out(history[-1], q)
        states = partial(self._states, history, slots)
        return Scored(logits, history[-1].entities, states, self._projected)

    def _advance(self, number: int, old: _Changes, boundary: Tensor, slots: Array) -> _Changes:
        """Run a layer. `slots` gives each entity its place among the changes, and is extended."""
        adjacency, layer = self._adjacency, self._network.layers[number]
        kind_count, known = len(self._projected[number]), len(old.entities)
        # Every edge has its reverse, so an entity's own edges also say where it sends.
        edges, senders = adjacency.into(old.entities)
        receivers = adjacency.senders[edges]
        kinds = (adjacency.kinds[edges] + kind_count // 2) % max(kind_count, 1)

        chosen = distinct(np.concatenate([old.entities, receivers]))
        if self._budget is not None and len(chosen) > self._budget:
            push = self._push(number, old, chosen, receivers, kinds, senders)
            chosen = chosen[top(push, self._budget)]
        again, fresh = np.sort(slots[chosen[slots[chosen] >= 0]]), chosen[slots[chosen] < 0]
        slots[fresh] = np.arange(known, known + len(fresh))
        entities = np.concatenate([old.entities, fresh])
        places = np.concatenate([again, slots[fresh]])
        row_of = np.full(len(entities) + 1, -1)
        row_of[places] = np.arange(len(places))
        rows = row_of[slots[receivers]]

        terms = Terms(*(torch.from_numpy(part[rows >= 0]) for part in (rows, senders, kinds)))
        messages = chunked_sum(terms, old.values, self._projected[number], len(places))
        seeded = again[again < len(boundary)]
        messages[: len(seeded)] += boundary[seeded]

        mixed = self._mixed[number].index_select(0, torch.from_numpy(entities[places]))
        before = layer.update(mixed)
        own, received = layer.linear.weight.chunk(2, 1)
        mixed.addmm_(messages, received.T)
        mixed[: len(again)].addmm_(old.values if len(again) == known else old.values[again], own.T)
        update = layer.update(mixed).sub_(before)
        if len(again) == known:
            update[:known] += old.values
            return _Changes(entities, update)
        # An entity that the budget leaves out keeps the change that it had.
        values = torch.cat([old.values, update[len(again) :]])
        return _Changes(
            entities, values.index_add_(0, torch.from_numpy(again), update[: len(again)])
        )

    def _push(
        self,
        layer: int,
        old: _Changes,
        chosen: Array,
        receivers: Array,
        kinds: Array,
        senders: Array,
    ) -> Array:
        """Estimate how far the layer would move each entity, from one number for each edge."""
        sizes = old.values.norm(dim=1).numpy()
        incoming = sizes[senders] * self._seedless.gains[layer][kinds]
        push = np.bincount(chosen.searchsorted(receivers), incoming, len(chosen))
        push[chosen.searchsorted(old.entities)] += sizes
        return np.asarray(push / self._seedless.spreads[layer][chosen])

    def _read_out(self, changes: _Changes, q: Tensor) -> Array:
        network, bias = self._network, self._network.question_bias(q)
        logits = torch.empty(len(self._hidden))
        for chunk in chunks(len(logits), 4 * len(bias)):
            logits[chunk] = network.read_out(self._hidden[chunk], bias)
        moved = torch.from_numpy(changes.entities)
        hidden = network.hidden(changes.values).add_(self._hidden.index_select(0, moved))
        logits[moved] = network.read_out(hidden, bias)
        return logits.numpy()

    def _states(self, history: list[_Changes], slots: Array, entities: Array) -> Iterator[Tensor]:
        wanted, places = torch.from_numpy(entities), slots[entities]
        seedless = torch.zeros(len(entities), self._network.shape.width)
        for number, changes in enumerate(history):
            if number:
                mixed = self._mixed[number - 1].index_select(0, wanted)
                seedless += self._network.layers[number - 1].update(mixed)
            moved = np.flatnonzero((places >= 0) & (places < len(changes.entities)))
            values = changes.values.index_select(0, torch.from_numpy(places[moved]))
            yield seedless.index_add(0, torch.from_numpy(moved), values)
