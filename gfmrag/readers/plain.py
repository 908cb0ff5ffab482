"""Plain text files."""

from gfmrag.readers.blocks import Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.source import Source
from gfmrag.readers.tabular.delimited import is_table, table_blocks
from gfmrag.records import Document

_MAX_TITLE_WORDS = 12


def read_plain(source: Source) -> list[Document]:
    """Title the passages by a first line that reads as a heading, or else by the file's name."""
    text = source.text()
    if is_table(text):  # as Excel saves "Text" and "Unicode Text"
        return compose(source, source.title, table_blocks(source, text))
    first, _, rest = text.lstrip().partition("\n")
    first = first.strip()
    is_heading = (
        len(first) <= 80
        and len(first.split()) <= _MAX_TITLE_WORDS
        and not first.endswith(tuple(".,;:!?。！？"))
        and rest.strip()
        and not rest.partition("\n")[0].strip()
    )
    if not is_heading:
        return compose(source, source.title, [Paragraph(text, line=1)])
    line = text.count("\n", 0, len(text) - len(rest)) + 1
    return compose(source, first, [Paragraph(rest, line=line)])
