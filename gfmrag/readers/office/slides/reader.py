"""PowerPoint presentations. A slide's number is its page."""

from collections.abc import Iterator
from itertools import islice

from gfmrag.readers.blocks import Block, Figure, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.office.drawing.charts import chart_title, with_kind
from gfmrag.readers.office.drawing.text import plain_text
from gfmrag.readers.office.elements import (
    attribute,
    descendants,
    find,
    find_all,
    integer,
    is_on,
    name_of,
    text_of,
)
from gfmrag.readers.office.flow import comment, once, placed
from gfmrag.readers.office.package import Archive, Part, described
from gfmrag.readers.office.slides.layout import Frame
from gfmrag.readers.office.slides.shapes import Sheet, placeholder
from gfmrag.readers.office.slides.sketch.canvas import Canvas
from gfmrag.readers.office.slides.sketch.scene import is_mostly_graphics, items_of
from gfmrag.readers.source import Source, check_pages, opening, tidy
from gfmrag.readers.strict import transitional
from gfmrag.records import Document
from gfmrag.text.dates import find_date

_TITLES, _RUNNING = ("title", "ctrTitle"), ("ftr", "hdr", "dt", "sldNum")
_MAX_SHAPES, _SKETCH_CHARACTERS = 500, 400


def read_slides(source: Source) -> list[Document]:
    with transitional(source.path) as file:
        package = Part(Archive(source, file))
        blocks = list(_Deck(package.related("officeDocument")).blocks())
        return compose(source, source.best_title(described(package)), blocks)


class _Deck:
    def __init__(self, main: Part) -> None:
        if main.root is None or name_of(main.root) != "presentation":
            raise main.archive.wrong_format()
        self.main, self.archive, self.source = main, main.archive, main.archive.source
        size = [integer(attribute(find(main.root, "sldSz"), side)) for side in ("cx", "cy")]
        self.page = Frame(None, 0, 0, *size) if all(size) else None
        self.templates: dict[str, Sheet] = {}
        self.seen: set[object] = set()
        lists = (main.related(kind).root for kind in ("commentAuthors", "authors"))
        self.authors = {
            a.get("id"): a.get("name", "") for each in lists for a in find_all(each, "*")
        }

    def blocks(self) -> Iterator[Block]:
        parts = [self.main.referred(each) for each in find_all(self.main.root, "sldIdLst/sldId")]
        check_pages(self.source, len(parts))
        names = [part.name if part else "" for part in parts]
        self.archive.anchors = {name: f"#slide {n}" for n, name in enumerate(names, 1)}
        for number, name in enumerate(names, 1):
            self.source.tick(number, len(names))
            if not name:
                self.source.omit("slides that are missing from the file")
            elif self.archive.take(name):
                yield from self._slide(Part(self.archive, name), number)

    def _slide(self, part: Part, number: int) -> list[Block]:
        if not is_on(part.root.get("show", "1")):
            self.source.omit("hidden slides")
            return []
        slide = Sheet(part, self._template(part.related("slideLayout")), self.page)
        place = f"slide {number}"
        # A slide with no title must still end the section of the one before.
        heading, body, running = Heading("", 1), list[Block](), list[Block]()
        for shape in slide.shapes():
            blocks, kind = slide.blocks(shape), placeholder(shape)
            if kind in _TITLES and not heading.text and blocks and isinstance(blocks[0], Paragraph):
                heading = Heading(tidy(blocks[0].text), 1, links=blocks.pop(0).links)
            (running if kind in _RUNNING else body).extend(blocks)
        running = list(once([*running, *self._background(slide)], self.seen))
        if running and not body:  # the title is all that this slide says
            body.append(Paragraph(heading.text))
        return [
            *placed([heading, *body, *running], page=number, place=place),
            *placed(self._notes(part.related("notesSlide")), page=number, place=f"{place}, notes"),
            *placed(
                self._comments(part.related("comments")), page=number, place=f"{place}, comment"
            ),
            *placed(self._sketch(slide, heading), page=number, place=place),
        ]

    def _sketch(self, slide: Sheet, heading: Heading) -> list[Block]:
        """Return a picture of the slide, if it is mostly graphics."""
        if not self.page or not self.source.assets:
            return []
        try:
            items = list(islice(items_of(slide, slide.tree, self.page), _MAX_SHAPES))
            if not is_mostly_graphics(items):
                return []
            data = Canvas(slide, self.page.width, self.page.height).jpeg(items)
            charts = (slide.part.referred(c) for i in items for c in descendants(i.shape, "chart"))
            named = [with_kind(chart_title(chart.root), chart.root) for chart in charts if chart]
        except Exception:  # whatever is wrong with the drawing, the slide's text has been read
            self.source.omit("pictures of slides that could not be drawn")
            return []
        words = dict.fromkeys(map(tidy, (heading.text, *named, *(item.text for item in items))))
        picture = self.source.keep_picture(data)
        text = opening("; ".join(filter(None, words)), _SKETCH_CHARACTERS)
        return [Figure(picture, nearby=text)] if picture else []

    def _template(self, layout: Part) -> Sheet:
        if layout.name not in self.templates:
            master = layout.related("slideMaster")
            self.templates[layout.name] = Sheet(
                layout, self.templates.setdefault(master.name, Sheet(master))
            )
        return self.templates[layout.name]

    def _background(self, sheet: Sheet) -> Iterator[Block]:
        """Yield the words that a layout or master draws on its slides. Its pictures are decor."""
        parent = sheet.parent
        if (
            parent
            and is_on(attribute(sheet.part.root, "showMasterSp", "1"))
            and self.archive.take(parent.part.name)
        ):
            for shape in parent.shapes():
                if not placeholder(shape) and name_of(shape) != "pic":
                    yield from (b for b in parent.blocks(shape) if not isinstance(b, Figure))
            yield from self._background(parent)

    def _notes(self, part: Part) -> Iterator[Block]:
        if self.archive.take(part.name):
            notes = Sheet(part)
            for shape in notes.shapes():
                blocks = notes.blocks(shape)
                yield from once(blocks, self.seen) if placeholder(shape) in _RUNNING else blocks

    def _comments(self, part: Part) -> Iterator[Block]:
        found = list(descendants(part.root, "cm", "reply")) if self.archive.take(part.name) else []
        for each in found:
            text = text_of(find(each, "text")) or plain_text(find(each, "txBody"))
            date = find_date(each.get("dt") or each.get("created", ""))
            yield from comment(self.authors.get(each.get("authorId"), ""), date, [Paragraph(text)])
