"""Questions with the places that answer them, and the grading of a candidate against those."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.passages import Passages
from gfmrag.evaluate.answers import has_answer
from gfmrag.records import Document, Hit, Question
from gfmrag.store.view import View
from gfmrag.text.words import terms_of

WRONG, RIGHT, PROVEN = range(3)
"""A right candidate is proven if its hops pass just the documents that the question needs."""
_TELLING_CHARACTERS = 5
_MOST_GOLD = 6


@dataclass(frozen=True, slots=True)
class Place:
    """Words that answer, in a file or in a dataset's document. A cell has a `row` by another."""

    file: str
    quote: str
    row: str = ""

    def is_in(self, document: Document | Hit) -> bool:
        return _is_from(document, self.file) and has_answer(document.text, self.quote)


@dataclass(frozen=True, slots=True)
class Lesson:
    """A question with no `places` has no answer. A comparison has one for each side.

    An open question, which many sentences may bear on, has no short `answer`.
    """

    question: str
    places: tuple[Place, ...] = ()
    answer: str = ""
    via: tuple[str, ...] = ()
    is_comparison: bool = False

    def grade(self, candidate: Candidate, passages: Passages) -> int:
        statement, span = candidate.statement, candidate.approach.span
        document = passages.documents[passages.owner(span)]
        row = "" if statement.column is None else passages.text(span)
        is_right = any(
            _is_from(document, place.file)
            and place.row in row
            and any(has_answer(statement.text, words) for words in (place.quote, self._telling))
            for place in self.places
        )
        passed = [passages.documents[passages.owner(hop.span)] for hop in candidate.approach.hops]
        via = [file for file in self.via if not _is_from(document, file)]
        is_proven = len(passed) == len(via) and all(
            any(_is_from(d, f) for d in passed) for f in via
        )
        return (PROVEN if is_proven else RIGHT) if is_right else WRONG

    @property
    def _telling(self) -> str:
        """The answer, if a sentence that has it is unlikely to do so by chance."""
        is_given = has_answer(self.question, self.answer)
        return self.answer * (len(self.answer) >= _TELLING_CHARACTERS and not is_given)


def written_lessons(path: Path) -> list[Lesson]:
    """Read a questions.jsonl of data/training."""
    return [
        Lesson(
            row["question"],
            tuple(Place(**each) for each in row.get("evidence", ())),
            str(row.get("answer") or ""),
            tuple(row.get("via", ())),
            row["type"] == "compare",
        )
        for row in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    ]


def dataset_lessons(path: Path, count: int) -> list[Lesson]:
    """Take questions of a train.json whose answers are words of their gold documents."""
    rows = [
        row
        for row in json.loads(path.read_bytes())
        if row["answer"].casefold() not in ("yes", "no")
        and not has_answer(row["question"], row["answer"])
    ]
    return [
        Lesson(
            row["question"],
            tuple(Place(id_, row["answer"]) for id_ in row["supporting_facts"]),
            row["answer"],
            tuple(row["supporting_facts"]),
        )
        for row in Random(0).sample(rows, min(count, len(rows)))
    ]


def as_questions(lessons: Sequence[Lesson], view: View) -> list[Question]:
    """Name the documents that each needs. Of an earlier hop, only the file is known, so take the
    document of it that has most of the question's words."""
    sources, questions = view.sources(), []

    @cache
    def documents(file: str) -> list[Document]:
        ending = f"/{file.rpartition('.')[0]}"
        own = (n for n, name in enumerate(sources) if name.rpartition(".")[0].endswith(ending))
        return [*map(view.document, own)]

    for lesson in lessons:
        gold = [
            d for p in lesson.places for d in documents(p.file) if p.is_in(d) and p.row in d.text
        ]
        terms = terms_of(lesson.question)
        for own in filter(None, map(documents, lesson.via if gold else ())):
            gold.append(max(own, key=lambda d: len(terms & terms_of(d.content))))
        if 0 < len(ids := tuple(dict.fromkeys(d.id for d in gold))) <= _MOST_GOLD:
            questions.append(Question(lesson.question, ids))
    return questions


def _is_from(document: Document | Hit, file: str) -> bool:
    """A picture's source is not the file that holds its caption, but has the same stem."""
    stem = file.rpartition(".")[0] or file
    return document.id == file or document.source.rpartition(".")[0].endswith(f"/{stem}")
