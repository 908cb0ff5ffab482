"""Score and time `ask`, with no language model, on the field sets. See docs/answers.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.field import Labelled, field_sets
from benchmarks.sets import parse_arguments
from benchmarks.timing import seconds
from gfmrag import Index
from gfmrag.models.cross_encoder import cross_encoder
from gfmrag.records import Certainty
from gfmrag.retrieve.rerank import passage_scores
from gfmrag.settings import DEFAULT_READER, MIN_CONFIDENCE
from gfmrag.terminal import progress_bars

SETS = ("office", "chats", "helpdesk", "prose", "filings", "sheets")
THRESHOLDS = (0, 0.2, MIN_CONFIDENCE, 0.5, 0.65, 0.8)
_TIMED, _RIVALS_HITS = 40, 20


@dataclass(frozen=True, slots=True)
class Outcome:
    """The best guess for one question."""

    is_answerable: bool
    is_right: bool
    confidence: float
    certainty: Certainty


def guess(index: Index, asked: Labelled) -> Outcome:
    answer = index.ask(asked.question, where=asked.where, history=asked.history, min_confidence=0)
    return Outcome(
        bool(asked.places), asked.is_right(answer), answer.confidence or 0, answer.certainty
    )


def timing(index: Index, questions: Sequence[Labelled]) -> str:
    """Time `ask` beside flat search with the reader's model on its best passages, and no more."""
    model = cross_encoder(DEFAULT_READER)

    def rival(question: str) -> None:
        hits = index.search(question, _RIVALS_HITS, scorer="flat").hits
        passage_scores(question, hits, model)

    def mean_seconds(work: Callable[[str], object]) -> float:
        return seconds(lambda: [*map(work, texts)]) / len(texts)

    texts = [each.question for each in questions[:: max(len(questions) // _TIMED, 1)]]
    index.ask("Is the reader loaded?")
    mean_seconds(index.search)  # so that neither pays for first reading the index
    theirs, ours = mean_seconds(rival), mean_seconds(index.ask)
    return f"{1000 * ours:.0f} ms | {ours / theirs:.2f}"


def cell(outcomes: Sequence[Outcome], threshold: float) -> str:
    """Return right / trusted / declined, each where there is something to count."""
    shares = (
        [each.is_right and each.confidence >= threshold for each in outcomes if each.is_answerable],
        [each.is_right for each in outcomes if each.confidence >= threshold],
        [each.confidence < threshold for each in outcomes if not each.is_answerable],
    )
    return " / ".join(f"{100 * fmean(own):.0f}" for own in shares if own)


def main() -> None:
    arguments = parse_arguments(__doc__, SETS)
    print(f"| Set | {' | '.join(map(str, THRESHOLDS))} | Held out | Time | Ratio |")
    print(f"|---|{'---|' * (len(THRESHOLDS) + 1)}--:|--:|")
    every: list[Outcome] = []
    for name, index, questions in field_sets(arguments):
        times, outcomes = timing(index, questions), []
        for done, asked in enumerate(questions, 1):
            outcomes.append(guess(index, asked))
            progress_bars("Answering", done, len(questions))
        cells = [*(cell(outcomes, t) for t in THRESHOLDS), cell(outcomes[1::2], MIN_CONFIDENCE)]
        print(f"| `{name}` | {' | '.join(cells)} | {times} |", flush=True)
        every += outcomes
    print("\n| Confidence | Questions | Right |\n|---|--:|--:|")
    for fifth in range(5):
        if own := [each.is_right for each in every if min(each.confidence // 0.2, 4) == fifth]:
            band = f"{fifth / 5:.1f} to {fifth / 5 + 0.2:.1f}"
            print(f"| {band} | {len(own)} | {100 * fmean(own):.0f} |")
    print("\n| Certainty | Answers | Right |\n|---|--:|--:|")
    given = [each for each in every if each.confidence >= MIN_CONFIDENCE]
    for certainty in ("sure", "doubtful"):
        if own := [each.is_right for each in given if each.certainty == certainty]:
            print(f"| `{certainty}` | {len(own)} | {100 * fmean(own):.0f} |")


if __name__ == "__main__":
    main()
