"""Describe each two candidates: how they share out the question, and what leads between them.

The network compares its best candidates by these, so that it chooses a set and not each alone.
"""

import numpy as np

from gfmrag.graph.dual import DualGraph
from gfmrag.graph.ragged import Array, find, group_max, openings, run_max, top_by_group
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.compact.pixel_features import pixel_pairs
from gfmrag.retrieve.compact.tree_features import tree_pairs
from gfmrag.retrieve.prepared import PreparedQuery

_TITLE, _BEST = 1, 2


def describe_pairs(
    local: LocalGraph, query: PreparedQuery, graph: DualGraph, chosen: Array
) -> dict[str, Array]:
    """Return (chosen, chosen) arrays. [i, j] is what i gets from being found beside j.

    `chosen` are positions among the candidates. The features of two of them do not depend on which
    others are chosen.
    """
    documents, evidence = local.documents[chosen], local.evidence
    weights, every = query.question.soft_weights, evidence.soft_by_document**2
    places = np.full(len(every), -1)
    places[chosen] = np.arange(len(chosen))
    gains = np.maximum(every[:, None] - every[None], 0) @ weights
    joints = gains + every @ weights
    each_two = chosen[:, None], chosen
    soft, gain, joint = every[chosen], gains[each_two], joints[each_two]
    in_title, meant = evidence.soft[evidence.span_starts[chosen]] ** 2, _meant(local)
    vectors = graph.vectors[documents]
    subject = graph.documents["subject"][documents]
    subject = np.where(subject >= 0, subject, -1 - documents)
    alike, span_words, title_in_span, title_in_text = _wording(local, query, graph, places, meant)
    return {
        "coverage_gain": 2 * gain,
        "title_coverage_gain": 2 * np.maximum(in_title[:, None] - soft[None], 0) @ weights,
        **_bridged(local, graph, places, meant),
        "holds_best_span": span_words,
        "title_in_best_span": title_in_span,
        "title_in_text": title_in_text,
        "joint_coverage_gap": 2 * (joint - joints.max()) + 1,
        "shared_title_coverage": 2 * np.minimum(in_title[:, None], in_title[None]) @ weights,
        "cosine": query.flat.trust * (vectors @ vectors.T),
        "same_subject": subject[:, None] == subject,
        "term_cosine": alike,
        **tree_pairs(documents, query, graph),
        **pixel_pairs(documents, query),
    }


def _bridged(local: LocalGraph, graph: DualGraph, places: Array, meant: Array) -> dict[str, Array]:
    """Describe the best mentions in j of what i is about, and of names that i has too.

    `places` has each candidate's position among the chosen, or -1.
    """
    bridges, evidence, size = local.bridges, local.evidence, places.max() + 1
    source, target = places[bridges.source], places[bridges.target]
    own = np.flatnonzero((source >= 0) & (target >= 0))
    cell, mention, about = (target * size + source)[own], bridges.mention[own], bridges.about[own]
    fit, meant, shared = evidence.fit[mention], meant[evidence.mention_span[mention]], ~about
    spread = graph.macro.spread[evidence.mentions["entity"][mention]]
    rarity = (evidence.said[mention] == 0) / np.log2(np.maximum(spread, 2))
    columns = {
        "subject_mentioned": about,
        "subject_relation_fit": about * fit,
        "subject_span_fit": about * meant,
        "subject_both_fits": about * (meant * fit),
        "subject_joint_coverage": about * bridges.joint[own],
        "shared_name_rarity": shared * rarity,
        "shared_name_span_fit": shared * rarity * meant,
        "shared_name_relation_fit": shared * rarity * fit,
    }
    return {n: group_max(cell, v, size * size).reshape(size, size) for n, v in columns.items()}


def _meant(local: LocalGraph) -> Array:
    """Per span, how well it answers to the question beside the best of its document."""
    evidence = local.evidence
    worth = evidence.singles + evidence.cover / 4 + 0.01
    meant: Array = worth / run_max(worth, evidence.span_starts)[evidence.span_owner]
    return meant**2


def _wording(
    local: LocalGraph, query: PreparedQuery, graph: DualGraph, places: Array, meant: Array
) -> list[Array]:
    """Compare documents by their words beyond the question's, which needs no names.

    Return their tf-idf cosine; how much of j's best span is in i; and how much of i's title is in
    that span, and in j at all.
    """
    evidence, size = local.evidence, places.max() + 1
    span_place = places[evidence.span_owner]
    spans, words = (np.flatnonzero(at >= 0) for at in (span_place, span_place[evidence.term_span]))
    term_span = evidence.term_span[words]
    marks = np.zeros(len(meant), np.int64)
    marks[evidence.span_starts[:-1]] = _TITLE
    marks[spans[top_by_group(span_place[spans], (meant - (marks > 0))[spans], 1)]] |= _BEST
    # One sort gives each term's distinct documents, and where in them it is.
    packed = np.sort((evidence.terms[words] * size + span_place[term_span]) << 2 | marks[term_span])
    first = np.flatnonzero(openings(packed >> 2))
    terms, owner = np.divmod(packed[first] >> 2, size)
    marks = np.bitwise_or.reduceat(packed, first)
    in_best, in_title = marks & _BEST > 0, marks & _TITLE > 0

    idf = graph.keywords.idf[terms] ** 2
    fresh = idf * (find(np.sort(query.question.terms), terms) < 0)
    total, lead, heading = (
        np.bincount(owner, values, size).astype(np.float32) + 1e-6
        for values in (fresh, fresh * in_best, idf * in_title)
    )
    lengths, opens = np.sqrt(total), np.diff(terms, prepend=-1, append=-1) != 0
    shared = np.flatnonzero(~(opens[:-1] & opens[1:]))  # the rest add nothing to any product
    column = opens[shared].cumsum() - 1
    whole, weighed, best, title = matrices = np.zeros((4, size, opens[shared].sum()), np.float32)
    matrices[:, owner[shared], column] = np.stack([idf >= 0, fresh, in_best, idf * in_title])[
        :, shared
    ]
    return [
        np.sqrt(weighed @ whole.T / lengths / lengths[:, None]),
        weighed @ best.T / lead,
        title @ best.T / heading[:, None],
        title @ whole.T / heading[:, None],
    ]
