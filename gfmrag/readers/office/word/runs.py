"""The runs of Word's paragraphs, with their fields, links and form values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import regex

from gfmrag.readers.office import fields
from gfmrag.readers.office.elements import (
    Element,
    attribute,
    find,
    find_all,
    integer,
    name_of,
    switch,
    text_of,
    value,
)
from gfmrag.readers.office.equations import equation
from gfmrag.readers.office.flow import DELETED, Flow, Look
from gfmrag.readers.office.package import Part
from gfmrag.readers.office.word.styles import Style, Styles

_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_ANCHORED = ("drawing", "pict", "object", "contentPart", "footnoteReference", "endnoteReference")
_CODE = regex.compile(r"(?i)(?!d[89a-f]..)[\da-f]{1,4}")
_MAX_FIELDS = 20


@dataclass(slots=True)
class _Field:
    """Its runs hold its instruction, and then its result, which may go on for many paragraphs."""

    flow: Flow
    mark: int
    form: Element
    code: list[str] = field(default_factory=list)
    in_result: bool = False
    is_replaced: bool = False


@dataclass(slots=True)
class RunReader:
    """`anchored` reads the drawings, notes and comments that runs refer to."""

    part: Part
    styles: Styles
    anchored: Callable[[Element, Flow], None]
    is_running: bool = False
    _fields: list[_Field] = field(default_factory=list)

    def read(self, parent: Element, flow: Flow, style: Style) -> None:
        for child in parent:
            name, mark = name_of(child), flow.runs.mark()
            if name == "r":
                self._run(child, flow, style)
            elif name in ("oMath", "oMathPara"):
                flow.add_apart(equation(child))
            elif name == "del":
                flow.source.omit(DELETED)
            elif name == "fldSimple" and self._is_page(attribute(child, "instr")):
                flow.add_page_number()
            elif name == "sdt" and (box := find(child, "sdtPr/checkbox")) is not None:
                flow.add(fields.check_box(switch(box, "checked")))
            elif not (name.endswith(("Pr", "moveFrom")) or is_placeholder(child)):
                self.read(child, flow, style)
                if name == "hyperlink":
                    found, anchor = self.part.relationship(child), attribute(child, "anchor")
                    flow.link(mark, (found.target if found else "") + (anchor and f"#{anchor}"))
                elif name == "fldSimple":
                    fields.finish(flow, mark, attribute(child, "instr"))

    def _run(self, run: Element, flow: Flow, style: Style) -> None:
        look = self.styles.look(find(run, "rPr"), style)
        for child in run:
            name = name_of(child)
            if name == "fldChar":
                self._field_mark(child, flow, look)
            elif name == "instrText" and self._fields:
                self._fields[-1].code.append(child.text or "")
            elif any(each.is_replaced or not each.in_result for each in self._fields):
                continue
            elif name == "t" or name in _CHARACTERS:
                flow.add(_CHARACTERS.get(name) or child.text or "", look)
            elif name == "sym" and _CODE.fullmatch(code := attribute(child, "char")):
                flow.add(chr(int(code, 16)), replace(look, font=attribute(child, "font")[:100]))
            elif name == "ruby":
                for base in find_all(child, "rubyBase"):
                    self.read(base, flow, style)
                flow.add(f"({text_of(find(child, 'rt')).strip()})", look)
            elif name == "commentReference" or (name in _ANCHORED and flow.shows(look)):
                self.anchored(child, flow)

    def _field_mark(self, mark: Element, flow: Flow, look: Look) -> None:
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self._fields[_MAX_FIELDS:] = [_Field(flow, flow.runs.mark(), find(mark, "ffData"))]
        elif self._fields:
            own = self._fields[-1]
            if not own.in_result:
                own.in_result = True
                own.is_replaced = self._replace_result(own, flow, look)
            if kind == "end" and self._fields.pop().flow is flow and not look.is_hidden:
                fields.finish(flow, own.mark, "".join(own.code))

    def _replace_result(self, own: _Field, flow: Flow, look: Look) -> bool:
        if self._is_page("".join(own.code)):
            flow.add_page_number()
        elif (shown := _form_value(own.form)) is not None:
            flow.add(shown, replace(look, font=""))
        else:
            return False
        return True

    def _is_page(self, instruction: str) -> bool:
        return self.is_running and fields.is_page_number(instruction)


def is_placeholder(element: Element) -> bool:
    """Tell a content control that shows its prompt, such as "Click here to enter text"."""
    return name_of(element) == "sdt" and switch(element, "sdtPr/showingPlcHdr")


def _form_value(form: Element) -> str | None:
    if (box := find(form, "checkBox")) is not None:
        return fields.check_box(
            switch(box, "default" if find(box, "checked") is None else "checked")
        )
    entries = [attribute(each, "val") for each in find_all(form, "ddList/listEntry")]
    chosen = integer(value(form, "ddList/result") or value(form, "ddList/default"))
    return entries[chosen] if 0 <= chosen < len(entries) else None
