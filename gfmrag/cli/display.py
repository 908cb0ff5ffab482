"""Print the reports of indexing, measuring and training."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict

import typer

from gfmrag.cli.printing import counted, json_line, line, notice, printable
from gfmrag.models.pictures import extra
from gfmrag.records import (
    Estimate,
    IndexInfo,
    SourceReport,
    Usage,
)
from gfmrag.terminal import plain

_KINDS_NAMED, _EXAMPLES = 12, 3


def notices(reports: Sequence[SourceReport]) -> None:
    skipped = _by_message(report for report in reports if report.status == "skipped")
    for message, names in skipped[:_KINDS_NAMED]:
        notice(f"Skipped {_some(names)}: {message}")
    if rest := [name for _, names in skipped[_KINDS_NAMED:] for name in names]:
        notice(f"Skipped {counted(len(rest), 'file')} of other kinds; --json lists them.")
    for report in reports:
        if report.status in ("failed", "missing"):
            notice(f"{report.status.capitalize()} {report.source}: {report.message}")
    read = (report for report in reports if report.status in ("added", "updated", "unchanged"))
    for message, names in _by_message(read):
        notice(f"Warning for {_some(names)}: {message}")
    if omissions := [omission for report in reports for omission in report.omissions]:
        for each in omissions:
            notice(f"Missing {each.job} for {each.document}: {each.reason}")
        notice("These documents are indexed without that part. Run the same command to finish.")


def unseen_pictures(totals: IndexInfo) -> None:
    if totals.kinds.keys() & {"image", "video"} and not extra.has_pictures_extra():
        notice(
            "Pictures are found only by their names and captions. The pictures extra finds them "
            f"by what they show, from the next sync on, with a model of 813 MB. {extra.remedy()}"
        )


def _by_message(reports: Iterable[SourceReport]) -> list[tuple[str, list[str]]]:
    """Return each message with the sources that have it, the commonest first."""
    names: dict[str, list[str]] = {}
    for report in reports:
        if report.message:
            names.setdefault(report.message, []).append(report.source)
    return sorted(names.items(), key=lambda item: -len(item[1]))


def _some(names: Sequence[str]) -> str:
    examples = ", ".join([*names[:_EXAMPLES], *["…"] * (len(names) > _EXAMPLES)])
    return f"{len(names):,} files ({examples})" if len(names) > 1 else examples


def usage(spent: Usage) -> None:
    notice(
        f"Model: {counted(spent.calls, 'call')}, "
        f"{counted(spent.cached, 'reply', 'replies')} from the cache, "
        f"{spent.prompt_tokens:,} prompt and {spent.reply_tokens:,} reply tokens."
    )


def estimate(cost: Estimate, as_json: bool) -> None:
    if as_json:
        json_line(asdict(cost))
    else:
        line(
            f"{counted(cost.documents, 'document')} from {counted(cost.sources, 'file')} would "
            f"take {counted(cost.calls, 'call')}, with about {cost.prompt_tokens:,} prompt tokens "
            f"and at most {cost.max_reply_tokens:,} reply tokens. {cost.cached:,} more replies are "
            "cached. Nothing was changed."
        )


def synced(reports: Sequence[SourceReport], say: Callable[[str], None]) -> None:
    """Give a line to each kind of change that a sync of a watched index has made."""
    for status in ("added", "updated", "removed"):
        if names := [report.source for report in reports if report.status == status]:
            say(printable(f"{time.strftime('%H:%M:%S')} {status.capitalize()} {_some(names)}"))


def changes(reports: Sequence[SourceReport], totals: IndexInfo) -> None:
    for report in reports:
        if report.status == "removed":
            typer.echo(
                printable(f"Removed {report.source}{'. ' * bool(report.message)}{report.message}")
            )
    counts = Counter(report.status for report in reports)
    line(f"Sources: {', '.join(f'{n:,} {status}' for status, n in counts.items()) or 'none'}.")
    line(
        f"Index: {counted(totals.documents, 'document')} from {counted(totals.sources, 'file')}, "
        f"{counted(totals.entities, 'entity', 'entities')}, {counted(totals.facts, 'fact')}."
    )


def info(totals: IndexInfo) -> None:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in totals.kinds.items())
    files = counted(totals.sources, "file")
    rows = {
        "Documents": f"{totals.documents:,}" + f" ({kinds})" * bool(kinds) + f" from {files}",
        "Sources": f"{totals.sources:,}",
        "Entities": f"{totals.entities:,}",
        "Facts": f"{totals.facts:,}",
        "Micro facts": f"{totals.micro_facts:,}",
        "Equivalences": f"{totals.equivalences:,}",
        "Cross-tier links": f"{totals.cross_tier_links:,}",
        **{f"Vectors: {space}": model for space, model in totals.spaces.items()},
        "Compact scorer": "trained on this index" if totals.trained else "as shipped",
        "Format": totals.format,
    }
    for label, value in rows.items():
        typer.echo(f"{label:<19}{plain(str(value))}")
