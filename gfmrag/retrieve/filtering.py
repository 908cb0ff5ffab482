"""Narrow an index to some of its documents, before any search of it begins.

The rest are hidden as removed ones are. They have no number, nor has any term, name, alias or
link that only they supply, and they count towards no statistic.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from functools import partial
from hashlib import blake2b
from pathlib import Path

import numpy as np

from gfmrag.browse.contents.groups import numbers_in
from gfmrag.build.derive import Deriver
from gfmrag.build.relinking import as_if_alone
from gfmrag.errors import UsageError
from gfmrag.filters import KINDS, Filter, Permission
from gfmrag.graph.ragged import Array
from gfmrag.graph.segments.segment import Selection
from gfmrag.retrieve.comparing import ISO_DATE, holds
from gfmrag.store.derived import basis_of
from gfmrag.store.view import View
from gfmrag.text.dates import find_date

_RUN_TOGETHER = re.compile(r"([12]\d{3})(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_NUMBER = re.compile(r"[-+]?\d*\.?\d+")


def narrowed(view: View, wanted: Filter) -> View:
    """A part outlasts the process, so a group's is named by its documents and not by its id."""
    group = basis_of(numbers_in(view, wanted.group)) if wanted.group else None
    name = _name([wanted.terms, wanted.file_names, group])
    return view.named_part(name, lambda: _chosen(view, [wanted], False))


def permitted(view: View, permission: Permission) -> View:
    """Return a view that has, in every respect, only what is permitted.

    A filter leaves the traces of hidden titles in the links of other documents, which a prying
    reader could find. Here those documents are linked again.
    """

    def choose() -> Selection:
        deriver = Deriver(view.tables, view.analyses, view.linking().without_micro)
        return as_if_alone(view.manifest, _chosen(view, permission.filters, True), deriver)

    if permission.sees_all:
        return view
    return view.permitted(_name([(f.terms, f.file_names) for f in permission.filters]), choose)


def _name(terms: object) -> str:
    return blake2b(json.dumps(terms).encode(), digest_size=16).hexdigest()


def _chosen(view: View, filters: Sequence[Filter], is_strict: bool) -> Array:
    is_chosen = np.ones(len(view.graph.rows), bool)
    for numbers, is_wanted in (c for own in filters for c in _conditions(view, own, is_strict)):
        passes = np.full(len(is_chosen), not is_wanted)
        passes[numbers] = is_wanted
        is_chosen &= passes
    return np.flatnonzero(is_chosen)


def _conditions(view: View, wanted: Filter, is_strict: bool) -> Iterator[tuple[Array, bool]]:
    """Yield documents, and whether they or all others pass. One without a key meets only "!="."""
    sources, kinds, metadata = wanted.terms
    if sources is not None:
        yield view.from_sources(_matching(view.source_paths(), sources, is_strict)), True
    if (names := wanted.file_names) is not None:
        yield view.from_sources(_named(view.source_paths(), names)), True
    if wanted.group:
        yield numbers_in(view, wanted.group), True
    if kinds is not None:
        is_kind = np.isin(view.graph.documents["kind"], [*map(KINDS.index, kinds)])
        yield np.flatnonzero(is_kind), True
    for key, sign, values in metadata:
        if not (is_strict and sign == "="):
            test, folded = "=" if sign == "!=" else sign, [*map(str.casefold, values)]
            stated, dated = view.label_values(key), [*map(_as_date, folded)]
            if key == "date" and test != "=" and not is_strict:
                _check_date_bound(view, stated, sign, dated[0])
            values = [
                own
                for own in stated
                if holds(
                    key, own, test, dated if dated != folded and _is_date(key, own) else folded
                )
            ]
        yield view.labelled(key, values), sign != "!="


def _as_date(value: str) -> str:
    """Beside a date, 20240301 is 2024-03-01, and 202403 is 2024-03."""
    found = _RUN_TOGETHER.fullmatch(value)
    return "-".join(filter(None, found.groups())) if found else value


def _is_date(key: str, stated: str) -> bool:
    """Four digits are a year only as the value of "date"."""
    if _NUMBER.fullmatch(stated):
        return key == "date" and bool(ISO_DATE.fullmatch(stated))
    return bool(ISO_DATE.fullmatch(stated) or find_date(stated))


def _check_date_bound(view: View, stated: Sequence[str], sign: str, bound: str) -> None:
    """Any number will do only where some documents have numbers as dates, such as Unix times."""
    numbers = (own for own in stated if _NUMBER.fullmatch(own) and not ISO_DATE.fullmatch(own))
    if not (ISO_DATE.fullmatch(bound) or len(view.labelled("date", numbers))):
        raise UsageError(
            f"date {sign} needs a date, and {bound} is not one. Write it as YYYY-MM-DD, YYYY-MM "
            "or YYYY."
        )


def _named(paths: dict[str, str], names: Sequence[str]) -> list[str]:
    """Take the sources' paths by their names, and return those that are named or in a folder."""
    wanted, folders = set(names), tuple(name for name in names if name.endswith("/"))
    return [path for name, path in paths.items() if name in wanted or name.startswith(folders)]


def _matching(paths: dict[str, str], patterns: Sequence[str], is_strict: bool) -> set[str]:
    """Take the sources' paths by their names, and return those that match."""
    found: set[str] = set()
    plain = partial(_between_slashes, keeps_case=is_strict)
    for pattern in patterns:
        is_anchored = Path(pattern).is_absolute()
        matches = _matcher(plain(Path(pattern).as_posix()), is_anchored or is_strict)
        texts = paths.values() if is_anchored else paths
        own = zip(map(plain, texts), paths.values(), strict=True)
        found.update(path for text, path in own if matches(text))
    return found


def _matcher(wanted: str, is_anchored: bool) -> Callable[[str], object]:
    """A folder stands for all that is in it. Brackets may be meant as they are written."""
    before = "" if is_anchored else "*"
    as_written = f"{'.*' * (not is_anchored)}{re.escape(wanted)}"
    return re.compile(f"(?s:{as_written})|{translate(f'{before}{wanted}*')}").match


def _between_slashes(path: str, keeps_case: bool) -> str:
    text = f"/{path.replace(os.sep, '/').strip('/')}/".replace("//", "/")
    return text if keeps_case else text.casefold()
