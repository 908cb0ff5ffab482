"""Train the compact scorer's shipped weights. See docs/benchmarks.md."""

import argparse
import sys
from pathlib import Path

import torch
from safetensors.numpy import save_file

from gfmrag import Index
from gfmrag.build.pipeline import BUILD_VERSION
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.gnn.compact import SHIPPED_WEIGHTS
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.retrieve.searcher import Searcher
from gfmrag.store.store import Store
from gfmrag.terminal import progress_bars, reporting_errors
from gfmrag.train.compact import make_examples, train_network
from gfmrag.train.recipe import EPOCHS, INGREDIENTS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=data_folder(), help="folder of the sets")
    parser.add_argument("--cache", type=Path, default=Path(".cache"), help="keeps the indexes")
    parser.add_argument("--output", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    sets = arguments.cache / "sets"
    originals = {each.name: find_set(each.name, arguments.data, sets) for each in INGREDIENTS}
    encoder = OnnxEncoder()
    examples = []
    for ingredient in INGREDIENTS:
        dataset = ingredient.dataset(originals[ingredient.name], sets)
        folder = arguments.cache / "indexes" / ingredient.label
        with Index(folder, encoder=encoder, progress=progress_bars) as index:
            if failed := [report for report in index.add(dataset) if report.status == "failed"]:
                sys.exit(f"Error: {failed[0].message}")
        with Store(folder, BUILD_VERSION).read() as view:
            questions = ingredient.questions(dataset, view, arguments.seed)
            examples += make_examples(Searcher(view, lambda: encoder), questions, progress_bars)
        print(f"{ingredient.label}: {len(questions):,} questions", flush=True)

    torch.set_num_threads(1)  # sums then come in one order, whatever the number of cores
    network = train_network(examples, EPOCHS, arguments.seed, progress_bars)
    save_file(network.weights(), arguments.output)
    print(f"Trained on {len(examples):,} questions. Wrote {arguments.output}.")


if __name__ == "__main__":
    with reporting_errors():
        main()
