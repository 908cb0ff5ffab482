"""Turn a change of documents into one new segment, and tombstones in the old ones."""

from dataclasses import dataclass

import numpy as np

from gfmrag.build.derive import Deriver
from gfmrag.build.known_names import KnownNames, changed_cues
from gfmrag.graph.ragged import Array
from gfmrag.graph.segments import segment as segments
from gfmrag.graph.segments.claims import Claims
from gfmrag.graph.segments.segment import Selection
from gfmrag.store.manifest import Manifest


@dataclass(frozen=True, slots=True)
class Change:
    """Rows of the database.

    Attributes:
        entering: in the order of their ids.
        predecessors: of each that enters, the live document whose id is next before its own, or 0.
    """

    leaving: Array
    entering: Array
    predecessors: Array


def with_change(old: Manifest, change: Change, deriver: Deriver) -> Manifest:
    """The new segment has the documents that enter, and those whose links the change may alter."""
    selection, entering = old.selection, change.entering
    staying = selection.part(np.flatnonzero(~np.isin(selection.rows, change.leaving)))
    others, claims = _claims(old, staying), deriver.claims(entering)
    before = KnownNames(_claims(old, selection))
    after = KnownNames([*others, (claims, np.ones(len(entering), bool))])
    batches = deriver.batches(np.append(entering, change.leaving))
    cues = changed_cues((batch for batch, _ in batches), before, after)
    is_touched = np.zeros(len(staying.slots) + 1, bool)
    for stored, numbers in zip(old.segments, staying.numbers, strict=True):
        is_touched[numbers[stored.claims.cues.with_all(*cues)]] = True

    rows = staying.rows
    places = _places(rows, change.predecessors)
    is_new = np.insert(is_touched[:-1], places, True)
    slots, rows = np.insert(staying.slots, places, 0), np.insert(rows, places, entering)[is_new]
    if not len(rows):
        return Manifest(old.names, old.segments, slots)
    slots[is_new] = selection.starts[-1] + np.arange(len(rows))
    claims = claims if len(rows) == len(entering) else deriver.claims(rows)
    return Manifest(
        [*old.names, None], [*old.segments, deriver.segment(rows, claims, others)], slots
    )


def as_if_alone(manifest: Manifest, documents: Array, deriver: Deriver) -> Selection:
    """Keep some documents, by rising number, with the links that they would have with no others."""
    part = manifest.selection.part(documents)
    if len(documents) <= segments.SMALL:
        return Manifest.of(deriver.whole(part.rows)).selection
    others = _claims(manifest, part)
    before, after = KnownNames(_claims(manifest, manifest.selection)), KnownNames(others)
    is_touched = np.zeros(len(documents), bool)
    for segment, shown, numbers in zip(part.segments, part.shown, part.numbers, strict=True):
        spellings, owner = segment.inverted.spellings.tally.by_document.take(shown)
        entities, at = np.unique(segment.inverted.spellings.entities[spellings], False, True)
        keys = segment.contents.entities[entities]
        tests = (KnownNames.is_subject, KnownNames.is_sure, KnownNames.is_address)
        differs = np.any([test(before, keys) != test(after, keys) for test in tests], 0)
        is_touched[numbers[shown[owner[differs[at]]]]] = True
    if not len(rows := part.rows[is_touched]):
        return part
    slots = part.slots.copy()
    slots[is_touched] = part.starts[-1] + np.arange(len(rows))
    relinked = deriver.segment(rows, deriver.claims(rows), others).segment
    return Selection([*part.segments, relinked], slots)


def _claims(manifest: Manifest, selection: Selection) -> list[tuple[Claims, Array]]:
    each = zip(manifest.segments, selection.numbers, strict=True)
    return [(stored.claims, numbers >= 0) for stored, numbers in each]


def _places(rows: Array, predecessors: Array) -> Array:
    """Return before which of the rows each document goes. One may follow another new one."""
    at = np.flatnonzero(np.isin(rows, predecessors))
    after = dict(zip(rows[at].tolist(), (at + 1).tolist(), strict=True))
    return np.maximum.accumulate([0, *(after.get(row, 0) for row in predecessors.tolist())])[1:]
