"""ScienceQA's accuracy by subject, context and grade."""

from collections.abc import Mapping, Sequence
from typing import Any

from gfmrag.evaluate.releases.scienceqa import Problem

_SUBJECTS = {"natural science": "NAT", "social science": "Soc", "language science": "LAN"}
_FACETS = ("subject", "modality", "grade")


def buckets(problem: Problem | None) -> dict[str, str]:
    names = ["OTHER", "UNKNOWN", "UNKNOWN"]
    if problem:
        names[0] = _SUBJECTS.get(problem.subject, "OTHER")
        names[1] = "IMG" if problem.image else "TXT" if problem.hint.strip() else "NO"
        if (grade := problem.grade.removeprefix("grade")).isdecimal():
            names[2] = "G1-6" if int(grade) <= 6 else "G7-12"
    return {f"{facet}_bucket": name for facet, name in zip(_FACETS, names, strict=True)}


def accuracy(marks: Sequence[bool]) -> dict[str, Any]:
    return {"total": len(marks), "correct": sum(marks), "accuracy": sum(marks) / max(len(marks), 1)}


def by_bucket(rows: Sequence[Mapping[str, Any]], mark: str) -> dict[str, Any]:
    """Return a table for each facet, of rows that hold their buckets and are right if `mark` is."""
    tables = {}
    for facet in _FACETS:
        marks: dict[str, list[bool]] = {}
        for row in rows:
            marks.setdefault(row[f"{facet}_bucket"], []).append(row[mark])
        tables[f"{facet}_accuracy"] = {name: accuracy(marks[name]) for name in sorted(marks)}
    return tables
