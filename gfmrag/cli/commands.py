"""The commands. The engine is imported only once one of them runs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from gfmrag.cli import display, printing, scores_display
from gfmrag.cli.asking import ask, search
from gfmrag.cli.backup import backup
from gfmrag.cli.evaluation import evaluate
from gfmrag.cli.facts import facts, train_facts
from gfmrag.cli.index_options import IndexChoice, with_encoder, with_folder
from gfmrag.cli.keys import keys
from gfmrag.cli.mcp import mcp
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import SOURCES, AsJson, app
from gfmrag.cli.plans import knowledge_map, planner
from gfmrag.cli.serving import serve
from gfmrag.cli.watching import Poll, check_poll, follow
from gfmrag.errors import InputError, UsageError
from gfmrag.models.addresses import set_trust
from gfmrag.models.chat_model import ChatModel
from gfmrag.records import SourceReport
from gfmrag.settings import NO_MODEL
from gfmrag.terminal import progress_bars, reporting_errors


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"gfmrag {version('gfmrag')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command("index")
@with_model
@with_encoder
def index_sources(
    index: IndexChoice,
    model: ChatModel | None,
    sources: Annotated[list[str] | None, SOURCES] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave these out from now on; none forgets all."),
    ] = None,
    metadata: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Give this to all in them from now on, or none."),
    ] = None,
    triples: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A knowledge graph: head, relation, tail on each line."),
    ] = None,
    linker: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Experimental: link names by a ColBERT model, or none."),
    ] = None,
    openie: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Import triples, by document id.")
    ] = None,
    extract: Annotated[
        str,
        typer.Option(
            metavar="JOBS",
            help="What the model is asked for; also concepts. picture-facts is experimental.",
        ),
    ] = "passages,captions,picture-facts",
    glossary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Meanings of terms, for concepts.")
    ] = None,
    speech: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", envvar="GFMRAG_SPEECH", help="The Whisper that hears clips, or none."
        ),
    ] = None,
    pictures: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", envvar="GFMRAG_PICTURES", help="Embed pictures by this model, or none."
        ),
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Have a Ray cluster do the work.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate the model's calls and tokens.")
    ] = False,
    watch: Annotated[
        bool,
        typer.Option("--watch", help="Go on syncing as they change; with none, those it has."),
    ] = False,
    poll: Poll = False,
    as_json: AsJson = False,
) -> None:
    """Add sources to the index, or bring it in line with them."""
    jobs = [job.strip() for job in extract.split(",")]
    sources = sources or []
    check_poll(watch, poll)
    if watch and dry_run:
        raise UsageError("--dry-run changes nothing, so cannot watch. Leave one of them out.")
    with index.open() as opened:
        if dry_run:
            if not model:
                raise UsageError("--dry-run estimates a model's calls. Name one with --model.")
            if triples:
                raise UsageError("--triples needs no model calls. Leave it out of the estimate.")
            estimate = opened.estimate(
                *sources, model=model, extract=jobs, openie=openie, exclude=exclude or ()
            )
            return display.estimate(estimate, as_json)

        def show(reports: Sequence[SourceReport], is_first: bool = True) -> None:
            display.notices(reports)
            if not (is_first or as_json):
                return display.synced(reports, typer.echo)
            totals = opened.info()
            if is_first and pictures != NO_MODEL and any(r.status == "added" for r in reports):
                display.unseen_pictures(totals)
            if as_json:
                usage = {"usage": asdict(model.usage)} if model else {}
                printing.json_line(asdict(totals) | usage | {"reports": [*map(asdict, reports)]})
            else:
                display.changes(reports, totals)

        options: dict[str, Any] = {
            "model": model,
            "extract": jobs,
            "openie": openie,
            "linker": linker,
            "triples": triples or (),
            "speech": speech,
            "glossary": glossary,
            "ray": ray,
            "exclude": exclude or (),
            "pictures": pictures,
            "metadata": _given_metadata(metadata) if metadata else None,
        }
        if watch:
            syncs = opened.watch(*sources, poll=poll, **options)
            return follow(syncs, [*sources, *(triples or ())] or opened.roots(), show)
        reports = opened.add(*sources, **options)
        progress_bars.close()
        show(reports)
    if any(report.status == "failed" or report.omissions for report in reports):
        raise typer.Exit(1)
    if (sources or triples) and not any(report.documents for report in reports):
        raise InputError(
            "Found no documents to index. Give documents, tables, code, mail or pictures that "
            "are not empty, a folder of them, or a dataset with raw/dataset_corpus.json."
        )


def _given_metadata(pairs: Sequence[str]) -> dict[str, str | list[str]]:
    """A key that is repeated gets a list."""
    values: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in pairs if pair != "none"):
        if not (key and value):
            raise UsageError("--metadata takes KEY=VALUE, such as customer=acme, or none.")
        values.setdefault(key, []).append(value)
    return {key: own if own[1:] else own[0] for key, own in values.items()}


for command in (search, ask, facts, train_facts):
    app.command()(command)


app.command("eval")(evaluate)


@app.command()
@with_encoder
def train(
    index: IndexChoice,
    questions: Annotated[
        Path | None,
        typer.Argument(
            metavar="[QUESTIONS]",
            help='Questions with "supporting_facts", or a dataset. By default some are generated.',
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Settles all that is random.")] = 0,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped weights.")] = False,
    as_json: AsJson = False,
) -> None:
    """Adapt the compact scorer to this index, and report held-out recall before and after."""
    if reset and questions:
        raise UsageError("--reset trains nothing. Leave out the questions, or --reset.")
    with index.open() as opened:
        if reset:
            opened.reset_training()
            return printing.notice("This index now uses the shipped weights.")
        report = opened.train(questions, seed=seed)
    scores_display.adaptation(report, as_json)


@app.command()
@with_folder
def info(index: IndexChoice, as_json: AsJson = False) -> None:
    """Count what the index holds."""
    with index.open() as opened:
        totals = opened.info()
    if as_json:
        printing.json_line(asdict(totals))
    else:
        display.info(totals)


@app.command()
@with_folder
def export(
    index: IndexChoice,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .graphml or .csv.")],
) -> None:
    """Write the graph as GraphML, or the facts as CSV."""
    with index.open() as opened:
        opened.export(file)


@app.command()
@with_folder
def remove(index: IndexChoice, sources: Annotated[list[str], SOURCES]) -> None:
    """Take sources out of the index. The files themselves are not touched."""
    with index.open() as opened:
        reports = opened.remove(*sources)
        totals = opened.info()
    display.changes(reports, totals)


@app.command()
@with_folder
def merge(index: IndexChoice) -> None:
    """Rewrite the index as one segment, which keeps no trace of removed documents."""
    with index.open() as opened:
        opened.merge()


@app.command()
def trust(
    url: Annotated[str, typer.Argument(metavar="URL", help="A model server's base URL.")],
    revoke: Annotated[bool, typer.Option("--revoke", help="Take the acceptance back.")] = False,
) -> None:
    """Let the .env file of this folder send questions and documents to a server."""
    set_trust(url, not revoke)
    printing.notice(f"The .env file of this folder may {'no longer' if revoke else 'now'} use it.")


app.command()(backup)
app.command("map")(knowledge_map)
app.command()(serve)
app.command()(mcp)
app.add_typer(keys, name="keys")
app.add_typer(planner, name="planner")


def main() -> None:
    with reporting_errors():
        app(prog_name="gfmrag")
