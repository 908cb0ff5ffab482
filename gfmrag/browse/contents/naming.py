"""Name and describe nodes with their authors' words: names, titles and headings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

import numpy as np
import regex

from gfmrag.browse.contents.catalogue import Catalogue, spread
from gfmrag.browse.contents.dividing import typical
from gfmrag.browse.contents.headings import sections
from gfmrag.browse.contents.nodes import Node
from gfmrag.browse.contents.titles import (
    base_name,
    first_words,
    is_dataset,
    shortened,
    title_of,
    words_of,
)
from gfmrag.browse.contents.tree import children, date_of
from gfmrag.text.words import STOP_WORDS

_IN_TITLE, _IN_DESCRIPTION = 2, 5
_LISTED_CHARACTERS = 48
_SAMPLE = 300
_PHRASE_WORDS = 6
_PHRASE_SHARE = 0.6
_LABEL = regex.compile(r"(?:\p{L}+ )?(?:\d+|[IVX]+|\p{Lu})[.:]?")
"""Such as "Part II", which does not say what is under it."""
_RANGE = regex.compile(r"(\p{L}+?)s? (\d+)(?:-(\d+))?")


def sibling_titles(catalogue: Catalogue, parent: Node) -> list[str]:
    """Return the titles of a node's children, no two alike."""

    def make() -> list[str]:
        nodes = children(catalogue, parent)
        titles = [title(catalogue, each) for each in nodes]
        for detail in (_where, _path):
            counts = Counter(map(str.casefold, titles))
            titles = [
                f"{own} ({more})"
                if counts[own.casefold()] > 1 and (more := detail(catalogue, node))
                else own
                for own, node in zip(titles, nodes, strict=True)
            ]
        if len(set(map(str.casefold, titles))) < len(titles):
            return [f"{own} ({at} of {len(titles)})" for at, own in enumerate(titles, 1)]
        return titles

    return catalogue.kept(("titles", parent.id), make)


def title(catalogue: Catalogue, node: Node) -> str:
    if node.role == "section":
        return _section_title(catalogue, node)
    if not node.members:
        return title_of(catalogue, node)
    if node.basis == "opening":
        return "Opening pages"
    if node.basis == "date" and (period := _period(node.members)):
        return period
    if node.members[0].role == "section":
        return _listed(_main_headings(catalogue, node.members, _IN_TITLE), len(node.members))
    if node.basis == "order":
        return _stretch(catalogue, node)
    return _common_title(catalogue, node)


def description(catalogue: Catalogue, node: Node) -> str:
    """Name the main things in a node, or where it has none, give its first words."""
    inside = node.members
    if node.role == "folder":
        inside = _opened(children(catalogue, node))
    elif node.role == "file" and len(node.documents) > 1 and is_dataset(catalogue, node):
        inside = _opened(children(catalogue, node)) or [
            Node("document", "", own) for own in node.documents[:, None]
        ]
    elif not inside:
        own = title_of(catalogue, node) if node.role == "file" else _heading(node)
        inside = [each for each in sections(catalogue, node) if _heading(each) not in ("", own)]
    if inside and inside[0].role == "section":
        names = _main_headings(catalogue, inside, _IN_DESCRIPTION)
    elif inside and not (node.members and node.basis == "order"):
        names = [title_of(catalogue, each) for each in _typical(catalogue, inside)]
    else:
        names = []
    return _listed(names, len(inside), _IN_DESCRIPTION) if names else first_words(catalogue, node)


def typical_sources(catalogue: Catalogue, node: Node, count: int) -> tuple[str, ...]:
    names = catalogue.sources(node.documents)
    if len(names) <= count:
        return tuple(names)
    names = [names[at] for at in spread(np.arange(len(names)), _SAMPLE).tolist()]
    rows = catalogue.vectors([catalogue.files[name] for name in names])
    return tuple(names[at] for at in typical(rows, count))


def _opened(nodes: Iterable[Node]) -> list[Node]:
    return [member for node in nodes for member in node.members or [node]]


def _sample(nodes: Sequence[Node]) -> list[Node]:
    return [nodes[at] for at in spread(np.arange(len(nodes)), _SAMPLE).tolist()]


def _typical(catalogue: Catalogue, nodes: Sequence[Node]) -> list[Node]:
    """Folders come first, the largest before the others, and then the most central of the rest."""
    folders = sorted((n for n in nodes if n.role == "folder"), key=lambda n: -len(n.documents))
    rest = _sample([each for each in nodes if each.role != "folder"])
    if len(rest) > _IN_TITLE:
        rows = catalogue.vectors([each.documents for each in rest])
        rest = [rest[at] for at in typical(rows, 2 * _IN_DESCRIPTION)]
    return [*folders, *rest][: 2 * _IN_DESCRIPTION]


def _listed(names: Iterable[str], total: int, most: int = _IN_TITLE) -> str:
    """Such as "Rates; Risks and 4 more". Names have commas of their own."""
    shown = [*dict.fromkeys(shortened(name, _LISTED_CHARACTERS) for name in names if name)][:most]
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return "; ".join(shown) + more if shown else f"{total:,} without a title"


def _heading(node: Node) -> str:
    return next((heading for heading in reversed(node.headings) if heading), "")


def _section_title(catalogue: Catalogue, node: Node) -> str:
    if not (heading := _heading(node)):
        return "Opening" if node.documents[0] == catalogue.files[node.name][0] else "Other text"
    if _LABEL.fullmatch(heading):
        inner = [each for each in sections(catalogue, node) if _heading(each) != heading]
        if inner:
            main = _heading(max(inner, key=lambda each: len(each.documents)))
            return f"{heading.rstrip('.:')}: {_listed([main], len(inner))}"
    return shortened(heading)


def _main_headings(catalogue: Catalogue, nodes: Sequence[Node], count: int) -> list[str]:
    """Return the headings of the longest sections, in the order of the file."""
    headed = [each for each in nodes if _heading(each)]
    longest = sorted(headed, key=lambda each: -len(each.documents))[:count]
    longest.sort(key=lambda each: int(each.documents[0]))
    return [_section_title(catalogue, each).rstrip(".:") for each in longest]


def _stretch(catalogue: Catalogue, node: Node) -> str:
    """Name a part of a file that has no headings by its pages, rows or lines."""
    if pages := catalogue.pages(node.documents):
        return _span("Page", *pages)
    first, last = (catalogue.document(at).place or "" for at in node.documents[[0, -1]].tolist())
    start, end = _RANGE.fullmatch(first), _RANGE.fullmatch(last)
    if start and end and start[1] == end[1]:
        return _span(start[1].capitalize(), int(start[2]), int(end[3] or end[2]))
    numbers = node.documents[[0, -1]] - catalogue.files[node.name][0] + 1
    return _span("Passage", *numbers.tolist())


def _span(unit: str, first: int, last: int) -> str:
    return f"{unit} {first}" if first == last else f"{unit}s {first} to {last}"


def _period(nodes: Sequence[Node]) -> str:
    """Such as "8 May to 3 July 2023", if all have dates."""
    dates = sorted(map(date_of, nodes))
    if not dates[0]:
        return ""
    start, end = (_in_words(each) for each in (dates[0], dates[-1]))
    return end if start == end else f"{start.removesuffix(end[-5:])} to {end}"


def _in_words(stated: str) -> str:
    year, month, *day = map(int, stated.split("-"))
    return " ".join([*map(str, day), f"{date(year, month, 1):%B}", str(year)])


def _common_title(catalogue: Catalogue, node: Node) -> str:
    """Give the words that most of the members' titles share, and the most central titles."""
    central = [title_of(catalogue, each) for each in _typical(catalogue, node.members)]
    titles = [title_of(catalogue, each) for each in _sample(node.members)]
    if not (phrase := _shared_phrase(titles)):
        return _listed(central, len(node.members))
    pattern = regex.compile(r"(?i)(?<![^\W_])" + r"[\W_]+".join(phrase) + r"(?![^\W_])")
    written = next((found[0] for own in titles if (found := pattern.search(own))), "")
    rests = [
        " ".join(pattern.sub("", own, count=1).split()).strip(" ,:;-.")
        for own in central
        if pattern.search(own)
    ]
    if not (written and any(rests)):
        return written or _listed(central, len(node.members))
    return f"{written}: {_listed(rests, len(node.members))}"


def _shared_phrase(titles: Sequence[str]) -> tuple[str, ...]:
    """Return the run of words that most titles have, and of those the longest, if enough do."""
    counts = Counter(phrase for own in titles for phrase in dict.fromkeys(_phrases(own)))
    best = max(counts, key=lambda phrase: (counts[phrase], len(phrase)), default=())
    return best if counts[best] >= max(2, _PHRASE_SHARE * len(titles)) else ()


def _phrases(text: str) -> Iterator[tuple[str, ...]]:
    words = [word.lower() for word in words_of(text)]
    for start in range(len(words)):
        for end in range(start + 1, min(start + _PHRASE_WORDS, len(words)) + 1):
            phrase = tuple(words[start:end])
            is_whole = phrase[0] not in STOP_WORDS and phrase[-1] not in STOP_WORDS
            if is_whole and any(len(word) > 1 and not word.isdecimal() for word in phrase):
                yield phrase


def _where(catalogue: Catalogue, node: Node) -> str:
    if node.is_in_file:
        return _stretch(catalogue, node).lower() if node.basis != "similarity" else ""
    return base_name(node.name) if node.role == "file" else ""


def _path(catalogue: Catalogue, node: Node) -> str:
    return node.name if node.role in ("folder", "file") else ""
