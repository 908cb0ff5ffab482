"""The command `serve`, which keeps an index open for others."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gfmrag.cli import printing
from gfmrag.cli.answer_options import with_answer_options
from gfmrag.cli.index_options import IndexChoice, with_reader, with_scorer
from gfmrag.cli.model_options import with_model
from gfmrag.cli.watching import Poll, check_poll, watching_beside
from gfmrag.errors import InputError, NoIndexError, UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.records import user_path
from gfmrag.settings import DEFAULT_INDEX, DEFAULT_QUEUE, AnswerOptions, Checkpoint


@with_model
@with_answer_options
@with_reader
@with_scorer
def serve(
    index: IndexChoice,
    chosen: str | Checkpoint,
    model: ChatModel | None,
    options: AnswerOptions | None,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help="Folders or files to index and keep watching."),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Leave these out from now on; none forgets all."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, set a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    key: Annotated[
        str | None,
        typer.Option(
            "--key", metavar="KEY", envvar="GFMRAG_API_KEY", help="A key to the whole index."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients reach it by.")
    ] = None,
    allow_write: Annotated[
        bool, typer.Option("--allow-write", help="Let clients change files and records.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Keep the index in line with its files and folders.")
    ] = False,
    poll: Poll = False,
    workers: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="The most processes that search. By default, one a core."
        ),
    ] = None,
    queue: Annotated[
        int, typer.Option(min=0, metavar="N", help="Refuse requests once so many are waiting.")
    ] = DEFAULT_QUEUE,
    log: Annotated[bool, typer.Option(help="Write a line a request to standard error.")] = True,
    log_questions: Annotated[
        bool, typer.Option("--log-questions", help="Put the questions in those lines too.")
    ] = False,
) -> None:
    """Serve the web page and the HTTP API. With folders, also index and watch those."""
    sources, exclude = sources or [], exclude or []
    check_poll(watch := watch or bool(sources), poll)
    _check_sources(index, sources, exclude)
    if log_questions and not log:
        raise UsageError("--log-questions needs the log that --no-log stops. Leave one out.")
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        require(module, "serve")
    from gfmrag.keys import Keys
    from gfmrag.server.app import run
    from gfmrag.server.guard import Access
    from gfmrag.server.log import RequestLog, to_standard_error
    from gfmrag.server.service import Service

    keys = Keys(index.folder)
    access = Access(host, key, tuple(allow_host or ()), keys)
    if not keys.list() and keys.are_required and not key:
        printing.notice("No key is left, so all are refused. Add one with: gfmrag keys add NAME")
    requests = RequestLog(to_standard_error, log_questions) if log else None
    with index.open(must_exist=not sources) as opened:
        writable = index.folder if allow_write else None
        service = Service(opened, model, chosen, writable, options, workers, queue)
        beside = watching_beside(opened, sources, exclude, poll, service.writing) if watch else None
        try:
            run(service, access, port, printing.notice, beside, requests)
        except NoIndexError as error:
            is_default = index.folder == Path(DEFAULT_INDEX)
            named = "" if is_default else f" --index {shlex.quote(str(index.folder))}"
            raise NoIndexError(
                f"There is no index at {index.folder}, or its first build has not finished. To "
                f"index your files and serve them, run `gfmrag serve FOLDER{named}`. To start "
                f"empty and add files on the page, run `gfmrag serve --allow-write{named}`."
            ) from error


def _check_sources(index: IndexChoice, sources: Sequence[str], exclude: Sequence[str]) -> None:
    """Refuse at once what the first sync would, since that runs while the server listens."""
    from gfmrag.build.sources.excluding import with_patterns
    from gfmrag.readers.exclusions import Exclusions
    from gfmrag.readers.walk import find_sources

    if not all(sources):
        raise UsageError("A folder's name is empty. Give the folder to serve.")
    with_patterns(Exclusions(), paths := [*map(user_path, sources)], exclude)
    for path in paths:
        if not os.path.exists(path):  # noqa: PTH110 (unlike Path.exists, it never raises)
            raise InputError(f"{path} does not exist. Give the folder that holds your files.")
        if not os.access(path, os.R_OK):
            raise InputError(f"Cannot read {path}. Check its permissions.")
    find_sources([path for path in paths if not path.is_dir()], index.folder)
