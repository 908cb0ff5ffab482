"""Score and time `ask`, with no language model, on the field sets. See docs/answers.md."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.field import Labelled, field_sets
from benchmarks.sets import parse_arguments
from gfmrag import Index
from gfmrag.models.cross_encoder import CrossEncoder
from gfmrag.retrieve.rerank import passage_scores
from gfmrag.settings import MIN_CONFIDENCE
from gfmrag.terminal import progress_bars

SETS = ("office", "chats", "helpdesk", "prose", "filings", "sheets")
THRESHOLDS = (0, 0.2, MIN_CONFIDENCE, 0.5, 0.65, 0.8)
_TIMED, _RIVALS_HITS = 40, 20


@dataclass(frozen=True, slots=True)
class Outcome:
    """The best guess for one question, and the seconds that it took."""

    is_answerable: bool
    is_right: bool
    confidence: float
    seconds: float


def guess(index: Index, asked: Labelled) -> Outcome:
    start = time.perf_counter()
    answer = index.ask(asked.question, where=asked.where, min_confidence=0)
    seconds = time.perf_counter() - start
    return Outcome(bool(asked.places), asked.is_right(answer), answer.confidence or 0, seconds)


def rivals_seconds(index: Index, asked: Labelled, model: CrossEncoder) -> float:
    """Time flat search, with the reader's model on its best passages and nothing more."""
    start = time.perf_counter()
    hits = index.search(asked.question, _RIVALS_HITS, scorer="flat", where=asked.where).hits
    passage_scores(asked.question, hits, model)
    return time.perf_counter() - start


def cell(outcomes: Sequence[Outcome], threshold: float) -> str:
    """Return right / trusted / declined, each where there is something to count."""
    shares = (
        [each.is_right and each.confidence >= threshold for each in outcomes if each.is_answerable],
        [each.is_right for each in outcomes if each.confidence >= threshold],
        [each.confidence < threshold for each in outcomes if not each.is_answerable],
    )
    return " / ".join(f"{100 * fmean(own):.0f}" for own in shares if own)


def main() -> None:
    arguments, model = parse_arguments(__doc__, SETS), CrossEncoder()
    print(f"| Set | {' | '.join(map(str, THRESHOLDS))} | Odd half | Time | Ratio |")
    print(f"|---|{'---|' * (len(THRESHOLDS) + 1)}--:|--:|")
    every: list[Outcome] = []
    for name, index, questions in field_sets(arguments):
        index.ask("Is the reader loaded?")
        outcomes, timed, step = [], [], max(len(questions) // _TIMED, 1)
        for number, asked in enumerate(questions):
            outcomes.append(guess(index, asked))
            if number % step == 0:
                timed.append((outcomes[-1].seconds, rivals_seconds(index, asked, model)))
            progress_bars("Answering", number + 1, len(questions))
        ours, theirs = map(fmean, zip(*timed, strict=True))
        cells = [*(cell(outcomes, t) for t in THRESHOLDS), cell(outcomes[1::2], MIN_CONFIDENCE)]
        times = f"{1000 * ours:.0f} ms | {ours / theirs:.2f}"
        print(f"| `{name}` | {' | '.join(cells)} | {times} |", flush=True)
        every += outcomes
    print("\n| Confidence | Questions | Right |\n|---|--:|--:|")
    for fifth in range(5):
        if own := [each.is_right for each in every if min(each.confidence // 0.2, 4) == fifth]:
            band = f"{fifth / 5:.1f} to {fifth / 5 + 0.2:.1f}"
            print(f"| {band} | {len(own)} | {100 * fmean(own):.0f} |")


if __name__ == "__main__":
    main()
