"""The options that commands share, and what they mean."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gfmrag.errors import UsageError
from gfmrag.filters import KINDS, Filter
from gfmrag.settings import DEFAULT_INDEX, DEFAULT_READER, MIN_CONFIDENCE, RANKERS, Checkpoint
from gfmrag.terminal import progress_bars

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
    typer.Option(metavar="URL", help="The server of server:MODEL. By default GFMRAG_ENCODER_URL."),
]
Reader = Annotated[
    str,
    typer.Option(
        metavar="MODEL", envvar="GFMRAG_READER", help="The cross-encoder that reranks and answers."
    ),
]
Rerank = Annotated[bool, typer.Option(help="Have the reader's model order the best hits again.")]
MinConfidence = Annotated[
    float | None,
    typer.Option(
        metavar="P",
        help=f"Decline below this, by default {MIN_CONFIDENCE}. 0 gives the best guess.",
    ),
]
SOURCES = typer.Argument(metavar="SOURCE...", help="Files, folders, or datasets in the raw layout.")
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
    list[str] | None, typer.Option("--kind", metavar="KIND", help=f"Only {', '.join(KINDS)}.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only documents with this metadata.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]

DEFAULT_FOLDER = Path(DEFAULT_INDEX)


@contextmanager
def open_index(
    folder: Path, encoder: str | None = None, url: str | None = None, reader: str = DEFAULT_READER
) -> Iterator["Index"]:
    from gfmrag.index import Index

    with Index(
        folder, encoder=encoder, encoder_url=url, progress=progress_bars, reader=reader
    ) as opened:
        try:
            yield opened
        finally:
            progress_bars.close()


def chosen_scorer(scorer: str, ranker: str | None, budget: int | None) -> str | Checkpoint:
    if ranker is None and budget is None:
        return scorer
    if scorer in ("compact", "flat"):
        raise UsageError("--ranker and --budget are for a checkpoint. Give one with --scorer.")
    return Checkpoint(scorer, ranker=ranker or Checkpoint(scorer).ranker, budget=budget)


def chosen_filter(
    source: list[str] | None, kind: list[str] | None, where: list[str] | None
) -> Filter:
    metadata: dict[str, list[str]] = {}
    for key, equals, value in (each.partition("=") for each in where or ()):
        if not (key and equals):
            raise UsageError(f"--where {key + equals + value!r} is not of the form KEY=VALUE.")
        if key[-1] in "<>!~":
            raise UsageError(
                f"--where has no operator {key[-1]}=. Repeat it for each value to allow."
            )
        metadata.setdefault(key.strip().casefold(), []).append(value.strip())
    return Filter(source=source or None, kind=kind or None, metadata=metadata)


def each_question(question: str | None, file: Path | None) -> Iterator[str]:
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
