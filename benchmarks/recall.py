"""Print recall at 2 and 5 for the flat and compact scorers, and check the paths."""

from collections.abc import Sequence
from statistics import fmean

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index, SearchResult
from gfmrag.evaluate.recall import recall_at
from gfmrag.readers.dataset import read_dataset
from gfmrag.readers.questions import read_questions
from gfmrag.readers.source import Source
from gfmrag.records import Question
from gfmrag.terminal import progress_bars

SETS = (
    *("2wiki", "hotpotqa", "hotpotqa_untitled", "musique", "ottqa"),
    *("mmqa", "webqa", "tatqa", "xquad_zh", "xquad_ru"),
)
CHAINED_TYPES = ("compositional", "inference")

Searched = Sequence[tuple[Question, SearchResult]]


def search_all(index: Index, questions: Sequence[Question], scorer: str) -> Searched:
    searched = []
    for done, question in enumerate(questions, 1):
        searched.append((question, index.search(question.text, scorer=scorer)))
        progress_bars(f"Searching ({scorer})", done, len(questions))
    return searched


def recall(searched: Searched) -> str:
    shares = (fmean(recall_at(r.hits, q.supporting, k) for q, r in searched) for k in (2, 5))
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def through_two_gold(searched: Searched) -> float:
    """Return how often, in percent, the best path passes through two gold documents."""
    return 100 * fmean(
        any(len(set(path.documents) & set(q.supporting)) > 1 for path in r.paths[:1])
        for q, r in searched
    )


def main() -> None:
    arguments = parse_arguments(__doc__, SETS)
    print("| Set | Questions | flat | compact | compact, odd half |\n|---|--:|---|---|---|")
    notes = []
    quotes = false_quotes = 0
    for dataset in datasets(arguments):
        questions = read_questions(dataset)
        with indexed(dataset, arguments.cache / "indexes") as index:
            flat, compact = (search_all(index, questions, name) for name in ("flat", "compact"))
        figures = " | ".join(map(recall, (flat, compact, compact[1::2])))
        print(f"| `{dataset.name}` | {len(questions)} | {figures} |", flush=True)

        texts = {d.id: d.text for d in read_dataset(Source(dataset, dataset.name, dataset))}
        steps = [
            s for _, r in compact for path in r.paths for s in path.steps if s.origin != "alias"
        ]
        quotes += len(steps)
        false_quotes += sum(not s.quote or s.quote not in texts[s.document] for s in steps)
        if chained := [(q, r) for q, r in compact if q.type in CHAINED_TYPES]:
            notes.append(
                f"{dataset.name}: the best path passes through two gold documents for "
                f"{through_two_gold(chained):.1f}% of {len(chained)} chained questions."
            )
    print("", *notes, f"Quotations not in their document: {false_quotes} of {quotes:,}.", sep="\n")


if __name__ == "__main__":
    main()
