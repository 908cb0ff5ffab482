"""Print the KnowledgeMap, trajectories and the reports of a planner's training."""

from dataclasses import asdict
from pathlib import Path
from statistics import fmean

import typer

from gfmrag.cli import printing, result_display
from gfmrag.cli.printing import counted, line
from gfmrag.plan_records import KnowledgeMap, PlannedAnswer, ReinforcedRun, SupervisedRun, Teaching
from gfmrag.terminal import remedies


def knowledge_map(found: KnowledgeMap, as_json: bool) -> None:
    if as_json:
        printing.json_line(asdict(found))
    else:
        for unit in found.units:
            size = f"{counted(unit.size, 'document')} from {counted(unit.sources, 'file')}"
            line(f"{unit.id}. {unit.title} ({size})", bold=True)
            line(unit.description, 3)
    if not found.units:
        printing.notice("The index has no documents. Add some with: gfmrag index SOURCE")
    for note in found.notes:
        printing.notice(f"Note: {note}")


def planned(answer: PlannedAnswer, as_json: bool) -> None:
    """Print the answer as `ask` does, and then how it was reached."""
    result_display.result(answer, as_json)
    trajectory = answer.trajectory
    if as_json or not trajectory.steps:
        return
    line(f"Plan, by {trajectory.planner}", underline=True)
    for name, value in asdict(trajectory.intent).items() if trajectory.intent else ():
        line(f"{name.capitalize()}: {value or 'none'}", 2)
    labels = {hit.id: hit.title or hit.id for hit in answer.hits}
    for number, step in enumerate(trajectory.steps, 1):
        place = f"unit {step.unit} ({step.unit_title})" if step.unit else "the whole index"
        line(f"{number}. Search {place} for: {step.query}", 2, fg="yellow")
        line(step.note, 5)
        found = "; ".join(labels.get(id_, id_) for id_ in step.hits)
        line(f"Found: {found or 'nothing new'}", 5, dim=True)
        line(step.summary and f"Summary: {step.summary}", 5)
    typer.echo()


def teaching(report: Teaching) -> None:
    kind = "generated" if report.generated else "labelled"
    line(
        f"Kept the trajectories of {report.kept:,} {kind} questions. {report.wrong:,} did not "
        f"reach the answer, and {report.malformed:,} were given up."
    )


def training(report: SupervisedRun | ReinforcedRun, output: Path, as_json: bool) -> None:
    if as_json:
        printing.json_line(asdict(report))
    elif isinstance(report, SupervisedRun):
        line(
            f"Took {counted(len(report.losses), 'step')} on "
            f"{counted(report.trained_on, 'trajectory', 'trajectories')}. The loss on "
            f"{counted(report.held_out, 'other')} went from {report.before:.2f} to "
            f"{report.after:.2f}."
        )
    else:
        mean = fmean(reward for group in report.rewards for reward in group)
        line(
            f"Took {counted(report.steps, 'step')}, with a mean reward of {mean:.2f}. Rewards "
            f"varied for {report.varied:,} of {counted(len(report.rewards), 'question')}."
        )
    if isinstance(report, ReinforcedRun) and not report.varied:
        printing.notice(
            "Every group of rewards tied, so nothing was learnt. Run gfmrag planner train first."
        )
    elif not as_json:
        line(remedies(f"To use it: gfmrag ask QUESTION --plan --model {output}"))
