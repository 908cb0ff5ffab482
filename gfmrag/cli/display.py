"""Print results for people, or as JSON. Text from documents is never read as markup or escapes."""

import json
import shutil
import sys
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import typer

from gfmrag.records import (
    Adaptation,
    Answer,
    Chain,
    Estimate,
    FoundFact,
    Hit,
    IndexInfo,
    Recall,
    SearchResult,
    SourceReport,
    Step,
    Usage,
)
from gfmrag.terminal import plain

_MAX_WIDTH = 100
_QUOTE_CHARACTERS = 400
_SKIPS_NAMED = 10


def json_line(value: dict[str, Any]) -> None:
    typer.echo(json.dumps(value))


def notice(message: str) -> None:
    typer.echo(plain(message), err=True)


def notices(reports: Sequence[SourceReport]) -> None:
    skipped = [report for report in reports if report.status == "skipped"]
    for report in skipped[:_SKIPS_NAMED]:
        notice(f"Skipped {report.source}: {report.message}")
    if len(skipped) > _SKIPS_NAMED:
        notice(f"Skipped {len(skipped) - _SKIPS_NAMED:,} more files; --json lists them.")
    for report in reports:
        if report.status in ("failed", "missing"):
            notice(f"{report.status.capitalize()} {report.source}: {report.message}")
        elif report.message and report.status not in ("skipped", "removed"):
            notice(f"Warning for {report.source}: {report.message}")
    if omissions := [omission for report in reports for omission in report.omissions]:
        for each in omissions:
            notice(f"Missing {each.job} for {each.document}: {each.reason}")
        notice("These documents are indexed without that part. Run the same command to finish.")


def usage(spent: Usage) -> None:
    notice(
        f"Model: {spent.calls:,} calls, {spent.cached:,} replies from the cache, "
        f"{spent.prompt_tokens:,} prompt and {spent.reply_tokens:,} reply tokens."
    )


def estimate(cost: Estimate, as_json: bool) -> None:
    if as_json:
        json_line(asdict(cost))
    else:
        _line(
            f"{cost.documents:,} documents would take {cost.calls:,} calls, with about "
            f"{cost.prompt_tokens:,} prompt tokens and at most {cost.max_reply_tokens:,} reply "
            f"tokens. {cost.cached:,} more replies are cached. Nothing was changed."
        )


def changes(reports: Sequence[SourceReport], totals: IndexInfo) -> None:
    for report in reports:
        if report.status == "removed":
            typer.echo(
                _printable(f"Removed {report.source}{'. ' * bool(report.message)}{report.message}")
            )
    counts = Counter(report.status for report in reports)
    _line(f"Sources: {', '.join(f'{n:,} {status}' for status, n in counts.items()) or 'none'}.")
    _line(
        f"Index: {totals.documents:,} documents, {totals.entities:,} entities, "
        f"{totals.facts:,} facts."
    )


def info(totals: IndexInfo) -> None:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in totals.kinds.items())
    rows = {
        "Documents": f"{totals.documents:,}" + f" ({kinds})" * bool(kinds),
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


def recall(recalls: Sequence[Recall], as_json: bool) -> None:
    first = recalls[0]
    if first.unlabelled:
        notice(f"Questions left out for having no supporting_facts: {first.unlabelled:,}.")
    if first.missing_gold:
        notice(f"Gold documents that the index lacks, counted as missed: {first.missing_gold:,}.")
    if as_json:
        counts = {"unlabelled": first.unlabelled, "missing_gold": first.missing_gold}
        head = {"scorer": first.scorer, "questions": first.questions}
        json_line(head | _figures(first) | {"flat": _figures(recalls[-1])} | counts)
    else:
        _recall_table({each.scorer: each for each in recalls}, "questions")


def adaptation(report: Adaptation, as_json: bool) -> None:
    rows = {"before": report.before, "after": report.after}
    if as_json:
        figures = {name: _figures(each) for name, each in rows.items()}
        json_line(asdict(report) | figures | {"held_out": report.before.questions})
        return
    kind = "generated" if report.generated else "labelled"
    _line(f"Trained on {report.trained_on:,} {kind} questions.")
    _recall_table(rows, "held-out questions")
    _line(
        "This index now uses the trained weights. To undo that: gfmrag train --reset"
        if report.kept
        else "The trained weights were not clearly better, or did worse on other questions, so "
        "nothing was changed."
    )
    if report.generated:
        _line("A gain on generated questions may not hold for real ones. Prefer to give your own.")


def _figures(recall: Recall) -> dict[str, float]:
    return {f"recall@{k}": round(value, 2) for k, value in recall.at.items()}


def _recall_table(rows: dict[str, Recall], asked: str) -> None:
    first, width = next(iter(rows.values())), max(8, *map(len, rows))
    typer.echo(f"Recall in percent, over {first.questions:,} {asked}")
    typer.echo(" " * width + "".join(f"{f'@{k}':>7}" for k in first.at))
    for name, each in rows.items():
        typer.echo(_printable(name).ljust(width) + "".join(f"{v:7.1f}" for v in each.at.values()))


class Streaming:
    """Prints a model's answer as it comes, under the question."""

    def __init__(self, question: str) -> None:
        self.has_begun = False
        self._question = question

    def __call__(self, piece: str) -> None:
        if not self.has_begun:
            self.has_begun = True
            _line(self._question, bold=True)
            _heading("Answer")
        typer.secho("\n".join(map(_printable, piece.split("\n"))), nl=False, fg="green")


def result(found: SearchResult, as_json: bool, streaming: Streaming | None = None) -> None:
    if not (found.hits or found.facts):
        notice(
            " ".join(found.notes)
            or "The index has no documents. Add some with: gfmrag index SOURCE"
        )
    if as_json:
        json_line(found.to_dict())
        return
    if isinstance(found, Answer) and not found.quotation:
        if not (streaming and streaming.has_begun):
            Streaming(found.question)(found.answer)
        typer.echo()
        _cited(found)
    else:
        _line(found.question, bold=True)
    if isinstance(found, Answer) and found.quotation:
        _heading("Answer (a quotation)")
        _line(f"“{found.answer}”" if found.answer else "Nothing to quote.", 2, fg="green")
    if found.paths:
        _heading("Path")
        _chain(found.paths[0])
    if found.facts and not isinstance(found, Answer):
        _heading("Facts")
        for number, fact in enumerate(found.facts, 1):
            _fact(number, fact)
    is_declined = isinstance(found, Answer) and not found.answered and bool(found.unknown_names)
    if found.hits and (is_declined or not isinstance(found, Answer)):
        _heading("Closest documents" if is_declined else "Documents")
        for rank, hit in enumerate(found.hits, 1):
            _hit(rank, hit)
            if is_declined:
                _line(_shortened(hit.text, _QUOTE_CHARACTERS), 5)
    typer.echo()
    for note in found.notes if found.hits or found.facts else ():
        notice(f"Note: {note}")


def _cited(answer: Answer) -> None:
    if answer.citations:
        _heading("Sources")
    for number, hit in enumerate(answer.hits, 1):
        if hit.id in answer.citations:
            _line(f"[{number}] {': '.join(filter(None, (hit.title, _citation(hit))))}", 2)


def _chain(chain: Chain) -> None:
    _line(chain.steps[0].from_, 2, bold=True, fg="cyan")
    for step in chain.steps:
        _line(f"{'↑' if step.reverse else '↓'} {step.relation}", 4, fg="yellow")
        if step.quote and step.quote != step.to:
            _line(f"“{_shortened(step.quote, _QUOTE_CHARACTERS)}”", 6)
        made = {"model": ", read by a model", "imported": ", imported"}.get(step.origin, "")
        _line(_citation(step) + made, 6, dim=True)
        _line(step.to, 2, bold=True, fg="cyan")


def _hit(rank: int, hit: Hit) -> None:
    _line(f"{rank}. {hit.title or _shortened(hit.text, 50)} ({hit.kind}, {hit.score:.2f})", 2)
    for place in (
        _citation(hit),
        *(path for path in hit.pictures if hit.kind != "video" and not path.endswith(hit.source)),
    ):
        _line(place, 5, dim=True)


def _fact(number: int, fact: FoundFact) -> None:
    reached = "" if fact.parent is None else f", from {fact.parent + 1}"
    _line(f"{number}. {fact.head} | {fact.relation} | {fact.tail} ({fact.score:.2f}{reached})", 2)
    _line(_citation(fact), 5, dim=True)
    for sense in fact.senses:
        made = " (written by a model)" * (sense.origin == "model")
        _line(f"{sense.concept}: {sense.description}{made}", 5, dim=True)


def _citation(cited: Hit | Step | FoundFact) -> str:
    """A dataset's documents share one source, so they are told apart by id."""
    id_ = cited.id if isinstance(cited, Hit) else cited.document
    own_id = None if id_.startswith(f"{cited.source}#") else id_
    place = cited.place or (f"page {cited.page}" if cited.page else None)
    return ", ".join(filter(None, [cited.source, place, own_id, "out of date" * cited.outdated]))


def _heading(text: str) -> None:
    typer.echo()
    _line(text, underline=True)


def _line(text: str, indent: int = 0, **style: Any) -> None:
    width = min(shutil.get_terminal_size((_MAX_WIDTH, 0)).columns, _MAX_WIDTH) - indent
    text = _printable(text)
    for part in textwrap.wrap(text, max(width, 20), break_long_words=False, break_on_hyphens=False):
        typer.echo(" " * indent + typer.style(part, **style))


def _printable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return plain(text).encode(encoding, "replace").decode(encoding)


def _shortened(text: str, size: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= size else text[:size].rstrip() + "…"
