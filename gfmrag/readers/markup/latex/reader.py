"""LaTeX, read as text: nothing is compiled, and no other file is included."""

from dataclasses import replace

import regex

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import grid_blocks
from gfmrag.readers.inline import Runs, list_number
from gfmrag.readers.markup.expansion import Allowance
from gfmrag.readers.markup.html import embedded_picture
from gfmrag.readers.markup.latex.tables import TABULARS, table_rows
from gfmrag.readers.markup.latex.text import Typesetter, name_of
from gfmrag.readers.markup.latex.tokens import Stream, Token, tokenize, written
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document

_SECTIONS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_LEVELS = {name: n for n, name in enumerate((*_SECTIONS, "subparagraph", "frametitle"), 1)}
_STATED = ("title", "subtitle", "author", "date", "institute", "affiliation", "address", "keywords")
_RUNNING = regex.compile(r"[lcr](?:head|foot)|fancy(?:head|foot)")
_LISTS = ("enumerate", "itemize", "description")
_NUMBERS = ("decimal", "lowerLetter", "lowerRoman", "upperLetter")
_WITH_ARGUMENT = ("minipage", "subfigure", "subtable", "multicols", "thebibliography", "column")
_PLACED = ("figure", "table", "frame", "Highlighting", *_LISTS, *_WITH_ARGUMENT)
_DRAWINGS = ("tikzpicture", "picture", "pspicture")


def read_latex(source: Source) -> list[Document]:
    text = source.text()
    reader = _Reader(source, Typesetter(source, Allowance(source.name, text)))
    try:
        blocks = reader.read(tokenize(text))
    except RecursionError:
        source.warn("It is too deeply nested to be parsed, so it was read as plain text.")
        blocks = [Paragraph(text, line=1)]
    return compose(source, reader.title or source.title, blocks)


class _Reader:
    def __init__(self, source: Source, setter: Typesetter) -> None:
        self.title = ""
        self._source, self._setter = source, setter
        self._blocks: list[Block] = []
        self._runs, self._line = Runs(), 0
        self._lists: list[int | None] = []
        self._in_preamble = False

    def read(self, tokens: list[Token]) -> list[Block]:
        self._in_preamble = any(token[:2] == ("begin", "document") for token in tokens)
        stream = Stream(tokens)
        for token in stream:
            if token[:2] == ("end", "document"):
                break
            if not (self._setter.expands(token, stream) or self._takes_block(token, stream)):
                if self._in_preamble:
                    continue
                self._setter.add(token, stream, self._runs)
                if not self._line and self._runs.last.strip():
                    self._line = token.line
        self._end_paragraph()
        return self._blocks

    def _end_paragraph(self) -> None:
        if text := "\n".join(filter(None, map(_spaced, self._runs.text.split("\n")))):
            self._add(Paragraph(text), self._line or 1)
        self._runs, self._line = Runs(), 0

    def _add(self, block: Block, line: int) -> None:
        self._blocks.append(replace(block, line=line, links=tuple(self._setter.links)))
        self._setter.links = []

    def _argument(self, stream: Stream) -> str:
        self._end_paragraph()
        stream.option()
        return tidy(self._setter.text(stream.argument()))

    def _takes_block(self, token: Token, stream: Stream) -> bool:
        name = name_of(token)
        if name in _STATED or _RUNNING.fullmatch(name):
            self._state(name, self._argument(stream), token.line)
        elif token[:2] == ("begin", "document"):
            self._in_preamble = False
        elif self._in_preamble:
            return False
        elif token.kind in ("par", "begin", "end", "verbatim") or name == "par":
            self._end_paragraph()
            self._environment(token, stream)
        elif name in _LEVELS:
            self._add(Heading(self._argument(stream), _LEVELS[name]), token.line)
        elif name == "caption":
            self._add(Paragraph(self._argument(stream), is_caption=True), token.line)
        elif name == "includegraphics":
            self._picture(stream, token.line)
        elif name == "item":
            self._item(stream, token.line)
        elif name == "setcounter":
            counter, value = written(stream.argument()), written(stream.argument())
            if self._lists and regex.fullmatch(r"enum[iv]+ \d{1,9}", f"{counter} {value}"):
                self._lists[-1] = int(value)
        elif name in ("resizebox", "scalebox", "centerline"):  # these may hold a table
            for _ in range({"resizebox": 2, "scalebox": 1}.get(name, 0)):
                stream.argument()
        else:
            return False
        return True

    def _state(self, name: str, text: str, line: int) -> None:
        if name == "title":
            self.title = text
        elif text := regex.sub(" ,", ",", text):
            self._source.describe(**{name: text} if name in ("author", "date") else {})
            self._add(Paragraph(text), line)

    def _environment(self, token: Token, stream: Stream) -> None:
        name = token.text
        if token.kind == "verbatim":
            self._add(Paragraph(name.strip("\n"), is_verbatim=True), token.line + 1)
        elif token.kind == "end" and name in _LISTS:
            del self._lists[-1:]
        elif token.kind != "begin":
            return
        elif name in TABULARS:
            caption, rows = table_rows(stream.environment(name), self._setter)
            for block in grid_blocks(rows, caption):
                self._add(block, token.line)
        elif name in _DRAWINGS:
            stream.environment(name)
            self._source.omit("drawings")
        elif name == "abstract":
            self._add(Heading("Abstract", len(_LEVELS)), token.line)
        elif name in _PLACED:
            start = regex.search(r"start=(\d{1,9})", written(stream.option() or ()))
            if name in _WITH_ARGUMENT:
                stream.argument()
            elif name == "frame" and stream.has("group"):
                self._add(Heading(self._argument(stream), len(_LEVELS)), token.line)
            count = int(start[1]) - 1 if start else 0
            self._lists += [count if name == "enumerate" else None] * (name in _LISTS)

    def _item(self, stream: Stream, line: int) -> None:
        self._end_paragraph()
        stream.skip_space()
        if (label := stream.option()) is not None:
            self._runs.add(f"{self._setter.text(label)} ")
        elif self._lists and (count := self._lists[-1]) is not None:
            self._lists[-1] = count + 1
            depth = sum(each is not None for each in self._lists[-len(_NUMBERS) :])
            self._runs.add(f"{list_number(count + 1, _NUMBERS[depth - 1])}. ")
        self._line = line

    def _picture(self, stream: Stream, line: int) -> None:
        self._end_paragraph()
        stream.option()
        name = written(stream.argument()).strip()
        suffixes = ("",) if regex.search(r"(?i)\.(?:png|jpe?g)$", name) else (".png", ".jpg")
        found = (embedded_picture(self._source, name + suffix) for suffix in suffixes)
        if picture := next(filter(None, found), None):
            self._add(Figure(picture), line)


def _spaced(line: str) -> str:
    """Unlike `tidy`, this keeps the thin space in 10 000."""
    return regex.sub(r"[ \t]+", " ", line).strip()
