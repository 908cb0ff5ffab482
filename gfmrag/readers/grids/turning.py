"""Tell tables whose field names run down the first column."""

from collections.abc import Sequence

import regex

from gfmrag.readers.grids.rows import Row, is_field, is_figure, is_word, names_kinds, used_columns

MAX_FIELDS = 40
_DATED = ("founded", "built", "opened", "born", "established")
_PERIOD = regex.compile(
    r"(?i)(?:[QH]\d|FY ?\d+|week \d+|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?"
    r"|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)(?:[- ]\d+)?"
)


def is_key_value(rows: Sequence[Row]) -> bool:
    """Whether these are two columns whose first row is a key and its value, like the others."""
    pairs = [row for row in rows[:MAX_FIELDS] if not row.is_lone]
    if len(pairs) < 2 or pairs[0] is not rows[0] or len(used_columns(rows)) != 2:
        return False
    key, value = pairs[0].texts
    if is_field(value) or not is_word(key):
        return False
    if all(row.has_key for row in pairs) or _are_labelled(pairs):
        return True
    if pairs[0].is_header:
        return False
    if is_figure(value) or (value.isdecimal() and key.lower() in _DATED):
        return True
    values = [row.texts[1] for row in pairs[1:]]
    is_column = len(values) > 1 and all(map(is_figure, values)) and key.lower() != "name"
    if is_column or value.isdecimal():
        return False
    may_be_key = is_field(key) and (" " in value or _are_mixed(values))
    if names_kinds(key) and not may_be_key:
        return False
    is_bold = all(row.is_labelled for row in pairs)
    return _has_fields(pairs) or (is_bold and _are_mixed([value, *values]))


def is_turned(rows: Sequence[Row]) -> bool:
    """Whether each column after the first is a record: then a row's values are all of one kind."""
    if not 1 < len(rows) <= MAX_FIELDS or len(columns := used_columns(rows)) < 3:
        return False
    names, top = [row.cells.get(columns[0], "") for row in rows], rows[0].texts[1:]
    if not all(map(is_word, names)) or len({*names}) < len(names) or rows[0].is_header:
        return False
    if any(map(is_field, top)) or any(row.widths or row.is_lone for row in rows):
        return False
    if _are_labelled(rows) or all(row.has_key for row in rows):
        return True
    if len(rows) < 3 or not all(map(is_word, top)) or all(map(_PERIOD.fullmatch, top)):
        return False
    kinds = [{*map(is_word, row.texts[1:])} for row in rows[1:]]
    if any(len(kind) > 1 for kind in kinds):
        return False
    if {True} not in kinds:
        return names[0].lower() == "name" and _has_fields(rows)
    words_follow = {False} in kinds and {True} in kinds[kinds.index({False}) :]
    if {False} not in kinds:
        return _has_fields(rows) and not names_kinds(names[0])
    is_bold = all(row.is_labelled for row in rows)
    return is_bold or _has_fields(rows) or (words_follow and kinds[-1] == {True})


def _are_labelled(rows: Sequence[Row]) -> bool:
    return all(row.is_labelled and not row.is_styled for row in rows)


def _are_mixed(values: Sequence[str]) -> bool:
    """The fields of one record are of several kinds, and the cells of a column are not."""
    return any(map(is_word, values)) and any(is_figure(v) or v.isdecimal() for v in values)


def _has_fields(rows: Sequence[Row]) -> bool:
    fields = [is_field(row.first) for row in rows]
    return any(fields[1:]) and sum(fields) > 1 and 2 * sum(fields) >= len(rows)
