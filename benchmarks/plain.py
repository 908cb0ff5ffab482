"""The foundation network's sums as they are written down, for the tuned passes to be held to."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear


def plain_logits(
    weights: Mapping[str, Tensor],
    triples: Tensor,
    relations: Tensor,
    questions: Tensor,
    seeds: Tensor,
) -> Tensor:
    """Take seed weights (batch, entities), and return logits of the same shape."""

    def apply(name: str, values: Tensor) -> Tensor:
        return linear(values, weights[f"{name}.weight"], weights[f"{name}.bias"])

    heads, kinds, tails = triples.T
    receivers, senders = torch.cat([heads, tails]), torch.cat([tails, heads])
    kinds = torch.cat([kinds, kinds + len(relations) // 2])
    q, rel = apply("question_mlp", questions), apply("rel_mlp", relations)
    x = x0 = seeds.T[:, :, None] * q
    for number in range(sum(name.endswith(".linear.weight") for name in weights)):
        layer = f"entity_model.layers.{number}"
        p = apply(
            f"{layer}.relation_projection.2", apply(f"{layer}.relation_projection.0", rel).relu()
        )
        m = x0.index_add(
            0, receivers, x.index_select(0, senders) * p.index_select(0, kinds)[:, None]
        )
        scale, shift = (weights[f"{layer}.layer_norm.{part}"] for part in ("weight", "bias"))
        mixed = apply(f"{layer}.linear", torch.cat([x, m], 2))
        x = x + layer_norm(mixed, q.shape[1:], scale, shift).relu()
    hidden = apply("entity_model.mlp.0", torch.cat([x, q.expand_as(x)], 2)).relu()
    return apply("entity_model.mlp.2", hidden)[:, :, 0].T
