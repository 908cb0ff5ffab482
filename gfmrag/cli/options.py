"""The options that commands share, and what they mean."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from gfmrag.cli.printing import notice
from gfmrag.errors import UsageError
from gfmrag.records import Question
from gfmrag.settings import MIN_CONFIDENCE
from gfmrag.terminal import progress_bars

T = TypeVar("T")

app = typer.Typer(
    help="Search passages, tables and pictures, and see the chain of evidence that joins them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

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
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]


def given_questions(question: str | None, file: Path | None) -> list[Question]:
    from gfmrag.readers.datasets.questions import read_questions

    if question is not None and file is None:
        return [Question(question)]
    if file is not None and question is None:
        return read_questions(file)
    raise UsageError("Give either a question, or a file of them with --questions.")


def each_question(question: str | None, file: Path | None) -> Iterator[Question]:
    asked = given_questions(question, file)
    return iter(asked) if file is None else counted(asked, len(asked))


def counted(items: Iterable[T], total: int) -> Iterator[T]:
    for done, each in enumerate(items, 1):
        yield each
        if not sys.stdout.isatty():  # on a terminal, the results themselves show progress
            progress_bars("Searching", done, total)


def without_history(asked: Question) -> str:
    if asked.history:
        notice("Note: only search and plain ask use a question's history.")
    return asked.text
