"""Of the reports of one sync after another, pick those that say something new."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gfmrag.readers.walk import display_name
from gfmrag.records import SourceReport


class News:
    """A file that fails or is skipped is told of once, until it has been read or has gone."""

    def __init__(self) -> None:
        self._told: dict[str, SourceReport] = {}

    def among(
        self, reports: Sequence[SourceReport], synced: Sequence[Path], known: Mapping[str, Path]
    ) -> list[SourceReport]:
        """`known` gives the path of each source that has a name in the index."""
        unseen = {report.source for report in reports if report.status in ("failed", "missing")}
        earlier = self._told
        places = {path for path in synced if display_name(path) not in unseen}

        def stands(report: SourceReport) -> bool:
            """Every sync reports all that is missing, and the rest only where it looked."""
            path = known.get(report.source) or Path(os.path.abspath(report.source))  # noqa: PTH100
            return report.status != "missing" and places.isdisjoint((path, *path.parents))

        self._told = {name: report for name, report in earlier.items() if stands(report)}
        self._told |= {r.source: _lasting(r) for r in reports if r.message or r.omissions}

        def is_new(report: SourceReport) -> bool:
            if report.status in ("added", "updated", "removed"):
                return True
            return earlier.get(report.source) != self._told.get(report.source)

        return [*filter(is_new, reports)]


def _lasting(report: SourceReport) -> SourceReport:
    """Return the report as the next sync would give it, if nothing changed."""
    if report.status == "missing":
        return replace(report, message="")
    return replace(report, status="unchanged") if report.status in ("added", "updated") else report
