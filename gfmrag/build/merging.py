"""Choose segments to merge, so that a search consults few and a document is seldom copied."""

from collections.abc import Sequence
from dataclasses import replace

from gfmrag.graph.segments import segment as segments
from gfmrag.graph.segments.claims import Claims, LinkedSegment
from gfmrag.store.manifest import Manifest

MOST_SMALL = 24
"""Up to this many small segments stay apart."""
RATIO = 4
"""A segment is merged with all smaller ones once it is no more than this many times their size."""
REWRITTEN = 2_000
"""A segment of up to this many documents keeps no tombstones, as it is soon written anew."""
MOST_HIDDEN = 0.25


def due(sizes: Sequence[int], live: Sequence[int]) -> list[int]:
    """Take each segment's numbers of documents, and return the positions of those to merge."""
    chosen = {
        at
        for at, size in enumerate(sizes)
        if size - live[at] > (MOST_HIDDEN * size if size > REWRITTEN else 0)
        or (not size and len(sizes) > 1)
    }
    small = [at for at, size in enumerate(live) if size <= segments.SMALL]
    if len(small) > MOST_SMALL or (small[1:] and sum(live[at] for at in small) > segments.SMALL):
        chosen.update(small)
    ordered = sorted(range(len(live)), key=lambda at: -live[at])
    for place, at in enumerate(ordered):
        if segments.SMALL < live[at] <= RATIO * sum(live[each] for each in ordered[place + 1 :]):
            chosen.update(ordered[place:])
    return sorted(chosen)


def merged(manifest: Manifest, chosen: Sequence[int]) -> Manifest:
    """Copy the live documents of some segments into one. No analysis is read or linked again."""
    selection = manifest.selection
    others = [at for at in range(len(manifest.segments)) if at not in chosen]
    names, kept = [manifest.names[at] for at in others], [manifest.segments[at] for at in others]
    if others and not any(len(selection.shown[at]) for at in chosen):
        return Manifest(names, kept, selection.replacing(chosen, None).slots)
    segment = selection.merged(chosen)
    segment = replace(segment, vectors=segment.vectors.indexed())
    claims = zip(
        (manifest.segments[at].claims for at in chosen), selection.places(chosen), strict=True
    )
    stored = LinkedSegment(segment, Claims.renumbered([*claims]))
    return Manifest([*names, None], [*kept, stored], selection.replacing(chosen, segment).slots)


def with_due_merge(manifest: Manifest, if_quick: bool = False) -> Manifest:
    """Return the manifest itself if none is due."""
    selection = manifest.selection
    live = [*map(len, selection.shown)]
    chosen = due([*map(len, selection.segments)], live)
    is_slow = sum(live[at] for at in chosen) > REWRITTEN
    return merged(manifest, chosen) if chosen and not (if_quick and is_slow) else manifest
