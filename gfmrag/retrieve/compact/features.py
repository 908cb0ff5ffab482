"""Describe a local graph to the compact network.

Every feature is relative to the question: coverage, rank, rarity, modality, micro score. None
names a word, which is why one small network serves any corpus. Weights find their features by name.
A new one counts for nothing until they are trained again. One that was released must keep its name
and its meaning, since users' own weights read it.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from gfmrag.gnn.compact.network import GraphInput
from gfmrag.gnn.compact.weights import FeatureNames
from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array, find, group_max, run_max, top
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.compact.overlap import overlap
from gfmrag.retrieve.compact.pairs import describe_pairs
from gfmrag.retrieve.compact.pixel_features import pixel_columns
from gfmrag.retrieve.compact.tree_features import tree_columns
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.prepared import PreparedQuery

Columns = Mapping[str, Array | float]


def describe(local: LocalGraph, query: PreparedQuery, graph: DualGraph) -> GraphInput:
    """Describe only what can count: no files or pixels where there are none, and only the pairs
    that the network asks for."""
    inputs = _nodes_and_links(local, query, graph, is_whole=False)
    return replace(inputs, pairs_among=partial(describe_pairs, local, query, graph))


def describe_whole(local: LocalGraph, query: PreparedQuery, graph: DualGraph) -> GraphInput:
    """Give every feature of every node and pair, so that training can put graphs side by side."""
    inputs = _nodes_and_links(local, query, graph, is_whole=True)
    columns = describe_pairs(local, query, graph, np.arange(len(local.documents)))
    pairs = np.array(list(columns.values()), np.float32).transpose(1, 2, 0)
    return replace(inputs, features=replace(inputs.features, pairs=tuple(columns)), pairs=pairs)


def _nodes_and_links(
    local: LocalGraph, query: PreparedQuery, graph: DualGraph, is_whole: bool
) -> GraphInput:
    dense = query.flat.dense(local.documents)
    flat = query.flat.hybrid(local.documents, dense)
    documents = {
        **_document_columns(local, query, graph, flat, dense),
        **_standing_columns(local, query, graph, flat),
    }
    if is_whole or (graph.tree.places["file"][local.documents] >= 0).any():
        documents |= tree_columns(local.documents, query, graph, flat)
    if is_whole or query.flat.pixels:
        documents |= pixel_columns(local, query)
    node_names, nodes = _blocks(
        document=(len(local.documents), documents),
        span=(len(local.spans), _span_columns(local, query)),
        entity=(len(local.entities), _entity_columns(local, query, graph)),
    )
    link_names, links = _blocks(
        contains=(len(local.spans), {}),
        mentions=(len(local.mentions), _mention_columns(local)),
        about=(local.about.shape[1], {"is_main_subject": _is_main_subject(local, graph)}),
    )
    one, other = local.links()
    names, no_pairs = FeatureNames(node_names, link_names, ()), np.zeros((0, 0, 0), np.float32)
    inputs = GraphInput.of_links(names, nodes, one, other, links, flat, no_pairs)
    return replace(inputs, foreign=1 - query.question.english)


def _blocks(**blocks: tuple[int, Columns]) -> tuple[tuple[str, ...], Array]:
    """Give each kind of row its own columns. The first is 1, and has the kind's own name."""
    names: list[str] = []
    width = sum(1 + len(columns) for _, columns in blocks.values())
    matrix, row = np.zeros((width, sum(size for size, _ in blocks.values())), np.float32), 0
    for kind, (size, columns) in blocks.items():
        for name, values in ((kind, 1), *((f"{kind}.{n}", v) for n, v in columns.items())):
            matrix[len(names), row : row + size] = values
            names.append(name)
        row += size
    return tuple(names), np.ascontiguousarray(matrix.T)


def _lookup(scores: Mapping[int, float], ids: Array) -> Array:
    return np.array([scores.get(id_, 0) for id_ in ids.tolist()], np.float32)


def _document_columns(
    local: LocalGraph, query: PreparedQuery, graph: DualGraph, hybrid: Array, dense: Array
) -> Columns:
    documents, evidence, bridges = local.documents, local.evidence, local.bridges
    question, flat, size = query.question, query.flat, len(local.documents)
    records, starts = graph.documents.take(documents), evidence.span_starts
    held, order = flat.held[documents], top(hybrid, size)
    rank, best = order.argsort(), order[0]
    cover = coverage(held, question.weights)

    vectors = graph.vectors[documents]
    alike = vectors @ vectors[best]
    # What the question still asks once the best document's direction is taken out of it.
    residual = dense - alike * dense[best]

    title = overlap(*evidence.title_terms, size, query, graph)
    subjects, owner = graph.macro.subjects.take(documents)
    asked = _lookup({n.entity: n.share for n in question.names if not n.nested}, subjects)
    named = group_max(owner, asked, size)

    def strongest(values: Array, by: Array, where: Array) -> Array:
        return group_max(by[where], values[where], size)

    about, shared = bridges.about, ~bridges.about
    from_named, best_joint = named[bridges.source] > 0, bridges.joint.max(initial=0)
    joints = {
        "described": strongest(bridges.joint, bridges.target, about),
        "mentioning": strongest(bridges.joint, bridges.source, about),
        "sharing": strongest(bridges.joint, bridges.target, shared),
    }
    in_context = run_max(coverage(evidence.held_in_context, question.weights), starts)
    soft = evidence.soft_by_document
    soft_cover = soft @ question.soft_weights
    phrases = run_max(evidence.phrases, starts)
    is_header = evidence.spans["kind"] == SpanKind.HEADER
    shares = overlap(*graph.macro.entity_terms.take(subjects), len(subjects), query, graph)
    by_subject = [group_max(owner, share, size) for share in shares]
    looks = zip(("max", "mean", "min"), question.intent.looks, strict=True)
    return {
        "hybrid": hybrid,
        "lexical": flat.lexical[documents],
        "dense": flat.trust * (dense - 1),
        "dense_beyond_best": flat.trust * residual,
        "cosine_with_best": flat.trust * alike,
        "reciprocal_rank": 1 / (1 + rank),
        "log_rank": np.log1p(rank) / 4,
        "coverage": cover,
        "coverage_gap": cover - cover.max(),
        "coverage_beyond_best": coverage(held & ~held[best], question.weights),
        "soft_coverage_gap": soft_cover - soft_cover.max(),
        "soft_coverage_beyond_best": np.maximum(soft - soft[best], 0) @ question.soft_weights,
        "relation_coverage": soft @ (question.soft_weights * question.relational),
        "span_coverage": run_max(evidence.cover, starts),
        "context_coverage_gap": in_context - in_context.max(),
        "phrases": phrases,
        "phrases_gap": phrases - phrases.max(),
        "header_coverage": run_max(evidence.cover * is_header, starts),
        "title_coverage": title[0],
        "title_in_question": title[1],
        "subject_coverage": by_subject[0],
        "subject_in_question": by_subject[1],
        "is_named": named > 0,
        "named_share": named,
        "is_table": records["table"],
        "is_picture": records["picture"],
        **{f"picture_intent_{name}": records["picture"] * 2 * margin for name, margin in looks},
        "picture_yes_or_no": records["picture"] * question.intent.yes_or_no,
        "is_titled": records["titled"],
        "log_length": np.log1p(np.add.reduceat(evidence.span_sizes, starts[:-1])) / 5,
        "pattern_match": _lookup(query.activation.matched, documents),
        "node_boost": np.minimum(_lookup(query.activation.boosted, documents), 2),
        **{f"joint_coverage_{name}": joint for name, joint in joints.items()},
        **{
            f"joint_coverage_{name}_gap": (joint > 0) * (1 + 2 * (joint - best_joint))
            for name, joint in joints.items()
        },
        "bridge_gain": strongest(bridges.gain, bridges.target, about),
        "bridge_gain_from_best": strongest(bridges.gain, bridges.target, bridges.source == best),
        "bridge_gain_from_named": strongest(bridges.gain + 0.1, bridges.target, from_named),
        "coverage_of_best": float(cover[best]),
        "question_is_foreign": 1 - question.english,
        "question_is_pair": question.intent.pair,
    }


def _standing_columns(
    local: LocalGraph, query: PreparedQuery, graph: DualGraph, hybrid: Array
) -> Columns:
    """How each document stands among its own kind, and by its best cell, name and span."""
    documents, evidence, size = local.documents, local.evidence, len(local.documents)
    records = graph.documents.take(documents)
    kind = records["table"] + 2 * records["picture"]
    owner = evidence.span_owner[evidence.mention_span]
    is_cell = evidence.mentions["marks"] & Mark.CELL > 0
    cell, name = (group_max(owner, evidence.said * each, size) for each in (is_cell, ~is_cell))
    soft = np.maximum(evidence.soft, evidence.soft[evidence.span_starts[evidence.span_owner]])
    span = run_max(soft**2 @ query.question.soft_weights, evidence.span_starts)
    # A reply or an explanation often has the rest of the words in the sentence before it.
    before = np.roll(soft, 1, 0) * (evidence.spans["kind"] == SpanKind.SENTENCE)[:, None]
    window = np.maximum(soft, before) ** 2 @ query.question.soft_weights
    window = run_max(window, evidence.span_starts)
    ahead_in_kind = ((hybrid > hybrid[:, None]) & (kind == kind[:, None])).sum(1)
    return {
        "hybrid_gap_in_kind": 2 * (hybrid - group_max(kind, hybrid, 3)[kind]),
        "reciprocal_rank_in_kind": 1 / (1 + ahead_in_kind),
        "best_cell": cell,
        "best_cell_gap": 2 * (cell - cell.max()),
        "best_name": name,
        "best_name_gap": 2 * (name - name.max()),
        "best_span": span,
        "best_span_gap": 2 * (span - span.max()),
        "best_two_spans_gap": 2 * (window - window.max()),
    }


def _span_columns(local: LocalGraph, query: PreparedQuery) -> Columns:
    evidence, spans, question = local.evidence, local.spans, query.question
    owner, starts = evidence.span_owner[spans], evidence.span_starts
    kind, cover = evidence.spans["kind"][spans], evidence.cover[spans]
    is_row, row, intent = kind == SpanKind.ROW, spans - starts[owner] - 1, question.intent
    soft = evidence.soft @ question.soft_weights
    beyond_title = coverage(
        evidence.held & ~evidence.held[starts[evidence.span_owner]], question.weights
    )
    most = run_max(beyond_title, starts)
    best_in_document = most[owner]
    ties = np.bincount(evidence.span_owner, beyond_title >= most[evidence.span_owner] - 1e-6)
    singles, said = evidence.singles, np.bincount(evidence.mention_span, evidence.said, len(soft))
    return {
        "coverage": cover,
        "coverage_beyond_title": beyond_title[spans],
        "coverage_beyond_title_gap": 2 * (beyond_title[spans] - best_in_document),
        "is_best_in_document": (beyond_title[spans] >= best_in_document - 1e-6) / ties[owner],
        "context_coverage": coverage(evidence.held_in_context[spans], question.weights),
        "soft_coverage_gap": soft[spans] - run_max(soft, starts)[owner],
        "phrases": evidence.phrases[spans],
        "is_title": kind == SpanKind.TITLE,
        "is_row": is_row,
        "reciprocal_position": 1 / np.maximum(spans - starts[owner], 1),
        "distinctive_terms": 2 * singles[spans],
        "distinctive_share": (singles[spans] + 0.01) / (run_max(singles, starts)[owner] + 0.01),
        "names_in_question": np.minimum(said[spans], 1),
        "is_first_row_asked": is_row & (row == 1) & intent.first,
        "is_last_row_asked": is_row & (spans + 1 == starts[owner + 1]) & intent.last,
        "is_numbered_row_asked": is_row & (row == intent.place),
        "pattern_match": _lookup(query.activation.spans, evidence.span_ids[spans]),
    }


def _entity_columns(local: LocalGraph, query: PreparedQuery, graph: DualGraph) -> Columns:
    entities, macro = local.entities, graph.macro
    asked = np.zeros((5, len(entities) + 1), np.float32)
    names = query.question.names
    for name, at in zip(names, find(entities, np.array([n.entity for n in names])), strict=True):
        asked[:, at] = 1, name.share, name.nameness, name.capital, name.nested
    spread, described = macro.spread[entities], macro.described_in.sizes(entities)
    terms, owner = macro.entity_terms.take(entities)
    covers, in_question = overlap(terms, owner, len(entities), query, graph)
    as_name = ("is_named", "named_share", "nameness", "is_capitalised", "is_nested")
    return {
        **dict(zip(as_name, asked[:, :-1], strict=True)),
        "coverage": covers,
        "in_question": in_question,
        "reciprocal_frequency": 1 / (1 + spread),
        "log_frequency": np.log1p(spread) / 5,
        "reciprocal_described": (described > 0) / np.maximum(described, 1),
        "length": np.minimum(np.bincount(owner, minlength=len(entities)), 4) / 4,
        "pattern_match": _lookup(query.activation.entities, entities),
    }


def _mention_columns(local: LocalGraph) -> Columns:
    evidence, bridges, mentions = local.evidence, local.bridges, local.mentions
    marks, fit = evidence.mentions["marks"][mentions], evidence.fit[mentions]
    owner = evidence.span_owner[evidence.mention_span[mentions]]
    return {
        "relation_fit": fit,
        "relation_fit_gap": fit - group_max(owner, fit, len(local.documents))[owner],
        "bridge_gain": group_max(bridges.mention, bridges.gain, len(evidence.fit))[mentions],
        "in_question": evidence.said[mentions] > 0,
        "is_cell": marks & Mark.CELL > 0,
        "is_nested": marks & Mark.NESTED > 0,
        "is_link": marks & Mark.LINK > 0,
        "is_within_file": marks & (Mark.LOCAL | Mark.LINK) == Mark.LOCAL,
        "is_row_label": marks & Mark.LABEL > 0,
        "is_doubtful": marks & (Mark.DOUBTFUL | Mark.VALUE) > 0,
    }


def _is_main_subject(local: LocalGraph, graph: DualGraph) -> Array:
    subject = graph.documents["subject"][local.documents[local.about[0]]]
    main: Array = subject == local.entities[local.about[1]]
    return main
