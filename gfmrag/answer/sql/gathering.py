"""Find the whole tables that a question's hits belong to, if it asks for work on their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import regex

from gfmrag.answer.reader.asked import read_asked
from gfmrag.errors import NotFoundError
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Table
from gfmrag.retrieve.query.parsing import parse_question
from gfmrag.store.view import View

MOST_TABLES = 3
MOST_CELLS = 1_000_000

_BOUND_OR_AMOUNT = regex.compile(
    r"(?i)\b(?:over|under|above|below|between|than|exceed\w*) \p{Sc}?\d|\bhow much\b"
)


@dataclass(frozen=True, slots=True)
class WholeTable:
    """All the rows of a table that the search may see, and the best hit among its runs.

    A table of more than `MOST_CELLS` is not read to its end, and `is_too_large`.
    """

    hit: Document
    table: Table
    is_filtered: bool = False
    is_too_large: bool = False

    @property
    def name(self) -> str:
        return self.table.name or self.hit.title or self.hit.source


def tables_to_query(question: str, hits: Sequence[Document], view: View) -> list[WholeTable]:
    """Return the hits' tables, best first, if the best hit is one and arithmetic may be needed.

    "How many days of leave do I get?" is no count of rows just because some hit is a table.
    """
    if not (hits and hits[0].tables and _may_need_arithmetic(question, view)):
        return []
    found: list[WholeTable] = []
    seen: set[str] = set()
    for hit in hits:
        if not hit.tables or hit.id in seen or len(found) >= MOST_TABLES:
            continue
        if len(hit.tables) > 1 or not hit.is_part:
            found += (WholeTable(hit, table) for table in hit.tables)
            continue
        runs, is_too_large = _runs(hit, view)
        seen.update(run.id for run in runs)
        allowed = _allowed(runs, view)
        rows = tuple(row for run in allowed for row in run.tables[0].rows)
        table = replace(hit.tables[0], rows=rows)
        found.append(WholeTable(hit, table, len(allowed) < len(runs), is_too_large))
    return [each for each in found[:MOST_TABLES] if each.table.rows]


def _may_need_arithmetic(question: str, view: View) -> bool:
    asked = read_asked(parse_question(question, view.graph, word_table()))
    return asked.has_operator or bool(_BOUND_OR_AMOUNT.search(question))


def _runs(hit: Document, view: View) -> tuple[list[Document], bool]:
    """Return the runs of the hit's table in order, and whether there were too many to read."""
    before: list[Document] = []
    after: list[Document] = []
    cells = _cells(hit)
    for way, runs in ((-1, before), (1, after)):
        for run in _runs_beyond(hit, view, way):
            runs.append(run)
            if (cells := cells + _cells(run)) > MOST_CELLS:
                break
    return [*before[::-1], hit, *after], cells > MOST_CELLS


def _runs_beyond(hit: Document, view: View, way: int) -> Iterator[Document]:
    """Yield the runs that follow, or with a `way` of -1 precede, whatever the filter says.

    A filter may leave out a run in the middle, which must not be taken for the table's end.
    """
    own = hit.id.removeprefix(f"{hit.source}#")
    for number in count(int(own) + way, way) if own.isdecimal() else ():
        try:
            run = view.document_with(f"{hit.source}#{number}")
        except NotFoundError:
            return
        if _header(run) != _header(hit):
            return
        yield run


def _allowed(runs: list[Document], view: View) -> list[Document]:
    numbers = view.numbers(run.id for run in runs).tolist()
    if len(numbers) == len(runs):
        return runs
    ids = {view.document(number).id for number in numbers}
    return [run for run in runs if run.id in ids]


def _header(run: Document) -> tuple[tuple[str, ...], list[Table]]:
    """Two sections of a file may each have a table with the same columns."""
    return run.headings, [replace(table, rows=()) for table in run.tables]


def _cells(run: Document) -> int:
    return sum(map(len, run.tables[0].rows))
