"""Knowledge graphs: a head, a relation and a tail on each line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gfmrag.errors import InputError
from gfmrag.readers.delimited import read_rows
from gfmrag.readers.source import PASSAGE_CHARACTERS, Source, read_text
from gfmrag.records import Document, Table, Triple

_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_HEADERS = (
    {"head", "subject", "source", "h", "s"},
    {"relation", "predicate", "relationship", "r", "p"},
    {"tail", "object", "target", "t", "o"},
)


def read_triples(path: Path) -> dict[Triple, int]:
    """Return each distinct triple with its first line. A header line is passed over."""
    triples: dict[Triple, int] = {}
    for number, (line, cells) in enumerate(_rows(path).items()):
        if len(cells) < 3 or not all(cells[:3]) or any(cells[3:]):
            raise InputError(
                f"Line {line} of {path} has {sum(map(bool, cells))} parts, and needs a head, a "
                "relation and a tail. Separate them by tabs or commas, and put a name that has a "
                "comma in double quotes."
            )
        if number or not all(c.lower() in h for c, h in zip(cells, _HEADERS, strict=False)):
            triples.setdefault((cells[0], cells[1], cells[2]), line)
    if not triples:
        raise InputError(f"{path} has no triples. Give a head, a relation and a tail on each line.")
    return triples


def _rows(path: Path) -> dict[int, list[str]]:
    """Between tabs, quotation marks are text, unless they enclose a whole part."""
    text = read_text(path)
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    if next(iter(lines.values()), "").count("\t") < 2:
        return read_rows(text, str(path), columns=3)
    return {number: [*map(_unquoted, line.split("\t"))] for number, line in lines.items()}


def _unquoted(part: str) -> str:
    part = " ".join(part.split())
    return part[1:-1].replace('""', '"') if _QUOTED.fullmatch(part) else part


def read_graph(source: Source) -> Iterator[Document]:
    """Make a document of each head's triples, or several if they are many."""
    lines = read_triples(source.path)
    runs: dict[str, list[list[Triple]]] = {}
    sizes: dict[str, int] = {}
    for triple in lines:
        head = triple[0]
        if sizes.get(head, PASSAGE_CHARACTERS) >= PASSAGE_CHARACTERS:
            runs.setdefault(head, []).append([])
            sizes[head] = 0
        runs[head][-1].append(triple)
        sizes[head] += sum(map(len, triple))
    for head, run in ((head, run) for head, of_head in runs.items() for run in of_head):
        text = "\n".join(map(Table.CELL_GAP.join, run))
        document = source.document("text", head, text, f"from line {lines[run[0]]}")
        yield replace(document, triples=tuple(run))
