"""The command `serve`, which keeps an index open for others."""

from typing import Annotated

import typer

from gfmrag.cli import printing
from gfmrag.cli.answer_options import with_answer_options
from gfmrag.cli.index_options import IndexChoice, with_reader, with_scorer
from gfmrag.cli.model_options import with_model
from gfmrag.cli.watching import Poll, check_poll, watching_beside
from gfmrag.errors import UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.settings import DEFAULT_QUEUE, AnswerOptions, Checkpoint


@with_model
@with_answer_options
@with_reader
@with_scorer
def serve(
    index: IndexChoice,
    chosen: str | Checkpoint,
    model: ChatModel | None,
    options: AnswerOptions | None,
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
    """Serve the web page and the HTTP API."""
    check_poll(watch, poll)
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
    with index.open() as opened:
        writable = index.folder if allow_write else None
        service = Service(opened, model, chosen, writable, options, workers, queue)
        beside = watching_beside(opened, poll, service.writing) if watch else None
        run(service, access, port, printing.notice, beside, requests)
