"""Find the lines of YAML's keys from the parser's events, so no alias or tag is ever resolved."""

from collections.abc import Iterator
from typing import Any

import regex
import yaml

from gfmrag.readers.chunker.sections import HEADING_CHARACTERS
from gfmrag.readers.code.json_values import MAX_NESTING
from gfmrag.readers.code.outline import Symbol
from gfmrag.readers.code.values import Value, like_records
from gfmrag.readers.code.verbatim import with_comments

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_OTHER_BREAKS = regex.compile("[\x85\u2028\u2029]")
_ESCAPE = regex.compile(r"(?i)\\(?:\\|(?-i:x)([\da-f]{2})|(?-i:u)([\da-f]{4})|u(000[\da-f]{5}))")
_COMMENT = regex.compile(r"(?:^|\s)#")


def yaml_symbols(lines: list[str]) -> list[Symbol]:
    """Also write out, in `lines`, the letters that quoted strings give by number.

    Raises:
        yaml.YAMLError, RecursionError: if it is no YAML, or is nested too deeply.
    """
    parser = _Parser(lines)
    documents = list(parser.documents())
    for at in parser.quoted:
        lines[at] = _ESCAPE.sub(_letter, lines[at])
    symbols = [_symbol(each, each.label, lines) for each in documents]
    return symbols[0].members if len(symbols) == 1 and not symbols[0].records else symbols


class _Parser:
    """`quoted` has the lines of the strings in double quotes."""

    def __init__(self, lines: list[str]) -> None:
        self.events: Iterator[Any] = yaml.parse(_OTHER_BREAKS.sub(" ", "\n".join(lines)), _LOADER)
        self.quoted: set[int] = set()

    def documents(self) -> Iterator[Value]:
        return (self._value(each, 0) for each in self.events if isinstance(each, yaml.NodeEvent))

    def _value(self, event: Any, depth: int) -> Value:
        if depth > MAX_NESTING:
            raise RecursionError
        value = Value("scalar", start=event.start_mark.line, stop=_stop(event))
        value.is_plain = not (event.anchor or getattr(event, "tag", None))
        if isinstance(event, yaml.ScalarEvent):
            value.text = event.value
            value.is_plain &= event.value.replace("\n", "").replace("\t", "").isprintable()
            self.quoted.update(range(value.start, value.stop) if event.style == '"' else ())
        elif isinstance(event, yaml.CollectionStartEvent):
            value.kind = "list" if isinstance(event, yaml.SequenceStartEvent) else "mapping"
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                member = self._value(inner, depth + 1)
                if value.kind == "mapping":
                    member = _keyed(member, self._value(next(self.events), depth + 1))
                value.members.append(member)
                value.is_plain &= member.is_plain
            value.is_flow = bool(event.flow_style)
            value.stop = _stop(inner) if value.is_flow else value.members[-1].stop
        return value


def _keyed(key: Value, value: Value) -> Value:
    value.key, value.start, value.stop = key.text, key.start, max(key.stop, value.stop)
    value.is_plain &= key.is_plain and key.kind == "scalar"
    return value


def _stop(event: Any) -> int:
    return int(event.end_mark.line + (event.end_mark.column > 0))


def _symbol(value: Value, name: str, lines: list[str]) -> Symbol:
    """A list stays text where its lines hold more than its records, such as a comment."""
    records = like_records(value) if len(name) <= HEADING_CHARACTERS else []
    if records and not any(map(_COMMENT.search, lines[value.start : value.stop])):
        return Symbol(name, value.start, value.stop, records=records)
    inner = [] if value.is_flow else value.members
    members = [_symbol(each, each.key or each.label, lines) for each in inner]
    return Symbol(name, with_comments(lines, value.start), value.stop, members)


def _letter(escape: "regex.Match[str]") -> str:
    letter = chr(int(escape[escape.lastindex], 16)) if escape.lastindex else ""
    return letter if letter.isprintable() and not letter.isascii() else escape[0]
