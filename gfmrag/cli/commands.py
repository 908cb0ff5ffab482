"""The commands. The engine is imported only once one of them runs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfmrag.cli import display
from gfmrag.cli.model_options import with_model
from gfmrag.errors import InputError, UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.settings import DEFAULT_INDEX, RANKERS, AnswerOptions, Checkpoint, Filter
from gfmrag.terminal import progress_bars, reporting_errors

if TYPE_CHECKING:
    from gfmrag.index import Index

app = typer.Typer(
    help="Search passages, tables and pictures, and see the chain of evidence that joins them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Folder = Annotated[
    Path, typer.Option("--index", metavar="DIR", envvar="GFMRAG_INDEX", help="The index folder.")
]
Encoder = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL",
        envvar="GFMRAG_ENCODER",
        help="An ONNX model, st:MODEL or server:MODEL. By default, the one that built the index.",
    ),
]
EncoderUrl = Annotated[
    str | None,
    typer.Option(metavar="URL", envvar="GFMRAG_ENCODER_URL", help="The server of server:MODEL."),
]
_SOURCES = typer.Argument(
    metavar="SOURCE...", help="Files, folders, or datasets in the raw layout."
)
Asked = Annotated[str | None, typer.Argument(metavar="QUESTION", help="The question, in quotes.")]
QuestionFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help='A JSON list or JSON Lines of objects with "question".'),
]
Count = Annotated[int, typer.Option("-k", min=1, help="How many documents to return.")]
Scorer = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="compact; flat, which uses no graph; or a GFM-RAG checkpoint's folder or hub id.",
    ),
]
Ranker = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"For a checkpoint: {', '.join(RANKERS)}.")
]
Budget = Annotated[
    int | None,
    typer.Option(metavar="N", help="For a checkpoint on a CPU: the most entities a layer updates."),
]
OfSource = Annotated[
    list[str] | None,
    typer.Option("--source", metavar="PATTERN", help="Search only these files or folders."),
]
OfKind = Annotated[
    list[str] | None, typer.Option("--kind", metavar="KIND", help="Only text, table or image.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this metadata.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

_DEFAULT = Path(DEFAULT_INDEX)
_ANSWER = AnswerOptions()


@app.command()
@with_model
def index(
    model: ChatModel | None,
    sources: Annotated[list[str] | None, _SOURCES] = None,
    folder: Folder = _DEFAULT,
    triples: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A knowledge graph: head, relation, tail on each line."),
    ] = None,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    linker: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Link variant names by a ColBERT model, or none."),
    ] = None,
    openie: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Import triples, by document id.")
    ] = None,
    extract: Annotated[
        str, typer.Option(metavar="JOBS", help="What the model is asked for.")
    ] = "passages,captions,picture-facts",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only estimate the model's calls and tokens.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add sources to the index, or bring it in line with them."""
    jobs = [job.strip() for job in extract.split(",")]
    sources = sources or []
    with _opened(folder, encoder, encoder_url) as opened:
        if dry_run:
            if not model:
                raise UsageError("--dry-run estimates a model's calls. Name one with --model.")
            if triples:
                raise UsageError("--triples needs no model calls. Leave it out of the estimate.")
            estimate = opened.estimate(*sources, model=model, extract=jobs, openie=openie)
            return display.estimate(estimate, as_json)
        reports = opened.add(
            *sources, model=model, extract=jobs, openie=openie, linker=linker, triples=triples or ()
        )
        totals = opened.info()
    display.notices(reports)
    if as_json:
        usage = {"usage": asdict(model.usage)} if model else {}
        display.json_line(asdict(totals) | usage | {"reports": [*map(asdict, reports)]})
    else:
        display.changes(reports, totals)
    if any(report.status == "failed" or report.omissions for report in reports):
        raise typer.Exit(1)
    if (sources or triples) and not any(report.documents for report in reports):
        raise InputError(
            "Found no documents to index. Give PDF, Office, HTML, text, CSV or picture files that "
            "are not empty, a folder of them, or a dataset with raw/dataset_corpus.json."
        )


@app.command()
@with_model
def search(
    model: ChatModel | None,
    question: Asked = None,
    questions: QuestionFile = None,
    folder: Folder = _DEFAULT,
    k: Count = 5,
    scorer: Scorer = "compact",
    ranker: Ranker = None,
    budget: Budget = None,
    source: OfSource = None,
    kind: OfKind = None,
    where: Where = None,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Find the documents that a question needs, and the paths between them."""
    chosen, only = _chosen(scorer, ranker, budget), _filter(source, kind, where)
    with _opened(folder, encoder, encoder_url) as opened:
        for text in _each_question(question, questions):
            display.result(opened.search(text, k, scorer=chosen, model=model, where=only), as_json)


@app.command()
@with_model
def ask(
    model: ChatModel | None,
    question: Asked = None,
    questions: QuestionFile = None,
    folder: Folder = _DEFAULT,
    k: Count = 5,
    image: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A picture that goes with the question.")
    ] = None,
    visual_budget: Annotated[
        str, typer.Option(metavar="HOW", help="The most pictures to show: rule, model or a number.")
    ] = str(_ANSWER.visual_budget),
    tables: Annotated[
        str, typer.Option(metavar="FORM", help="Give tables as text or pictures.")
    ] = _ANSWER.tables,
    path: Annotated[
        str, typer.Option(metavar="USE", help="include, omit, or select the better of both.")
    ] = _ANSWER.path,
    context_tokens: Annotated[
        int, typer.Option(metavar="N", help="The most tokens in the prompt.")
    ] = _ANSWER.context_tokens,
    answer_tokens: Annotated[
        int, typer.Option(metavar="N", help="The most tokens in the answer.")
    ] = _ANSWER.answer_tokens,
    scorer: Scorer = "compact",
    ranker: Ranker = None,
    budget: Budget = None,
    source: OfSource = None,
    kind: OfKind = None,
    where: Where = None,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Answer from the evidence with a model, or with none, quote the best sentence or cell."""
    options = AnswerOptions(
        context_tokens=context_tokens,
        answer_tokens=answer_tokens,
        visual_budget=int(visual_budget) if visual_budget.isdecimal() else visual_budget,
        tables=tables,
        path=path,
    )
    with _opened(folder, encoder, encoder_url) as opened:
        for text in _each_question(question, questions):
            answer = opened.ask(
                text,
                k,
                model=model,
                image=image,
                options=None if options == _ANSWER else options,
                on_text=None if as_json else display.streaming(text),
                scorer=_chosen(scorer, ranker, budget),
                where=_filter(source, kind, where),
            )
            display.result(answer, as_json)


@app.command("eval")
def evaluate(
    questions: Annotated[
        Path,
        typer.Argument(
            metavar="QUESTIONS", help='A file of questions with "supporting_facts", or a dataset.'
        ),
    ],
    folder: Folder = _DEFAULT,
    scorer: Scorer = "compact",
    ranker: Ranker = None,
    budget: Budget = None,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Measure recall on labelled questions, beside flat search."""
    with _opened(folder, encoder, encoder_url) as opened:
        scorers = dict.fromkeys([_chosen(scorer, ranker, budget), "flat"])
        recalls = [opened.evaluate(questions, scorer=each) for each in scorers]
    display.recall(recalls, as_json)


@app.command()
def train(
    questions: Annotated[
        Path | None,
        typer.Argument(
            metavar="[QUESTIONS]",
            help='Questions with "supporting_facts", or a dataset. By default some are generated.',
        ),
    ] = None,
    folder: Folder = _DEFAULT,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Settles all that is random.")] = 0,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped weights.")] = False,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    as_json: AsJson = False,
) -> None:
    """Adapt the compact scorer to this index, and report held-out recall before and after."""
    if reset and questions:
        raise UsageError("--reset trains nothing. Leave out the questions, or --reset.")
    with _opened(folder, encoder, encoder_url) as opened:
        if reset:
            opened.reset_training()
            return display.notice("This index now uses the shipped weights.")
        report = opened.train(questions, seed=seed)
    display.adaptation(report, as_json)


@app.command()
def info(folder: Folder = _DEFAULT, as_json: AsJson = False) -> None:
    """Count what the index holds."""
    with _opened(folder) as opened:
        totals = opened.info()
    if as_json:
        display.json_line(asdict(totals))
    else:
        display.info(totals)


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .graphml or .csv.")],
    folder: Folder = _DEFAULT,
) -> None:
    """Write the graph as GraphML, or the facts as CSV."""
    with _opened(folder) as opened:
        opened.export(file)


@app.command()
def remove(sources: Annotated[list[str], _SOURCES], folder: Folder = _DEFAULT) -> None:
    """Take sources out of the index. The files themselves are not touched."""
    with _opened(folder) as opened:
        reports = opened.remove(*sources)
        totals = opened.info()
    display.changes(reports, totals)


@contextmanager
def _opened(folder: Path, encoder: str | None = None, url: str | None = None) -> Iterator["Index"]:
    from gfmrag.index import Index

    with Index(folder, encoder=encoder, encoder_url=url, progress=progress_bars) as opened:
        try:
            yield opened
        finally:
            progress_bars.close()


def _chosen(scorer: str, ranker: str | None, budget: int | None) -> str | Checkpoint:
    if ranker is None and budget is None:
        return scorer
    if scorer in ("compact", "flat"):
        raise UsageError("--ranker and --budget are for a checkpoint. Give one with --scorer.")
    return Checkpoint(scorer, ranker=ranker or Checkpoint(scorer).ranker, budget=budget)


def _filter(source: list[str] | None, kind: list[str] | None, where: list[str] | None) -> Filter:
    metadata: dict[str, list[str]] = {}
    for key, equals, value in (each.partition("=") for each in where or ()):
        if not (key and equals):
            raise UsageError(f"--where {key + equals + value!r} is not of the form KEY=VALUE.")
        metadata.setdefault(key.strip().casefold(), []).append(value.strip())
    return Filter(source=source or (), kind=kind or (), metadata=metadata)


def _each_question(question: str | None, file: Path | None) -> Iterator[str]:
    from gfmrag.readers.questions import read_questions

    if question is not None and file is None:
        yield question
    elif file is not None and question is None:
        asked = read_questions(file)
        for done, each in enumerate(asked, 1):
            yield each.text
            if not sys.stdout.isatty():  # on a terminal, the results themselves show progress
                progress_bars("Searching", done, len(asked))
    else:
        raise UsageError("Give either a question, or a file of them with --questions.")


def main() -> None:
    with reporting_errors():
        app(prog_name="gfmrag")
