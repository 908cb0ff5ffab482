"""JSON and YAML, cut by key, with every figure as it was written."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import yaml

from gfmrag.readers.blocks import Block, Grid, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.chunker.passages import SHORT_CHARACTERS
from gfmrag.readers.code.json_values import Layout, json_values
from gfmrag.readers.code.outline import Record, Span, Symbol, path_title, spans_of
from gfmrag.readers.code.values import Value, text_key, written
from gfmrag.readers.code.verbatim import by_line
from gfmrag.readers.code.yaml_values import yaml_symbols
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Table
from gfmrag.text.dates import find_date

_MAX_NAMES = 3
"""A title does not list more keys than this."""
Cite = Callable[[int, int], str]
"""Gives the place of a run of records from its first and last index."""


def read_json_file(source: Source) -> list[Document]:
    """Cite by key path; but if there are several values, as in JSON Lines, by their lines."""
    text = source.text()
    try:
        values = json_values(text)
    except (ValueError, RecursionError):
        return _as_text(source, text, "JSON")
    layout = Layout()
    if len(values) > 1:
        root = layout.add(Value("list", members=values), "", "", "")
        layout.places = [f"line {values[0].start + 1}"] * len(layout.lines)
        for value, item in zip(values, root.members, strict=False):
            place = f"line {value.start + 1}"
            layout.places[item.start : item.stop] = [place] * (item.stop - item.start)
    elif values:
        root = layout.add(values[0], "", "", "$")
        layout.places[0] = "$" if root.records else layout.places[0]
    else:
        return []
    symbols = [root] if root.records else root.members
    return _File(source, layout.lines, layout.places).documents(symbols)


def read_yaml_file(source: Source) -> list[Document]:
    """The lines stay as they are written, with their comments, and are cited by number."""
    text = source.text()
    lines = text.split("\n")
    try:
        symbols = yaml_symbols(lines)
    except (yaml.YAMLError, ValueError, RecursionError):
        return _as_text(source, text, "YAML")
    return _File(source, lines).documents(symbols)


def _as_text(source: Source, text: str, kind: str) -> list[Document]:
    source.warn(f"It does not parse as plain {kind}, so all of it was read as text.")
    return by_line(source, text.split("\n"))


@dataclass(frozen=True, slots=True)
class _File:
    """Lines that are not the file's own have `places`."""

    source: Source
    lines: Sequence[str]
    places: Sequence[str] = field(default_factory=list)

    def documents(self, symbols: Sequence[Symbol]) -> list[Document]:
        blocks: list[Block] = []
        passages: list[Document] = []
        for span in spans_of(self.lines, symbols):
            span = replace(span, names=span.names if len(span.names) <= _MAX_NAMES else ())
            line, place = (None, self.places[span.start]) if self.places else (span.start + 1, None)
            records = [record for _, record in span.records]
            if not records:
                text = "\n".join(self.lines[span.start : span.stop])
                own = Paragraph(text, is_verbatim=True, line=line, place=place)
                blocks += [*span.headings(line, place), own] * bool(text.strip("-.\n "))
            elif key := text_key(records):
                cite = self._cite(span)
                for at, record in enumerate(records):
                    passages += self._passages(span, record, key, cite(at, at))
            else:
                blocks += *span.headings(line, place), Grid(_table(records), self._cite(span))
        return compose(self.source, path_title(self.source), blocks) + passages

    def _cite(self, span: Span) -> Cite:
        if self.places and (path := self.places[span.start]).startswith("$"):
            return lambda first, last: f"{path}[{first}{f':{last + 1}' * (last > first)}]"
        starts = [line + 1 for line, _ in span.records]
        ends = starts if self.places else [*(line - 1 for line in starts[1:]), span.stop]
        return lambda first, last: (
            f"lines {starts[first]}-{ends[last]}"
            if ends[last] > starts[first]
            else f"line {starts[first]}"
        )

    def _passages(self, span: Span, record: Record, key: str, place: str) -> Iterator[Document]:
        """As in JSON Lines, the other fields are metadata, and long ones make passages too."""
        fields = {name: written(cell) for name, cell in record.items()}
        named = {name.lower(): text for name, text in fields.items()}
        texts = [fields.pop(key)]
        for name in [name for name, text in fields.items() if len(text) > SHORT_CHARACTERS]:
            texts.append(f"{name}: {fields.pop(name)}")
        lists = {name: cell for name, cell in record.items() if isinstance(cell, tuple)}
        own = replace(self.source, metadata=fields, lists=lists)
        date = find_date(named.get("date", ""))
        blocks = [Paragraph(text, place=place, date=date) for text in texts]
        title = tidy(named.get("title", "")) or path_title(own)
        yield from own.described(compose(own, title, [*span.headings(place=place), *blocks]))


def _table(records: Sequence[Record]) -> Table:
    columns = tuple(dict.fromkeys(key for record in records for key in record))
    rows = (tuple(tidy(written(record.get(key, ""))) for key in columns) for record in records)
    return Table("", columns, tuple(rows))
