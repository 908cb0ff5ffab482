"""The questions of a dataset, with all their fields, and the entities that they name."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from gfmrag.errors import InputError
from gfmrag.graph.ragged import distinct
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_records, validated
from gfmrag.retrieve.foundation.entity_graph import LinkedGraph, question_entities
from gfmrag.retrieve.query.activation import Activation
from gfmrag.retrieve.searcher import Request, Searcher


class QuestionImage(BaseModel):
    model_config = ConfigDict(extra="allow")

    filename: str
    relative_path: str = ""
    absolute_path: str = ""


class Asked(BaseModel):
    """A row of test.json. `answer` may be anything, such as the index of a choice."""

    id: int | str
    question: str
    answer: Any = ""
    answer_aliases: Listed[Text] = []
    answers: Any = None
    supporting_facts: Listed[Text] = []
    question_entities: list[Text] | None = None
    choices: Listed[Text] = []
    question_images: Listed[QuestionImage] = []
    question_image_captions: Listed[Text] = []
    skill: Text = ""

    @property
    def key(self) -> str:
        return str(self.id)

    @property
    def query(self) -> str:
        """What is searched for: the question, with its choices if it has any."""
        return " ".join([self.question, *self.choices])

    @property
    def aliases(self) -> list[str]:
        """Some datasets list all the items of an answer in `answers`."""
        listed = self.answers if isinstance(self.answers, list) else []
        return self.answer_aliases or [item for item in listed[1:] if isinstance(item, str)]


def read_asked(path: Path) -> list[Asked]:
    """A row with no id takes its position."""
    read_questions(path)  # refuses what cannot be searched for
    rows = [{"id": at} | row for at, row in enumerate(read_records(path))]
    asked = validated(list[Asked], rows, path, 'objects with an "id" and a "question"')
    ((id_, count),) = Counter(each.key for each in asked).most_common(1)
    if count > 1:
        raise InputError(f"{count} questions in {path} have the id {id_!r}. Give each its own.")
    return asked


def linked_names(searcher: Searcher, linked: LinkedGraph, texts: Sequence[str]) -> list[str]:
    """Return the entities that some texts name. One that names none takes its best flat hit's."""
    prepared = (searcher.prepare(Request(text, activation=Activation())) for text in texts)
    found = [question_entities(each, linked, searcher.view.graph)[0] for each in prepared]
    return [linked.graph.names[entity] for entity in distinct(np.concatenate(found))]
