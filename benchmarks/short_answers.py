"""Score `short_answer`, with no language model. See docs/answers.md."""

from statistics import fmean

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag.evaluate.answers import answer_scores
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.terminal import progress_bars


def _cell(scores: list[dict[str, float]]) -> str:
    return " / ".join(f"{100 * fmean(each[name] for each in scores):.1f}" for name in ("em", "f1"))


def main() -> None:
    arguments = parse_arguments(__doc__, ("hotpotqa", "2wiki", "mmqa"))
    print("| Set | Always guessing | Held out | By default | Given | Of those |")
    print("|---|---|---|---|--:|---|")
    for dataset in datasets(arguments):
        guessed, default, given = [], [], []
        with indexed(dataset, arguments.cache / "indexes") as index:
            for done, question in enumerate(questions := read_questions(dataset), 1):
                gold = question.answers or ("",)
                guess = index.ask(question.text, min_confidence=0).short_answer
                said = index.ask(question.text).short_answer
                guessed.append(answer_scores(guess or "", gold))
                default.append(answer_scores(said or "", gold))
                given += default[-1:] * bool(said)
                progress_bars("Answering", done, len(questions))
        cells = *map(_cell, (guessed, guessed[1::2], default)), f"{100 * len(given) / done:.0f}"
        print(f"| `{dataset.name}` | {' | '.join(cells)} | {_cell(given)} |", flush=True)


if __name__ == "__main__":
    main()
