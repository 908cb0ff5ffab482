"""Adapt the compact scorer to one index."""

from collections.abc import Sequence
from random import Random

from gfmrag.errors import InputError
from gfmrag.evaluate.recall import measure_recall
from gfmrag.gnn.compact import CompactScorer, shipped_scorer, shipped_weights
from gfmrag.graph.ragged import Array
from gfmrag.records import Adaptation, Progress, Question
from gfmrag.retrieve.searcher import Searcher
from gfmrag.train.compact import make_examples, train_network
from gfmrag.train.generate import generate_questions

LEAST_QUESTIONS = 20
_HELD_OUT = 0.25
_LEAST_EPOCHS, _MOST_EPOCHS, _EXAMPLES_SEEN = 3, 20, 1_500
_LABELLED_RATE, _GENERATED_RATE = 5e-4, 1e-4
_GENERATED = {
    "passage": 250,
    "passage bridge": 250,
    "passage chain": 100,
    "row": 100,
    "row bridge": 150,
    "picture": 100,
    "picture chain": 50,
}


def adapt(
    searcher: Searcher, labelled: Sequence[Question] | None, seed: int, progress: Progress
) -> tuple[Adaptation, dict[str, Array]]:
    """Train on from the shipped weights, on all but a quarter of the questions."""
    view, generated = searcher.view, labelled is None
    if labelled is None:
        most = 3 * len(view.graph.rows)
        labelled = generate_questions(view, {k: min(n, most) for k, n in _GENERATED.items()}, seed)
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
        measure_recall(questions[:cut], "compact", searcher.using(network), progress)
        for network in (shipped_scorer(), CompactScorer(weights))
    )
    kept = sum(after.at.values()) > sum(before.at.values())
    return Adaptation(len(examples), generated, before, after, kept), weights
