"""Print what `--rerank` does to each set's figures. See docs/answers.md."""

from statistics import fmean

from benchmarks import answers, recall
from benchmarks.field import field_sets
from benchmarks.sets import datasets, indexed, parse_arguments

FIELD_SETS = tuple(name for name in answers.SETS if name != "sheets")


def main() -> None:
    arguments = parse_arguments(__doc__, (*FIELD_SETS, *recall.SETS))
    print("| Set | Without | With |\n|---|---|---|")
    for name, index, questions in field_sets(arguments):
        labelled = [each for each in questions if each.places]
        found = (
            fmean(each.found(index.search(each.question, rerank=on).hits) for each in labelled)
            for on in (False, True)
        )
        print(f"| `{name}` | {' | '.join(f'{100 * each:.1f}' for each in found)} |", flush=True)
    arguments.sets = [name for name in arguments.sets if name not in FIELD_SETS]
    for dataset in datasets(arguments):
        with indexed(dataset, arguments.cache / "indexes") as index:
            recalls = [index.evaluate(dataset, rerank=on).at for on in (False, True)]
        cells = (f"{at[2]:.1f} / {at[5]:.1f}" for at in recalls)
        print(f"| `{dataset.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
