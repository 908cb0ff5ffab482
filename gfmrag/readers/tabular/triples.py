"""Knowledge graphs: a head, a relation and a tail on each line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from gfmrag.errors import InputError
from gfmrag.readers.chunker.passages import PASSAGE_CHARACTERS
from gfmrag.readers.files import read_text
from gfmrag.readers.source import Source
from gfmrag.readers.tabular.delimited import read_rows
from gfmrag.records import Document, Table, Triple

_QUOTED = re.compile(r'"(?:[^"]|"")+"')
_HEADERS = [
    re.compile(rf"(?:{names})(?:[ _]?(?:entity|node|id|name|label|type))?", re.IGNORECASE)
    for names in (
        "head|subject|source|src|from|h|s|entity[ _]?1",
        "relation|predicate|relationship|rel|edge|type|label|r|p",
        "tail|object|target|dst|to|t|o|entity[ _]?2",
    )
]


def read_triples(path: Path) -> dict[Triple, int]:
    """Return each distinct triple with its first line. A header says which column is which."""
    rows = list(_rows(path).items())
    first = rows[0][1] if rows else []
    named = [at for header in _HEADERS for at, cell in enumerate(first) if header.fullmatch(cell)]
    has_header = len(named) == 3 and all(
        map(re.Pattern.fullmatch, _HEADERS, (first[at] for at in named))
    )
    columns, width = (named, len(first)) if has_header else ([0, 1, 2], 3)
    triples: dict[Triple, int] = {}
    for line, cells in rows[has_header:]:
        head, relation, tail = (cells[at] if at < len(cells) else "" for at in columns)
        if not (head and relation and tail) or any(cells[width:]):
            raise InputError(
                f"Line {line} of {path} has {len(cells)} parts, and needs a head, a relation and "
                "a tail, none of them empty. Separate them by tabs or commas, put a name that has "
                "a comma in double quotes, and name the columns if there are more."
            )
        triples.setdefault((head, relation, tail), line)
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
