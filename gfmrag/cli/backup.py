"""The command that copies an index which is in use."""

from typing import Annotated

import typer

from gfmrag.cli import printing
from gfmrag.cli.index_options import IndexChoice, with_folder


@with_folder
def backup(
    index: IndexChoice,
    destination: Annotated[str, typer.Argument(metavar="DEST", help="A new or empty folder.")],
) -> None:
    """Copy the index while it is in use. To restore, copy it back or give it as --index."""
    with index.open() as opened:
        opened.backup(destination)
    printing.notice(f"Backed up the index to {destination}.")
