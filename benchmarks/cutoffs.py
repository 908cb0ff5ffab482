"""Print what a cut-off on `score` or on `confidence` keeps and loses. See docs/running.md."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchmarks.field import Labelled, field_sets
from benchmarks.sets import parse_arguments
from gfmrag import Hit, Index
from gfmrag.settings import MIN_CONFIDENCE

SETS = ("office", "chats")
ANSWERABLE, UNANSWERABLE = 40, 20
CUTS = (0.02, 0.05, 0.1, 0.2, MIN_CONFIDENCE, 0.5, 0.7)


@dataclass(frozen=True, slots=True)
class Separation:
    """The values that a number takes for what should be kept, and for what should not."""

    name: str
    wanted: Sequence[float]
    unwanted: Sequence[float]

    def auc(self) -> float:
        """Return the chance that a wanted value is above an unwanted one, with ties as half."""
        return fmean((a > b) + (a == b) / 2 for a in self.wanted for b in self.unwanted)

    def cells(self) -> list[str]:
        groups = self.wanted, self.unwanted
        kept = (" / ".join(str(sum(v >= cut for v in g)) for g in groups) for cut in (0, *CUTS))
        return [self.name, f"{self.auc():.2f}" if all(groups) else "", *kept]


def sample(questions: Sequence[Labelled]) -> list[Labelled]:
    shuffled = random.Random(0).sample(questions, len(questions))
    answerable = [each for each in shuffled if each.places][:ANSWERABLE]
    return answerable + [each for each in shuffled if not each.places][:UNANSWERABLE]


def of_hits(name: str, runs: Sequence[tuple[Labelled, Sequence[Hit]]]) -> Separation:
    """A hit is evidence if it alone shows one of the labelled places."""
    judged = [(hit.score, q.found([hit]) > 0) for q, hits in runs if q.places for hit in hits]
    return Separation(name, [s for s, is_it in judged if is_it], [s for s, i in judged if not i])


def of_questions(name: str, questions: Sequence[Labelled], values: Sequence[float]) -> Separation:
    pairs = [*zip(questions, values, strict=True)]
    return Separation(
        name, [v for q, v in pairs if q.places], [v for q, v in pairs if not q.places]
    )


def measure(index: Index, questions: Sequence[Labelled]) -> list[Separation]:
    plain = [(q, index.search(q.question).hits) for q in questions]
    reranked = [(q, index.search(q.question, rerank=True).hits) for q in questions if q.places]
    answers = [index.ask(q.question, min_confidence=0) for q in questions]
    best = [max((hit.score for hit in hits), default=0.0) for _, hits in plain]
    confidences = [answer.confidence or 0.0 for answer in answers]
    judged = [*zip(confidences, map(Labelled.is_right, questions, answers), strict=True)]
    return [
        of_hits("score: evidence / other hits", plain),
        of_hits("score, reranked: evidence / other hits", reranked),
        of_questions("best score: answerable / not", questions, best),
        of_questions("confidence: answerable / not", questions, confidences),
        Separation(
            "confidence: right / wrong answers",
            [value for value, is_right in judged if is_right],
            [value for value, is_right in judged if not is_right],
        ),
    ]


def main() -> None:
    arguments = parse_arguments(__doc__, SETS)
    print(f"| Set | Number | AUC | All | {' | '.join(f'From {cut}' for cut in CUTS)} |")
    print("|---|---|" + "--:|" * (2 + len(CUTS)))
    for name, index, questions in field_sets(arguments):
        for separation in measure(index, sample(questions)):
            print(f"| `{name}` | {' | '.join(separation.cells())} |", flush=True)


if __name__ == "__main__":
    main()
