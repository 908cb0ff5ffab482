"""Read the rows of prediction.jsonl."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from gfmrag.errors import InputError
from gfmrag.readers.datasets.raw import Listed, Text
from gfmrag.readers.files import read_records, validated
from gfmrag.records import Chain, Origin, Step


class Link(BaseModel, extra="allow"):
    doc_a: Text
    doc_b: Text


class Retrieved(BaseModel):
    id: Text = Field(alias="title")
    score: float = 0.0
    path_relation_global_links: Listed[Link] = []


class _Step(BaseModel):
    from_: str = Field(alias="from")
    relation: str
    to: str
    document: str
    origin: Origin
    quote: str | None
    source: str
    place: str | None
    reverse: bool
    page: int | None = None


class _Path(BaseModel):
    score: float
    steps: list[_Step]


class Prediction(BaseModel):
    """A row of prediction.jsonl. DualG-MRAG's own have no `paths` and no `quotation`."""

    id: int | str
    question: str
    answer: Any = ""
    answer_aliases: Listed[Text] = []
    supporting_facts: Listed[Text] = []
    response: Text = ""
    retrieved_docs: list[Retrieved]
    paths: Listed[_Path] = []
    quotation: str | None = None

    @property
    def answers(self) -> list[str]:
        given = self.answer if isinstance(self.answer, list) else [self.answer]
        return [str(each) for each in (*given, *self.answer_aliases) if each not in (None, "")]

    @property
    def links(self) -> list[Link]:
        return next((each.path_relation_global_links for each in self.retrieved_docs), [])

    @property
    def chains(self) -> list[Chain]:
        return [
            Chain(path.score, tuple(Step(**dict(s)) for s in path.steps)) for path in self.paths
        ]

    def recall(self, k: int) -> float:
        """Return the share of the gold documents among the first k, in any case; 0 with none."""
        gold = {id_.lower() for id_ in self.supporting_facts}
        return len(gold & {d.id.lower() for d in self.retrieved_docs[:k]}) / max(len(gold), 1)


def read_predictions(path: Path) -> list[Prediction]:
    """Give one row for each id."""
    expected = 'rows with "id", "question" and "retrieved_docs"'
    if not (rows := validated(list[Prediction], read_records(path), path, expected)):
        raise InputError(f"{path} is empty. It must hold {expected}.")
    return list({row.id: row for row in rows}.values())
