"""Path recall of `gfmrag facts` on PathQuestion, split by topic entity, beside simple rivals."""

import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.sets import datasets, make_parser
from gfmrag import FactOptions, Index
from gfmrag.evaluate.intervals import difference_interval, share_interval
from gfmrag.graph.ragged import Array, top
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.readers.tabular.triples import read_triples
from gfmrag.records import Triple
from gfmrag.retrieve.kamr.vectors import entity_text, relation_text, worded
from gfmrag.terminal import progress_bars

Retriever = Callable[[str, int], Sequence[Triple]]

_BUDGETS = (10, 50)
_HUB, _RARE = 15, 0.1


class PathQuestion(NamedTuple):
    """The path starts at `topic`. Any of the `others` is as right as `gold`."""

    question: str
    gold: set[Triple]
    topic: str
    others: Sequence[set[Triple]] = ()


def read_paths(file: Path) -> Iterator[PathQuestion]:
    """A line has a question, its answers, and entity#relation#entity#...#<end>#answer."""
    for line in file.read_text().splitlines():
        question, _, path = line.split("\t")
        parts = path.partition("#<end>")[0].split("#")
        gold = set(zip(parts[::2], parts[1::2], parts[2::2], strict=False))
        yield PathQuestion(question, gold, parts[0])


def through_hubs(triples: Sequence[Triple]) -> Iterator[PathQuestion]:
    """Ask for a relation that few of the entities on the far side of a hub have."""
    leaving, arriving = defaultdict(list), defaultdict(list)
    for triple in triples:
        leaving[triple[0]].append(triple)
        arriving[triple[1:]].append(triple)
    for (shared, _), spokes in arriving.items():
        onward = defaultdict(list)
        for spoke in spokes if len(spokes) >= _HUB else ():
            for last in leaving[spoke[0]]:
                onward[last[1]].append((spoke, last))
        for asked, ends in onward.items():
            for first in spokes if len(ends) <= _RARE * len(spokes) else ():
                if all(spoke != first for spoke, _ in ends):
                    question = (
                        f"What is the {relation_text(asked)} of someone with the same "
                        f"{relation_text(shared)} as {entity_text(first[0])}?"
                    )
                    gold, *others = ({first, *end} for end in ends)
                    yield PathQuestion(question, gold, first[0], others)


def drawn(labelled: Iterator[PathQuestion], is_held_out: bool, most: int) -> list[PathQuestion]:
    """Draw from one side of a split by topic entity, so that no path is on both sides."""
    own = [each for each in labelled if zlib.crc32(each.topic.encode()) % 2 == is_held_out]
    return Random(0).sample(own, min(most, len(own)))


def breadth_first(triples: Sequence[Triple], topics: dict[str, str], both_ways: bool) -> Retriever:
    """Take the facts nearest to the labelled topic entity, in the order of the graph's file."""
    steps = defaultdict(list)
    for triple in triples:
        steps[triple[0]].append((triple, triple[2]))
        if both_ways:
            steps[triple[2]].append((triple, triple[0]))

    def retrieve(question: str, k: int) -> list[Triple]:
        queue = [topics[question]]
        found: dict[Triple, None] = {}
        for entity in queue:
            if len(found) >= k:
                break
            for triple, end in steps[entity]:
                found[triple] = None
                queue += [end] * (end not in queue)
        return [*found][:k]

    return retrieve


def flat(triples: Sequence[Triple]) -> Retriever:
    """Rank whole triples by the cosine of their text with the question."""
    encoder = OnnxEncoder()
    vectors = encoder.encode([" | ".join(worded(triple)) for triple in triples])

    def retrieve(question: str, k: int) -> list[Triple]:
        scores = vectors @ encoder.encode([entity_text(question)])[0]
        return [triples[at] for at in top(scores, k)]

    return retrieve


def kamr(index: Index, options: FactOptions | None = None) -> Retriever:
    def retrieve(question: str, k: int) -> list[Triple]:
        found = index.facts(question, k, retrieval=options)
        return [(fact.head, fact.relation, fact.tail) for fact in found.facts]

    return retrieve


def recalls(retrieve: Retriever, labelled: Sequence[PathQuestion], ranks: bool = True) -> Array:
    """Return (questions, budgets) shares of the gold triples.

    If the retriever `ranks`, a smaller budget gives the first facts of a larger one.
    """
    rows = []
    for done, (question, gold, _, others) in enumerate(labelled, 1):
        most = retrieve(question, max(_BUDGETS))
        found = [most[:k] if ranks or k >= len(most) else retrieve(question, k) for k in _BUDGETS]
        rows.append(
            [max(len(p.intersection(each)) / len(p) for p in (gold, *others)) for each in found]
        )
        progress_bars("Retrieving", done, len(labelled))
    return np.array(rows)


def report(title: str, shares: dict[str, Array], rival: str) -> None:
    """The last column is the gain in path recall at 10 over the `rival`, paired by question."""
    print(f"\n| {title}, {len(shares[rival]):,} questions | Path recall at 10 | at 50 | ", end="")
    print(f"Triple recall at 10 / 50 | At 10, less {rival} |\n|---|---|---|---|---|")
    theirs = shares[rival][:, 0] == 1
    for name, own in shares.items():
        paths = (own == 1).T
        cells = [_percent(each.mean(), *share_interval(each)) for each in paths]
        cells.append(" / ".join(f"{100 * value:.1f}" for value in own.mean(0)))
        gain = paths[0].mean() - theirs.mean(), *difference_interval(paths[0], theirs)
        cells.append("" if name == rival else _percent(*gain, sign="+"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def _percent(mean: float, low: float, high: float, sign: str = "") -> str:
    return "{} ({} to {})".format(*(f"{100 * value:{sign}.1f}" for value in (mean, low, high)))


def measure(folder: Path, indexes: Path, is_held_out: bool, most: int) -> None:
    graph = folder / "3H-kb.txt"
    triples = list(read_triples(graph))
    asked = drawn(read_paths(folder / "PQ-3H.txt"), is_held_out, most)
    crossing = drawn(through_hubs(triples), is_held_out, most // 4)
    topics = {each.question: each.topic for each in (*asked, *crossing)}
    with Index(indexes / "pathquestion-3", progress=progress_bars) as index:
        index.add(triples=graph)
        index.reset_fact_training()
        methods = {
            "Flat triples": flat(triples),
            "Breadth-first, both ways": breadth_first(triples, topics, both_ways=True),
            "Breadth-first, head to tail": breadth_first(triples, topics, both_ways=False),
            "Even spread": (even := kamr(index, FactOptions(spread="even"))),
            "Defaults": kamr(index),
        }
        shares, hubs = (
            {name: recalls(each, own, each is not even) for name, each in methods.items()}
            for own in (asked, crossing)
        )
        with patch("gfmrag.retrieve.kamr.matching._ALIKE", len(triples) + 1):
            hubs["Defaults, not looking ahead"] = recalls(kamr(index), crossing)
        print(training := index.train_facts(), file=sys.stderr)
        if training.kept:
            shares["Defaults, trained"] = recalls(kamr(index), asked)
    report("PathQuestion", shares, "Defaults")
    report("Through a hub", hubs, "Defaults")


def main() -> None:
    parser = make_parser(__doc__, ["kg"])
    parser.add_argument("--development", action="store_true", help="not the held-out entities")
    parser.add_argument("--questions", type=int, default=400, help="the most to draw")
    arguments = parser.parse_args()
    for dataset in datasets(arguments):
        indexes, is_held_out = arguments.cache / "indexes", not arguments.development
        measure(dataset / "pathquestion", indexes, is_held_out, arguments.questions)


if __name__ == "__main__":
    main()
