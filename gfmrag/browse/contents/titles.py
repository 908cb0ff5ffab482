"""What a person would call one folder, file or document."""

from pathlib import PurePosixPath

import regex

from gfmrag.browse.contents.catalogue import Catalogue, Entry
from gfmrag.browse.contents.headings import is_furniture
from gfmrag.browse.contents.nodes import Node
from gfmrag.text.words import STOP_WORDS

_LONGEST = 80
_FIRST_DOCUMENTS = 12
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
    return shortened(_without_section(entry)) or first_words(catalogue, node)


def first_words(catalogue: Catalogue, node: Node) -> str:
    """Return the start of its first text, or what its first picture shows."""
    for position in node.documents[:_FIRST_DOCUMENTS].tolist():
        document = catalogue.document(position)
        texts = [
            document.prose if document.prose != document.title else "",
            *(", ".join(filter(None, table.columns)) for table in document.tables),
            ", ".join(seen.text for seen in document.seen[:3]),
        ]
        if text := next((t for t in texts if _PROSE.search(t) and t != document.title), ""):
            return shortened(text)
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
        entries = catalogue.entries(node.documents[:: len(node.documents) // 40 + 1])
        if any(entry.headings or entry.page for entry in entries):
            return False
        is_cut = catalogue.document(node.documents[0]).is_part
        return not is_cut or len({*map(_without_section, entries)}) > max(len(entries) // 2, 1)

    return catalogue.kept(("is dataset", node.name), judge)


def _file_title(catalogue: Catalogue, node: Node) -> str:
    """A title that is only the file's name, and a code at that, gives way to what the file says."""
    name, entries = base_name(node.name), catalogue.entries(node.documents[:_FIRST_DOCUMENTS])
    if len(node.documents) > 1 and is_dataset(catalogue, node):
        return shortened(name)
    title, stem = _without_section(entries[0]), PurePosixPath(name).stem
    if title.endswith(name):  # a path, as source code has
        title = name
    if len(title) > _LONGEST and not _is_code(stem):
        title = stem
    is_name = not title or words_of(title) in (words_of(stem), words_of(name))
    if is_name and (not title or _is_code(stem)):
        headings = (h for entry in entries for h in entry.headings if not is_furniture(h))
        title = next((h for h in headings if h != title), "") or first_words(catalogue, node)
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
