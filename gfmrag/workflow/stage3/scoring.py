"""Score stage 3's rows with the evaluator that was chosen."""

from collections.abc import Callable, Sequence

from gfmrag.evaluate.answers import answer_scores
from gfmrag.evaluate.recall import CUTOFFS
from gfmrag.evaluate.similarity import SimilarityScorer
from gfmrag.workflow.common.keys import named
from gfmrag.workflow.common.report import means
from gfmrag.workflow.stage3.keys import QaEvaluator
from gfmrag.workflow.stage3.prediction_file import Prediction

Answered = Sequence[tuple[str, Sequence[str]]]
Evaluator = Callable[[Answered], dict[str, float]]


def load_evaluator(keys: QaEvaluator) -> Evaluator:
    """Return a function of (prediction, gold answers) pairs. Those with no gold are left out."""
    score: Callable[[Answered], list[dict[str, float]]] = _exact
    if named(keys.target, {"EMF1Evaluator": False, "RougeLBertscoreEvaluator": True}):
        score = SimilarityScorer(
            keys.model_type, keys.num_layers, keys.device, keys.batch_size
        ).scores
    return lambda answered: means(score([pair for pair in answered if pair[1]]))


def _exact(answered: Answered) -> list[dict[str, float]]:
    return [answer_scores(*pair) for pair in answered]


def answer_in(response: str) -> str:
    """Return what follows the answer's mark, or the whole of a response that has none."""
    mark = "Final short answer:" if "Final short answer:" in response else "Answer:"
    return response.rpartition(mark)[2].strip()


def recalls(predictions: Sequence[Prediction], kept: int) -> dict[str, float]:
    """Each question has `kept` documents, so nothing is known of recall further down."""
    cutoffs = [k for k in CUTOFFS if k < kept] + [kept] * bool(kept)
    labelled = [each for each in predictions if each.supporting_facts]
    return means([{f"recall@{k}": each.recall(k) for k in cutoffs} for each in labelled])
