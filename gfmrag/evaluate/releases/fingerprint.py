"""Tell whether two copies of a set hold the same, with no need to have both."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gfmrag.readers.datasets.questions import read_questions
from gfmrag.readers.datasets.raw import read_dataset
from gfmrag.readers.source import Source


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Spacing, the ids of documents and their order have no part in it.

    Attributes:
        labels: a digest of the questions in order, each with the text of its gold documents.
        corpus: a digest of all the documents' texts.
    """

    questions: int
    documents: int
    labels: str
    corpus: str

    @classmethod
    def of(cls, dataset: Path) -> Self:
        documents = read_dataset(Source(dataset, dataset.name, dataset))
        texts = {document.id: _digest([document.content]) for document in documents}
        questions = [
            _digest([question.text, *sorted(texts.get(id_, "") for id_ in question.supporting)])
            for question in read_questions(dataset)
        ]
        return cls(len(questions), len(texts), _digest(questions), _digest(sorted(texts.values())))


def _digest(texts: Iterable[str]) -> str:
    joined = "\n".join("".join(text.split()) for text in texts)
    return hashlib.sha256(joined.encode(errors="surrogatepass")).hexdigest()[:16]
