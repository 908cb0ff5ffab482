"""Text in DrawingML: that of slides, and of the charts and SmartArt in any Office file."""

from collections.abc import Container, Iterator, Sequence

import regex

from gfmrag.readers.blocks import Block
from gfmrag.readers.inline import Runs
from gfmrag.readers.office.counters import bullet, numeral
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    descendant,
    descendants,
    find,
    find_all,
    integer,
    name_of,
    text_of,
)
from gfmrag.readers.office.equations import equation
from gfmrag.readers.office.flow import Flow, Look
from gfmrag.readers.office.package import Part

_SCHEME = regex.compile(r"(?P<kind>.*?)(?P<form>ParenBoth|ParenR|Period|Plain|Minus|)")
_KINDS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter"}
_KINDS |= {"romanLc": "lowerRoman", "romanUc": "upperRoman", "circleNumDb": "decimalEnclosedCircle"}
_FORMS = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}
_PRIVATE = regex.compile(r"([\uf020-\uf0ff]+)")


def _script(baseline: str) -> str:
    is_level = not regex.search("[1-9]", baseline)
    return "" if is_level else "sub" if baseline.startswith("-") else "super"


def plain_text(body: Element) -> str:
    runs = Runs()
    for each in descendants(body, "p", "br", "r", "fld"):
        text = " " if name_of(each) in ("p", "br") else text_of(find(each, "t"))
        runs.add(text, _script(attribute(find(each, "rPr"), "baseline")))
    return runs.text.strip()


def link_target(part: Part, link: Element) -> str:
    found = None if link is None else part.relationship(link)
    if found and not found.is_external:
        return part.archive.anchors.get(found.target, "")
    return found.target if found else ""


def colour_of(owner: Element) -> str:
    """Name a plain fill, by its value or by its place in the theme."""
    colour = find(owner, "solidFill/*")
    return "" if colour is None or len(colour) else attribute(colour, "val").upper()


def paragraphs(
    part: Part, body: Element, inherited: Sequence[Element] = (), paper: Container[str] = ()
) -> Iterator[Block]:
    """`inherited` are the list styles of the layout and the master, the nearest first.

    `paper` has the names of the colour behind the text, where that is certain.
    """
    counts: dict[int, tuple[object, int]] = {}
    styles, by_level = [find(body, "lstStyle"), *inherited], dict[int, list[Element]]()
    for paragraph in find_all(body, "p"):
        own = find_all(paragraph, "pPr")[:1]
        level = min(max(integer(attribute(find(paragraph, "pPr"), "lvl")), 0), 8)
        if level not in by_level:
            by_level[level] = [p for s in styles for p in find_all(s, f"lvl{level + 1}pPr")[:1]]
        defaults = [found for each in by_level[level] for found in find_all(each, "defRPr")]
        flow = _flow(part, paragraph, defaults, paper)
        if flow.text:
            yield from flow.blocks(_number([*own, *by_level[level]], level, counts))


def _flow(
    part: Part, paragraph: Element, defaults: Sequence[Element], paper: Container[str]
) -> Flow:
    flow, mark, target = Flow(part.archive.source), 0, ""
    for child in paragraph:
        if (own := link_target(part, find(child, "rPr/hlinkClick"))) != target:
            flow.link(mark, target)
            mark, target = flow.runs.mark(), own
        name = name_of(child)
        if name == "br":
            flow.add("\n")
        elif name in ("m", "oMath", "oMathPara"):
            flow.add_apart(equation(child))
        elif name in ("r", "fld") and child.get("type") != "slidenum":
            _add_run(flow, text_of(find(child, "t")), [*find_all(child, "rPr"), *defaults], paper)
    flow.link(mark, target)
    return flow


def _add_run(flow: Flow, text: str, properties: Sequence[Element], paper: Container[str]) -> None:
    def first(name: str) -> str:
        return next(filter(None, (each.get(name) for each in properties)), "")

    def font(kind: str) -> str:
        return next(filter(None, (attribute(find(p, kind), "typeface") for p in properties)), "")

    script, is_struck = _script(first("baseline")), first("strike") not in ("", "noStrike")
    is_hidden = any(_is_clear(each, paper) for each in properties[:1])
    for at, piece in enumerate(_PRIVATE.split(text.replace("_x000B_", "\n"))):
        own = (font("sym") if at % 2 else "") or font("latin")
        flow.add(piece, Look(script, own, is_hidden=is_hidden, is_struck=is_struck))


def _is_clear(properties: Element, paper: Container[str]) -> bool:
    """PowerPoint has no hidden text, but a run may have no colour, or that of its slide."""
    if colour_of(properties) in paper:
        return descendant(properties, "ln", "highlight", "effectLst", "hlinkClick") is None
    alpha = attribute(find(properties, "solidFill/*/alpha"), "val")
    is_unfilled = find(properties, "noFill") is not None or alpha in ("0", "0%")
    return is_unfilled and find(properties, "ln/solidFill") is None


def _number(
    properties: Sequence[Element], level: int, counts: dict[int, tuple[object, int]]
) -> str:
    """Numbers run on past deeper items, and start again after any other."""
    marks = (
        m
        for each in properties
        for m in each
        if name_of(m) in ("buAutoNum", "buNone", "buChar", "buBlip")
    )
    mark, last = next(marks, None), counts.get(level)
    for deeper in [each for each in counts if each >= level]:
        del counts[deeper]
    if mark is None or name_of(mark) != "buAutoNum":
        font = "" if mark is None else attribute(find(mark.getparent(), "buFont"), "typeface")
        return bullet(attribute(mark, "char"), font).pattern
    key = scheme, start = mark.get("type", ""), integer(mark.get("startAt", ""), 1)
    counts[level] = key, (number := last[1] + 1 if last and last[0] == key else start)
    found = _SCHEME.fullmatch(scheme)
    kind, form = found.groups() if found else ("", "")
    return _FORMS.get(form, "{}").format(numeral(number, _KINDS.get(kind, "decimal")))
