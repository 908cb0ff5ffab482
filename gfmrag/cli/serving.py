"""The commands that keep an index open for others: `serve` and `mcp`."""

from typing import Annotated

import typer

from gfmrag.cli import printing
from gfmrag.cli.model_options import with_model
from gfmrag.cli.options import (
    DEFAULT_FOLDER,
    Budget,
    Encoder,
    EncoderUrl,
    Folder,
    Ranker,
    Reader,
    Scorer,
    chosen_scorer,
    open_index,
)
from gfmrag.models.chat_model import ChatModel
from gfmrag.models.extras import require
from gfmrag.settings import DEFAULT_READER


@with_model
def serve(
    model: ChatModel | None,
    folder: Folder = DEFAULT_FOLDER,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Beyond loopback, set a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    key: Annotated[
        str | None,
        typer.Option(
            "--key", metavar="KEY", envvar="GFMRAG_API_KEY", help="What clients must send."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients reach it by.")
    ] = None,
    allow_write: Annotated[
        bool, typer.Option("--allow-write", help="Let clients add files and remove sources.")
    ] = False,
    scorer: Scorer = "compact",
    ranker: Ranker = None,
    budget: Budget = None,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    reader: Reader = DEFAULT_READER,
) -> None:
    """Serve the web page and the HTTP API."""
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        require(module, "serve")
    from gfmrag.server.app import run
    from gfmrag.server.guard import Access
    from gfmrag.server.service import Service

    access = Access(host, key, tuple(allow_host or ()))
    chosen = chosen_scorer(scorer, ranker, budget)
    with (
        open_index(folder, encoder, encoder_url, reader) as opened,
        open_index(folder, encoder, encoder_url) as shelf,
    ):
        service = Service(opened, shelf, model, chosen, folder if allow_write else None)
        run(service, access, port, printing.notice)


def mcp(
    folder: Folder = DEFAULT_FOLDER,
    encoder: Encoder = None,
    encoder_url: EncoderUrl = None,
    reader: Reader = DEFAULT_READER,
) -> None:
    """Give an MCP client read-only tools, over standard input and output."""
    require("mcp.server.mcpserver", "mcp")
    from gfmrag.server.tools import mcp_server

    with open_index(folder, encoder, encoder_url, reader) as opened:
        opened.info()  # so that a missing index is reported where the user can see it
        mcp_server(opened).run("stdio")
