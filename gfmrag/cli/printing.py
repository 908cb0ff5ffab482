"""Print lines for people, or as JSON. Text from documents is never read as markup or escapes."""

import json
import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import typer

from gfmrag.terminal import plain, remedies

_MAX_WIDTH = 100
_CELL_CHARACTERS = 40


def json_line(value: dict[str, Any]) -> None:
    typer.echo(json.dumps(value))


def notice(message: str) -> None:
    typer.echo(plain(remedies(message)), err=True)


def heading(text: str) -> None:
    typer.echo()
    line(text, underline=True)


def line(text: str, indent: int = 0, **style: Any) -> None:
    width = min(shutil.get_terminal_size((_MAX_WIDTH, 0)).columns, _MAX_WIDTH) - indent
    text = printable(text)
    for part in textwrap.wrap(text, max(width, 20), break_long_words=False, break_on_hyphens=False):
        typer.echo(" " * indent + typer.style(part, **style))


def table(rows: Sequence[Sequence[str]], indent: int) -> None:
    """The first row is the header."""
    cells = [[printable(shortened(cell, _CELL_CHARACTERS)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    for number, row in enumerate(cells):
        text = "  ".join(map(str.ljust, row, widths)).rstrip()
        typer.secho(" " * indent + text, bold=not number)


def printable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return plain(text).encode(encoding, "replace").decode(encoding)


def shortened(text: str, size: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= size else text[:size].rstrip() + "…"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
