"""Each question's cap on retrieved pictures: from a file, from a classifier, or fixed."""

import logging
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from gfmrag.answer.budget import BudgetGuide
from gfmrag.errors import InputError, UsageError
from gfmrag.models.calls import Caller
from gfmrag.models.chat import CallError
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_json, read_records, validated
from gfmrag.records import Progress
from gfmrag.workflow.common.keys import CONFIGS, Natural, Section, read_section
from gfmrag.workflow.common.questions import Asked
from gfmrag.workflow.common.row_file import RowFile, digest
from gfmrag.workflow.stage3.keys import VisualBudget

SCORES = "visual_budget_scores.jsonl"

_LOG = logging.getLogger(__name__)


class _Score(BaseModel):
    qid: Text = ""
    query: str = ""
    score: int = Field(ge=0)


class _Setup(Section):
    allowed_labels: list[int] = Field(min_length=1)
    category_labels: dict[str, int]
    category_order: list[str]
    few_shot: Natural
    prompt_prefix: str


class _Example(BaseModel):
    question: str
    supporting_parts: Listed[str]

    @property
    def category(self) -> str:
        pictures = [part == "image" for part in self.supporting_parts]
        return (
            "no_image"
            if not any(pictures)
            else "image_only"
            if all(pictures)
            else "image_and_others"
        )


class _Examples(BaseModel):
    categories: dict[str, list[_Example]]


def caps_from_file(path: Path, asked: Sequence[Asked]) -> dict[str, int]:
    """A row matches a question by `qid`, or else by `query` in any case."""
    rows = validated(
        list[_Score], read_records(path), path, 'rows of "qid" or "query", and "score"'
    )
    by_id, by_text = (
        {r.qid: r.score for r in rows},
        {r.query.lower().strip(): r.score for r in rows},
    )
    found = {
        each.key: by_id.get(each.key, by_text.get(each.question.lower().strip())) for each in asked
    }
    return {key: cap for key, cap in found.items() if cap is not None}


def read_guide(keys: VisualBudget, name: str | None) -> BudgetGuide:
    if not name and not (keys.prompt_config and keys.examples_file):
        raise UsageError(
            "This qa_prompt has no visual-budget set-up. Choose mmqa or webqa, or give both "
            "final_generation.visual_budget.prompt_config and examples_file."
        )
    folder = CONFIGS / "visual_budget"
    setup = read_section(_Setup, path := keys.prompt_config or folder / f"{name}.yaml")
    if unlabelled := set(setup.category_order) - setup.category_labels.keys():
        raise InputError(f"{path} has no label for {min(unlabelled)}. Add it to category_labels.")
    path = keys.examples_file or folder / f"{name}_train_supporting_examples.json"
    groups = read_json(_Examples, path, 'questions with "supporting_parts", in "categories"')
    every = [example for group in groups.categories.values() for example in group]
    # The categories take turns, so that the last few examples do not all have one label.
    shown = sorted(
        (turn, place, example.question, setup.category_labels[category])
        for place, category in enumerate(setup.category_order)
        for turn, example in enumerate(
            [e for e in every if e.category == category][: setup.few_shot]
        )
    )
    examples = [(question, label) for *_, question, label in shown]
    return BudgetGuide(setup.prompt_prefix, examples, setup.allowed_labels, keys.max_tokens)


def classify(
    asked: Sequence[Asked], guide: BudgetGuide, caller: Caller, path: Path, progress: Progress
) -> dict[str, int]:
    """Ask about the questions that the file lacks. One with no usable reply gets no cap here."""
    scores = RowFile(path, {"model": caller.model.name, "prompt": digest(guide)}, "qid", adopt=True)
    waiting = [(n, each) for n, each in enumerate(asked, 1) if each.key not in scores.rows]
    tasks = (((n, each), guide.task(each.question)) for n, each in waiting)
    for done, ((number, each), outcome) in enumerate(caller.many(tasks), 1):
        if isinstance(outcome, CallError):
            _LOG.warning("No visual budget for %s (%s), so max_images applies.", each.key, outcome)
        else:
            row = {"question_index": number, "qid": each.id, "query": each.question}
            said = {"model_raw_output": outcome[1], "model": caller.model.name}
            scores.add([row | {"score": str(outcome[0])} | said])
        progress("Setting visual budgets", done, len(waiting))
    return caps_from_file(path, asked)
