"""GFM-RAG's NBFNet (Luo et al., 2025), with the parameter names of its checkpoints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear
from torch.utils.checkpoint import checkpoint

from gfmrag.gnn.foundation.messages import Edges
from gfmrag.graph.entities import Seeds

_FRUGAL_DEVICES = ("cuda",)
"""Where memory is what runs out: training keeps each layer's input alone, and redoes the rest."""


@dataclass(frozen=True, slots=True)
class Shape:
    """`vector_size` is that of the text vectors. Only a fine-tuned network `reads_questions`."""

    vector_size: int
    width: int = 512
    layers: int = 6
    reads_questions: bool = True


@dataclass(frozen=True, slots=True)
class Queries:
    """A batch. Seed i is entity `entities[i]` of query `owners[i]`.

    Attributes:
        asked: (batch, vector size) question vectors; or for link prediction, (batch,) edge kinds.
    """

    asked: Tensor
    entities: Tensor
    owners: Tensor
    weights: Tensor

    @classmethod
    def of(cls, asked: Tensor, seeds: Sequence[Seeds]) -> "Queries":
        parts = (
            np.concatenate([each.entities for each in seeds]),
            np.repeat(np.arange(len(seeds)), [len(each.entities) for each in seeds]),
            np.concatenate([each.weights for each in seeds]),
        )
        return cls(asked, *(torch.tensor(part, device=asked.device) for part in parts))


def half_precision(device: torch.device) -> torch.autocast:
    """Use bfloat16 on GPUs that have it. A hub's sum of messages would overflow float16."""
    wanted = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted)


class Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layer_norm = nn.LayerNorm(width)
        self.linear = nn.Linear(2 * width, width)
        self.relation_projection = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
        )

    def mix(self, states: Tensor, messages: Tensor) -> Tensor:
        """Return linear(concat(x, m)), without making the concatenation."""
        own, received = self.linear.weight.chunk(2, 1)
        mixed = linear(states.flatten(0, -2), own, self.linear.bias)
        return torch.addmm(mixed, messages.flatten(0, -2), received.T).view_as(states)

    def update(self, mixed: Tensor) -> Tensor:
        """Return ReLU(LayerNorm(mixed)), in the precision of `mixed`."""
        norm = self.layer_norm
        # Autocast would widen this to float32, though the kernel already adds in float32.
        with torch.autocast(mixed.device.type, enabled=False):
            weight, bias = norm.weight.to(mixed.dtype), norm.bias.to(mixed.dtype)
            return torch.layer_norm(mixed, norm.normalized_shape, weight, bias, norm.eps).relu_()

    def forward(
        self, states: Tensor, projected: Tensor, edges: Edges, queries: Queries, boundary: Tensor
    ) -> Tensor:
        messages = edges.pass_messages(states, projected)
        messages.index_put_((queries.entities, queries.owners), boundary, accumulate=True)
        return states + self.update(self.mix(states, messages))


class _EntityModel(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        both = 2 * shape.width
        self.layers = nn.ModuleList(Layer(shape.width) for _ in range(shape.layers))
        self.mlp = nn.Sequential(nn.Linear(both, both), nn.ReLU(), nn.Linear(both, 1))


class FoundationNetwork(nn.Module):
    """Gives each entity of a graph a logit for a query.

    q      = question_mlp(question vector), or rel[kind] for link prediction
    rel    = rel_mlp(relation vectors)
    x = x0 = seed weight * q
    each layer:
        p    = relation_projection(rel)
        m[a] = x0[a] + sum over edges (a, r, b) of x[b] * p[r]
        x    = x + ReLU(LayerNorm(linear(concat(x, m))))
    logit  = mlp(concat(x, q))
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.entity_model = _EntityModel(shape)
        self.rel_mlp = nn.Linear(shape.vector_size, shape.width)
        if shape.reads_questions:
            self.question_mlp = nn.Linear(shape.vector_size, shape.width)

    @property
    def layers(self) -> list[Layer]:
        return cast(list[Layer], list(self.entity_model.layers))

    @property
    def device(self) -> torch.device:
        return self.rel_mlp.weight.device

    def project(self, relation_vectors: Tensor) -> list[Tensor]:
        """Return each layer's p, which no question changes."""
        relations = self.rel_mlp(relation_vectors)
        return [layer.relation_projection(relations) for layer in self.layers]

    def propagate(
        self, edges: Edges, entities: int, projected: Sequence[Tensor], queries: Queries, q: Tensor
    ) -> Iterator[Tensor]:
        """Yield x before the first layer and after each, shape (entities, batch, width)."""
        boundary = (queries.weights[:, None] * q[queries.owners]).to(q.dtype)
        states = q.new_zeros(entities, *q.shape)
        yield states.index_put_((queries.entities, queries.owners), boundary)
        frugal = states.device.type in _FRUGAL_DEVICES and torch.is_grad_enabled()
        for layer, p in zip(self.layers, projected, strict=True):
            inputs = states, p, edges, queries, boundary
            states = checkpoint(layer, *inputs, use_reentrant=False) if frugal else layer(*inputs)
            yield states

    def hidden(self, states: Tensor) -> Tensor:
        """Return the states' part of the first layer of `mlp`."""
        first = cast(nn.Linear, self.entity_model.mlp[0])
        return linear(states, first.weight[:, : self.shape.width])

    def question_bias(self, q: Tensor) -> Tensor:
        """Return the rest of that layer, which is the same for all entities."""
        first = cast(nn.Linear, self.entity_model.mlp[0])
        return linear(q, first.weight[:, self.shape.width :], first.bias)

    def read_out(self, hidden: Tensor, bias: Tensor) -> Tensor:
        """The last step is in float32: half precision would leave most entities tied."""
        with torch.autocast(hidden.device.type, enabled=False):
            logits: Tensor = self.entity_model.mlp[2]((hidden + bias.float()).relu_())
        return logits[..., 0]

    def forward(
        self,
        edges: Edges,
        entities: int,
        relation_vectors: Tensor,
        queries: Queries,
        wanted: Tensor | None = None,
    ) -> Tensor:
        """Return logits (batch, entities), or only for the entities `wanted`, (batch, some)."""
        if queries.asked.is_floating_point():
            q = self.question_mlp(queries.asked)
        else:
            q = self.rel_mlp(relation_vectors[queries.asked])
        for states in self.propagate(edges, entities, self.project(relation_vectors), queries, q):
            last = states
        if wanted is not None:
            last = last[wanted.T, torch.arange(len(q), device=q.device)]
        return self.read_out(self.hidden(last), self.question_bias(q)).T
