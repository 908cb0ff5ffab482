"""Files of trajectories, and of the questions that a planner is trained on."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from gfmrag.errors import InputError
from gfmrag.plan_records import Lesson, Trajectory
from gfmrag.readers.datasets.questions import questions_file, read_questions
from gfmrag.readers.datasets.raw import Text
from gfmrag.readers.files import read_records, validated

_LONGEST_LINE = 2**24


class _Labels(BaseModel):
    answer: list[Text] | Text = ""
    image: Text = ""


def read_lessons(path: Path) -> list[Lesson]:
    """Read questions with an "answer" or a list of right ones, and an "image" beside the file."""
    path = questions_file(path, "train")
    expected = 'objects whose "answer" is text or a list of texts, and whose "image" is a path'
    questions = read_questions(path)
    rows = validated(list[_Labels], read_records(path), path, expected)
    lessons = []
    for number, (question, row) in enumerate(zip(questions, rows, strict=True), 1):
        given = [row.answer] if isinstance(row.answer, str) else row.answer
        answers = tuple(answer for answer in given if answer.strip())
        if not (answers or question.supporting):
            raise InputError(
                f'Question {number} in {path} has neither an "answer" nor "supporting_facts", so '
                "a plan for it cannot be judged. Give one of them, or take it out."
            )
        image = os.path.realpath(path.parent / row.image) if row.image else None
        if image and not Path(image).is_file():
            raise InputError(f"The picture {image} of question {number} in {path} is missing.")
        lessons.append(Lesson(question.text, question.supporting, answers, image))
    return lessons


def read_trajectories(path: Path) -> list[Trajectory]:
    expected = "trajectories, as gfmrag planner teach and gfmrag ask --trajectory write them"
    return validated(list[Trajectory], read_records(path), path, expected)


def append_trajectories(path: Path, *trajectories: Trajectory) -> None:
    """Add a line for each. With none, only make sure that it could be done."""
    try:
        with path.open("a+b") as file:
            file.seek(0)
            if (first := file.readline(_LONGEST_LINE)) and not _is_trajectory(first):
                raise InputError(f"{path} is not a file of trajectories. Name another file.")
            file.writelines(json.dumps(asdict(each)).encode() + b"\n" for each in trajectories)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Name another file."
        ) from error


def _is_trajectory(line: bytes) -> bool:
    try:
        return bool(TypeAdapter(Trajectory).validate_json(line))
    except ValidationError:
        return False
