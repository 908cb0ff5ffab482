"""The labels of tables and figures, such as "Table 3" and "Fig. 2.1"."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

_TABLES = r"Table|Tab\.|Tabelle|Tableau|Tabla|Tabela|Tabella|Таблиц[аеыу]|表"
_FIGURES = r"Figure|Fig\.?|Chart|Abbildung|Abb\.|Figura|Рисун\w{2}|Рис\.|图|図"
_NUMBER = r"(?-i:(?:[A-Z][.-]?)?\d+(?:[.-]\d+)*+|[IVX]+\b)"
_LABEL = rf"(?:(?P<table>{_TABLES})|{_FIGURES})\s?(?P<number>{_NUMBER})"
_REFERENCE = regex.compile(rf"(?<![\p{{Latin}}\p{{Cyrillic}}]){_LABEL}", regex.IGNORECASE)
# A sentence that only opens with a label goes on in lower case: "Table 3 shows".
_CAPTION = regex.compile(
    rf"\s*{_LABEL}(?=\s*$|\s*[:.：|–—-]|\s+(?-i:[^\p{{Ll}}\s]))", regex.IGNORECASE
)


class Label(NamedTuple):
    """`kind` is that of the document that it labels: "table" or "image"."""

    kind: str
    number: str
    start: int
    end: int


def caption_label(text: str) -> Label | None:
    """Return the label that makes a text a caption."""
    return _label(found) if (found := _CAPTION.match(text)) else None


def labels_in(text: str, start: int, end: int) -> Iterator[Label]:
    return map(_label, _REFERENCE.finditer(text, start, end))


def _label(found: "regex.Match[str]") -> Label:
    return Label("table" if found["table"] else "image", found["number"], *found.span())
