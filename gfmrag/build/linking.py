"""Settle a batch of documents' mentions against the names that the whole corpus knows."""

import numpy as np

from gfmrag.build.analysis import MENTION, Analysis
from gfmrag.build.known_names import KnownNames
from gfmrag.graph.dual import Mark
from gfmrag.graph.ragged import Array, offsets
from gfmrag.text.words import MAX_NAME_WORDS, NAME_BASE


def link_mentions(batch: Analysis, known: KnownNames) -> tuple[Array, Array]:
    """Return the batch's mentions in reading order, longest first, with those of known subjects;
    and the stated ones that owe their entities to no other document.

    A word that opens a sentence counts as a name only if it surely is one elsewhere.
    """
    stated = batch.mentions
    kept = stated["marks"] & (Mark.DOUBTFUL | Mark.GIVEN) != Mark.DOUBTFUL
    is_own = kept | (stated["marks"] & Mark.SUBJECT > 0)
    kept[~kept] = known.is_sure(stated["key"][~kept])
    is_end = stated["marks"] & (Mark.LINK | Mark.ADDRESS) > 0
    kept[is_end] = is_own[is_end] = known.is_address(stated["key"][is_end])
    own = stated.compress(is_own & (stated["marks"] & Mark.LINK == 0))
    stated = stated.compress(kept)  # for records, several times as quick as indexing
    is_link = (stated["first"] == stated["stop"]) | (stated["marks"] & Mark.LINK > 0)
    links, stated = stated.compress(is_link), stated.compress(~is_link)
    links = links.take(np.argsort(links["first"], kind="stable"))
    mentions = np.concatenate([stated, _spot(batch.words, known)])
    mentions = mentions.take(np.lexsort((-mentions["stop"], mentions["first"])))
    merged = _merged(mentions) if len(mentions) else mentions
    return np.insert(merged, np.searchsorted(merged["first"], links["first"], "right"), links), own


def _merged(mentions: Array) -> Array:
    """Make one of the mentions of the same words, and mark those that lie within others."""
    fresh = np.ones(len(mentions), bool)
    fresh[1:] = (np.diff(mentions["first"]) != 0) | (np.diff(mentions["stop"]) != 0)
    marks = np.bitwise_or.reduceat(mentions["marks"], np.flatnonzero(fresh))
    mentions = mentions.compress(fresh)
    encloses = marks & (Mark.NAME | Mark.CELL) == Mark.NAME
    marks[_inside(mentions["stop"], encloses) & (marks & Mark.SUBJECT == 0)] |= Mark.NESTED
    mentions["marks"] = marks

    # A name inside a cell takes the cell's column.
    is_cell = marks & Mark.CELL > 0
    cell = np.maximum.accumulate(np.where(is_cell, np.arange(len(marks)), 0))
    in_cell = _inside(mentions["stop"], is_cell)
    for field in ("label_first", "label_stop"):
        mentions[field][in_cell] = mentions[field][cell[in_cell]]
    return mentions


def _inside(stops: Array, encloses: Array) -> Array:
    """For runs in reading order, longest first: which lie within an earlier enclosing run."""
    reach = np.maximum.accumulate(np.where(encloses, stops, 0))
    inside: Array = np.concatenate([[0], reach[:-1]])[: len(stops)] >= stops
    return inside


def _spot(words: Array, known: KnownNames) -> Array:
    """Find the longest runs of words that spell a subject. One lower-case word is not enough."""
    word_keys, lower = words["key"].copy(), words["lower"].copy()
    content = offsets(words["term"] != 0)
    first = np.flatnonzero((words["term"] != 0) | ~lower)
    # With the most room first, the runs that can grow are always the leading ones.
    opens = np.flatnonzero(np.append(words["opens"], True))
    room = np.minimum(opens[opens.searchsorted(first, "right")] - first, MAX_NAME_WORDS)
    first = first[np.argsort(-room.astype(np.int8), kind="stable")]
    keys = np.zeros(len(first), np.uint64)
    stops, found_keys = np.zeros(len(words), np.int64), np.zeros(len(words), np.uint64)
    for length, ended in enumerate(np.bincount(room, minlength=1).cumsum()[:-1].tolist(), 1):
        keys = keys[: len(first) - ended]
        keys *= np.uint64(NAME_BASE)
        keys += word_keys[length - 1 :].take(first[: len(keys)])
        hits = known.subjects_among(keys)
        at = first[hits]
        enough = content[at + length] - content[at] > lower[at]
        stops[at[enough]], found_keys[at[enough]] = at[enough] + length, keys[hits[enough]]

    first = np.flatnonzero(stops)
    first = first[~_inside(stops[first], np.ones(len(first), bool))]
    spotted = np.zeros(len(first), MENTION)
    spotted["key"], spotted["first"], spotted["stop"] = found_keys[first], first, stops[first]
    spotted["start"], spotted["end"] = words["start"][first], words["end"][stops[first] - 1]
    spotted["marks"] = Mark.NAME | Mark.DOUBTFUL * lower[first]
    return spotted
