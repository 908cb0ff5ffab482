"""Tell which files are not cleanly indexed, and why."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from gfmrag.build.sources.staging import NO_TEXT
from gfmrag.records import Omission
from gfmrag.store.tables import OUTDATED
from gfmrag.store.view import View

Outcome = Literal["indexed", "skipped", "failed"]

_OUTDATED = "It has changed or gone since it was read. The earlier version is still searched."
_LIBRARYS_WORDS = re.compile(
    r"(?: \(\w+: .*\)|(?<=video file) \(.*\)|: cannot identify image file '.*')(?=\. [A-Z])"
)


@dataclass(frozen=True, slots=True)
class FileStatus:
    status: Outcome = "indexed"
    message: str = ""
    omissions: tuple[Omission, ...] = ()


def plainly(message: str) -> str:
    """Leave out what a parser said of a damaged file, which helps only a programmer."""
    return _LIBRARYS_WORDS.sub("", message)


def statuses(view: View, shows_empty: Callable[[Path], bool]) -> dict[str, FileStatus]:
    """Return them by name. `shows_empty` decides on the files that have no documents.

    Nothing is said of a file that a restriction hides in part, since it may be about that part.
    """
    tables = view.tables
    warnings, problems, empty = tables.warnings(), tables.problems(), tables.empty_sources()
    found = {name: FileStatus(message=warning) for name, warning in warnings.items()}
    found |= {name: FileStatus("skipped", warnings.get(name, NO_TEXT)) for name in empty}
    found |= {n: FileStatus(message=_OUTDATED) for n in tables.states(OUTDATED) if n not in empty}
    for path, report in problems.items():
        name, status = report.source, report.status
        outcome: Outcome = status if status == "failed" or status == "skipped" else "indexed"
        found[name] = FileStatus(outcome, plainly(report.message), report.omissions)
        if not tables.source_named(name):
            empty[name] = path
    held = view.source_sizes() if view.is_part and found else found

    def is_shown(name: str) -> bool:
        if name in empty:
            return shows_empty(empty[name])
        return name in held and not (view.is_restricted and view.hides_part_of(name))

    return {name: status for name, status in found.items() if is_shown(name)}
