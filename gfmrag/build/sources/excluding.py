"""Remember the user's exclusions with the sources for which they were given."""

import json
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from gfmrag.build.sources.relocation import EXCLUDED, following
from gfmrag.errors import UsageError
from gfmrag.readers.exclusions import ALL, Exclusions
from gfmrag.readers.formats import is_mail
from gfmrag.readers.walk import Found, source_path
from gfmrag.settings import UPLOADS
from gfmrag.store.tables import Tables
from gfmrag.store.writer import Writer

NONE = "none"


def remembered(tables: Tables, index: Path) -> Exclusions:
    moved, stored = following(tables, index), json.loads(tables.state(EXCLUDED) or "{}")
    excluded = Exclusions(stored, index.resolve() / UPLOADS)
    return excluded.adding({str(moved(Path(place))): stored[place] for place in stored})


def keep_exclusions(writer: Writer, excluded: Exclusions) -> None:
    if (text := json.dumps(excluded.patterns)) != (writer.state(EXCLUDED) or "{}"):
        writer.set_state(EXCLUDED, text)


def with_patterns(
    earlier: Exclusions, given: Sequence[Path], patterns: str | Iterable[str]
) -> Exclusions:
    """Add patterns for some sources, or with "none", forget theirs first.

    A caption that was removed comes back when it is given by its name.
    """
    listed = [patterns] if isinstance(patterns, str) else list(patterns)
    if not all(map(str.strip, listed)):
        raise UsageError("An exclusion is empty. Give a pattern such as drafts/ or *.log.")
    if listed and not given:
        raise UsageError("An exclusion belongs to a source. Give the folder that it is for.")
    paths, roots = [Path(os.path.realpath(each)) for each in given], [*map(source_path, given)]
    captions = (path for path in paths if list(earlier.patterns.get(str(path), ())) == [ALL])
    kept = earlier.without([*filter(Path.is_file, captions), *roots * (NONE in listed)])
    own = [each for each in listed if each != NONE]
    own += [each.replace("[", "\\[") for each in own if "[" in each]  # as in "report [1].pdf"
    return kept.adding({str(root): [m for p in own for m in _meant(p, root)] for root in roots})


def keeping_out(excluded: Exclusions, path: Path) -> Exclusions:
    """Exclude one file or folder. A file comes back when it is given by its name."""
    if not path.is_dir():
        return excluded.adding({str(path): [ALL]})
    return excluded.adding({str(path.parent): ["/" + re.sub(r"([][*?\\ ])", r"\\\1", path.name)]})


def after_moves(excluded: Exclusions, moved: Mapping[Path, Path]) -> Exclusions:
    """Let a renamed folder keep its patterns. `moved` gives each new path its old one."""
    more: dict[str, Sequence[str]] = {}
    for new, old in moved.items() if excluded.patterns else ():
        for before, now in zip(old.parents, new.parents, strict=False):
            is_same_place = old.relative_to(before) == new.relative_to(now)
            if is_same_place and before != now and str(before) in excluded.patterns:
                more[str(now)] = excluded.patterns[str(before)]
    return excluded.adding(more)


def with_unindexed_mail(found: Found, staying: Collection[Path]) -> Exclusions:
    """Beside a mail that was given by its name, one that was not cannot stand for a quotation."""
    folders = {path.parent for path in found.roots if is_mail(path.name) and path.is_file()}
    beside = (path for folder in folders for path in sorted(folder.glob("*")) if is_mail(path.name))
    others = (path for path in beside if path not in found.sources and path not in staying)
    return found.excluded.adding({str(path): [ALL] for path in others})


def _meant(pattern: str, root: Path) -> list[str]:
    """People also write a path from where they are, as a shell completes it: docs/drafts."""
    path = Path(os.path.abspath(os.path.expanduser(pattern)))  # noqa: PTH100, PTH111
    path = Path(os.path.realpath(path.parent), path.name)
    is_path = "/" in pattern.rstrip("/") and not pattern.startswith(("*", "!"))
    own = pattern.removeprefix(".") if pattern.startswith("./") else pattern
    if is_path and root in path.parents:
        return [own, f"/{path.relative_to(root).as_posix()}"]
    return [own, ALL] if is_path and path == root else [own]
