"""Print what the graph and `--rerank` each add to flat search. See docs/benchmarks.md."""

from pathlib import PurePosixPath
from statistics import fmean

from benchmarks import recall
from benchmarks.field import field_sets
from benchmarks.sets import datasets, indexed, parse_arguments

FIELD_SETS = ("office", "chats", "prose", "helpdesk", "code", "filings")
WAYS = (("flat", False), ("compact", False), ("flat", True), ("compact", True))
COLUMNS = "Set | flat | compact | flat, reranked | compact, reranked | Held out"


def _owner(file: str) -> str:
    return PurePosixPath(file).name.partition("_")[0].casefold()


def main() -> None:
    arguments = parse_arguments(__doc__, (*FIELD_SETS, *recall.SETS))
    print(f"| {COLUMNS} |\n|---|--:|--:|--:|--:|--:|")
    notes = []
    for name, index, questions in field_sets(arguments):
        labelled = [(at % 2, each) for at, each in enumerate(questions) if each.places]
        shares = []
        for scorer, rerank in WAYS:
            runs = [
                (odd, q, index.search(q.question, history=q.history, scorer=scorer, rerank=rerank))
                for odd, q in labelled
            ]
            shares.append(fmean(q.found(result.hits) for _, q, result in runs))
            if name == "filings":  # its files are named FIRM_PERIOD
                own = (
                    _owner(h.source) == _owner(q.places[0].file) for _, q, r in runs for h in r.hits
                )
                notes.append(f"{name}, {scorer}, rerank={rerank}: {fmean(own):.0%} from the firm.")
        shares.append(fmean(q.found(result.hits) for odd, q, result in runs if odd))
        print(f"| `{name}` | {' | '.join(f'{100 * each:.1f}' for each in shares)} |", flush=True)
    print("", *notes, "\n| Set | Without | With |\n|---|---|---|", sep="\n")
    arguments.sets = [name for name in arguments.sets if name not in FIELD_SETS]
    for dataset in datasets(arguments):
        with indexed(dataset, arguments.cache / "indexes") as index:
            recalls = [index.evaluate(dataset, rerank=on).at for on in (False, True)]
        cells = (f"{at[2]:.1f} / {at[5]:.1f}" for at in recalls)
        print(f"| `{dataset.name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
