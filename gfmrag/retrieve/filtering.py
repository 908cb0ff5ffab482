"""Narrow an index to some of its documents, before any search of it begins.

The rest are hidden as removed ones are. They have no number, nor has any term, name, alias or
link that only they supply, and they count towards no statistic.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from hashlib import blake2b
from pathlib import Path

import numpy as np

from gfmrag.filters import KINDS, Filter
from gfmrag.graph.ragged import Array
from gfmrag.retrieve.comparing import holds
from gfmrag.store.view import View


def narrowed(view: View, wanted: Filter) -> View:
    name = blake2b(json.dumps(wanted.terms).encode(), digest_size=12).hexdigest()
    return view.named_part(name, lambda: _chosen(view, wanted))


def _chosen(view: View, wanted: Filter) -> Array:
    is_chosen = np.ones(len(view.graph.rows), bool)
    for numbers, is_wanted in _conditions(view, wanted):
        passes = np.full(len(is_chosen), not is_wanted)
        passes[numbers] = is_wanted
        is_chosen &= passes
    return np.flatnonzero(is_chosen)


def _conditions(view: View, wanted: Filter) -> Iterator[tuple[Array, bool]]:
    """Yield documents, and whether they or all others pass. One without a key meets only "!="."""
    sources, kinds, metadata = wanted.terms
    if sources is not None:
        yield view.from_sources(_matching(view.source_paths(), sources)), True
    if kinds is not None:
        is_kind = np.isin(view.graph.documents["kind"], [*map(KINDS.index, kinds)])
        yield np.flatnonzero(is_kind), True
    for key, sign, values in metadata:
        test = "=" if sign == "!=" else sign
        meeting = (own for own in view.label_values(key) if holds(key, own, test, values))
        yield view.labelled(key, meeting), sign != "!="


def _matching(paths: dict[str, str], patterns: Sequence[str]) -> set[str]:
    """Take the sources' paths by their names, and return those that match."""
    found: set[str] = set()
    for pattern in patterns:
        is_anchored = Path(pattern).is_absolute()
        matches = _matcher(_between_slashes(Path(pattern).as_posix()), is_anchored)
        texts = paths.values() if is_anchored else paths
        own = zip(map(_between_slashes, texts), paths.values(), strict=True)
        found.update(path for text, path in own if matches(text))
    return found


def _matcher(wanted: str, is_anchored: bool) -> Callable[[str], object]:
    """A folder stands for all that is in it. Brackets may be meant as they are written."""
    before = "" if is_anchored else "*"
    as_written = f"{'.*' * (not is_anchored)}{re.escape(wanted)}"
    return re.compile(f"(?s:{as_written})|{translate(f'{before}{wanted}*')}").match


def _between_slashes(path: str) -> str:
    return f"/{path.replace(os.sep, '/').casefold().strip('/')}/".replace("//", "/")
