"""Describe candidates by their place in their files: neighbours, section, file and date."""

import numpy as np

from gfmrag.graph.dual import DualGraph, inverse_frequency
from gfmrag.graph.ragged import Array, group_max, top
from gfmrag.retrieve.compact.overlap import overlap
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.prepared import PreparedQuery

_LEADING = 10
_LONG_SECTION = 12
"""Beyond this many documents, a section is no context for one of them."""


def tree_columns(
    documents: Array, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> dict[str, Array]:
    """All are 0 for a dataset's documents, which have no file."""
    places = graph.tree.places[documents]
    is_part = places["file"] >= 0
    own = _columns(documents[is_part], places[is_part], query, graph, hybrid[is_part])
    columns = {name: np.zeros(len(documents), np.float32) for name in own}
    for name, values in own.items():
        columns[name][is_part] = values
    return {"is_part": is_part, **columns}


def tree_pairs(documents: Array, query: PreparedQuery, graph: DualGraph) -> dict[str, Array]:
    places, time = graph.tree.places[documents], query.question.time
    file, day = places["file"], places["day"]
    newer = (day > day[:, None]) & (day[:, None] > 0)
    return {
        "same_file": (file[:, None] == file) & (file >= 0),
        "is_next": places["next"][:, None] == documents,
        "is_newer_asked": newer * (time.latest - 1.0 * time.earlier),
    }


def _columns(
    documents: Array, places: Array, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> dict[str, Array]:
    return {
        **_beside(documents, places, query, graph, hybrid),
        **_under_heading(documents, places, query, graph),
        **_in_file(documents, places, query, graph, hybrid),
        **_in_time(documents, places, query, graph, hybrid),
    }


def _beside(
    documents: Array, places: Array, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> dict[str, Array]:
    flat, weights, tree = query.flat, query.question.weights, graph.tree
    held, columns = flat.held[documents], {}
    for side in ("previous", "next"):
        exists = places[side] >= 0
        other = np.where(exists, places[side], documents)
        columns[f"{side}_hybrid"] = exists * flat.hybrid(other)
        columns[f"{side}_coverage_gain"] = 2 * coverage(flat.held[other] & ~held, weights)
        columns[f"{side}_in_section"] = exists & (
            tree.places["section"][other] == places["section"]
        )
    sizes = tree.sections.sizes(places["section"])
    short = np.flatnonzero(sizes <= _LONG_SECTION)
    members, owner = tree.sections.take(places["section"][short])
    np.bitwise_or.at(in_section := held.copy(), short[owner], flat.held[members])
    return columns | {
        "section_coverage_gain": 2 * coverage(in_section & ~held, weights),
        "hybrid_gap_in_section": 2 * (hybrid - _best_of(places["section"], hybrid)),
        "log_section_size": np.log(sizes.clip(1, 100)) / 4,
        "opens_file": places["previous"] < 0,
    }


def _under_heading(
    documents: Array, places: Array, query: PreparedQuery, graph: DualGraph
) -> dict[str, Array]:
    terms, owner = graph.tree.heading_terms.take(places["section"])
    covered, held = overlap(terms, owner, len(documents), query, graph)
    count = np.bincount(owner, (terms[:, None] == query.question.terms).any(1), len(documents))
    named = held**2 * covered
    return {
        "heading_in_question": held**2,
        "heading_coverage": 2 * covered,
        "heading_phrase_in_question": held**2 * (count > 1),
        "heading_named_best": named / max(named.max(initial=0), 0.05),
        "opens_section": graph.tree.sections.take(places["section"], 1)[0] == documents,
    }


def _in_file(
    documents: Array, places: Array, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> dict[str, Array]:
    """A term that few files have tells the file, and one that is rare in it tells the passage."""
    file, tree, terms = places["file"], graph.tree, query.question.terms
    sizes, files = tree.files.sizes(file), len(tree.replaced)
    counts, spread = np.zeros((len(file), len(terms))), np.zeros(len(terms))
    known = np.flatnonzero(terms >= 0)
    postings, term = graph.keywords.postings.take(terms[known])
    cells = term * (files + 1) + tree.places["file"][postings["document"]] + 1
    by_file = np.bincount(cells, minlength=len(known) * (files + 1)).reshape(-1, files + 1)[:, 1:]
    counts[:, known], spread[known] = by_file[:, file].T, np.count_nonzero(by_file, 1)
    of_file = (counts / (counts + 0.3 + sizes[:, None] / 20)) @ inverse_frequency(spread, files)
    rarity = np.log((sizes[:, None] + 1) / (counts + 0.5)) * query.question.weights * (counts > 0)
    held = query.flat.held[documents].astype(np.int64)[:, None] >> np.arange(len(terms)) & 1
    of_passage = (rarity * held).sum(1) / (rarity.sum(1) + 0.05)
    same, leading = file[:, None] == file, top(hybrid, _LEADING)
    return {
        "file_match": of_file / max(of_file.max(initial=0), 1e-9),
        "file_coverage": (counts > 0) @ query.question.weights,
        "coverage_in_file": of_passage,
        "coverage_in_file_gap": 2 * (of_passage - _best_of(file, of_passage)),
        "hybrid_gap_in_file": 2 * (hybrid - _best_of(file, hybrid)),
        "reciprocal_rank_in_file": 1 / (1 + (same & (hybrid > hybrid[:, None])).sum(1)),
        "file_share_of_best": same[:, leading].sum(1) / _LEADING,
        "log_file_size": np.log(sizes.clip(1, 200)) / 5,
    }


def _in_time(
    documents: Array, places: Array, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> dict[str, Array]:
    time, day = query.question.time, places["day"]
    vectors = graph.vectors[documents]
    rivalry = (vectors @ vectors.T).clip(0) * hybrid * (day > 0) * (day[:, None] > 0)
    newer, older = (
        (rivalry * m).max(1, initial=0) for m in (day > day[:, None], day < day[:, None])
    )
    return {
        "in_period": time.closeness(day),
        "rival_at_time_asked": 2 * (time.latest * newer + time.earlier * older),
        "rival_at_other_time": 2 * (time.latest * older + time.earlier * newer),
    }


def _best_of(groups: Array, values: Array) -> Array:
    distinct, position = np.unique(groups, return_inverse=True)
    return np.asarray(group_max(position, values, len(distinct))[position])
