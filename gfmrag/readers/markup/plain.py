"""Plain text files."""

from collections.abc import Iterator

from gfmrag.readers.files import read_text
from gfmrag.readers.source import Source
from gfmrag.records import Document

_MAX_TITLE_WORDS = 12


def read_plain(source: Source) -> Iterator[Document]:
    """Title the passages by a first line that reads as a heading, or else by the file's name."""
    text = read_text(source.path)
    first, _, rest = text.lstrip().partition("\n")
    first = first.strip()
    is_heading = (
        len(first) <= 80
        and len(first.split()) <= _MAX_TITLE_WORDS
        and not first.endswith(tuple(".,;:!?。！？"))
        and rest.strip()
        and not rest.partition("\n")[0].strip()
    )
    if is_heading:
        return source.passages(first, rest, text.count("\n", 0, len(text) - len(rest)) + 1)
    return source.passages(source.title, text, 1)
