"""The rows that stage 3 exports for ScienceQA."""

from gfmrag.answer.choices import letter_of
from gfmrag.retrieve.searcher import Retrieval
from gfmrag.workflow.common.questions import Asked
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.stage3.retrieved import content

MACRO_SCORES = "scienceqa_macro_scores.jsonl"


def base(asked: Asked) -> Row:
    """The gold answer is carried along for scoring, and nothing else may read it."""
    letter = letter_of(asked.answer) if isinstance(asked.answer, int) else None
    return asked.model_dump(include={"id", "question", "choices", "answer"}) | {
        "answer_letter": letter
    }


def pictures(asked: Asked) -> Row:
    return asked.model_dump(include={"question_images", "question_image_captions"})


def macro_row(asked: Asked, found: Retrieval) -> Row:
    hits, branches = found.result.hits, found.ranking.branches
    scores = [hit.score for hit in hits] if branches is None else branches[:, 0].tolist()
    ranking = [{"doc_id": hit.id, "score": s} for hit, s in zip(hits, scores, strict=True)]
    top = ranking[0] | {"content": content(hits[0])} if hits else {}
    return base(asked) | pictures(asked) | {"macro_ranking": ranking, "top1_macro_doc": top}
