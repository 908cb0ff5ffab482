"""Write an index's graph as GraphML, or its facts as CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO
from xml.sax.saxutils import escape

import numpy as np
import regex

from gfmrag.atomic import replacing
from gfmrag.errors import InputError, UsageError
from gfmrag.graph.dual import Mark
from gfmrag.store.view import View
from gfmrag.text.words import key_of

_RUNS = regex.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])(?![-+]\d+(?:[.,]\d+)?\Z)")
_NOT_XML = regex.compile(r"[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_OF_FACT = ("head", "relation", "tail", "modality", "origin", "document")
_KEYS = {
    "node": ("label", "kind", "source", "page", "place"),
    "edge": ("relation", "document", "origin"),
}


def export(view: View, path: Path) -> None:
    """The suffix chooses the format. The file is replaced only once the new one is whole."""
    formats = {".csv": (_write_facts, "utf-8-sig"), ".graphml": (_write_graph, "utf-8")}
    if (suffix := path.suffix.lower()) not in formats:
        raise UsageError(f"Cannot tell what to export as {path}. End it in .graphml or .csv.")
    write, encoding = formats[suffix]
    try:
        with replacing(path) as partial, partial.open("w", encoding=encoding, newline="") as file:
            write(view, file)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from error


def inert(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, also if it splits at semicolons."""
    return _RUNS.sub(r"\1'", cell)


def _write_facts(view: View, file: TextIO) -> None:
    rows = csv.writer(file)
    rows.writerow([*_OF_FACT, "source", "page", "place", "quote"])
    document = None
    for fact in view.all_facts():
        if not document or document.id != fact.document:
            document = view.document_with(fact.document)
        quote = document.text[slice(*fact.span)] if fact.span else ""
        cells = (*(getattr(fact, name) for name in _OF_FACT), document.source)
        rows.writerow(map(inert, (*cells, str(document.page or ""), document.place or "", quote)))


def _write_graph(view: View, file: TextIO) -> None:
    """Nodes are documents and entities. Edges are facts, mentions, and links within a file."""

    def write(element: str, ends: str, **values: object) -> None:
        texts = {key: _NOT_XML.sub(" ", str(value)) for key, value in values.items() if value}
        data = "".join(f'<data key="{key}">{escape(text)}</data>' for key, text in texts.items())
        file.write(f"<{element} {ends}>{data}</{element}>\n")

    file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for element, keys in _KEYS.items():
        for key in keys:
            kind = "int" if key == "page" else "string"
            file.write(f'<key id="{key}" for="{element}" attr.name="{key}" attr.type="{kind}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    numbers: dict[str, int] = {}
    for number, d in enumerate(map(view.document, range(len(view.graph.rows)))):
        numbers[d.id] = number
        where = {"source": d.source, "page": d.page, "place": d.place}
        write("node", f'id="d{number}"', label=d.id, kind=d.kind, **where)
    entities: dict[int | str, int] = {}
    mentioned: set[tuple[str, int]] = set()
    for fact in view.all_facts():
        ends = []
        for name in (fact.head, fact.tail):
            if (known := key_of(name) or name) not in entities:
                write("node", f'id="e{len(entities)}"', label=name, kind="entity")
            ends.append(entity := entities.setdefault(known, len(entities)))
            if (fact.document, entity) not in mentioned:
                mentioned.add((fact.document, entity))
                write(
                    "edge",
                    f'source="d{numbers[fact.document]}" target="e{entity}"',
                    relation="mentions",
                )
        about = {"relation": fact.relation, "document": fact.document, "origin": fact.origin}
        write("edge", f'source="e{ends[0]}" target="e{ends[1]}"', **about)
    for one, relation, other in sorted(set(_links(view))):
        write("edge", f'source="d{one}" target="d{other}"', relation=relation)
    file.write("</graph>\n</graphml>\n")


def _links(view: View) -> Iterator[tuple[int, str, int]]:
    layout, macro = view.graph.layout(np.arange(len(view.graph.rows))), view.graph.macro
    is_local = layout.mentions["marks"] & (Mark.LOCAL | Mark.SUBJECT) == Mark.LOCAL
    owners = layout.span_owner[layout.mention_span[is_local]].tolist()
    for mention, one in zip(layout.mentions[is_local], owners, strict=True):
        if mention["start"] < mention["end"] or mention["marks"] & Mark.LINK:
            others = macro.described_in[mention["entity"]].tolist()
            yield from ((one, "refers to", other) for other in others if other != one)
        else:
            others = np.setdiff1d(macro.mentioned_in[mention["entity"]], [one]).tolist()
            following = view.document(one).next
            yield from (
                (one, "is followed by", o) for o in others if view.document(o).id == following
            )
