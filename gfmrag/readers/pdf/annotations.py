"""What lies over a page: links, form fields, typed notes and lines that strike text out."""

import ctypes
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2.raw as raw
import regex

from gfmrag.readers.inline import HIDDEN
from gfmrag.readers.pdf.calls import wide_text
from gfmrag.readers.pdf.page import Box
from gfmrag.readers.pdf.visibility import WATERMARKS
from gfmrag.readers.source import tidy

TICKED, UNTICKED = "☒", "☐"
_MAX_ANNOTATIONS = 2_000
_UNSHOWN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_BOXES = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD = 1 << 13
_MAX_TARGET = 2_000
_SHOWN = regex.compile(r"\(((?:[^()\\]|\\.){1,40})\)\s*Tj")
_REPORTED = {
    raw.FPDF_ANNOT_WATERMARK: WATERMARKS,
    raw.FPDF_ANNOT_STAMP: "stamps",
    raw.FPDF_ANNOT_FILEATTACHMENT: "attached files",
}


class Value(NamedTuple):
    """What is typed or ticked in a box. A note has no `name`."""

    text: str
    box: Box
    name: str = ""


@dataclass(slots=True)
class Annotations:
    """Boxes are on the page as the file has it."""

    links: list[tuple[Box, str]] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    strikes: list[Box] = field(default_factory=list)
    omitted: list[str] = field(default_factory=list)


def read_annotations(page: Any) -> Annotations:
    found, count = Annotations(), raw.FPDFPage_GetAnnotCount(page.raw)
    found.omitted += ["annotations past 2,000 on a page"] * (count > _MAX_ANNOTATIONS)
    for at in range(min(count, _MAX_ANNOTATIONS)):
        if annotation := raw.FPDFPage_GetAnnot(page.raw, at):
            try:
                _add(found, annotation, page.pdf)
            finally:
                raw.FPDFPage_CloseAnnot(annotation)
    return found


def _add(found: Annotations, annotation: Any, pdf: Any) -> None:
    kind, rectangle = raw.FPDFAnnot_GetSubtype(annotation), raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(annotation, rectangle)
    box = _around((rectangle.left, rectangle.right), (rectangle.top, rectangle.bottom))
    is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _UNSHOWN
    if kind == raw.FPDF_ANNOT_LINK:
        if target := _target(annotation, pdf):
            found.links.append((box, target))
    elif kind == raw.FPDF_ANNOT_STRIKEOUT:
        found.strikes += (_quadrilaterals(annotation) or [box]) * is_shown
    elif kind in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT):
        is_note = kind == raw.FPDF_ANNOT_FREETEXT
        text, name = (_string(annotation, "Contents"), "") if is_note else _field(annotation, pdf)
        if text and is_shown:
            found.values.append(Value(text, box, name))
        elif text not in ("", UNTICKED):
            found.omitted.append(HIDDEN)
    elif kind in _REPORTED:
        found.omitted.append(_REPORTED[kind])
    elif kind != raw.FPDF_ANNOT_POPUP and _string(annotation, "Contents"):
        found.omitted.append("comments")


def _field(widget: Any, pdf: Any) -> tuple[str, str]:
    """Return a field's value as it is shown, and its name."""
    form = pdf.formenv.raw if pdf.formenv else None
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    state = _string(widget, "AS")
    if kind < 0:  # the file's list of fields lacks it
        value = _string(widget, "V") if not state else UNTICKED if state == "Off" else TICKED
        return value, _string(widget, "T") or "Field"
    names = (raw.FPDFAnnot_GetFormFieldAlternateName, raw.FPDFAnnot_GetFormFieldName)
    name = next(filter(None, (tidy(wide_text(each, form, widget)) for each in names)), "Field")
    if kind in _BOXES:
        is_ticked = state != "Off" if state else raw.FPDFAnnot_IsChecked(form, widget)
        return TICKED if is_ticked else UNTICKED, name
    if kind in _CHOICES and (chosen := _chosen(form, widget)):
        return chosen, name
    if kind not in (raw.FPDF_FORMFIELD_TEXTFIELD, *_CHOICES):
        return "", name
    value = tidy(wide_text(raw.FPDFAnnot_GetFormFieldValue, form, widget))
    is_masked = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD
    return "•" * len(value) if is_masked else _shown(widget, value) or value, name


def _shown(widget: Any, value: str) -> str:
    """Return the text that is drawn for a figure, which a script may have formatted."""
    if not raw.FPDFAnnot_HasKey(widget, b"AA") or not value.lstrip("-").replace(".", "").isdigit():
        return ""
    drawn = wide_text(raw.FPDFAnnot_GetAP, widget, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL)
    strings = _SHOWN.findall(drawn)
    text = strings[0].replace("\\(", "(").replace("\\)", ")") if len(strings) == 1 else ""
    return text if text.isascii() and "\\" not in text and any(map(str.isdigit, text)) else ""


def _chosen(form: Any, widget: Any) -> str:
    options = range(min(raw.FPDFAnnot_GetOptionCount(form, widget), _MAX_ANNOTATIONS))
    chosen = (at for at in options if raw.FPDFAnnot_IsOptionSelected(form, widget, at))
    return tidy(", ".join(wide_text(raw.FPDFAnnot_GetOptionLabel, form, widget, n) for n in chosen))


def _target(annotation: Any, pdf: Any) -> str:
    """Return the address or the file that a link leads to; nothing for a place in this file."""
    action = raw.FPDFLink_GetAction(raw.FPDFAnnot_GetLink(annotation))
    buffer = ctypes.create_string_buffer(_MAX_TARGET)
    if action and raw.FPDFAction_GetType(action) == raw.PDFACTION_URI:
        raw.FPDFAction_GetURIPath(pdf.raw, action, buffer, len(buffer))
    elif action:
        raw.FPDFAction_GetFilePath(action, buffer, len(buffer))
    return buffer.value.decode(errors="replace").strip()


def _quadrilaterals(annotation: Any) -> list[Box]:
    boxes, q = [], raw.FS_QUADPOINTSF()
    for at in range(min(raw.FPDFAnnot_CountAttachmentPoints(annotation), _MAX_ANNOTATIONS)):
        raw.FPDFAnnot_GetAttachmentPoints(annotation, at, q)
        boxes.append(_around((q.x1, q.x2, q.x3, q.x4), (q.y1, q.y2, q.y3, q.y4)))
    return boxes


def _around(xs: tuple[float, ...], ys: tuple[float, ...]) -> Box:
    return Box(min(xs), -max(ys), max(xs), -min(ys))


def _string(annotation: Any, key: str) -> str:
    return tidy(wide_text(raw.FPDFAnnot_GetStringValue, annotation, key.encode()))
