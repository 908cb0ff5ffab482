"""Give tables the plain names and the typed columns that a query is written against."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, zip_longest

import regex

from gfmrag.answer.sql.gathering import WholeTable
from gfmrag.answer.sql.summaries import summary_rows
from gfmrag.text.values import Typed, is_blank, typed

_NAME_CHARACTERS, _NAME_WORDS = 40, 3
_RESERVED = frozenset(
    """add all alter and as autoincrement between by case cast check collate commit constraint
    create cross current_date current_time current_timestamp default deferrable delete distinct drop
    else escape except exists false foreign from full group having if in index inner insert
    intersect into is isnull join left limit natural not nothing notnull null oid on or order outer
    primary raise references returning right rowid select set table then to transaction true union
    unique update using values when where with""".split()  # noqa: SIM905
)
_SIGNS = {"%": " percent ", "#": " number "}
_DECIMAL_COMMA = regex.compile(r"[-\p{Sc} ]*\d[\d.]*,\d\d ?[\p{Sc}%]?")
_SAMPLED_ROWS = 200
_NOTED_ROWS, _NOTED_CHARACTERS = 4, 40


@dataclass(frozen=True, slots=True)
class Relation:
    """A table as SQL sees it. `notes` say where that differs from the file in a way that counts.

    `column_notes` say the same of each column, and matter only to a query that reads it.
    """

    name: str
    columns: dict[str, Typed]
    origin: WholeTable
    notes: tuple[str, ...]
    column_notes: dict[str, tuple[str, ...]]

    @property
    def size(self) -> int:
        return len(next(iter(self.columns.values())).values)


def relations(tables: Sequence[WholeTable]) -> list[Relation]:
    made: list[Relation] = []
    for whole in tables:
        name = identifier(_opening(whole.name), "t", [each.name for each in made])
        made.append(_relation(name, whole))
    return made


def identifier(text: str, default: str, taken: Sequence[str]) -> str:
    """Return a name that needs no quotes, so that no header can end the statement that it is in."""
    text = unicodedata.normalize("NFKD", text.translate(str.maketrans(_SIGNS))).casefold()
    text = unicodedata.normalize("NFC", regex.sub(r"(?<=\p{Latin})\p{M}+", "", text))
    name = "_".join(regex.findall(r"[\p{L}\p{M}0-9]+", text))[:_NAME_CHARACTERS].rstrip("_")
    if not name[:1].isalpha() or name.startswith(("sqlite_", "pragma_")):
        name = f"{default}_{name}".rstrip("_")
    name += "_" * (name in _RESERVED)
    numbered = (name, *(f"{name}_{n}" for n in range(2, len(taken) + 2)))
    return next(each for each in numbered if each not in taken)


def _opening(name: str) -> str:
    """A model must write a table's name, often twice, so a long one keeps its first words."""
    words = regex.findall(r"[\p{L}\p{M}0-9]+", name)
    return " ".join([*dropwhile(str.isdecimal, words)][:_NAME_WORDS] or words)


def _relation(name: str, whole: WholeTable) -> Relation:
    headers, rows = whole.table.columns, whole.table.rows
    notes = [f"The filter left out some rows of {whole.name}."] * whole.is_filtered
    read = _read(headers, rows)
    left_out, kept = summary_rows(rows, [column for _, _, column in read])
    if left_out:
        named = _listed(list(left_out.values()))
        notes.append(
            f"Rows of {whole.name} that total the others, or are footers, were left out: {named}."
        )
        read = _read(headers, [row for at, row in enumerate(rows) if at not in left_out])
    if kept:
        notes.append(
            f"Rows of {whole.name} that may be summaries were counted as data: {_listed(kept)}."
        )
    columns, column_notes = dict[str, Typed](), dict[str, tuple[str, ...]]()
    for header, cells, column in read:
        columns[own := identifier(header, "column", list(columns))] = column
        pairs = zip(cells, column.values, strict=True)
        unread = [cell for cell, value in pairs if value is None and not is_blank(cell)]
        column_notes[own] = tuple(_notes(header or own, column, unread))
        if unread:
            written = Typed("text", tuple(cell or None for cell in cells))  # such as "Retired"
            columns[identifier(f"{own} text", "column", list(columns))] = written
    return Relation(name, columns, whole, tuple(notes), column_notes)


def _read(
    headers: Sequence[str], rows: Sequence[Sequence[str]]
) -> list[tuple[str, list[str], Typed]]:
    """Return each column's header, cells and values."""
    commas = any(_DECIMAL_COMMA.fullmatch(cell) for row in rows[:_SAMPLED_ROWS] for cell in row)
    columns = zip_longest(headers, *rows, fillvalue="")
    return [(header, cells, typed(cells, commas)) for header, *cells in columns]


def _notes(header: str, column: Typed, unread: Sequence[str]) -> Iterator[str]:
    if column.is_guess:
        yield f"The dates in {header} were read with the month first."
    if column.doubt:
        yield f"In {header}, {column.doubt}."
    if unread:
        yield (
            f"{len(unread):,} of the cells in {header} could not be read as {column.kind}s, "
            f"and counted as blank: {_listed(unread)}."
        )


def _listed(texts: Sequence[str]) -> str:
    names = [
        f'"{t[:_NOTED_CHARACTERS]}"' if t else "one with no label" for t in dict.fromkeys(texts)
    ]
    return ", ".join(names[:_NOTED_ROWS]) + " and others" * (len(names) > _NOTED_ROWS)
