"""What a person would call one folder, file or document."""

from pathlib import PurePosixPath

import regex

from gfmrag.browse.contents.catalogue import Catalogue, Entry, spread
from gfmrag.browse.contents.headings import is_furniture
from gfmrag.browse.contents.nodes import Node
from gfmrag.text.words import STOP_WORDS

_LONGEST = 80
_FIRST_DOCUMENTS, _JUDGED = 12, 40
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*(?:['’&]\p{L}+)?")
_YEAR = regex.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_CODE = regex.compile(r"(?i)\d{3}|\b(?=[a-f]*\d)[\da-f]{8,}\b|^\P{L}*$")
_PROSE = regex.compile(r"\p{L}{2}")


def title_of(catalogue: Catalogue, node: Node) -> str:
    if node.role == "folder":
        return base_name(node.name)
    if node.role == "file":
        return catalogue.kept(("title", node.name), lambda: _file_title(catalogue, node))
    (entry,) = catalogue.entries(node.documents[:1])
    return shortened(_without_section(entry)) or first_line(catalogue, node)


def first_line(catalogue: Catalogue, node: Node) -> str:
    lines = first_text(catalogue, node).splitlines()
    return shortened(next(filter(_PROSE.search, lines), ""))


def first_text(catalogue: Catalogue, node: Node) -> str:
    """Return its first prose, or its table's columns, or what its picture shows."""
    for position in node.documents[:_FIRST_DOCUMENTS].tolist():
        document = catalogue.document(position)
        texts = [
            document.prose if document.prose != document.title else "",
            *(", ".join(filter(None, table.columns)) for table in document.tables),
            ", ".join(seen.text for seen in document.seen[:3]),
        ]
        if text := next((t for t in texts if _PROSE.search(t) and t != document.title), ""):
            return text
    return ""


def base_name(path: str) -> str:
    return PurePosixPath(path).name or path


def words_of(text: str) -> list[str]:
    return list(_WORD.findall(text))


def telling_words(text: str) -> set[str]:
    return {word.casefold() for word in words_of(text)} - STOP_WORDS


def shortened(text: str, most: int = _LONGEST) -> str:
    text = " ".join(text[: 4 * most].split())
    if len(text) <= most:
        return text
    return (text[:most].rpartition(" ")[0] or text[: most - 1]).rstrip(" ,;:.") + "…"


def is_dataset(catalogue: Catalogue, node: Node) -> bool:
    """Tell whether a source's documents are about things of their own, and in no useful order."""

    def judge() -> bool:
        entries = catalogue.entries(spread(node.documents, _JUDGED))
        is_laid_out = 2 * sum(bool(e.headings or e.page) for e in entries) > len(entries)
        has_titles = not is_laid_out and len({*map(_without_section, entries)}) > 2
        return has_titles or not catalogue.document(node.documents[0]).is_part

    return catalogue.kept(("is dataset", node.name), judge)


def _file_title(catalogue: Catalogue, node: Node) -> str:
    """A title that is only the file's name, and a code at that, gives way to what the file says.

    The title that a PDF states is often its template's, so there a name of some words comes first.
    """
    name, entries = base_name(node.name), catalogue.entries(node.documents[:_FIRST_DOCUMENTS])
    if len(node.documents) > 1 and is_dataset(catalogue, node):
        return shortened(name)
    title, stem = _without_section(entries[0]), PurePosixPath(name).stem
    if title.endswith(name):  # a path, as source code has
        title = name
    spaced = " ".join(stem.replace("_", " ").split())
    is_doubtful = len(title) > _LONGEST or (entries[0].page and len(words_of(stem)) > 1)
    if is_doubtful and not _is_code(stem):
        title = spaced
    is_name = not title or words_of(title) in (words_of(stem), words_of(name))
    if is_name and (not title or _is_code(stem)):
        headings = (h for entry in entries for h in entry.headings if not is_furniture(h))
        title = next((h for h in headings if h != title), "") or first_line(catalogue, node)
    return shortened(title or name)


def _is_code(stem: str) -> bool:
    return bool(_CODE.search(_YEAR.sub("", stem)))


def _without_section(entry: Entry) -> str:
    """Undo what the chunker adds to a title: its last headings, in brackets."""
    title, _, section = entry.title.rpartition(" (")
    start = words_of(section)[:1]
    is_added = entry.title not in entry.headings and any(
        words_of(heading)[:1] == start for heading in entry.headings
    )
    return title if title and section.endswith(")") and is_added else entry.title
