"""The numbers of OpenDocument's lists and headings."""

from collections import defaultdict
from dataclasses import dataclass, field

from gfmrag.readers.office.counters import Count
from gfmrag.readers.office.elements import Element, attribute, find, integer, name_of, text_of
from gfmrag.readers.office.odt.styles import OUTLINE, Style, Styles


@dataclass(slots=True)
class Numbering:
    """`_counts` has each list's, by its outermost element; `_last` the latest of each style."""

    styles: Styles
    _counts: dict[Element, Count] = field(default_factory=dict)
    _by_id: dict[str, Count] = field(default_factory=lambda: defaultdict(Count))
    _last: dict[str, Count] = field(default_factory=lambda: defaultdict(Count))

    def next(self, paragraph: Element, style: Style) -> str:
        """A number that was saved with a paragraph is the one that its writer showed."""
        item = paragraph.getparent()
        if name_of(item) == "list-item":
            counted = self._item(item, style) if _opens(item, paragraph) else ""
        elif name_of(item) == "numbered-paragraph":
            levels = self.styles.lists.get(attribute(item, "style-name"), {})
            at = integer(attribute(item, "level"), 1) - 1
            counted = self._by_id[attribute(item, "list-id")].next(levels, at, _start(item))
        else:
            counted = self._heading(paragraph, style) if name_of(paragraph) == "h" else ""
        return text_of(find(paragraph, "number")).strip() or counted

    def _heading(self, heading: Element, style: Style) -> str:
        name = style.properties.get("list-style-name", OUTLINE)
        if (
            attribute(heading, "is-list-header") == "true"
            or name_of(heading.getparent()) == "list-header"
        ):
            return ""
        at = integer(attribute(heading, "outline-level"), 1) - 1
        return self._last[name].next(self.styles.lists.get(name, {}), at, _start(heading))

    def _item(self, item: Element, style: Style) -> str:
        lists = [item.getparent()]
        while name_of(above := lists[-1].getparent()) in ("list-item", "list-header"):
            lists.append(above.getparent())
        names = (attribute(item, "style-override"), *(attribute(e, "style-name") for e in lists))
        name = next(filter(None, names), style.properties.get("list-style-name", ""))
        count = self._count(lists[-1], attribute(lists[-1], "style-name", name))
        return count.next(self.styles.lists.get(name, {}), len(lists) - 1, _start(item))

    def _count(self, outermost: Element, name: str) -> Count:
        if outermost not in self._counts:
            if earlier := attribute(outermost, "continue-list"):
                count = self._by_id[earlier]
            else:
                goes_on = attribute(outermost, "continue-numbering") == "true" or name == OUTLINE
                count = self._last[name] if goes_on else Count()
            self._counts[outermost] = self._last[name] = count
            self._by_id[attribute(outermost, "id")] = count
        return self._counts[outermost]


def _opens(item: Element, paragraph: Element) -> bool:
    return next(e for e in item if name_of(e) not in ("number", "soft-page-break")) is paragraph


def _start(element: Element) -> int | None:
    return integer(given) if (given := attribute(element, "start-value")) else None
