"""Pool the documents of some questions into one corpus."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gfmrag.evaluate.releases import files
from gfmrag.records import Table


@dataclass(frozen=True, slots=True)
class Entry:
    """A document of a release. `name` is the id it would like, or empty if it has none."""

    name: str
    title: str
    text: str
    table: Table | None = None

    @property
    def digest(self) -> str:
        """Equal for copies of a document, even if their spacing differs."""
        content = "\n".join((self.name, self.title, "".join(self.text.split())))
        return hashlib.sha256(content.encode()).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class Example:
    """A question, with no `gold` if the release does not settle which documents it needs.

    Questions of one `group` have the same documents, so they are never split between sets.
    """

    id: str
    question: str
    answers: tuple[str, ...]
    type: str
    gold: tuple[Entry, ...]
    documents: tuple[Entry, ...]
    group: str


def pooled(examples: Iterable[Example]) -> dict[str, Entry]:
    """Return the gold and distractor documents of the examples, by digest."""
    return {entry.digest: entry for example in examples for entry in example.documents}


@dataclass(frozen=True, slots=True)
class RetrievalSet:
    """Questions, and their corpus by digest. Without titles, the ids hide them too."""

    examples: Sequence[Example]
    corpus: dict[str, Entry]
    split: str = "test"
    titled: bool = True

    def write(self, base: Path) -> dict[str, Any]:
        """Write the raw layout, and return its counts."""
        ids: dict[str, str] = {}
        texts: dict[str, str] = {}
        media = []
        # In order of digest, a document's place says nothing of the questions that need it.
        for digest, entry in sorted(self.corpus.items()):
            name, title = (entry.name, entry.title) if self.titled else ("", "")
            ids[digest] = id_ = f"{name}#{digest}" if name in texts else name or digest
            texts[id_] = f"{title}\n{entry.text}"
            if table := entry.table:
                record = {"name": table.name, "schema": table.columns, "rows": table.rows}
                media.append(files.media_record(id_, title, table={"table_id": id_} | record))
        rows = [
            files.question_row(e.id, e.question, e.answers, (ids[g.digest] for g in e.gold))
            | {"type": e.type}
            for e in self.examples
        ]
        return files.write_raw(base, texts, media or None, **{self.split: rows})
