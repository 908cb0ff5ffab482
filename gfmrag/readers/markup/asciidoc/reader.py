"""AsciiDoc, line by line. No other file is included."""

from collections.abc import Iterator
from dataclasses import replace

import regex

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.grids import grid_blocks
from gfmrag.readers.inline import list_number
from gfmrag.readers.markup.asciidoc.inline import Inline
from gfmrag.readers.markup.asciidoc.tables import table_rows
from gfmrag.readers.markup.expansion import Allowance
from gfmrag.readers.markup.html import HtmlReader, embedded_picture
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Document, Link

_HEADING = regex.compile(r"(={1,6}|#{1,6}) +(\S.*?)(?: =+)?")
_ATTRIBUTE = regex.compile(r":(!?)(\w[\w-]*)(!?):(?: +(.*))?")
_OPTIONS = regex.compile(r"\[(?:[\w.#%,\"'\[].*)?\]")
_FENCE = regex.compile(r"([-./+])\1{3,}|[|,:!]={3,}|```.*")
_WRAPPER = regex.compile(r"([=*_])\1{3,}|--|\+|'{3,}|<{3,}|---|\*\*\*")
_ITEM = regex.compile(r"\s*(?:(\.{1,5})|\*{1,5}|-|(\d{1,9}\.|<\d+>)) +(\S.*)")
_TERM = regex.compile(r"(\S.{0,200}?)(?::{2,4}|;;)(?: +(.*))?")
_MACRO = regex.compile(r"(\w+)::(\S[^\[]*+)?\[(.*)\]")
_CONDITION = regex.compile(r"(ifdef|ifndef|ifeval|endif)::([^\[\s]*)\[(.*)\]")
_NUMBERS = {"arabic": "decimal", "loweralpha": "lowerLetter", "lowerroman": "lowerRoman"}
_NUMBERS |= {"upperalpha": "upperLetter", "upperroman": "upperRoman"}
_ADMONITIONS = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")


def read_asciidoc(source: Source) -> list[Document]:
    blocks = list(_Reader(source).blocks())
    tops = (each.text for each in blocks if isinstance(each, Heading) and each.level == 1)
    return compose(source, next(tops, source.title), blocks)


class _Reader:
    def __init__(self, source: Source) -> None:
        text = source.text()
        self._source, self._inline = source, Inline(source, Allowance(source.name, text))
        self._lines, self._at = [line.rstrip() for line in text.split("\n")], 0
        self._options = self._caption = ""
        self._items: list[tuple[int, str]] = []
        self._sections: list[int] = []

    def blocks(self) -> Iterator[Block]:
        while self._at < len(self._lines):
            line, number = self._lines[self._at], self._at + 1
            self._at += 1
            if self._takes_setting(line):
                continue
            made = list(self._block(line))
            made += (each for found in self._inline.pictures for each in self._figure(*found))
            if self._caption:
                yield Paragraph(self._caption, True, line=number - 1)
            links = tuple(self._inline.links)
            for at, block in enumerate(made):
                own = block.links or links * (at == 0)
                yield replace(block, line=block.line or number, links=own, place=None)
            self._options, self._caption = "", ""
            self._inline.links, self._inline.pictures = [], []

    def _takes_setting(self, line: str) -> bool:
        """Take a line that shows nothing by itself."""
        if found := _ATTRIBUTE.fullmatch(line):
            self._set(found[2].lower(), None if found[1] or found[3] else found[4] or "")
        elif found := _CONDITION.fullmatch(line):
            self._branch(*found.groups())
        elif _OPTIONS.fullmatch(line) and not regex.search(r"\]\s*[^\]\s,\"]", line):
            self._options += line
        elif regex.match(r"\.[^\s.\d]", line):
            self._caption = tidy(f"{self._caption} {self._inline.text(line[1:])}"[-2_000:])
        else:
            return not line or bool(regex.match("//(?!//)", line))
        return True

    def _set(self, name: str, value: str | None) -> None:
        if value is None:
            self._inline.attributes.pop(name, None)
            return
        parts = [value]
        while parts[-1].endswith(" \\") and self._at < len(self._lines):
            parts[-1:] = parts[-1][:-2], self._lines[self._at].strip()
            self._at += 1
        value = self._inline.attributes[name] = self._inline.filled(" ".join(parts))
        if name in ("author", "revdate", "date", "keywords", "description"):
            self._source.describe(**{name.removeprefix("rev"): value})

    def _branch(self, kind: str, names: str, content: str) -> None:
        known = [name.lower() in self._inline.attributes for name in regex.split("[,+]", names)]
        is_set = all(known) if "+" in names else any(known)
        if kind in ("ifeval", "endif") or is_set == (kind == "ifdef"):
            if content and kind != "ifeval":
                self._at -= 1
                self._lines[self._at] = "" if _CONDITION.match(content) else content
            return
        self._source.omit("text under a condition that does not hold")
        depth = int(not content)
        while depth and self._at < len(self._lines):
            if found := _CONDITION.fullmatch(self._lines[self._at]):
                depth += -1 if found[1] == "endif" else found[1] == "ifeval" or not found[3]
            self._at += 1

    def _block(self, line: str) -> Iterator[Block]:
        if _FENCE.fullmatch(line) or (line == "--" and "[comment" in self._options):
            yield from self._fenced("```" if line.startswith("```") else line)
        elif _WRAPPER.fullmatch(line):
            if self._options[1:-1] in _ADMONITIONS or regex.match(r"\[quote,", self._options):
                yield Paragraph(self._options[1:-1].removeprefix("quote,").strip() + ":")
        elif found := _HEADING.fullmatch(line):
            yield self._heading(len(found[1]), tidy(self._inline.text(found[2])))
        elif found := _MACRO.fullmatch(line):
            yield from self._macro(found[1], self._inline.filled(found[2] or ""), found[3])
        elif self._is_underlined(line):
            self._at += 1
            yield self._heading("=-~^".index(self._lines[self._at - 1][0]) + 1, line)
        else:
            yield from self._paragraph(line)

    def _is_underlined(self, line: str) -> bool:
        below = self._lines[self._at] if self._at < len(self._lines) else ""
        fits = line[0].isalnum() and abs(len(below) - len(line)) < 2 and line[-1] not in ".:"
        return fits and bool(regex.fullmatch(r"([=~^-])\1+", below))

    def _heading(self, level: int, text: str) -> Heading:
        self._items = []
        if level > 1 and {"sectnums", "numbered"} & self._inline.attributes.keys():
            *above, own = [*self._sections, *[0] * level][: level - 1]
            self._sections = [*above, own + 1]
            text = f"{'.'.join(map(str, self._sections))}. {text}"
        return Heading(text, level)

    def _fenced(self, fence: str) -> Iterator[Block]:
        start = self._at
        while self._at < len(self._lines) and self._lines[self._at] != fence:
            self._at += 1
        lines, self._at = self._lines[start : self._at], self._at + 1
        if any(line.startswith("include::") for line in lines):
            self._source.omit("the files that it includes")
        if fence[1] == "=":
            kept = [line for line in lines if not line.startswith("//")]
            rows = table_rows(kept, fence, self._options, self._inline)
            name, self._caption = self._caption, ""
            yield from grid_blocks(rows, name)
        elif fence[0] == "+" and not regex.search("stem|math", self._options):
            yield from HtmlReader(self._source).fragment("\n".join(lines))
        elif fence[0] != "/" and "[comment" not in self._options:
            yield Paragraph("\n".join(lines), is_verbatim=True, line=start + 1)

    def _macro(self, name: str, target: str, options: str) -> Iterator[Block]:
        if name == "image":
            yield from self._figure(target, options)
        elif target:
            self._source.omit("the files that it includes")
            yield Paragraph(target, links=(Link(target, target),))

    def _figure(self, target: str, options: str) -> Iterator[Figure]:
        folder = self._inline.attributes.get("imagesdir", "").rstrip("/")
        picture = embedded_picture(self._source, f"{folder}/{target}" if folder else target)
        found = regex.match(r'(?:alt=)?(?:"([^"]*)"|([^,=]*)(?:,|$))', options)
        caption = f"{self._caption}\n{(found[1] or found[2] or '') if found else ''}".strip()
        self._caption = ""
        if picture or caption:
            yield Figure(picture, caption)

    def _paragraph(self, first: str) -> Iterator[Paragraph]:
        item, term = _ITEM.fullmatch(first), _TERM.fullmatch(first)
        lines = [first]
        while self._at < len(self._lines) and not _ends(self._lines[self._at], bool(item or term)):
            if not self._lines[self._at].startswith("//"):
                lines.append(self._lines[self._at])
            self._at += 1
        if "[comment" in self._options:
            return
        is_code = first[0].isspace() or regex.match(r"\[(?:source|literal|listing)", self._options)
        if is_code and not item:
            yield Paragraph("\n".join(lines), is_verbatim=True)
            return
        label = ""
        if item:
            label, lines[0] = self._number(len(item[1])) if item[1] else item[2] or "", item[3]
        elif term:
            lines[0] = f"{term[1]}: {term[2] or ''}"
        elif self._lines[self._at - len(lines) - 1] != "+":
            self._items = []
        yield Paragraph(f"{label} {self._inline.text(chr(10).join(lines))}".strip())

    def _number(self, depth: int) -> str:
        usual = [(0, kind) for kind in _NUMBERS.values()]
        *above, (count, kind) = (self._items + usual[len(self._items) :])[:depth]
        kind = next((k for name, k in _NUMBERS.items() if name in self._options), kind)
        start = regex.search(r"start=\"?(\d{1,9})", self._options)
        self._items = [*above, (int(start[1]) if start else count + 1, kind)]
        return f"{list_number(*self._items[-1])}."


def _ends(line: str, in_list: bool) -> bool:
    kinds = (_FENCE, _WRAPPER, _CONDITION, _ATTRIBUTE, _MACRO, *(_ITEM, _TERM) * in_list)
    is_options = regex.fullmatch(r"\[[\w.#%][^\[\]]*\]|\[\[[^\[\]]*\]\]", line)
    return not line or bool(is_options) or any(kind.fullmatch(line) for kind in kinds)
