"""Time the foundation scorer beside the same sums in plain PyTorch. See docs/foundation.md."""

import argparse
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import torch

from benchmarks.plain import plain_logits
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.gnn.foundation.checkpoint import load_checkpoint
from gfmrag.gnn.foundation.incremental import IncrementalPass
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.gnn.foundation.passes import Scored
from gfmrag.gnn.foundation.seedless import Seedless
from gfmrag.graph.entities import EQUIVALENT, Adjacency, EntityGraph, Seeds
from gfmrag.graph.ragged import Array, top
from gfmrag.models.embedder import Embedder, EmbedderSettings
from gfmrag.readers.datasets.openie import read_openie
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.retrieve.foundation.entity_paths import decode_paths
from gfmrag.store.arrays import load_arrays, save_arrays
from gfmrag.store.caches import VectorStore
from gfmrag.terminal import progress_bars
from gfmrag.text.words import split_words

SIMILAR, MOST_SIMILAR = 0.8, 100
COPIES, REWIRED = 10, 0.1


@dataclass(frozen=True)
class Case:
    triples: Array
    adjacency: Adjacency
    relations: Array
    questions: Array
    seeds: list[Seeds]


def normalised(name: str) -> str:
    return " ".join(word.folded for word in split_words(name))


def cases(dataset: Path, embedder: Embedder, cache: VectorStore) -> Iterator[tuple[str, Case]]:
    """Yield the OpenIE graph; the same with equivalence edges; and ten copies joined at random."""
    readings = read_openie(dataset / "openie_gpt35.json").readings
    stated = {
        id_: [(normalised(h), normalised(r), normalised(t)) for h, r, t in reading.triples]
        for id_, reading in readings.items()
    }
    triples = [triple for each in stated.values() for triple in each if all(triple)]
    held = {id_: [name for triple in each for name in triple[::2]] for id_, each in stated.items()}
    graph = EntityGraph.of(triples, held)
    names = graph.names.all()
    texts = [question.text for question in read_questions(dataset)]
    questions = embedder.cached(texts, cache, progress_bars, True)
    seeds = [graph.seeds(linked(text, names)) for text in texts]

    def case(graph: EntityGraph, triples: Array, entities: int) -> Case:
        relations = embedder.cached(graph.edge_names(), cache, progress_bars)
        adjacency = Adjacency.of(triples, entities, len(graph.relations))
        return Case(triples, adjacency, relations, questions, seeds)

    yield "OpenIE", case(graph, graph.triples, len(names))

    vectors = embedder.cached(names, cache, progress_bars)
    for one, cosines in enumerate(
        row for part in np.array_split(vectors, 16) for row in part @ vectors.T
    ):
        near = np.flatnonzero(cosines >= SIMILAR)
        near = near[top(cosines[near], MOST_SIMILAR)]
        triples += [(names[one], EQUIVALENT, names[other]) for other in near if other != one]
    joined = EntityGraph.of(triples, held)
    yield "With equivalence", case(joined, joined.triples, len(names))

    random = np.random.default_rng(0)
    large, own = np.tile(graph.triples, (COPIES, 1)), np.arange(COPIES).repeat(len(graph.triples))
    other = np.where(random.random(len(own)) < REWIRED, random.integers(COPIES, size=len(own)), own)
    large[:, 0] += own * len(names)
    large[:, 2] += other * len(names)
    yield "Ten times", case(graph, large, COPIES * len(names))


def linked(question: str, names: list[str]) -> list[int]:
    """Return the longest names in a question: those with a capital there, or else all."""
    words = split_words(question)
    said = f" {normalised(question)} "
    found = [at for at, name in enumerate(names) if f" {name} " in said]
    found = [at for at in found if not any(names[at] in names[o] for o in found if o != at)]
    capitals = {word.folded for word in words[1:] if word.capital}
    return [at for at in found if capitals & set(names[at].split())] or found


def plain(network: FoundationNetwork, case: Case, at: int) -> Array:
    weights = torch.zeros(1, case.adjacency.entities)
    weights[0, case.seeds[at].entities] = torch.tensor(case.seeds[at].weights)
    triples, relations, questions = map(
        torch.from_numpy, (case.triples, case.relations, case.questions)
    )
    with torch.no_grad():
        return plain_logits(network.state_dict(), triples, relations, questions[[at]], weights)[
            0
        ].numpy()


def peak_megabytes(network: FoundationNetwork, case: Case, saved: Path | None) -> int:
    """Answer ten questions from a saved seedless pass, or one in plain PyTorch."""
    if saved:
        run = IncrementalPass(
            network, case.adjacency, load_arrays(Seedless, saved, is_private=True)
        )
        for _ in run.score(case.questions[:10], case.seeds[:10]):
            pass
    else:
        plain(network, case, 0)
    status = Path("/proc/self/status")  # unlike getrusage, it leaves out the parent's peak
    if status.exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) // 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 2**20


def measure(network: FoundationNetwork, case: Case, budget: int, plain_runs: int) -> list[str]:
    start = time.perf_counter()
    kinds = np.arange(len(case.relations), dtype=np.uint64)
    seedless = Seedless.of(network, case.adjacency, kinds, case.relations.__getitem__)
    preparing = time.perf_counter() - start
    passes = [IncrementalPass(network, case.adjacency, seedless, each) for each in (None, budget)]
    times: dict[str, list[float]] = {name: [] for name in ("plain", "exact", "bounded", "paths")}
    kept, errors = [], []
    for at, seeds in enumerate(case.seeds):
        results: list[Scored] = []
        for name, run in zip(("exact", "bounded"), passes, strict=True):
            start = time.perf_counter()
            results += run.score(case.questions[at : at + 1], [seeds])
            times[name].append(time.perf_counter() - start)
        best, rough = (top(each.logits, 20) for each in results)
        kept.append(np.isin(best, rough).mean())
        start = time.perf_counter()
        decode_paths(case.adjacency, results[0], seeds, best, 1.0)
        times["paths"].append(time.perf_counter() - start)
        if at % (len(case.seeds) // plain_runs) == 0:  # spread out, so that all see the same load
            start = time.perf_counter()
            expected = plain(network, case, at)
            times["plain"].append(time.perf_counter() - start)
            errors.append(np.abs(expected - results[0].logits).max())
        progress_bars("Timing", at + 1, len(case.seeds))

    with TemporaryDirectory() as folder:
        save_arrays(seedless, Path(folder, "seedless"))
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            places = None, Path(folder, "seedless")
            peaks = [pool.submit(peak_megabytes, network, case, each).result() for each in places]
    base, exact, bounded, paths = (1000 * fmean(each) for each in times.values())
    return [
        f"{base:,.0f} ms",
        f"{exact:,.1f} ms, {base / exact:.1f}x",
        f"{bounded:,.1f} ms, {base / bounded:.1f}x",
        f"{100 * fmean(kept):.1f}%",
        f"{paths / exact:.2f}",
        f"{preparing:.1f} s",
        f"{peaks[0]:,} / {peaks[1]:,} MB",
        f"{max(errors):.0e}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", nargs="?", help="by default, 6 x 512 random weights")
    parser.add_argument("--budget", type=int, default=500)
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the vectors")
    arguments = parser.parse_args()
    dataset = find_set("musique", arguments.data, arguments.cache / "sets")
    loaded = load_checkpoint(arguments.checkpoint) if arguments.checkpoint else None
    embedder = Embedder((loaded and loaded.embedder) or EmbedderSettings())
    torch.manual_seed(0)
    network = loaded.network if loaded else FoundationNetwork(Shape(embedder.size))

    print(
        "| Graph | Entities | Triples | Plain | Exact | Bounded | Top 20 kept | Paths / exact "
        "| Seedless pass | Peak, plain / exact | Largest error |\n" + "|---" * 11 + "|"
    )
    for name, case in cases(dataset, embedder, VectorStore(arguments.cache)):
        figures = measure(network, case, arguments.budget, 2 if name == "Ten times" else 5)
        sizes = f"{case.adjacency.entities:,} | {len(case.triples):,}"
        print(f"| {name} | {sizes} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
