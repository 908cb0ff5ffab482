"""Name and describe nodes with their authors' words: names, titles and headings."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain, count

import numpy as np
import regex

from gfmrag.browse.contents.catalogue import Catalogue, spread
from gfmrag.browse.contents.dividing import typical
from gfmrag.browse.contents.headings import sections
from gfmrag.browse.contents.nodes import Node
from gfmrag.browse.contents.phrases import classes, shared_phrase, without
from gfmrag.browse.contents.titles import (
    base_name,
    first_text,
    is_dataset,
    shortened,
    title_of,
)
from gfmrag.browse.contents.tree import MOST_CHILDREN, children, date_of

_IN_TITLE, _IN_DESCRIPTION = 2, 5
_LISTED_CHARACTERS, _DESCRIPTION_CHARACTERS = 48, 160
_SAMPLE = 300
_READ = 150
"""Of a larger group, this many titles or openings are read to name it."""
_OPENING = 300
_DATE_WORDS = regex.compile(r"(?<=\p{L}.*)\d")
_LABEL = regex.compile(r"(?:\p{L}+ )?(?:\d+|[IVX]+|\p{Lu})[.:]?")
"""Such as "Part II", which does not say what is under it."""
_RANGE = regex.compile(r"(\p{L}+?)s? (\d+)(?:-(\d+))?")


def sibling_titles(catalogue: Catalogue, parent: Node) -> list[str]:
    """Return the titles of a node's children, no two alike."""

    def make() -> list[str]:
        nodes = children(catalogue, parent)
        titles = [_folder_between(parent, each) + title(catalogue, each) for each in nodes]
        for detail in (_where, _path):
            counts = Counter(map(str.casefold, titles))
            titles = [
                f"{own} ({more})"
                if counts[own.casefold()] > 1 and (more := detail(catalogue, node))
                else own
                for own, node in zip(titles, nodes, strict=True)
            ]
        taken: set[str] = set()
        for at, own in enumerate(titles):
            numbered = chain([own], (f"{own} ({number})" for number in count(2)))
            titles[at] = next(each for each in numbered if each.casefold() not in taken)
            taken.add(titles[at].casefold())
        return titles

    return catalogue.kept(("titles", parent.id), make)


def title(catalogue: Catalogue, node: Node) -> str:
    if node.role == "section":
        return _section_title(catalogue, node)
    if not node.members:
        return title_of(catalogue, node).strip() or "Untitled"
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
    if series := _dated_series(catalogue, inside):
        return series
    if inside and inside[0].role == "section":
        names = _main_headings(catalogue, inside, _IN_DESCRIPTION)
    elif inside and not (node.members and node.basis == "order"):
        names = [
            _folder_between(node, each) * (each.role == "folder") + title_of(catalogue, each)
            for each in _typical(catalogue, inside)
        ]
    else:
        names = []
    if not names:
        return shortened(first_text(catalogue, node), _DESCRIPTION_CHARACTERS)
    return _listed(names, len(inside), _IN_DESCRIPTION)


def typical_sources(catalogue: Catalogue, node: Node, most: int) -> tuple[str, ...]:
    names = catalogue.sources(node.documents)
    if len(names) <= most:
        return tuple(names)
    names = [names[at] for at in spread(np.arange(len(names)), _SAMPLE).tolist()]
    rows = catalogue.vectors([catalogue.files[name] for name in names])
    return tuple(names[at] for at in typical(rows, most))


def _opened(nodes: Iterable[Node]) -> list[Node]:
    return [member for node in nodes for member in node.members or [node]]


def _sample(nodes: Sequence[Node], most: int = _SAMPLE) -> list[Node]:
    return [nodes[at] for at in spread(np.arange(len(nodes)), most).tolist()]


def _typical(catalogue: Catalogue, nodes: Sequence[Node]) -> list[Node]:
    """Folders come first, the largest before the others, and then the most central of the rest."""
    folders = sorted((n for n in nodes if n.role == "folder"), key=lambda n: -len(n.documents))
    rest = _sample([each for each in nodes if each.role != "folder"])
    if len(rest) > _IN_TITLE:
        rows = catalogue.vectors([each.documents for each in rest])
        rest = [rest[at] for at in typical(rows, 2 * _IN_DESCRIPTION)]
    return [*folders, *rest][: 2 * _IN_DESCRIPTION]


def _listed(names: Sequence[str], total: int, most: int = _IN_TITLE) -> str:
    """Such as "Rates; Risks and 4 more". Names have commas of their own."""
    shown = [*dict.fromkeys(shortened(name, _LISTED_CHARACTERS) for name in names if name)][:most]
    is_all = len(names) == total and all(names) and len({*names}) == len(shown)
    more = "" if is_all or total <= len(shown) else f" and {total - len(shown):,} more"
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
            return f"{heading.rstrip('.:')}: {shortened(main)}"
    return shortened(heading)


def _main_headings(catalogue: Catalogue, nodes: Sequence[Node], most: int) -> list[str]:
    """Return the headings of the longest sections, in the order of the file."""
    headed = [each for each in nodes if _heading(each)]
    longest = sorted(headed, key=lambda each: -len(each.documents))[:most]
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
    if not all(map(date_of, nodes)):
        return ""
    dates = sorted(map(date_of, nodes))
    start, end = (_in_words(each) for each in (dates[0], dates[-1]))
    return end if start == end else f"{start.removesuffix(end[-5:])} to {end}"


def _in_words(stated: str) -> str:
    year, month, *day = map(int, stated.split("-"))
    return " ".join([*map(str, day), f"{date(year, month, 1):%B}", str(year)])


def _common_title(catalogue: Catalogue, node: Node) -> str:
    """Say what the members' titles share, or what they are, and give the most central titles."""
    central = [title_of(catalogue, each) for each in _typical(catalogue, node.members)]
    sample = _sample(node.members, _READ)
    titles = [title_of(catalogue, each) for each in sample]
    if titles[0] and len(set(titles)) == 1:
        return titles[0]
    if phrase := shared_phrase(titles):
        rests = [without(phrase, own) for own in central if phrase.lower() in own.lower()]
        is_in_all = all(phrase.lower() in own.lower() for own in titles)
        lead = phrase if is_in_all else f"Mostly {phrase}"
        if rests != central or len(node.members) > _IN_TITLE:
            return f"{lead}: {_listed(rests, len(node.members))}" if any(rests) else lead
    if len(node.members) > MOST_CHILDREN:
        openings = [catalogue.document(each.documents[0]).text[:_OPENING] for each in sample]
        if things := classes(openings):
            example = min(central[:_IN_TITLE], key=len)
            return f"{things}: {_listed([example], len(node.members))}"
    return _listed(central, len(node.members))


def _dated_series(catalogue: Catalogue, nodes: Sequence[Node]) -> str:
    """Such as "Board meeting, 8 May to 3 July 2023", where little else tells files apart."""
    if len(nodes) <= _IN_TITLE or nodes[0].role != "file" or not (period := _period(nodes)):
        return ""
    titles = [title_of(catalogue, each) for each in _sample(nodes, _READ)]
    phrase = shared_phrase([_DATE_WORDS.split(own)[0] for own in titles])
    return phrase and f"{phrase}, {period}"


def _folder_between(parent: Node, node: Node) -> str:
    """Return the folders that were passed over, since each holds just one thing."""
    if parent.role != "folder" or node.members:
        return ""
    between = node.name.removeprefix(parent.name).rstrip("/").rpartition("/")[0].strip("/")
    first, *rest = between.split("/")
    return first and " / ".join([first, *(["…"] if rest[1:] else rest), ""])


def _where(catalogue: Catalogue, node: Node) -> str:
    if node.is_in_file:
        return _stretch(catalogue, node).lower() if node.basis != "similarity" else ""
    return base_name(node.name) if node.role == "file" else ""


def _path(catalogue: Catalogue, node: Node) -> str:
    return node.name if node.role in ("folder", "file") else ""
