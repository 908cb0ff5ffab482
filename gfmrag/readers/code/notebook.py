"""Jupyter notebooks: their cells and saved outputs. Nothing is run."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from math import inf
from typing import Any
from urllib.parse import unquote

import regex

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.chunker.passages import SHORT_CHARACTERS
from gfmrag.readers.code.json_values import laid_out
from gfmrag.readers.code.nbformat import Cell, Notebook, Output, joined
from gfmrag.readers.code.verbatim import without_escapes
from gfmrag.readers.files import validated
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.markup.markdown import markdown_blocks
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document

_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/bmp")
_TEXTS = ("text/latex", "application/json", "text/plain")
_ATTACHED = regex.compile(
    r"!\[(?P<alt>[^\[\]\n]*+)\]\(<?attachment:(?P<name>[^()\n\">]*+)[^()\n]*+\)"
    r"|<img\s[^<>]*?[\"']attachment:(?P<name>[^\"'<>]*+)[^<>]*+>"
)
_MERE_REPR = regex.compile(r"<(?:Figure size |IPython\.|[\w.]+ (?:object )?at 0x)[^\n]*>")
_OVERWRITTEN = regex.compile(r"(?m)^[^\n]*\r(?=[^\r\n])")
MAX_OUTPUT_CHARACTERS = 50_000
"""Of the text that one output has, half of this is kept from its start and half from its end."""
_MAX_MARKUP_CHARACTERS = 2_000_000


def read_notebook(source: Source) -> list[Document]:
    blocks: list[Block] = []
    cells = enumerate(_parsed(source).all_cells, 1)
    for group in _groups((number, list(_cell(source, cell))) for number, cell in cells):
        if blocks and not isinstance(blocks[-1], Heading):
            blocks.append(Heading("", inf))  # so that a passage is in the cells that it cites
        blocks += _cited(group)
    headed = (each.text for each in blocks if isinstance(each, Heading) and each.is_title)
    return compose(source, next(headed, "") or source.title, blocks)


def _parsed(source: Source) -> Notebook:
    try:  # not strictly, since a private key that was blanked leaves line breaks in its string
        value = json.loads(source.text(), strict=False, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source.name} is not a notebook that can be read ({error}). "
            "Resolve any merge conflict in it, or save it again from Jupyter."
        ) from error
    notebook = validated(Notebook, value, source.path, "a Jupyter notebook")
    if not {"cells", "worksheets"} & notebook.model_fields_set:
        raise InputError(f"{source.name} has no cells. Save it again from Jupyter.")
    return notebook


def _groups(cells: Iterable[tuple[int, list[Block]]]) -> Iterator[dict[int, list[Block]]]:
    """Join each short cell to those after it, up to a heading."""
    group: dict[int, list[Block]] = {}
    length = 0
    for number, blocks in cells:
        if length >= SHORT_CHARACTERS or any(isinstance(each, Heading) for each in blocks):
            yield group
            group, length = {}, 0
        group[number] = blocks
        length += sum(map(_length, blocks))
    yield group


def _length(block: Block) -> int:
    """A table or a picture ends a passage."""
    if isinstance(block, Paragraph):
        return len(block.text)
    return 0 if isinstance(block, Heading) else SHORT_CHARACTERS


def _cited(group: dict[int, list[Block]]) -> Iterator[Block]:
    texts = [n for n, own in group.items() if any(isinstance(b, Paragraph) for b in own)]
    for number, blocks in group.items():
        for block in blocks:
            is_joined = len(texts) > 1 and isinstance(block, Paragraph)
            place = f"cells {texts[0]}-{texts[-1]}" if is_joined else f"cell {number}"
            block = replace(block, cite=None) if isinstance(block, Grid) else block
            yield replace(block, place=place, line=None)


def _cell(source: Source, cell: Cell) -> Iterator[Block]:
    text = joined(cell.source)
    if cell.cell_type == "heading":
        yield Heading(tidy(text), cell.level, cell.level == 1)
    elif cell.cell_type == "markdown":
        yield from markdown_blocks(source, _ATTACHED.sub("", text))
        shown = {unquote(each["name"].strip()): each["alt"] for each in _ATTACHED.finditer(text)}
        for name, alt in shown.items():
            yield from _figure(source, (cell.attachments or {}).get(name, {}), alt or "")
    elif text.strip():
        yield Paragraph(text, is_verbatim=True)
    for is_stream, run in groupby(cell.outputs, lambda output: output.output_type == "stream"):
        if is_stream:
            yield _printed(source, "".join(joined(output.text) for output in run))
        else:
            yield from (block for output in run for block in _output(source, output))


def _output(source: Source, output: Output) -> list[Block]:
    """Take the richest of the forms that an output was saved in, as Jupyter does."""
    if output.ename:
        error = "\n".join(output.traceback) or f"{output.ename}: {output.evalue}"
        return [_printed(source, joined(error))]
    forms = output.forms
    if blocks := _markup(source, forms):
        return blocks
    if any(kind in forms for kind in _PICTURES):
        return _figure(source, forms)
    if forms.keys() - {*_TEXTS, "text/html", "text/markdown"}:
        source.omit("outputs that are interactive or drawn as vectors")
    if isinstance(data := forms.get("application/json"), dict | list):
        return [_printed(source, laid_out(data))]
    text = joined(forms.get("text/plain"))
    if not text or _MERE_REPR.fullmatch(text) or "text/latex" in forms:
        text = joined(forms.get("text/latex"))
    return [_printed(source, text)]


def _markup(source: Source, forms: dict[str, Any]) -> list[Block]:
    """An output's headings do not open sections of the notebook."""
    markup = joined(forms.get("text/html") or forms.get("text/markdown"))
    if len(markup) > _MAX_MARKUP_CHARACTERS:
        source.omit(f"formatted outputs of over {_MAX_MARKUP_CHARACTERS:,} characters")
        return []
    is_html = bool(forms.get("text/html"))
    blocks = HtmlReader(source).fragment(markup) if is_html else markdown_blocks(source, markup)
    return [Paragraph(b.text, links=b.links) if isinstance(b, Heading) else b for b in blocks]


def _figure(source: Source, forms: dict[str, Any], caption: str = "") -> list[Block]:
    data = next((joined(forms[kind]) for kind in _PICTURES if kind in forms), "")
    if not (picture := embedded_picture(source, f"data:;base64,{data}")):
        source.omit("pictures that are tiny, missing, damaged or drawn as vectors")
    return [Figure(picture, caption)] if picture or caption else []


def _printed(source: Source, text: str) -> Paragraph:
    """A progress bar shows only its last state."""
    text = _OVERWRITTEN.sub("", without_escapes(text)).replace("\r", "")
    if len(text) > MAX_OUTPUT_CHARACTERS:
        source.omit(f"the middle of outputs of over {MAX_OUTPUT_CHARACTERS:,} characters")
        half = MAX_OUTPUT_CHARACTERS // 2  # no word or number is kept in part
        start = regex.sub(r"(?r)\S*\Z", "", text[:half], count=1)
        end = regex.sub(r"\A\S*", "", text[-half:], count=1)
        text = f"{start}\n…\n{end}"
    return Paragraph(text, is_verbatim=True)
