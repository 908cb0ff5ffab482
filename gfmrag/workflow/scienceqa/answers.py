"""ScienceQA's answers, with and without the top document, and the judge between the two."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gfmrag.answer.choices import judge_task, letter_of, lettered, read_letter
from gfmrag.answer.templates import Shown, Template
from gfmrag.errors import InputError
from gfmrag.evaluate.buckets import accuracy, buckets, by_bucket
from gfmrag.evaluate.releases.scienceqa import MAIN_PICTURE, Problem
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Picture
from gfmrag.readers.datasets.raw import Text
from gfmrag.workflow.common.questions import Asked
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.stage3.macro_scores import base

_LOG = logging.getLogger(__name__)


class Merged(Asked):
    top1_doc_id: str | None = None
    top1_doc_content: Text


class Answered(Asked):
    response: Text

    @property
    def index(self) -> int:
        return read_letter(self.response, len(self.choices))


@dataclass(frozen=True, slots=True)
class Examiner:
    """`image_root` holds SPLIT/ID/image.png. Without it, pictures are where the rows say."""

    caller: Caller
    problems: Mapping[str, Problem]
    image_root: Path | None
    max_tokens: int

    def answer(self, rows: Sequence[Merged], template: Template, zeroshot: bool) -> Iterator[Row]:
        """Yield rows as they are finished. A question that the model fails on is left out."""

        def task(row: Merged) -> Task[str]:
            names = ", ".join(image.filename for image in row.question_images) or "none"
            slots = {
                "question": row.question,
                "choices": lettered(row.choices),
                "image_names": names,
            }
            shown = [] if zeroshot else [Shown("doc1", row.top1_doc_id or "", row.top1_doc_content)]
            return template.task(slots, shown, [*self._pictures(row)[0].values()], self.max_tokens)

        for row, reply in self.caller.many((row, task(row)) for row in rows):
            if isinstance(reply, CallError):
                _LOG.warning("No answer to %s: %s", row.id, reply)
                continue
            index = read_letter(reply, len(row.choices))
            yield (
                base(row)
                | buckets(self.problems.get(row.key))
                | {
                    "response": reply,
                    "parsed_letter": letter_of(index),
                    "parsed_index": index,
                    "is_correct": index == row.answer,
                    "top1_doc_id": None if zeroshot else row.top1_doc_id,
                    "top1_doc_content": "" if zeroshot else row.top1_doc_content,
                    "question_images": [image.model_dump() for image in row.question_images],
                }
            )

    def agreed(self, direct: Answered, rag: Answered) -> Row:
        """Where the two letters agree, they stand. The gold only names the outcome."""
        source = "auto_both_correct" if rag.index == rag.answer else "auto_both_wrong"
        return self._verdict(direct, rag, rag.index, source)

    def judge(
        self, pairs: Sequence[tuple[Answered, Answered]], captions: Mapping[str, str]
    ) -> Iterator[Row]:
        """Have the model decide between replies that differ. No verdict counts as wrong."""

        def tasks() -> Iterator[tuple[tuple[Answered, Answered, Row], Task[str]]]:
            for direct, rag in pairs:
                found, missing = self._pictures(rag)
                replies = direct.response, rag.response
                task = judge_task(
                    rag.question, rag.choices, replies, [*found.values()], self.max_tokens
                )
                given = {
                    "judge_prompt": task.prompt.parts[-1],
                    "question_images": [image.model_dump() for image in rag.question_images],
                    "attached_image_paths": list(found),
                    "missing_image_paths": missing,
                    "question_image_caption": captions.get(rag.key, ""),
                }
                yield (direct, rag, given), task

        for (direct, rag, given), reply in self.caller.many(tasks()):
            if isinstance(reply, CallError):
                _LOG.warning("No verdict on %s: %s", rag.id, reply)
                continue
            index = read_letter(reply, len(rag.choices), last=True)
            sources = {direct.index: "matches_direct", rag.index: "matches_rag", -1: "unparsed"}
            source = f"judge_{sources.get(index, 'new_letter')}"
            yield (
                self._verdict(direct, rag, index, source)
                | given
                | {
                    "needs_judge": True,
                    "judge_response": reply,
                    "judge_decision_letter": letter_of(index),
                    "judge_decision_index": index,
                    "judge_attempts": 1,
                }
            )

    def _verdict(self, direct: Answered, rag: Answered, index: int, source: str) -> Row:
        row = base(rag) | buckets(self.problems.get(rag.key))
        for name, each in (("direct", direct), ("rag", rag)):
            row[f"{name}_response"] = each.response
            row[f"{name}_parsed_letter"] = letter_of(each.index)
            row[f"{name}_is_correct"] = each.index == rag.answer
        return row | {
            "needs_judge": False,
            "judge_prompt": "",
            "judge_response": "",
            "judge_decision_letter": None,
            "judge_decision_index": -1,
            "judge_error": None,
            "judge_attempts": 0,
            "final_source": source,
            "final_decision_letter": letter_of(index),
            "final_decision_index": index,
            "final_is_correct": index == rag.answer,
        }

    def check_pictures(self, rows: Iterable[Asked]) -> None:
        paths = [path for row in rows for path in self._paths(row)]
        if paths and not any(Path(path).is_file() for path in paths):
            raise InputError(
                f"None of the questions' pictures, such as {paths[0]}, is there. Give the folder "
                "that holds SPLIT/ID/image.png as --image-root."
            )

    def _paths(self, row: Asked) -> list[str]:
        images, problem, root = row.question_images, self.problems.get(row.key), self.image_root
        if not images and root and problem and problem.image:  # the original's answers list none
            return [str(root / problem.split / row.key / MAIN_PICTURE)]
        return [str(root / each.relative_path) if root else each.absolute_path for each in images]

    def _pictures(self, row: Asked) -> tuple[dict[str, Picture], list[str]]:
        """Return the question's pictures by path, and the paths of those that cannot be read."""
        found, missing = {}, []
        for path in self._paths(row):
            try:
                found[path] = Picture.load(path, self.caller.model.picture_side)
            except InputError as error:
                _LOG.warning("Question %s goes without a picture. %s", row.id, error)
                missing.append(path)
        return found, missing


def answer_summary(rows: Sequence[Row]) -> Row:
    rows = _labelled(rows)
    return accuracy([row["is_correct"] for row in rows]) | by_bucket(rows, "is_correct")


def judge_summary(rows: Sequence[Row]) -> Row:
    every, rows = rows, _labelled(rows)

    def share(*marks: str) -> float:
        return float(accuracy([any(row[mark] for mark in marks) for row in rows])["accuracy"])

    sources = Counter(row["final_source"] for row in every)
    return {
        "total": len(every),
        **{f"{name}_accuracy": share(f"{name}_is_correct") for name in ("direct", "rag", "final")},
        "oracle_or_accuracy": share("direct_is_correct", "rag_is_correct"),
        "judge_done_count": sum(row["needs_judge"] for row in rows),
        "judge_failed_parse_count": sources["judge_unparsed"],
        "final_source_counts": dict(sources),
        **by_bucket(rows, "final_is_correct"),
    }


def _labelled(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row["answer_letter"]]
