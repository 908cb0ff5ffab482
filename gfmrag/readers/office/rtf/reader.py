"""Rich Text Format. A place is a paragraph's or a table's number."""

from collections import Counter
from dataclasses import dataclass, field, replace

from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.office import fields
from gfmrag.readers.office.counters import bullet, numeral
from gfmrag.readers.office.flow import (
    DELETED,
    HIDDEN_SHAPES,
    OBJECTS,
    Flow,
    Look,
    Margins,
    as_body,
    title_of,
)
from gfmrag.readers.office.rtf import objects
from gfmrag.readers.office.rtf.definitions import Definitions
from gfmrag.readers.office.rtf.story import ROW_WORDS, Story
from gfmrag.readers.office.rtf.syntax import Group, Word, parse_rtf
from gfmrag.readers.office.tables import unpacked
from gfmrag.readers.source import Source
from gfmrag.records import Document

_UNSEEN = frozenset(
    """fonttbl colortbl stylesheet info listtable listoverridetable revtbl nonshppict nonesttables
    xe tc pn fldinst filetbl ftnsep ftnsepc aftnsep aftnsepc""".split()  # noqa: SIM905
)
_CONTAINERS = ("shppict", "ud", "nesttableprops", "do")
_RUNNING = frozenset(kind + page for kind in ("header", "footer") for page in ("", "l", "r", "f"))
_OF_PARAGRAPHS = ("s", "outlinelevel", "ls", "ilvl", "intbl", "itap")


def read_rtf(source: Source) -> list[Document]:
    root = parse_rtf(source.path.read_bytes(), source)
    info, blocks = root.find("info"), _Reader(source, root).blocks()
    source.describe(author=info.find("author").text, subject=info.find("subject").text)
    return compose(source, title_of(source, blocks, info.find("title").text), blocks)


def rtf_blocks(source: Source, data: bytes) -> list[Block]:
    return _Reader(source, parse_rtf(data, source)).blocks()


@dataclass(slots=True)
class _State:
    """What holds until the end of a group."""

    look: Look
    paragraph: dict[str, int] = field(default_factory=dict)
    is_deleted: bool = False
    is_filled: bool = False


class _Reader:
    def __init__(self, source: Source, root: Group) -> None:
        self.source, self.root, self.definitions = source, root, Definitions(root)
        self.margins, self.notes, self.author = Margins(), Counter[str](), ""

    def blocks(self) -> list[Block]:
        return unpacked([*self._story(self.root), *self.margins.blocks()])

    def _story(self, group: Group, is_running: bool = False) -> list[Block]:
        story, state = Story(Flow(self.source), is_running), _State(self.definitions.plain)
        self._read(group, story, state)
        if story.flow.text or story.flow.floats:
            self._end_paragraph(story, state)
        return story.blocks()

    def _read(self, group: Group, story: Story, state: _State) -> None:
        for item in group.items:
            if isinstance(item, Word):
                self._word(item, story, state, group.name == "nesttableprops")
            elif isinstance(item, Group):
                self._group(item, story, replace(state))
            elif state.is_deleted:
                self.source.omit(DELETED)
            elif isinstance(item, str):
                is_bare = not (state.is_filled or state.paragraph.get("intbl"))
                story.flow.is_on_white = is_bare and self.definitions.is_on_white
                story.flow.add(item, state.look)

    def _word(self, word: Word, story: Story, state: _State, is_nested: bool) -> None:
        name = word.name
        if name == "par" or (name in ("sect", "page", "column") and story.flow.text):
            self._end_paragraph(story, state)
        elif name in ("cell", "nestcell"):
            depth = 1 if name == "cell" else max(state.paragraph.get("itap", 2), 2)
            self._end_paragraph(story, state, depth)
            story.end_cell()
        elif name in ("row", "nestrow"):
            story.end_row(name == "nestrow")
        elif name in ROW_WORDS:
            story.define_row(word, is_nested)
        elif name == "pard" or name in _OF_PARAGRAPHS:
            state.paragraph = {} if name == "pard" else state.paragraph | {name: word.number}
            state.is_filled &= name != "pard"
        elif name in ("cbpat", "shading"):
            state.is_filled |= bool(word.number)
        elif name == "chpgn" and story.is_running:
            story.flow.add_page_number()
        else:
            state.look = self.definitions.changed(state.look, word)
            if name in ("deleted", "plain"):
                state.is_deleted = name == "deleted" and bool(word.number)

    def _end_paragraph(self, story: Story, state: _State, depth: int = 0) -> None:
        own = state.paragraph
        is_seen = story.flow.text or not (state.is_deleted or state.look.is_hidden)
        counted = self.definitions.number(own) if is_seen else ""
        number = counted if story.label is None else story.label
        blocks = story.flow.blocks(number, *self.definitions.role(own))
        story.add(blocks, depth or own.get("itap") or own.get("intbl", 0))

    def _group(self, group: Group, story: Story, state: _State) -> None:
        name = group.name
        if name in _RUNNING:
            self.margins.add_running(name[:6], self._story(group, True))
        elif name in ("listtext", "pntext"):
            label = Story(Flow(self.source))
            self._read(group, label, state)
            text = label.flow.text
            story.label = (
                text if any(map(str.isalnum, text)) and text != "o" else bullet(text).pattern
            )
        elif name == "atnauthor":
            self.author = group.text
        elif name == "annotation":
            self.margins.add_comment(self.author, "", story.place, self._story(group))
        elif name == "field":
            self._field(group, story, state)
        elif name == "upr":
            self._read(group.find("ud"), story, state)
        elif name in ("footnote", "pict", "shp", "shpgrp", "dptxbxtext", "object", "mmath"):
            if not state.is_deleted and story.flow.shows(state.look):
                self._anchored(group, story, state)
        elif name in _CONTAINERS or not (group.is_optional or name in _UNSEEN):
            self._read(group, story, state)

    def _anchored(self, group: Group, story: Story, state: _State) -> None:
        name, flow = group.name, story.flow
        if name == "footnote":
            kind = "endnote" if "ftnalt" in group.words else "footnote"
            self.notes[kind] += 1
            mark = numeral(self.notes[kind], "lowerRoman" if kind == "endnote" else "decimal")
            flow.add(f"[{mark}]")
            self.margins.add_note(kind, mark, self._story(group))
        elif name == "pict":
            flow.floats += objects.picture(self.source, group)
        elif name == "mmath":
            flow.add_apart(objects.math(group))
        elif name == "object":
            self.source.omit(OBJECTS)
            self._read(group.find("result"), story, state)
        elif name == "dptxbxtext":
            flow.floats += as_body(self._story(group, story.is_running))
        else:
            self._shape(group.find("shpinst"), story, state)

    def _shape(self, shape: Group, story: Story, state: _State) -> None:
        if objects.shape_property(shape, "fHidden").text.strip() == "1":
            self.source.omit(HIDDEN_SHAPES)
            return
        if (shown := objects.shape_property(shape, "pib").find("pict")).name:
            described = objects.shape_property(shape, "wzDescription").text
            story.flow.floats += objects.picture(self.source, shown, described)
        if art := objects.shape_property(shape, "gtextUNICODE").text.strip():
            story.flow.floats.append(Paragraph(art))
        for box in shape.groups("shptxt"):
            story.flow.floats += as_body(self._story(box, story.is_running))
        for member in shape.groups("shp", "shpgrp"):
            self._anchored(member, story, state)

    def _field(self, group: Group, story: Story, state: _State) -> None:
        code, flow, mark = group.find("fldinst"), story.flow, story.flow.runs.mark()
        if story.is_running and fields.is_page_number(code.text):
            flow.add_page_number()
        elif (shown := objects.form_value(group.find("formfield"))) is not None:
            flow.add(shown, replace(state.look, font=""))
        else:
            self._read(group, story, state)
            if story.flow is flow and not (state.is_deleted or state.look.is_hidden):
                fields.finish(flow, mark, code.text)
