"""Measure what evidence and the path add to a language model's answers. See docs/benchmarks.md."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np

from benchmarks.sets import datasets, indexed, make_parser, with_model
from gfmrag import SearchResult
from gfmrag.answer.context import tell
from gfmrag.answer.templates import short_answer
from gfmrag.evaluate.answers import answer_scores, has_answer
from gfmrag.evaluate.intervals import difference_interval, share_interval
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.store.caches import ReplyStore
from gfmrag.terminal import progress_bars

WAYS = ("No retrieval", "Flat evidence", "Our evidence", "Our evidence, with the path")
_ANSWER_TOKENS = 16
_ASK = (
    "Reply with the answer alone, in as few words as you can: a name, a date, a number, or yes or "
    "no.\nQuestion: {}\nShort answer:"
)

Scores = Mapping[str, Sequence[tuple[float, ...]]]
"""By way, each question's exact match, F1, and whether the reply has the answer's words."""


def evidence(found: SearchResult) -> list[str]:
    return [f"[{n}] {hit.title}\n{hit.text}" for n, hit in enumerate(found.hits, 1)]


def prompts(flat: SearchResult, ours: SearchResult) -> Iterator[Prompt]:
    """The last two hold the very same evidence, and differ by the path alone."""
    labels = {hit.id: f"[{n}]" for n, hit in enumerate(ours.hits, 1)}
    shown = [path for path in ours.paths if set(path.documents) <= labels.keys()][:1]
    told = [f"A chain that may join the evidence:\n{tell(path, labels)}" for path in shown]
    for parts in [], evidence(flat), evidence(ours), evidence(ours) + told:
        yield Prompt(("\n\n".join([*parts, _ASK.format(ours.question)]),), _ANSWER_TOKENS)


def _cell(values: np.ndarray) -> str:
    low, high = share_interval(values)
    return f"{100 * values.mean():.1f} ({100 * low:.0f} to {100 * high:.0f})"


def _change(values: np.ndarray, before: np.ndarray) -> str:
    low, high = difference_interval(values, before)
    return f"{100 * (values - before).mean():+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def report(name: str, scores: Scores) -> None:
    print(f"\n| {name} | EM | F1 | Has the answer |\n|---|---|---|---|")
    before = None
    for way, own in scores.items():
        both = np.array(own).T
        print(f"| {way} | {' | '.join(map(_cell, both))} |", flush=True)
        if before is not None:
            print(f"| *Gain* | {' | '.join(map(_change, both, before))} |", flush=True)
        before = both


def main() -> None:
    arguments, model = with_model(make_parser(__doc__, ("musique", "mmqa")))
    every: dict[str, list[tuple[float, ...]]] = {way: [] for way in WAYS}
    for dataset in datasets(arguments):
        questions = read_questions(dataset)
        with indexed(dataset, arguments.cache / "indexes") as index:
            found = [
                [index.search(q.text, scorer=s) for s in ("flat", "compact")] for q in questions
            ]
        with closing(ReplyStore(arguments.cache)) as replies:
            caller = Caller(model, replies)
            for done, (question, both) in enumerate(zip(questions, found, strict=True), 1):
                for way, prompt in zip(WAYS, prompts(*both), strict=True):
                    if isinstance(said := caller.one(Task(prompt, short_answer, True)), CallError):
                        raise said
                    scores = answer_scores(said, gold := question.answers or ("",))
                    every[way].append((scores["em"], scores["f1"], has_answer(said, gold[0])))
                progress_bars("Answering", done, len(questions))
        report(f"`{dataset.name}`", {way: own[-len(questions) :] for way, own in every.items()})
    report("All", every)


if __name__ == "__main__":
    main()
