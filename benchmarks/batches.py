"""Time batches of the foundation network beside plain PyTorch, on a GPU where there is one."""

import argparse
import time
from collections.abc import Callable
from statistics import median

import numpy as np
import torch
from torch import Tensor

from benchmarks.plain import plain_logits
from gfmrag.gnn.foundation.messages import Edges
from gfmrag.gnn.foundation.network import FoundationNetwork, Queries, Shape, half_precision
from gfmrag.graph.entities import Adjacency, Seeds
from gfmrag.graph.ragged import Array
from gfmrag.train.foundation.distributed import local_device

RELATIONS, VECTOR_SIZE, ROUNDS = 2_000, 768, 5


def random_triples(entities: int, count: int, random: np.random.Generator) -> Array:
    triples = random.integers([entities, RELATIONS, entities], size=(count, 3))
    triples[:, 2] = entities * random.random(count) ** 3  # some tails are hubs
    return triples


def milliseconds(forward: Callable[[], Tensor]) -> float:
    times = []
    for _ in range(1 + ROUNDS):
        start = time.perf_counter()
        with torch.no_grad():
            forward().cpu()
        times.append(time.perf_counter() - start)
    return 1000 * median(times[1:])


def step_megabytes(forward: Callable[[], Tensor], device: torch.device) -> float:
    """Return a training step's peak on a GPU, and on a CPU what it keeps for the backward pass."""
    kept: dict[int, int] = {}

    def keep(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        torch.autograd.backward(forward().sum())
        return torch.cuda.max_memory_allocated() / 2**20
    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        torch.autograd.backward(forward().sum())
    return sum(kept.values()) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"entities": 50_000, "triples": 160_000, "batch": 8, "width": 512}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    size, device, random = parser.parse_args(), local_device(), np.random.default_rng(0)
    triples = random_triples(size.entities, size.triples, random)
    network = FoundationNetwork(Shape(VECTOR_SIZE, size.width)).to(device)
    relations, questions = (
        torch.randn(n, VECTOR_SIZE, device=device) for n in (2 * RELATIONS, size.batch)
    )
    seeds = [Seeds(random.choice(size.entities, 3, False), np.ones(3, "f4")) for _ in questions]
    queries, weights = Queries.of(questions, seeds), relations.new_zeros(size.batch, size.entities)
    weights[queries.owners, queries.entities] = 1
    edges = Edges.of(Adjacency.of(triples, size.entities, RELATIONS), device)
    on_device = torch.tensor(triples, device=device)

    def plain() -> Tensor:
        return plain_logits(
            dict(network.named_parameters()), on_device, relations, questions, weights
        )

    def tuned() -> Tensor:
        with half_precision(device):
            return network.forward(edges, size.entities, relations, queries)

    print(torch.cuda.get_device_name() if device.type == "cuda" else "CPU")
    print("| | Plain | gfmrag | Ratio |\n|---|--:|--:|--:|")
    for name, (theirs, ours) in {
        "Inference, ms": [milliseconds(each) for each in (plain, tuned)],
        "Training step, MB": [step_megabytes(each, device) for each in (plain, tuned)],
    }.items():
        print(f"| {name} | {theirs:,.0f} | {ours:,.0f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    main()
