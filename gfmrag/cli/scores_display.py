"""Print recall and the scores of answers, with their confidence intervals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict

import typer

from gfmrag.cli.printing import json_line, line, notice, printable
from gfmrag.records import Adaptation, AnswerScores, Recall
from gfmrag.terminal import remedies

_COLUMN = 17


def evaluation(recalls: Sequence[Recall], answers: AnswerScores | None, as_json: bool) -> None:
    """The first of `recalls` is what was asked for, and the others are what it is compared with."""
    from gfmrag.evaluate.recall import complete

    report: dict[str, object] = {}
    for first in recalls[:1]:
        if first.unlabelled:
            notice(f"Questions left out for having no supporting_facts: {first.unlabelled:,}.")
        if first.missing_gold:
            notice(
                f"Gold documents that the index lacks, counted as missed: {first.missing_gold:,}."
            )
        rows = {each.scorer: each for each in recalls}
        if first.scorer == "facts":
            rows["complete"] = complete(first)
        report |= {"scorer": first.scorer, "questions": first.questions, **_figures(first)}
        beside = [name for name in rows if name != first.scorer or name == "flat"]
        report |= {name: _figures(rows[name]) for name in beside}
        report["intervals"] = {name: _intervals(each.intervals) for name, each in rows.items()}
        gains = list(_gains(recalls))
        report["gains"] = {name: _intervals(own) for name, _, own in gains}
        report |= {"unlabelled": first.unlabelled, "missing_gold": first.missing_gold}
        if not as_json:
            _recall_table(rows, "questions", gains)
    if answers:
        figures = {k: v and round(v, 2) for k, v in asdict(answers).items() if k != "intervals"}
        intervals = {name: _rounded(own) for name, own in answers.intervals.items()}
        report["answers"] = figures | {"intervals": intervals}
    if as_json:
        json_line(report)
    elif answers:
        typer.echo("\n" * bool(recalls) + "Answers in percent, with 95% intervals")
        _answer_table(answers)


Gain = tuple[str, list[float], dict[int, tuple[float, float]]]
"""The first row less another: its mean at each cut-off, and its interval, paired by question."""


def _gains(recalls: Sequence[Recall]) -> Iterator[Gain]:
    from gfmrag.evaluate.intervals import difference_interval

    one, *others = recalls
    for other in others:
        shares = {k: difference_interval(one.by_question[k], other.by_question[k]) for k in one.at}
        intervals = {k: (100 * low, 100 * high) for k, (low, high) in shares.items()}
        yield f"vs {other.scorer}", [one.at[k] - other.at[k] for k in one.at], intervals


def _answer_table(scores: AnswerScores) -> None:
    short = f"over {scores.short:,} short answers"
    for name, value, among in [
        ("right", scores.right, f"of {scores.answerable:,} questions that have an answer"),
        ("trusted", scores.trusted, "of the answers given are right"),
        ("declined", scores.declined, f"of {scores.unanswerable:,} questions that have none"),
        ("EM", scores.em, short),
        ("F1", scores.f1, short),
    ]:
        if value is not None:
            typer.echo(f"{name:<8}{_cell(value, scores.intervals[name.lower()])} {among}")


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
        remedies("This index now uses the trained weights. To undo that: gfmrag train --reset")
        if report.kept
        else "The trained weights were not clearly better, or did worse on other questions, so "
        "nothing was changed."
    )
    if report.generated:
        line("A gain on generated questions may not hold for real ones. Prefer to give your own.")


def _figures(recall: Recall) -> dict[str, float]:
    return {f"recall@{k}": round(value, 2) for k, value in recall.at.items()}


def _intervals(intervals: Mapping[int, tuple[float, float]]) -> dict[str, list[float]]:
    return {f"recall@{k}": _rounded(own) for k, own in intervals.items()}


def _rounded(interval: tuple[float, float]) -> list[float]:
    return [round(end, 2) for end in interval]


def _cell(value: float, interval: tuple[float, float], sign: str = "") -> str:
    low, high = (f"{round(end):{sign}d}" for end in interval)
    return f"{value:{sign}6.1f} [{low}, {high}]".ljust(_COLUMN)


def _recall_table(rows: Mapping[str, Recall], asked: str, gains: Iterable[Gain] = ()) -> None:
    first = next(iter(rows.values()))
    cells = {"": [f"{f'@{k}':>6}".ljust(_COLUMN) for k in first.at]}
    for name, each in rows.items():
        cells[name] = [*map(_cell, each.at.values(), each.intervals.values())]
    for name, means, intervals in gains:
        cells[name] = [_cell(*own, "+") for own in zip(means, intervals.values(), strict=True)]
    typer.echo(f"Recall in percent, with 95% intervals, over {first.questions:,} {asked}")
    for name, own in cells.items():
        typer.echo((printable(name).ljust(max(8, *map(len, cells))) + "".join(own)).rstrip())
