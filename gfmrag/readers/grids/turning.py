"""Tell tables whose field names run down the first column."""

from collections.abc import Sequence

from gfmrag.readers.grids.rows import Row, is_field, is_figure, is_word, used_columns

MAX_FIELDS = 40
_DATED = ("founded", "built", "opened", "born", "established")


def is_key_value(rows: Sequence[Row]) -> bool:
    """Whether these are two columns whose first row is a key and its value, like the others."""
    pairs = [row for row in rows[:MAX_FIELDS] if not row.is_lone]
    if len(pairs) < 2 or pairs[0] is not rows[0] or len(used_columns(rows)) != 2:
        return False
    key, value = pairs[0].texts
    if is_field(value) or not is_word(key):
        return False
    if all(row.has_key for row in pairs) or all(row.is_labelled for row in pairs):
        return True
    if pairs[0].is_header:
        return False
    if is_figure(value) or (value.isdecimal() and key.lower() in _DATED):
        return True
    values = [row.texts[1] for row in pairs[1:]]
    is_column = len(values) > 1 and all(map(is_figure, values)) and key.lower() != "name"
    return not is_column and not value.isdecimal() and _has_fields(pairs)


def is_turned(rows: Sequence[Row]) -> bool:
    """Whether each column after the first is a record: then a row's values are all of one kind."""
    if not 1 < len(rows) <= MAX_FIELDS or len(columns := used_columns(rows)) < 3:
        return False
    names, top = [row.cells.get(columns[0], "") for row in rows], rows[0].texts[1:]
    if not all(map(is_word, names)) or len({*names}) < len(names) or rows[0].is_header:
        return False
    if any(map(is_field, top)) or any(row.widths or row.is_lone for row in rows):
        return False
    if all(row.is_labelled for row in rows) or all(row.has_key for row in rows):
        return True
    if len(rows) < 3 or not all(map(is_word, top)):
        return False
    kinds = [{*map(is_word, row.texts[1:])} for row in rows[1:]]
    if any(len(kind) > 1 for kind in kinds):
        return False
    if {True} not in kinds:
        return names[0].lower() == "name" and _has_fields(rows)
    words_follow = {False} in kinds and {True} in kinds[kinds.index({False}) :]
    return _has_fields(rows) or (words_follow and kinds[-1] == {True})


def _has_fields(rows: Sequence[Row]) -> bool:
    fields = [is_field(row.first) for row in rows]
    return any(fields[1:]) and sum(fields) > 1 and 2 * sum(fields) >= len(rows)
