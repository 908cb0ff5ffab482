"""Give tables the plain names and the typed columns that a query is written against."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, zip_longest
from math import isclose

import regex

from gfmrag.answer.sql.gathering import WholeTable
from gfmrag.answer.sql.values import Typed, is_blank, typed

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
_TOTAL = regex.compile(r"(?i)\W*(?:grand |sub-? ?)?totals?\b")
_ROUNDING = 0.002


@dataclass(frozen=True, slots=True)
class Relation:
    """A table as SQL sees it. `notes` say where that differs from the file in a way that counts."""

    name: str
    columns: dict[str, Typed]
    origin: WholeTable
    notes: tuple[str, ...]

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
    table, columns = whole.table, dict[str, Typed]()
    notes = [f"The filter left out some rows of {whole.name}."] * whole.is_filtered
    for header, *cells in zip_longest(table.columns, *table.rows, fillvalue=""):
        own = identifier(header, "column", list(columns))
        columns[own] = column = typed(cells)
        pairs = zip(cells, column.values, strict=True)
        if any(value is None and not is_blank(cell) for cell, value in pairs):
            written = Typed("text", tuple(cell or None for cell in cells))  # such as "Retired"
            columns[identifier(f"{own} text", "column", list(columns))] = written
        if column.is_guess:
            notes.append(f"The dates in {header or own} were read with the month first.")
    if totals := _total_rows(table.rows, list(columns.values())):
        notes.append(f"Rows of {whole.name} that total the others were left out of the query.")
        for own, column in columns.items():
            kept = (value for at, value in enumerate(column.values) if at not in totals)
            columns[own] = replace(column, values=tuple(kept))
    return Relation(name, columns, whole, tuple(notes))


def _total_rows(rows: Sequence[Sequence[str]], columns: Sequence[Typed]) -> set[int]:
    """Find the rows that would count twice: called a total, and the sum of rows above them."""
    totals: set[int] = set()
    numeric = [column.values for column in columns if column.kind == "number"]
    overall, since = [0.0] * len(numeric), [0.0] * len(numeric)
    added = 0
    for at, row in enumerate(rows):
        values = [own if isinstance(own := each[at], int | float) else 0 for each in numeric]
        is_total = (
            added > 1
            and any(map(_TOTAL.match, row[:3]))
            and any(
                value and isclose(value, total, rel_tol=_ROUNDING)
                for sums in (overall, since)
                for value, total in zip(values, sums, strict=True)
            )
        )
        if is_total:
            totals.add(at)
            since = [0.0] * len(numeric)
        else:
            added += 1
            overall, since = (
                [total + value for total, value in zip(sums, values, strict=True)]
                for sums in (overall, since)
            )
    return totals
