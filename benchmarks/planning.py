"""Routing recall on the KnowledgeMap, and the recall of `ask --plan` beside plain `ask`."""

from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import fmean

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.intervals import difference_interval
from gfmrag.evaluate.recall import recall_at
from gfmrag.graph.ragged import top
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.retrieve.topics.router import Router
from gfmrag.terminal import progress_bars

K = 5
MOST_QUESTIONS = 300
PAIRS = {
    "plan @5": "ask @5",
    "plan, all its documents": "search, as many documents",
    "one routed search @5": "search @5",
}


def measure(index: Index, router: Router, dataset: Path) -> dict[str, list[float]]:
    """Return each question's shares of its gold documents."""
    units, encoder = index.map().units, OnnxEncoder()
    unit_of = {id_: unit.id for unit in units for id_ in unit.members}
    descriptions = encoder.encode([f"{unit.title}: {unit.description}" for unit in units])
    questions = [each for each in read_questions(dataset) if each.supporting][:MOST_QUESTIONS]
    shares: defaultdict[str, list[float]] = defaultdict(list)
    for done, question in enumerate(questions, 1):
        text, gold = question.text, question.supporting
        plan, offer = index.ask_planned(text, K), router.offer(text)
        orders = {
            "best document": [unit.id for unit in offer.units],
            "description": list(top(descriptions @ encoder.encode([text])[0], 3) + 1),
            "size": [1, 2, 3],
        }
        for name, order in orders.items():
            for at in (1, 3):
                held = fmean(unit_of.get(id_) in order[:at] for id_ in gold)
                shares[f"routing by {name} @{at}"].append(held)
        searched = index.search(text, max(len(plan.hits), K)).hits
        found = {
            "plan @5": plan.hits[:K],
            "ask @5": index.ask(text, K).hits,
            "plan, all its documents": plan.hits,
            "search, as many documents": searched,
            "one routed search @5": router.search(text, offer.units[0].id, offer, K, ()).hits,
            "search @5": searched[:K],
        }
        for name, hits in found.items():
            shares[name].append(recall_at(hits, gold, len(hits)))
        progress_bars("Planning", done, len(questions))
    size = f"{len(unit_of):,} documents, {len(units)} units"
    print(f"{dataset.name}: {len(questions)} questions, {size}")
    return shares


def report(shares: dict[str, list[float]]) -> None:
    """Give each difference with its paired 95 percent interval."""
    print(f"  {'':<30}{'all':>6}{'held out':>10}")
    for name, values in shares.items():
        row = f"  {name:<30}{100 * fmean(values):6.1f}{100 * fmean(values[1::2]):10.1f}"
        if rival := PAIRS.get(name):
            gain = fmean(values) - fmean(shares[rival])
            low, high = difference_interval(values, shares[rival])
            row += f"  {100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f}) on the next row"
        print(row, flush=True)


def main() -> None:
    arguments = parse_arguments(__doc__, ["mmqa", "musique"])
    indexes = arguments.cache / "indexes"
    for dataset in datasets(arguments):
        with indexed(dataset, indexes) as index, closing(Engine(indexes / dataset.name)) as engine:
            report(measure(index, Router(engine.searcher, ()), dataset))


if __name__ == "__main__":
    main()
