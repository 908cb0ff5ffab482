"""Mend or refuse the queries that SQLite would run without complaint, to a wrong result."""

from collections.abc import Sequence

import regex

from gfmrag.answer.sql.running import QueryError
from gfmrag.answer.sql.schema import Relation
from gfmrag.answer.sql.values import read_date, read_figure

_TOKEN = regex.compile(
    r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\w+|[<>!=]=|<>|\s+|.""", regex.DOTALL
)
_ORDERING = frozenset(("<", ">", "<=", ">=", "between"))
_COMPARING = _ORDERING | {"=", "==", "!=", "<>", "in"}
_ADDING = frozenset(("sum", "avg", "total"))
_ROUNDING_DOWN = regex.compile(r"\s*(\d+)\s*\)?\s*\*\s*\1\b")
"""As in year / 10 * 10, which means to drop the remainder."""


def mended(sql: str, tables: Sequence[Relation]) -> str:
    """Write values as their columns hold them, and make division exact.

    To SQLite, any number is less than '1,200', 1 / 2 is 0, and a misspelt "column" is a string.
    """
    kinds: dict[str, set[str]] = {}
    for table in tables:
        for name, column in table.columns.items():
            kinds.setdefault(name, set()).add(column.kind)
    tokens = _TOKEN.findall(sql.strip().rstrip("; \n"))
    words = [(at, token.strip('"`').lower()) for at, token in enumerate(tokens) if token.strip()]
    compared = ""  # the kind of the column with which the values that follow are compared
    for place, (at, word) in enumerate(words):
        token, before = tokens[at], [own for _, own in words[max(place - 2, 0) : place]]
        if token[0] == "'" or (token[0] == '"' and compared and word not in kinds):
            tokens[at] = _literal(token[1:-1].replace("''", "'"), compared) if token[1:] else token
        elif word in _COMPARING and before:
            own = kinds.get(before[0] if before[-1] == "not" else before[-1], set())
            compared = min(own) if len(own) == 1 else ""
        elif word.isdecimal() and compared in ("text", "date") and before[-1] in _COMPARING:
            if compared == "date" or before[-1] in _ORDERING:
                raise QueryError(f"it compares {before[0]}, which has no numbers, with a number")
        elif word not in ("(", ",", "and"):
            compared = ""
            is_added = len(before) == 2 and before[0] in _ADDING and before[1] == "("
            is_alone = [own for _, own in words[place + 1 : place + 2]] == [")"]
            if is_added and is_alone and "number" not in kinds.get(word, {"number"}):
                raise QueryError(f"it adds up {word}, which has no numbers of one unit")
            if token[0] == '"' and token[1:]:
                tokens[at] = f"`{token[1:-1].replace('`', '``')}`"
            elif token == "/" and not _ROUNDING_DOWN.match("".join(tokens[at + 1 :])):
                tokens[at] = "* 1.0 /"
    return "".join(tokens)


def absent_value(sql: str, tables: Sequence[Relation]) -> str | None:
    """Return a text that the query wants cells to equal, and that no cell does."""
    columns = [column for table in tables for column in table.columns.values()]
    cells = {str(value).lower() for column in columns for value in set(column.values)}
    wanted = regex.findall(r"(?<![<>!])=\s*'((?:[^']|'')*)'", sql)
    return next((each for each in wanted if each.replace("''", "'").lower() not in cells), None)


def _literal(text: str, kind: str) -> str:
    if kind == "number":
        if not (figure := read_figure(text)):
            raise QueryError(f"it compares numbers with {text!r}")
        return str(figure[0])
    text = (kind == "date" and read_date(text)) or text
    return "'" + text.replace("'", "''") + "'"
