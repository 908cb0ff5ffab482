"""Time one foundation layer beside PyTorch Geometric's MessagePassing, on a GPU if there is one."""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

import numpy as np
import torch
from torch import Tensor

from benchmarks.batches import RELATIONS, random_triples, step_megabytes
from benchmarks.message_passing import PygLayer, pyg_edges
from gfmrag.gnn.foundation.messages import Edges
from gfmrag.gnn.foundation.network import Layer, Queries
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.train.foundation.distributed import local_device

SIZES = {"entities": 16_000, "triples": 50_000, "batch": 1, "width": 512, "rounds": 5}


def infer(forward: Callable[[], Tensor]) -> Tensor:
    with torch.no_grad():
        return forward()


def train(forward: Callable[[], Tensor]) -> None:
    torch.autograd.backward(forward().sum())


def milliseconds(steps: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Return each step's median time. They take turns, so that a busy spell slows them alike."""
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(1 + rounds):
        for step, own in zip(steps, times, strict=True):
            start = time.perf_counter()
            step()
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            own.append(time.perf_counter() - start)
    return [1000 * median(own[1:]) for own in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in SIZES.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size, device, random = parser.parse_args(), local_device(), np.random.default_rng(0)
    torch.manual_seed(0)
    triples, layer = random_triples(size.entities, size.triples, random), Layer(size.width)
    layer.to(device)
    x = torch.randn(size.entities, size.batch, size.width, device=device, requires_grad=True)
    p = torch.randn(2 * RELATIONS, size.width, device=device, requires_grad=True)
    q = torch.randn(size.batch, size.width, device=device)
    seeds = [Seeds(random.choice(size.entities, 3, False), np.ones(3, "f4")) for _ in q]
    queries, x0 = Queries.of(q, seeds), torch.zeros_like(x)
    x0[queries.entities, queries.owners] = boundary = q[queries.owners]

    edges = Edges.of(Adjacency.of(triples, size.entities, RELATIONS), device)
    on_device = torch.tensor(triples, device=device)
    both = (
        partial(PygLayer(layer).forward, x, x0, p, *pyg_edges(on_device, RELATIONS)),
        partial(layer, x, p, edges, queries, boundary),
    )
    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU")
    print("| | MessagePassing | gfmrag | Ratio |\n|---|--:|--:|--:|")
    for name, (theirs, ours) in {
        "Forward, ms": milliseconds([partial(infer, each) for each in both], size.rounds),
        "Forward and backward, ms": milliseconds([partial(train, f) for f in both], size.rounds),
        "Training step, MB": [step_megabytes(each, device) for each in both],
    }.items():
        print(f"| {name} | {theirs:,.0f} | {ours:,.0f} | {theirs / ours:.2f} |")
    print(f"Largest difference: {(infer(both[0]) - infer(both[1])).abs().max():.1e}")


if __name__ == "__main__":
    main()
