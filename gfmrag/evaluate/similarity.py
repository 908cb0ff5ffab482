"""ROUGE-L and BERTScore of whole-sentence answers. Needs the `metrics` extra."""

from collections.abc import Sequence

from gfmrag.errors import UsageError
from gfmrag.models.extras import loading, require

_PARTS = ("precision", "recall", "f1")


class SimilarityScorer:
    """No stemming and no baseline rescaling. The model is loaded at once."""

    def __init__(self, model: str, layers: int | None, device: str | None, batch_size: int) -> None:
        self._rouge = require("rouge_score.rouge_scorer", "metrics").RougeScorer(["rougeL"])
        library = require("bert_score", "metrics")
        # The library knows models by their names without the maker's.
        layers = layers or library.utils.model2layers.get(model.rpartition("/")[2])
        if not (layers := layers or library.utils.model2layers.get(model)):
            raise UsageError(f"BERTScore has no usual layer for {model!r}. Give its num_layers.")
        with loading(model):
            self._bert = library.BERTScorer(model, layers, device=device)
        self._batch_size = batch_size

    def scores(self, answers: Sequence[tuple[str, Sequence[str]]]) -> list[dict[str, float]]:
        """Each metric takes a prediction's reference with the best F1. An empty one scores 0."""
        pairs = [(p, gold) for p, golds in answers for gold in golds if p.strip() and gold.strip()]
        bert = {}
        if pairs:
            columns = self._bert.score(
                *map(list, zip(*pairs, strict=True)), batch_size=self._batch_size
            )
            bert = dict(
                zip(pairs, zip(*(each.tolist() for each in columns), strict=True), strict=True)
            )
        rows = []
        for predicted, golds in answers:
            found = {
                "rougeL": [self._rouge.score(gold, predicted)["rougeL"] for gold in golds],
                "bertscore": [bert.get((predicted, gold), (0, 0, 0)) for gold in golds],
            }
            best = {name: max(each, key=lambda scores: scores[2]) for name, each in found.items()}
            rows.append(
                {f"{n}_{part}": float(best[n][at]) for n in best for at, part in enumerate(_PARTS)}
            )
        return rows
