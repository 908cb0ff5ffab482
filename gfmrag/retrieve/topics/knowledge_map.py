"""The KnowledgeMap of one state of an index: its units, each with a title and a description."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gfmrag.plan_records import KnowledgeMap, Unit
from gfmrag.retrieve.topics.clusters import Units, units_of
from gfmrag.retrieve.topics.keywords import term_labels
from gfmrag.retrieve.topics.titles import Title, standing_titles
from gfmrag.store.view import View


@dataclass(frozen=True, slots=True)
class Outline:
    """The map without its members' ids, which take long to read from a large index.

    `labels[n]` is unit n of `units`, and has the id n + 1. `standing` holds the model's titles
    that are in use, by n.
    """

    units: Units
    labels: tuple[Unit, ...]
    standing: dict[int, Title]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, view: View, titles: Sequence[Title]) -> "Outline":
        units = units_of(view)
        terms, standing = term_labels(view, units), standing_titles(view, units, titles)
        labels = []
        for n in range(len(units)):
            size = len(units.members[n])
            if own := standing.get(n):
                labels.append(Unit(n + 1, own.title, own.description, size, own.model, ()))
            else:
                title, description = str(terms.titles[n]), str(terms.descriptions[n])
                labels.append(Unit(n + 1, title, description, size, None, ()))
        notes: tuple[str, ...] = ()
        if titles and not view.is_restricted and (lacking := len(units) - len(standing)):
            reason = (
                "a filter makes units of its own."
                if view.is_part
                else "no title by a model fits them now. To get some: gfmrag map --model NAME"
            )
            notes = (f"{lacking} of {len(units)} units are titled by their terms, as {reason}",)
        return cls(units, tuple(labels), standing, notes)

    def with_members(self, view: View) -> KnowledgeMap:
        ids, sources, units = view.ids(), view.sources(), []
        for n, label in enumerate(self.labels):
            own = self.units.members[n].tolist()
            files = {sources[at] for at in own}
            units.append(replace(label, members=tuple(ids[at] for at in own), sources=len(files)))
        return KnowledgeMap(tuple(units), self.notes)
