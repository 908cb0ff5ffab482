"""Mend or refuse the queries that SQLite would run without complaint, to a wrong result."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import regex

from gfmrag.answer.sql.running import QueryError
from gfmrag.answer.sql.schema import Relation
from gfmrag.answer.sql.tokens import Tokens
from gfmrag.text.values import IN_FIGURES, Typed, read_date, read_figure, read_time

Columns = Mapping[str, Typed]

_ORDERING = frozenset(("<", ">", "<=", ">=", "between"))
_COMPARING = _ORDERING | {"=", "==", "!=", "<>", "in"}
_ADDING = frozenset(("sum", "avg", "total"))
_ON_TEXT = frozenset(("||", "like", "glob"))
_ROUNDING_DOWN = regex.compile(r"(\d+) (?:\) )?\* \1\b")
"""As in year / 10 * 10, which means to drop the remainder."""
_ONE_FIELD = regex.compile(r"'%[a-z]'")
_START_OF_DATE = regex.compile(r"\d{4}(?:-\d\d){0,2}")
_LAST_MOMENT = "9999-12-31 23:59:59"
_WILDCARDS = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def mended(sql: str, tables: Sequence[Relation]) -> str:
    """Write values as their columns hold them, make division exact, and sort blank cells last.

    To SQLite, any number is less than '1,200', 1 / 2 is 0, and a misspelt "column" is a string.
    """
    tokens = Tokens(sql)
    columns = _columns(tokens, tables)
    values = {at for n in range(len(tokens.words)) for at in _mend_comparison(tokens, n, columns)}
    for at, word in enumerate(tokens.words):
        if at not in values:
            _mend_token(tokens, at, columns)
        if word in _ADDING and tokens[at + 1] == "(":
            name = tokens[tokens.end_of(at + 1) - 1]
            is_alone = tokens[at + 3] == ")" or (tokens[at + 3], tokens[at + 5]) == (".", ")")
            if is_alone and name in columns and columns[name].kind != "number":
                raise QueryError(f"it adds up {name}, which has no numbers of one unit")
    for at, word in enumerate(tokens.words):
        if word in ("strftime", "substr", "substring") and tokens[at + 1] == "(":
            _mend_part(tokens, at)
        elif word in ("min", "max") and tokens[at + 1] == "(":
            _check_ranking(tokens, range(at + 2, tokens.end_of(at + 1)), columns)
    for at, word in enumerate(tokens.words):
        if (word, tokens[at + 1]) == ("order", "by"):
            _mend_order(tokens, at, columns)
    return str(tokens)


def absent_value(sql: str, tables: Sequence[Relation]) -> str | None:
    """Return a text that the query wants cells to equal or be like, and that no cell does."""
    columns = [column for table in tables for column in table.columns.values()]
    cells = {str(value).lower() for column in columns for value in set(column.values) - {None}}
    tokens = Tokens(sql)
    for at, word in enumerate(tokens.words):
        if word in ("=", "==", "in", "like", "glob") and tokens[at - 1] != "not":
            for text in filter(None, map(tokens.text, _operands(tokens, at))):
                own = text.lower().translate(_WILDCARDS) if word == "like" else text.lower()
                is_like = word in _ON_TEXT and any(fnmatchcase(cell, own) for cell in cells)
                if not (is_like or own in cells):
                    return text
    return None


def _columns(tokens: Tokens, tables: Sequence[Relation]) -> Columns:
    """Return the columns of the tables that are named, but for names of two kinds."""
    named = [table for table in tables if table.name in tokens.words] or tables
    pairs = [pair for table in named for pair in table.columns.items()]
    columns = dict(pairs[::-1])
    mixed = {name for name, column in pairs if column.kind != columns[name].kind}
    return {name: column for name, column in columns.items() if name not in mixed}


def _operands(tokens: Tokens, at: int) -> Iterator[int]:
    """Yield where the values are that follow an operator, each bare or as date('...')."""
    terms = [at + 1]
    if tokens[at] == "in" and tokens[at + 1] == "(":
        terms = [term.start for term in tokens.terms(at + 2)]
    elif tokens[at] == "between" and "and" in tokens.words[at:]:
        terms.append(tokens.words.index("and", at) + 1)
    for start in terms:
        is_wrapped = (tokens[start], tokens[start + 1], tokens[start + 3]) == ("date", "(", ")")
        yield start + 2 * is_wrapped


def _mend_comparison(tokens: Tokens, at: int, columns: Columns) -> list[int]:
    """Rewrite the strings that a column is compared with here, and return where they are."""
    own, operator = at - 1 - (tokens[at - 1] == "not"), tokens[at]
    if operator not in _COMPARING or not (column := columns.get(name := tokens[own])):
        return []
    values: dict[int, str] = {}
    for place in _operands(tokens, at):
        if tokens[place].isdecimal() and column.kind != "number":
            if column.kind != "text" or operator in _ORDERING:
                raise QueryError(f"it compares {name}, which has no numbers, with a number")
        elif (text := tokens.text(place)) is not None and tokens[place] not in columns:
            values[place] = _value(text, column)
            tokens.written[place] = (
                values[place] if column.kind == "number" else _quoted(values[place])
            )
    if operator in _ORDERING:
        _check_ranking(tokens, range(own, own + 1), columns)
    if column.kind == "date" and values:
        _cover_period(tokens, own, operator, values, column)
    return list(values)


def _cover_period(
    tokens: Tokens, own: int, operator: str, values: Mapping[int, str], column: Typed
) -> None:
    """A day stands for all its times, and a month or year for all its days."""
    length, longest = len(values[last := max(values)]), column.width
    if not 0 < length < longest:
        return
    if operator != "between" or all(len(value) <= length for value in values.values()):
        first = own - 2 * (tokens[own - 1] == ".")
        tokens.wrap(first, own, "substr(", f", 1, {length})")
    else:
        tokens.written[last] = _quoted(values[last] + _LAST_MOMENT[length:])


def _value(text: str, column: Typed) -> str:
    if column.kind == "number":
        if figure := read_figure(text, column.decimal_comma) or read_figure(text):
            return str(figure[0])
        raise QueryError(f"it compares numbers with {text!r}")
    if column.kind == "text" or not text:
        return text
    if column.kind == "time":
        sample = next(str(value) for value in column.values if value)
        if (time := read_time(text, sample.index(":"))).count(":") == sample.count(":"):
            return time
        raise QueryError(f"it compares times such as {sample} with {text!r}")
    if _START_OF_DATE.fullmatch(text):
        return text
    day_first = column.day_first or ("." in text[:3] and column.day_first is None)
    usual, other = read_date(text, day_first), read_date(text, not day_first)
    if column.day_first is None and not day_first and usual and other and usual != other:
        raise QueryError(f"the date {text!r} can be read in two ways")
    if not (usual or other):
        raise QueryError(f"it compares dates with {text!r}")
    return usual or other


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _mend_token(tokens: Tokens, at: int, columns: Columns) -> None:
    text, token = tokens.text(at), tokens.written[at]
    if text is None:
        if token == "/" and not _ROUNDING_DOWN.match(" ".join(tokens.words[at + 1 : at + 5])):
            tokens.written[at] = "* 1.0 /"
    elif token[0] == '"':
        tokens.written[at] = f"`{token[1:-1].replace('`', '``')}`"
    elif IN_FIGURES.fullmatch(text):  # as in julianday('01/03/2025')
        named = (columns[word] for word in tokens.words if word in columns)
        if dates := next((column for column in named if column.kind == "date"), None):
            tokens.written[at] = _quoted(_value(text, dates))


def _mend_part(tokens: Tokens, at: int) -> None:
    """The year that strftime gives is text, which equals no number."""
    end = tokens.end_of(at + 1)
    after = end + 1 + (tokens[end + 1] == "not")
    is_field = _ONE_FIELD.fullmatch(tokens[at + 2]) and tokens[at] == "strftime"
    is_compared = (
        tokens[after] in _COMPARING and tokens[next(_operands(tokens, after), -1)].isdigit()
    )
    if (is_field or is_compared) and not _ON_TEXT & {tokens[at - 1], tokens[after]}:
        tokens.wrap(at, end, "CAST(", " AS INTEGER)")


def _mend_order(tokens: Tokens, at: int, columns: Columns) -> None:
    """Later terms only break ties, so any order will do for them."""
    terms, selected = tokens.terms(at + 2), tokens.selected(at)
    for term in terms[:1]:
        key = tokens[term.start]
        is_whole = tokens[term.start + 1] in ("asc", "desc", "nulls") or len(term) == 1
        meant = (
            each
            for n, each in enumerate(selected, 1)
            if is_whole and key in (str(n), tokens[each[-1]])
        )
        _check_ranking(tokens, next(meant, term), columns)
    for term in terms:
        if tokens[term[-1]] != "desc" and tokens[term[-1] - 1] != "nulls":
            tokens.wrap(term.start, term[-1], "", " NULLS LAST")


def _check_ranking(tokens: Tokens, term: range, columns: Columns) -> None:
    if any(tokens[at] in ("count", "length", "case") for at in term if tokens[at] not in columns):
        return
    for name in (tokens[at] for at in term):
        if name in columns and not columns[name].sorts_truly:
            raise QueryError(f"it ranks by {name}, whose cells could only be sorted as text")
