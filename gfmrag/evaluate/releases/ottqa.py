"""OTT-QA (Chen et al., 2021): questions about a table and the passages that it links."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import BaseModel, Field

from gfmrag.evaluate.releases import files
from gfmrag.evaluate.releases.pool import Entry, Example
from gfmrag.readers.datasets.raw import Text
from gfmrag.readers.files import read_json, validated
from gfmrag.records import Table

_TITLE = "OTT-QA"
_TABLES = "OTT-QA's tables, in which each cell is its text and a list of links"
_PASSAGES = "an object from link to passage"


class _Question(BaseModel):
    question_id: str
    question: str
    table_id: str
    answer: Text = Field(alias="answer-text")
    places: list[tuple[Text, Any, str | None, Literal["table", "passage"]]] = Field(
        alias="answer-node"
    )
    """Wherever the answer's text occurs: a cell, or the passage that a cell links."""

    def example(self, documents: tuple[Entry, ...]) -> Example:
        """`documents` is the table and then its passages, or nothing if it is absent."""
        by_name = {entry.name: entry for entry in documents}
        holders = {link if kind == "passage" else self.table_id for *_, link, kind in self.places}
        gold: tuple[Entry, ...] = ()
        # The places were found by matching text, so several documents leave the right one open.
        if len(holders) == 1 and (holder := by_name.get(holders.pop() or "")):
            gold = tuple(dict.fromkeys((documents[0], holder)))
        type_ = "table+passage" if len(gold) > 1 else "table"
        return Example(
            self.question_id, self.question, (self.answer,), type_, gold, documents, self.table_id
        )


class _Table(BaseModel):
    title: str
    section_title: Text = ""
    header: list[tuple[Text, list[str]]]
    data: list[list[tuple[Text, list[str]]]]

    @property
    def links(self) -> list[str]:
        return [link for row in (self.header, *self.data) for _, links in row for link in links]

    def entry(self, id_: str) -> Entry:
        columns, *rows = (tuple(text for text, _ in row) for row in (self.header, *self.data))
        table = Table(self.section_title, columns, tuple(rows))
        return Entry(id_, self.title, table.text, table)


class OttQA:
    """A copy of the makers' repository. Tables and passages each come as a folder or one file."""

    def __init__(self, release: Path) -> None:
        self._release = release
        self._passages: dict[str, Entry] = {}

    def read(self, split: str) -> Iterator[Example]:
        path = files.locate(self._release, [f"{split}.traced.json"], ["released_data"], _TITLE)
        documents: dict[str, tuple[Entry, ...]] = {}
        for row in read_json(list[_Question], path, files.LABELLED.format(_TITLE, split)):
            if row.table_id not in documents:
                documents[row.table_id] = self._documents(row.table_id)
            yield row.example(documents[row.table_id])

    def enlarged(self, corpus: dict[str, Entry], size: int, seed: int) -> dict[str, Entry]:
        """Add other tables, each with its passages, until there are `size` documents."""
        larger = dict(corpus)
        for id_ in Random(seed).sample(sorted(self._tables), len(self._tables)):
            if len(larger) >= size:
                break
            larger |= self.with_passages([id_])
        return larger

    def with_passages(self, tables: Iterable[str]) -> dict[str, Entry]:
        """Return the tables of these ids and the passages that they link, by digest."""
        return {entry.digest: entry for id_ in tables for entry in self._documents(id_)}

    def _documents(self, id_: str) -> tuple[Entry, ...]:
        if (found := self._tables.get(id_)) is None:
            return ()
        if isinstance(found, Path):
            table = read_json(_Table, found, _TABLES)
        else:
            table = validated(_Table, found, self._table_path, _TABLES)
        texts = self._linked(id_, table)
        passages = (self._passage(link, text) for link, text in texts.items() if text.strip())
        return table.entry(id_), *passages

    def _linked(self, id_: str, table: _Table) -> dict[str, str]:
        if not self._passage_path.is_dir():
            return {link: self._all_passages.get(link, "") for link in table.links}
        path = self._passage_path / f"{id_}.json"
        return read_json(dict[str, str], path, _PASSAGES) if path.exists() else {}

    def _passage(self, link: str, text: str) -> Entry:
        """A page is one document, even if two tables come with different copies of it."""
        title = unquote(link.removeprefix("/wiki/")).replace("_", " ")
        return self._passages.setdefault(link, Entry(link, title, text.strip()))

    @cached_property
    def _table_path(self) -> Path:
        names = ["traindev_tables_tok", "traindev_tables.json"]
        return files.locate(self._release, names, ["data"], _TITLE)

    @cached_property
    def _passage_path(self) -> Path:
        names = ["traindev_request_tok", "all_passages.json"]
        return files.locate(self._release, names, ["data"], _TITLE)

    @cached_property
    def _tables(self) -> dict[str, Any]:
        """Each table's file, or else its record, by id."""
        if self._table_path.is_dir():
            return {path.stem: path for path in self._table_path.glob("*.json")}
        return read_json(dict[str, dict[str, Any]], self._table_path, _TABLES)

    @cached_property
    def _all_passages(self) -> dict[str, str]:
        return read_json(dict[str, str], self._passage_path, _PASSAGES)
