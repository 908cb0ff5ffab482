"""Train the compact scorer's shipped weights. See docs/benchmarks.md."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import torch

from gfmrag import Index, InputError
from gfmrag.engine.core import Engine
from gfmrag.evaluate.sets import data_folder
from gfmrag.gnn.compact.weights import SHIPPED_WEIGHTS
from gfmrag.records import no_progress
from gfmrag.settings import DEFAULT_PICTURES, NO_MODEL
from gfmrag.terminal import progress_bars, reporting_errors
from gfmrag.train.collections import Collections
from gfmrag.train.compact.fit import Example, make_examples, train_network
from gfmrag.train.compact.recipe import EPOCHS, SEED, Ingredient, ingredients

WRITTEN = Path(__file__).parents[1] / "data" / "training"
FAMILIES = ("2wiki", "ottqa")
_EXAMPLES: dict[Ingredient, list[Example]] = {}
"""They take gigabytes, so the trainings of a study share them by forking."""


def examples_from(ingredient: Ingredient, data: Path, cache: Path) -> list[Example]:
    folder, collections = cache / "indexes" / ingredient.label, Collections(WRITTEN, cache / "sets")
    with Index(folder, progress=progress_bars) as index:
        source = ingredient.source(data, collections, cache / "sets")
        reports = index.add(source, pictures=DEFAULT_PICTURES if ingredient.is_drawn else NO_MODEL)
    if failed := [report for report in reports if report.status == "failed"]:
        raise InputError(f"{failed[0].message}")
    with closing(Engine(folder)) as engine, engine.searcher() as found:
        questions = ingredient.questions(data, collections, cache / "sets", found.view)
        print(f"{ingredient.label}: {len(questions):,} questions", flush=True)
        return make_examples(found, questions, no_progress)


def train(without: str, seed: int, output: Path) -> None:
    examples = [e for each, own in _EXAMPLES.items() if each.family != without for e in own]
    torch.set_num_threads(1)  # sums then come in one order, whatever the number of cores
    output.write_bytes(train_network(examples, EPOCHS, seed, progress_bars).weights().to_bytes())
    print(f"Trained on {len(examples):,} questions. Wrote {output}.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the indexes")
    parser.add_argument("--output", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument(
        "--study", action="store_true", help="instead, three seeds and each family left out"
    )
    arguments = parser.parse_args()

    every = ingredients(Collections(WRITTEN, arguments.cache / "sets"))
    # A study trains five networks, so it does without the copies in other forms.
    mix = [each for each in every if not (arguments.study and each.form)]
    seed = arguments.seed
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or idle threads spin on the other worker's core
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        made = pool.map(partial(examples_from, data=arguments.data, cache=arguments.cache), mix)
        _EXAMPLES.update(zip(mix, made, strict=True))
    if not arguments.study:
        return train("", seed, arguments.output)
    (study := arguments.cache / "study").mkdir(exist_ok=True)
    runs = [("", own, study / f"seed {own}.safetensors") for own in range(seed, seed + 3)]
    runs += [(name, seed, study / f"without {name}.safetensors") for name in FAMILIES]
    with get_context("fork").Pool(2) as trainers:
        trainers.starmap(train, runs, 1)


if __name__ == "__main__":
    with reporting_errors():
        main()
