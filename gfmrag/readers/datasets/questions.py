"""Files of questions: a JSON list, or JSON Lines."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import Listed, Text, dataset_folder
from gfmrag.readers.files import read_records, validated
from gfmrag.records import Question
from gfmrag.settings import MAX_QUESTION_CHARACTERS


class _Turn(BaseModel):
    role: str
    content: str


class _Row(BaseModel):
    question: str
    supporting_facts: Listed[Text] = []
    type: Text = ""
    answer: object = ""
    answer_aliases: object = ()
    history: Listed[_Turn] = []
    supporting_triples: Listed[tuple[Text, Text, Text]] = []
    image: object = None
    audio: object = None
    video: object = None

    def media(self, folder: Path) -> dict[str, str]:
        given = {"image": self.image, "audio": self.audio, "video": self.video}
        return {
            k: str(folder / name) for k, name in given.items() if name and isinstance(name, str)
        }

    @property
    def answers(self) -> tuple[str, ...] | None:
        """Only `eval` reads them, so one of another form is passed over."""
        if self.answer is None or self.answer == []:
            return ()
        given = (self.answer, self.answer_aliases)
        each = (a for own in given for a in (own if isinstance(own, list) else [own]))
        return (
            tuple(
                str(a).removesuffix(".0") if isinstance(a, float) else str(a)
                for a in each
                if isinstance(a, str | int | float) and a != ""
            )
            or None
        )


def questions_file(path: Path, split: Literal["test", "train"]) -> Path:
    """Return the file itself, or a dataset's split. A lone train.json also serves as its test."""
    if path.is_dir() and (dataset := dataset_folder(path)):
        wanted, train = dataset / "raw" / f"{split}.json", dataset / "raw" / "train.json"
        return train if train.exists() and not wanted.exists() else wanted
    return path


def read_questions(path: Path, split: Literal["test", "train"] = "test") -> list[Question]:
    path = questions_file(path, split)
    values = read_records(path)
    expected = 'objects with a "question", and for scoring a list of ids in "supporting_facts"'
    rows = validated(list[_Row], values, path, expected)
    if not rows:
        raise InputError(f"{path} has no questions. It must hold {expected}.")
    for number, row in enumerate(rows, 1):
        size = len(row.question.strip())
        if size > MAX_QUESTION_CHARACTERS or not (size or row.media(path.parent)):
            raise InputError(
                f"Question {number} in {path} is empty or over {MAX_QUESTION_CHARACTERS:,} "
                "characters. Correct it or take it out."
            )
    return [
        Question(
            r.question,
            tuple(dict.fromkeys(r.supporting_facts)),
            r.type,
            r.answers,
            tuple(map(dict, r.history)),
            tuple(r.supporting_triples),
            r.media(path.parent),
        )
        for r in rows
    ]
