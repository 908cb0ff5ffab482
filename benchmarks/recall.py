"""Print recall at 2 and 5 beside BM25, also for carelessly typed questions, and check the paths."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from random import Random
from statistics import fmean, median

from benchmarks.baseline import Keywords, TitleFollower
from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Hit, Index, SearchResult
from gfmrag.evaluate.recall import recall_at
from gfmrag.graph.ragged import Array, top
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.datasets.raw import read_dataset
from gfmrag.readers.source import Source
from gfmrag.records import Document, Question
from gfmrag.terminal import progress_bars
from gfmrag.train.wording import with_typo

SETS = (
    *("2wiki", "hotpotqa", "hotpotqa_untitled", "musique", "ottqa"),
    *("mmqa", "webqa", "tatqa", "xquad_zh", "xquad_ru"),
)
CHAINED_TYPES = ("compositional", "inference")
CHARTED = ("BM25", "flat", "compact")
COLUMNS = (
    "Set | Questions | BM25 | BM25 + titles | flat | compact | Held out | Lower case | One typo"
)


@dataclass(frozen=True, slots=True)
class Searched:
    """The time is the CPU's, which other work on the machine hardly changes."""

    question: Question
    result: SearchResult
    milliseconds: float


def search_all(
    search: Callable[[str], SearchResult],
    questions: Sequence[Question],
    typed: Callable[[str], str] = str,
) -> list[Searched]:
    searched = []
    for done, question in enumerate(questions, 1):
        start, result = time.process_time(), search(typed(question.text))
        searched.append(Searched(question, result, 1000 * (time.process_time() - start)))
        progress_bars("Searching", done, len(questions))
    return searched


def bm25(documents: Sequence[Document]) -> Callable[[str], SearchResult]:
    return ranked_by(Keywords([d.content for d in documents]).scores, documents)


def bm25_with_titles(documents: Sequence[Document]) -> Callable[[str], SearchResult]:
    follower = TitleFollower([d.title for d in documents], [d.content for d in documents])
    return ranked_by(follower.scores, documents)


def ranked_by(
    scores: Callable[[str], Array], documents: Sequence[Document]
) -> Callable[[str], SearchResult]:
    hits = [Hit(d.id, 0, d.kind, d.title, d.text, d.source, None, None, (), {}) for d in documents]
    return lambda text: SearchResult(text, tuple(hits[n] for n in top(scores(text), 5)), ())


def recall(searched: Sequence[Searched], k: int) -> float:
    return 100 * fmean(recall_at(s.result.hits, s.question.supporting, k) for s in searched)


def cell(searched: Sequence[Searched]) -> str:
    return f"{recall(searched, 2):.1f} / {recall(searched, 5):.1f}"


def pictures_alone(documents: Sequence[Document], questions: Sequence[Question]) -> str | None:
    """Return BM25's recall among the pictures, if every gold document is one."""
    pictures = [document for document in documents if document.kind == "image"]
    gold = {name for question in questions for name in question.supporting}
    if not gold or not gold <= {name for d in pictures for name in (d.id, d.source)}:
        return None
    return cell(search_all(bm25(pictures), questions))


def through_two_gold(searched: Sequence[Searched]) -> float:
    """Return how often, in percent, the best path passes through two gold documents."""
    return 100 * fmean(
        any(len({*path.documents} & {*s.question.supporting}) > 1 for path in s.result.paths[:1])
        for s in searched
    )


def measure(
    index: Index, documents: Sequence[Document], questions: Sequence[Question]
) -> tuple[dict[str, list[Searched]], list[str]]:
    """Return each method's results, and the cells of the set's row."""
    runs = {
        "BM25": search_all(bm25(documents), questions),
        "BM25 + titles": search_all(bm25_with_titles(documents), questions),
        "flat": search_all(partial(index.search, scorer="flat"), questions),
        "compact": search_all(index.search, questions),
    }
    careless = (str.lower, partial(with_typo, random=Random(0)))
    cells = [cell(searched) for searched in (*runs.values(), runs["compact"][1::2])]
    cells += [f"{recall(search_all(index.search, questions, typed), 5):.1f}" for typed in careless]
    return runs, cells


def main() -> None:
    arguments = parse_arguments(__doc__, SETS, chart="draw recall against time in this .svg file")
    print(f"| {COLUMNS} |\n|---|--:|---|---|---|---|---|--:|--:|")
    notes, points = [], {}
    quotes = false_quotes = 0
    for dataset in datasets(arguments):
        questions = read_questions(dataset)
        documents = list(read_dataset(Source(dataset, dataset.name, dataset)))
        with indexed(dataset, arguments.cache / "indexes") as index:
            runs, cells = measure(index, documents, questions)
        print(f"| `{dataset.name}` | {len(questions)} | {' | '.join(cells)} |", flush=True)
        points[dataset.name] = {
            name: (median(s.milliseconds for s in runs[name]), recall(runs[name], 5))
            for name in CHARTED
        }

        texts = {document.id: document.text for document in documents}
        paths = (path for searched in runs["compact"] for path in searched.result.paths)
        steps = [step for path in paths for step in path.steps if step.origin != "alias"]
        quotes += len(steps)
        false_quotes += sum(not s.quote or s.quote not in texts[s.document or ""] for s in steps)
        if alone := pictures_alone(documents, questions):
            notes.append(
                f"{dataset.name}: every gold document is a picture, and BM25 over the pictures "
                f"alone reaches {alone}."
            )
        if chained := [s for s in runs["compact"] if s.question.type in CHAINED_TYPES]:
            notes.append(
                f"{dataset.name}: the best path passes through two gold documents for "
                f"{through_two_gold(chained):.1f}% of {len(chained)} chained questions."
            )
    print("", *notes, f"Quotations not in their document: {false_quotes} of {quotes:,}.", sep="\n")
    if arguments.chart and points:
        from benchmarks.chart import draw

        draw(points, arguments.chart)


if __name__ == "__main__":
    main()
