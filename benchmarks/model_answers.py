"""Score `ask` with a language model, in pairs on the same questions. See docs/model-answers.md."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from random import Random

from benchmarks.field import Labelled, field_sets
from benchmarks.sets import make_parser, with_model
from gfmrag import Answer, AnswerOptions, ChatModel, Index, ModelCallError
from gfmrag.answer.citations import CITATION
from gfmrag.evaluate.intervals import difference_interval, share_interval
from gfmrag.terminal import progress_bars

_OPTIONS = AnswerOptions(answer_tokens=64)
_WHOLE_TABLE = 12
"""So many hits hold all the runs of a table in `sheets`."""


@dataclass(frozen=True, slots=True)
class Outcome:
    is_answerable: bool
    is_answered: bool = False
    is_right: bool = False
    is_marked: bool = False
    is_by_query: bool = False


def outcome(ask: Callable[..., Answer], asked: Labelled) -> Outcome:
    """A citation such as [2] must not pass for the answer 2. A failed call is no answer."""
    try:
        answer = ask(asked.question, where=asked.where, history=asked.history)
    except ModelCallError:
        return Outcome(bool(asked.places))
    said = answer.answer if answer.quotation else CITATION.sub("", answer.answer)
    return Outcome(
        bool(asked.places),
        answer.answered,
        asked.is_right(replace(answer, answer=said)),
        any(claim.supported is False for claim in answer.claims),
        any(step.origin == "query" for path in answer.paths for step in path.steps),
    )


def ways(name: str, index: Index, model: ChatModel) -> dict[str, Callable[..., Answer]]:
    """Each question of `sheets` names its file, so flat search finds it, with no further calls."""
    ask = partial(index.ask, model=model, options=_OPTIONS)
    if name != "sheets":
        return {"model": ask, "reader": index.ask}
    ask = partial(ask, k=_WHOLE_TABLE, scorer="flat")
    return {"SQL": ask, "prompt": partial(ask, options=replace(_OPTIONS, sql=False))}


def share(values: Sequence[bool]) -> str:
    """Give a percentage with its 95 percent Wilson interval."""
    if not values:
        return "none"
    low, high = share_interval(values)
    percent = 100 * sum(values) / len(values)
    return f"{sum(values)}/{len(values)}, {percent:.0f} ({100 * low:.0f} to {100 * high:.0f})"


def difference(first: Sequence[bool], second: Sequence[bool]) -> str:
    """Give the paired difference in points, with Bonett and Price's 95 percent interval."""
    pairs = list(zip(first, second, strict=True))
    won, lost = pairs.count((True, False)), pairs.count((False, True))
    low, high = difference_interval(first, second)
    points = 100 * (won - lost) / max(len(pairs), 1)
    interval = f"{100 * low:+.0f} to {100 * high:+.0f}"
    return f"{points:+.0f} ({interval}); {won} won, {lost} lost"


def report(name: str, outcomes: dict[str, list[Outcome]]) -> None:
    print(f"\n| `{name}` | Right | Trusted | Declined | Wrong, marked | Right, marked |")
    print("|---|---|---|---|---|---|")
    right = []
    for way, own in outcomes.items():
        right.append([each.is_right for each in own if each.is_answerable])
        worded = [each for each in own if each.is_answered and not each.is_by_query]
        worded = [] if way == "reader" else worded
        cells = (
            right[-1],
            [each.is_right for each in own if each.is_answered],
            [not each.is_answered for each in own if not each.is_answerable],
            [each.is_marked for each in worded if not each.is_right],
            [each.is_marked for each in worded if each.is_right],
        )
        print(f"| {way} | {' | '.join(map(share, cells))} |")
    print(f"\nRight, {' less '.join(outcomes)}: {difference(*right)}")
    pairs = zip(*outcomes.values(), strict=True)
    if queried := [(one.is_right, other.is_right) for one, other in pairs if one.is_by_query]:
        first, second = zip(*queried, strict=True)
        print(f"Where a query answered: {share(first)}, beside {share(second)}")


def main() -> None:
    parser = make_parser(__doc__, ("sheets", "office"))
    parser.add_argument("--sample", type=int, help="how many of the held-out questions to ask")
    parser.add_argument("--minutes", type=float, default=inf, help="for each set, at most")
    parser.add_argument("--seed", type=int, default=0)
    arguments, model = with_model(parser)
    for name, index, questions in field_sets(arguments):
        held_out = questions[1::2]
        Random(arguments.seed).shuffle(held_out)  # so a larger sample reuses a smaller's replies
        asking = ways(name, index, model)
        outcomes: dict[str, list[Outcome]] = {way: [] for way in asking}
        deadline = time.monotonic() + 60 * arguments.minutes
        for done, asked in enumerate(sample := held_out[: arguments.sample], 1):
            for way, ask in asking.items():
                outcomes[way].append(outcome(ask, asked))
            progress_bars("Answering", done, len(sample))
            if time.monotonic() > deadline:
                break
        report(name, outcomes)


if __name__ == "__main__":
    main()
