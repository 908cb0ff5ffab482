"""Find a passage's letters among a page's, where parts of it may be moved, added or missing."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, takewhile
from operator import eq

_SHORTEST = 4
_TELLING = 20
"""A shorter match may be chance, so it counts only beside another, or as half of the passage."""
_NEAR = 40


def tile(passage: str, page: str) -> list[int | None]:
    """Return the place in `page` of each letter of `passage`, or None where that is in doubt.

    This is greedy string tiling (Wise, 1993): the longest common runs are paired first, so a
    phrase that the page repeats goes with the copy that has the passage's words around it.
    A run that fits two places equally well gets neither.
    """
    places: list[int | None] = [None] * len(passage)
    is_settled, is_taken = [False] * len(passage), [False] * len(page)
    heapq.heapify(runs := list(_common_runs(passage, page)))
    while runs:
        (shortness, start, _), rivals = runs[0], []
        length = -shortness
        while runs and runs[0][:2] == (shortness, start):
            at = heapq.heappop(runs)[2]
            is_used = [is_settled[start + n] or is_taken[at + n] for n in range(length)]
            if not any(is_used):
                rivals.append(at)
                continue
            for offset, free in _free_parts(is_used):
                heapq.heappush(runs, (-free, start + offset, at + offset))
        if length < min(_TELLING, len(passage) / 2):
            rivals = [at for at in rivals if _is_beside(places, start, at, length)]
        if rivals:
            is_settled[start : start + length] = [True] * length
        if len(rivals) == 1:
            places[start : start + length] = range(at := rivals[0], at + length)
            is_taken[at : at + length] = [True] * length
    return places


def _common_runs(passage: str, page: str) -> Iterator[tuple[int, int, int]]:
    """Yield each run that cannot be lengthened: minus its length, and its start in each text."""
    size, starts = min(_SHORTEST, len(passage)), defaultdict(list)
    for start in range(len(passage) - size + 1):
        starts[passage[start : start + size]].append(start)
    for at in range(len(page)):
        for start in starts.get(page[at : at + size], ()):
            if not (start and at and passage[start - 1] == page[at - 1]):
                yield -sum(takewhile(bool, map(eq, passage[start:], page[at:]))), start, at


def _free_parts(is_used: list[bool]) -> Iterator[tuple[int, int]]:
    offset = 0
    for used, part in groupby(is_used):
        if (length := len(list(part))) >= _SHORTEST and not used:
            yield offset, length
        offset += length


def _is_beside(places: list[int | None], start: int, at: int, length: int) -> bool:
    """Tell whether it goes on from a run that is placed, or leads to one, in both texts."""
    before = (place for place in places[max(start - _NEAR, 0) : start] if place is not None)
    after = (place for place in places[start + length :][:_NEAR] if place is not None)
    return any(0 < at - place <= _NEAR for place in before) or any(
        0 <= place - at - length < _NEAR for place in after
    )
