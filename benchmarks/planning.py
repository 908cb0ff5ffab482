"""Routing recall on the KnowledgeMap, and the recall of planned search beside flat search."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import fmean
from time import perf_counter

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.recall import recall_at
from gfmrag.graph.ragged import top
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.retrieve.topics.router import Router
from gfmrag.terminal import progress_bars

K = 5
MOST_QUESTIONS = 300


def measure(index: Index, router: Router, dataset: Path) -> dict[str, float]:
    """A route is right where its first units hold a gold document. Recall counts them all."""
    units, encoder = index.map().units, OnnxEncoder()
    unit_of = {id_: unit.id for unit in units for id_ in unit.members}
    descriptions = encoder.encode([f"{unit.title}: {unit.description}" for unit in units])
    questions = [each for each in read_questions(dataset) if each.supporting][:MOST_QUESTIONS]
    shares: defaultdict[str, list[float]] = defaultdict(list)
    seconds = []
    for done, question in enumerate(questions, 1):
        text, gold = question.text, question.supporting
        began = perf_counter()
        plan = index.ask_planned(text, K)
        seconds.append(perf_counter() - began)
        gold_units = [unit_of.get(id_) for id_ in gold]
        orders = {
            "best document": plan.trajectory.offered,
            "description": tuple(top(descriptions @ encoder.encode([text])[0], 3) + 1),
            "size": (1, 2, 3),
        }
        for name, order in orders.items():
            for at in (1, 3):
                held = [unit in order[:at] for unit in gold_units]
                shares[f"routing by {name}, any gold @{at}"].append(any(held))
                shares[f"routing by {name}, share of gold @{at}"].append(fmean(held))
        offer, flat = router.offer(text), index.search(text, len(plan.hits), scorer="flat").hits
        found = {
            "flat @5": flat[:K],
            "one routed search @5": router.search(text, offer.units[0].id, offer, K, ()).hits,
            "plan by rules @5": plan.hits[:K],
            "compact @5": index.search(text, K).hits,
            "flat, as many as the plan": flat,
            "plan by rules, all": plan.hits,
        }
        for name, hits in found.items():
            shares[name].append(recall_at(hits, gold, len(hits)))
        progress_bars("Planning", done, len(questions))
    counts = {"questions": len(questions), "documents": len(unit_of), "units": len(units)}
    figures = {name: 100 * fmean(values) for name, values in shares.items()}
    return counts | figures | {"ms a plan": 1000 * fmean(seconds)}


def main() -> None:
    arguments = parse_arguments(__doc__, ["2wiki", "mmqa"])
    indexes = arguments.cache / "indexes"
    for dataset in datasets(arguments):
        with indexed(dataset, indexes) as index, closing(Engine(indexes / dataset.name)) as engine:
            figures = measure(index, Router(engine.searcher, ()), dataset)
        print(dataset.name)
        for name, value in figures.items():
            print(f"  {name:<44}{round(value, 1):>8,}")


if __name__ == "__main__":
    main()
