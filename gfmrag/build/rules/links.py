"""Links that an author wrote: to a file, a heading, a numbered section, a mail, a successor.

A link and its target each spell an *address*, and are joined where those agree. So neither needs
to know whether the other is in the index.
"""

import posixpath
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath

import regex

from gfmrag.build.rules.collector import Collector, Mention, Span
from gfmrag.graph.dual import Mark
from gfmrag.readers.formats import is_code
from gfmrag.records import Document
from gfmrag.text.words import key_of, opaque_key

_LINK = Mark.NAME | Mark.LOCAL | Mark.LINK
_MOST_LINKS, _OPENING = 60, 2
_OUTSIDE = regex.compile(r"(?i)[a-z][a-z+.-]+:(?! )|//")
_RELATIVE = regex.compile(r"^\.|\.[A-Za-z]{1,8}$")
_NUMBER = r"(?P<number>\d{1,3}(?:\.\d{1,3})*+)"
_KIND = r"(?:(?P<series>note|item|appendix)|section|clause|chapter|rule|article|paragraph)"
_REFERENCE = regex.compile(
    rf"(?i)(?:\b{_KIND}s? |§ ?|(?<=\bsee )(?=\d+\.\d)){_NUMBER}(?![\w%]| of the (?-i:\p{{Lu}}))"
)
_NUMBERED_HEADING = regex.compile(rf"(?i)(?:{_KIND} |§ ?)?{_NUMBER}\b")
_NUMBERED_LINE = regex.compile(r"(?m)^(\d{1,3}(?:\.\d{1,3})++)\.? +\p{Lu}")
_SERIAL = regex.compile(r"(?:[A-Za-z]{1,10}[-_ ]?)?0*(\d{1,4})(?![\d]|[-_.]\d)")
_ENDED = r"(?:superseded|superceded|replaced|obsoleted?|withdrawn|revoked|deprecated)"
_STATUS = r"^\W*status\W{1,4}"
_THIS = rf"(?:{_STATUS}(?:\w+[.,;]? \W*)?|^[*_> ]*|\b(?:this(?: \w+){{0,2}}|it) )"
"""A file speaks of itself in a field, at the start of a line that is no list item, or as "this"."""
_NEWER = regex.compile(
    rf"(?im){_THIS}(?:(?:is|was|has been|now) ){{0,2}}{_ENDED}"
    r"(?: (?:on|in) [\w ,-]{4,20}?)?[ _-]by\b"
)
_OLDER = regex.compile(
    rf"(?im){_THIS}(?<!(?:partly|partially) )(?:super[sc]edes|replaces|obsoletes)\b"
)
_IS_ENDED = regex.compile(rf"(?im){_STATUS}{_ENDED}")
_NOT_IN_FORCE = regex.compile(rf"(?im){_STATUS}(?:rejected|proposed|draft|withdrawn|declined)")
_GAP = regex.compile(r"[:*_ \[]*(?:the )?(?:(?:old|earlier|previous|new) )?")
_NAMED_SERIAL = regex.compile(
    r"(?i)(?:(?:\p{L}+-|(?:adr|rfc|decision|policy|no\.?) ?)#?|#|(?=0|\d+\W*$))"
    r"0*(\d{1,4})(?![\d.,/-]?\d)"
)


def read_links(out: Collector) -> None:
    """Call this once all the document's words have been read."""
    document = out.document
    if not (document.is_part and out.word_count):
        return
    for address in dict.fromkeys(_addresses(document)):
        marks = Mark.LOCAL | Mark.SUBJECT | Mark.ADDRESS
        out.mentions.append(Mention("", (), 0, marks, (0, 0), own_key=opaque_key(address)))
    links = dict(_written(document))
    for found in _REFERENCE.finditer(document.text):
        if found.start() and document.text[found.start() - 1] != "\n":  # else it is the clause
            links.setdefault(found.span(), _numbered(document, found["series"], found["number"]))
    for span, address in list(links.items())[:_MOST_LINKS]:
        _link(out, span, address, 0)
    if out.tree.number <= _OPENING and not is_code(document.source):
        _read_succession(out, links)


def _addresses(document: Document) -> Iterator[str]:
    path = PurePosixPath(document.source)
    files = [_by_path(document.source), _by_name(path.stem)]
    yield from files
    for heading in document.headings[-1:]:
        yield from (f"{file}#{key_of(heading)}" for file in files)
    for heading in document.headings[-2:]:
        if found := _NUMBERED_HEADING.match(heading):
            yield _numbered(document, found["series"], found["number"])
    for number in _NUMBERED_LINE.findall(document.text):
        yield _numbered(document, None, number)
    if serial := _SERIAL.match(path.stem):
        yield _by_serial(document, serial[1])
    if message := dict(document.metadata).get("message_id"):
        yield f"mail {message}"


def _written(document: Document) -> Iterator[tuple[Span, str]]:
    at = 0
    for link in document.links[:_MOST_LINKS]:
        if "@" in link.target and not _OUTSIDE.match(link.target):
            yield (0, 0), f"mail {link.target}"
        elif (start := document.text.find(link.text, at)) >= 0:
            at = start + len(link.text)
            if address := _target(document, link.target):
                yield (start, at), address


def _target(document: Document, target: str) -> str:
    name, _, heading = target.partition("#")
    if _OUTSIDE.match(target):
        return ""
    if not name or _RELATIVE.search(name):
        folder = posixpath.dirname(document.source)
        file = _by_path(posixpath.join(folder, name) if name else document.source)
    elif is_code(document.source):
        return ""  # a module of that name may be anyone's
    else:
        file = _by_name(posixpath.basename(name))
    return f"{file}#{key_of(heading)}" if heading else file


def _by_path(path: str) -> str:
    return f"path {posixpath.splitext(posixpath.normpath(path))[0].casefold()}"


def _by_name(stem: str) -> str:
    return f"name {key_of(stem)}"


def _by_serial(document: Document, number: str) -> str:
    return f"serial {posixpath.dirname(document.source)} {number}"


def _numbered(document: Document, series: str | None, number: str) -> str:
    return f"section {document.source} {(series or '').casefold()} {number}"


def _link(out: Collector, span: Span, address: str, marks: int) -> None:
    first, words = out.words_at(span)
    span = span if words else (0, 0)
    text, key = out.document.text[slice(*span)], opaque_key(address)
    out.mentions.append(Mention(text, words, first, _LINK | marks, span, own_key=key))


def _read_succession(out: Collector, links: dict[Span, str]) -> None:
    """A file's opening or its front matter may say what it replaces, or what replaces it.

    The other file must be named right after the verb, by a link or by its number.
    """
    document = out.document
    stated = "\n".join(f"{key}: {value[:200]}" for key, value in document.metadata)
    texts, starts = (stated, document.text), {start: to for (start, _), to in links.items()}
    out.is_replaced = any(map(_IS_ENDED.search, texts))
    is_in_force = not any(map(_NOT_IN_FORCE.search, texts))
    for pattern, mark in ((_NEWER, Mark.NEWER), (_OLDER, Mark.OLDER))[: 1 + is_in_force]:
        for found in chain.from_iterable(map(pattern.finditer, texts)):
            text = found.string
            gap = _GAP.match(text, found.end())
            at = gap.end() if gap else found.end()
            named = text[at:].partition("\n")[0].strip(" []")
            if text is stated:
                addresses = [_target(document, named.partition("|")[0]) * bool(named)]
            else:
                addresses = [to for start, to in starts.items() if found.end() <= start <= at]
            if serial := _NAMED_SERIAL.match(named):
                addresses.append(_by_serial(document, serial[1]))
                out.is_replaced |= mark == Mark.NEWER
            for address in filter(None, addresses):
                _link(out, (0, 0), address, mark)
