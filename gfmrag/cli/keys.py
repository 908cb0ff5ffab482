"""The commands of `keys`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from gfmrag.cli import printing
from gfmrag.cli.index_options import IndexChoice, with_filter, with_folder
from gfmrag.cli.options import AsJson
from gfmrag.filters import Filter

if TYPE_CHECKING:
    from gfmrag.keys import Key, Keys

keys = typer.Typer(help="Add, list and revoke the keys of the server.", no_args_is_help=True)

_Name = Annotated[str, typer.Argument(metavar="NAME", help="What lists and the log call it.")]


@keys.command()
@with_folder
@with_filter
def add(
    index: IndexChoice,
    only: Filter,
    name: _Name,
    write: Annotated[
        bool, typer.Option("--write", help="Let it add and delete, within its filter.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make a key for which only what passes the filter exists, and print it this once."""
    stored = _stored(index)
    secret = stored.add(name, only, writable=write)
    if not (key := stored.find(secret)):
        return printing.notice(f"{name} was revoked as soon as it was added.")
    if as_json:
        return printing.json_line(asdict(key) | {"key": secret})
    typer.echo(secret)
    printing.notice(f"{name} {_rights(key)}. Keep the key now, since it cannot be shown again.")


@keys.command("list")
@with_folder
def list_keys(index: IndexChoice, as_json: AsJson = False) -> None:
    """Show each key's name and rights."""
    stored = _stored(index)
    for key in (found := stored.list()):
        if as_json:
            printing.json_line(asdict(key))
        else:
            typer.echo(printing.printable(f"{key.created}  {key.name} {_rights(key)}"))
    if not (found or as_json):
        state = "No key is left, and the server still needs one"
        state = state if stored.are_required else f"There are no keys in {index.folder}"
        printing.notice(f"{state}. Add one with: gfmrag keys add NAME")


@keys.command()
@with_folder
def revoke(index: IndexChoice, name: _Name, as_json: AsJson = False) -> None:
    """End a key, from a running server's next request on. What it wrote stays."""
    key = _stored(index).revoke(name)
    if as_json:
        printing.json_line(asdict(key))
    else:
        printing.notice(f"{key.name} is revoked.")


def _stored(index: IndexChoice) -> "Keys":
    from gfmrag.keys import Keys

    return Keys(index.folder)


def _rights(key: "Key") -> str:
    sources, kinds, conditions = key.where.terms
    named = [("source", "=", sources), ("kind", "=", kinds), *conditions]
    named.append(("files", "=", key.where.file_names))
    parts = [
        f"{name}{sign}{'|'.join(values)}" for name, sign, values in named if values is not None
    ]
    scope = f"where {' and '.join(parts)}" if parts else "everything"
    return f"{'reads and writes' if key.writable else 'reads'} {scope}"
