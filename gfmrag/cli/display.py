"""Print the reports of indexing, measuring and training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict

import typer

from gfmrag.cli.printing import counted, json_line, line, notice, printable
from gfmrag.models.pictures import extra
from gfmrag.records import (
    Adaptation,
    AnswerScores,
    Estimate,
    IndexInfo,
    Recall,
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
            f"by what they show, with a model of 813 MB. {extra.REMEDY}, and index again."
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
        f"Model: {spent.calls:,} calls, {spent.cached:,} replies from the cache, "
        f"{spent.prompt_tokens:,} prompt and {spent.reply_tokens:,} reply tokens."
    )


def estimate(cost: Estimate, as_json: bool) -> None:
    if as_json:
        json_line(asdict(cost))
    else:
        line(
            f"{cost.documents:,} documents from {counted(cost.sources, 'file')} would take "
            f"{cost.calls:,} calls, with about {cost.prompt_tokens:,} prompt tokens and at most "
            f"{cost.max_reply_tokens:,} reply tokens. {cost.cached:,} more replies are cached. "
            "Nothing was changed."
        )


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
        f"{totals.entities:,} entities, {totals.facts:,} facts."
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


def evaluation(recalls: Sequence[Recall], answers: AnswerScores | None, as_json: bool) -> None:
    report: dict[str, object] = {}
    for first in recalls[:1]:
        if first.unlabelled:
            notice(f"Questions left out for having no supporting_facts: {first.unlabelled:,}.")
        if first.missing_gold:
            notice(
                f"Gold documents that the index lacks, counted as missed: {first.missing_gold:,}."
            )
        report |= {"scorer": first.scorer, "questions": first.questions, **_figures(first)}
        report["flat"] = _figures(recalls[-1])
        report |= {"unlabelled": first.unlabelled, "missing_gold": first.missing_gold}
        if not as_json:
            _recall_table({each.scorer: each for each in recalls}, "questions")
    if answers:
        report["answers"] = {k: v and round(v, 2) for k, v in asdict(answers).items()}
    if as_json:
        json_line(report)
    elif answers:
        typer.echo("\n" * bool(recalls) + "Answers in percent")
        _answer_table(answers)


def _answer_table(scores: AnswerScores) -> None:
    short = f"over {scores.short:,} answers from a cell or a model"
    for name, value, among in [
        ("right", scores.right, f"of {scores.answerable:,} questions that have an answer"),
        ("trusted", scores.trusted, "of the answers given are right"),
        ("declined", scores.declined, f"of {scores.unanswerable:,} questions that have none"),
        ("EM", scores.em, short),
        ("F1", scores.f1, short),
    ]:
        if value is not None:
            typer.echo(f"{name:<8}{value:7.1f}  {among}")


def adaptation(report: Adaptation, as_json: bool) -> None:
    rows = {"before": report.before, "after": report.after}
    if as_json:
        figures = {name: _figures(each) for name, each in rows.items()}
        json_line(asdict(report) | figures | {"held_out": report.before.questions})
        return
    kind = "generated" if report.generated else "labelled"
    line(f"Trained on {report.trained_on:,} {kind} questions.")
    _recall_table(rows, "held-out questions")
    line(
        "This index now uses the trained weights. To undo that: gfmrag train --reset"
        if report.kept
        else "The trained weights were not clearly better, or did worse on other questions, so "
        "nothing was changed."
    )
    if report.generated:
        line("A gain on generated questions may not hold for real ones. Prefer to give your own.")


def _figures(recall: Recall) -> dict[str, float]:
    return {f"recall@{k}": round(value, 2) for k, value in recall.at.items()}


def _recall_table(rows: dict[str, Recall], asked: str) -> None:
    first, width = next(iter(rows.values())), max(8, *map(len, rows))
    typer.echo(f"Recall in percent, over {first.questions:,} {asked}")
    typer.echo(" " * width + "".join(f"{f'@{k}':>7}" for k in first.at))
    for name, each in rows.items():
        typer.echo(printable(name).ljust(width) + "".join(f"{v:7.1f}" for v in each.at.values()))
