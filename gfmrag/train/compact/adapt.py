"""Adapt the compact scorer to one index."""

from collections.abc import Sequence
from math import ceil
from random import Random

import numpy as np
from scipy.special import stdtrit

from gfmrag.errors import InputError
from gfmrag.evaluate.recall import CUTOFFS, question_recalls, summed_up
from gfmrag.gnn.compact.network import CompactScorer
from gfmrag.gnn.compact.weights import Weights, shipped_weights
from gfmrag.graph.ragged import Array
from gfmrag.records import Adaptation, Progress, Question
from gfmrag.retrieve.searcher import Searcher
from gfmrag.store.view import View
from gfmrag.train.compact.fit import make_examples, train_network
from gfmrag.train.generate import generate_questions

LEAST_QUESTIONS = 20
_HELD_OUT = 0.25
_LEAST_EPOCHS, _MOST_EPOCHS, _EXAMPLES_SEEN = 3, 20, 1_500
_LABELLED_RATE, _GENERATED_RATE = 5e-4, 1e-4
_CONFIDENCE, _LEAST_GAINS = 0.99, 5
_GENERATED_MARGIN = 0.05
"""Training on generated questions has cost real ones up to four points, so it must gain more."""
_GENERATED, _OTHERS = 1_000, 200
_DEPTH = 5
"""Recall at this many hits must not fall on other questions than the user's own."""
_MIXES = {
    "text": {"passage": 0.4, "passage bridge": 0.4, "passage chain": 0.2},
    "table": {"row": 0.4, "row bridge": 0.6},
    "image": {"picture": 0.5, "picture pair": 0.3, "picture chain": 0.2},
}


def adapt(
    searcher: Searcher, labelled: Sequence[Question] | None, seed: int, progress: Progress
) -> tuple[Adaptation, Weights]:
    """Train on from the shipped weights, on all but a quarter of the questions."""
    view, generated = searcher.view, labelled is None
    if labelled is None:
        labelled = generate_questions(view, _counts(view, _GENERATED), seed)
    usable = {q.text: q for q in labelled if any(map(view.holds, q.supporting))}
    questions = list(usable.values())
    held_out = _held_out(questions, seed)
    tested = [question for group in held_out for question in group]
    cut, apart = len(tested), set(tested)
    examples = make_examples(searcher, [q for q in questions if q not in apart], progress)
    if len(questions) < LEAST_QUESTIONS or len(examples) < LEAST_QUESTIONS // 2 or not tested:
        raise InputError(
            "This index is too small to train on. Add more documents."
            if generated
            else f"Training needs at least {LEAST_QUESTIONS} different questions whose "
            f'"supporting_facts" name some, but not all, of the documents in this index; there '
            f"are {min(len(questions), len(examples) + cut)}. Add more, or give none to have "
            "some generated."
        )
    rate = _GENERATED_RATE if generated else _LABELLED_RATE
    epochs = min(max(_EXAMPLES_SEEN // len(examples), _LEAST_EPOCHS), _MOST_EPOCHS)
    weights = train_network(examples, epochs, seed, progress, shipped_weights(), rate).weights()
    trained = searcher.using(CompactScorer(weights))

    def recalls(asked: Sequence[Question]) -> list[Array]:
        return [question_recalls(asked, "compact", each, progress) for each in (searcher, trained)]

    before, after = recalls(tested)
    by_group = np.split((after - before).mean(1), np.cumsum([*map(len, held_out)])[:-1])
    gains = np.array([group.mean() for group in by_group])
    kept = is_clear_gain(gains - _GENERATED_MARGIN * generated)
    if (
        kept
        and not generated
        and (others := generate_questions(view, _counts(view, _OTHERS), seed))
    ):
        was, now = (rows[:, CUTOFFS.index(_DEPTH)] for rows in recalls(others))
        kept = not is_clear_gain(was - now)
    figures = (summed_up("compact", rows) for rows in (before, after))
    return Adaptation(len(examples), generated, next(figures), next(figures), kept), weights


def is_clear_gain(gains: Array) -> bool:
    """A gain within chance, by a one-sided t-test, is no reason to leave well-tried weights."""
    if (count := len(gains)) < _LEAST_GAINS:
        return False
    return bool(gains.mean() > stdtrit(count - 1, _CONFIDENCE) * gains.std(ddof=1) / count**0.5)


def _held_out(questions: Sequence[Question], seed: int) -> list[list[Question]]:
    """Questions with the same gold documents are one piece of evidence, and stay together."""
    groups: dict[frozenset[str], list[Question]] = {}
    for question in questions:
        groups.setdefault(frozenset(question.supporting), []).append(question)
    return Random(seed).sample(list(groups.values()), round(len(groups) * _HELD_OUT))


def _counts(view: View, most: int) -> dict[str, int]:
    """Ask about passages, tables and pictures in the shares that the index has of them."""
    kinds = view.info().kinds
    each = min(most / max(sum(kinds.values()), 1), 10)
    return {
        form: ceil(each * kinds.get(kind, 0) * share)
        for kind, mix in _MIXES.items()
        for form, share in mix.items()
    }
