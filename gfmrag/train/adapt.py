"""Adapt the compact scorer to one index."""

from collections.abc import Sequence
from math import ceil
from random import Random

from gfmrag.errors import InputError
from gfmrag.evaluate.recall import mean_recall, question_recalls
from gfmrag.gnn.compact import CompactScorer
from gfmrag.gnn.weights import Weights, shipped_weights
from gfmrag.graph.ragged import Array
from gfmrag.records import Adaptation, Progress, Question, Recall
from gfmrag.retrieve.searcher import Searcher
from gfmrag.store.view import View
from gfmrag.train.compact import make_examples, train_network
from gfmrag.train.generate import generate_questions

LEAST_QUESTIONS = 20
_HELD_OUT = 0.25
_LEAST_EPOCHS, _MOST_EPOCHS, _EXAMPLES_SEEN = 3, 20, 1_500
_LABELLED_RATE, _GENERATED_RATE = 5e-4, 1e-4
_STANDARD_ERRORS = 2
_GENERATED = 1_000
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
        labelled = generate_questions(view, _counts(view), seed)
    usable = {q.text: q for q in labelled if any(map(view.holds, q.supporting))}
    questions = Random(seed).sample(list(usable.values()), len(usable))
    cut = round(len(questions) * _HELD_OUT)
    examples = make_examples(searcher, questions[cut:], progress)
    if len(questions) < LEAST_QUESTIONS or len(examples) < LEAST_QUESTIONS // 2:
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
    before, after = (
        question_recalls(questions[:cut], "compact", each, progress)
        for each in (searcher, searcher.using(CompactScorer(weights)))
    )
    kept = is_clear_gain((after - before).mean(1))
    recalls = (Recall("compact", cut, mean_recall(rows), 0, 0) for rows in (before, after))
    return Adaptation(len(examples), generated, next(recalls), next(recalls), kept), weights


def is_clear_gain(gains: Array) -> bool:
    """A gain within chance is no reason to leave weights that were trained on far more."""
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5)


def _counts(view: View) -> dict[str, int]:
    """Ask about passages, tables and pictures in the shares that the index has of them."""
    kinds = view.info().kinds
    each = min(_GENERATED / max(sum(kinds.values()), 1), 10)
    return {
        form: ceil(each * kinds.get(kind, 0) * share)
        for kind, mix in _MIXES.items()
        for form, share in mix.items()
    }
