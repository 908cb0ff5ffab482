"""Derive the dual-tier graph and the keyword index from the stored analyses."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from gfmrag.build.linking import KnownNames
from gfmrag.build.settling import THREADS, Part, settle_all
from gfmrag.build.tree import derive_tree
from gfmrag.graph import dual
from gfmrag.graph.dual import DualGraph, Keywords, Layout, MacroGraph, Mark, MicroGraph, SpanKind
from gfmrag.graph.pixels import Pixels
from gfmrag.graph.ragged import Array, Ragged, distinct, find, offsets, ranges
from gfmrag.graph.vectors import Vectors
from gfmrag.models.word_table import WordTable
from gfmrag.text.words import split_words

ARRAYS_VERSION = 8
"""Raise this whenever the output changes: indexes then derive their arrays again."""

_BM25_K1, _BM25_B = 1.5, 0.75


def derive_graph(
    batches: Callable[[], Iterable[Sequence[bytes]]],
    rows: Array,
    vectors: Vectors,
    pixels: Pixels,
    variants: Array,
    table: WordTable,
    without_micro: Collection[str] = (),
) -> DualGraph:
    """Build the arrays in two passes over one or more batches of packed analyses.

    `variants` are equivalences found across the corpus, beside those that documents state.
    `without_micro` names the kinds, "table" and "image", whose contents stay out of the graph.
    """
    with ThreadPoolExecutor(THREADS) as pool:  # NumPy and FAISS let go of the interpreter
        indexed = pool.submit(vectors.indexed)
        known = KnownNames.collect(batches(), variants)
        whole, relations = settle_all(batches(), known, without_micro, pool)
        terms, term_ids = np.unique(whole.terms, return_inverse=True)
        layout = _layout(whole, term_ids.astype(np.int32)[whole.term_places])
        keywords = pool.submit(_keywords, layout, terms)
        macro = _macro(whole, layout, variants)
        micro = _micro(whole, macro, keywords.result(), relations, table)
    tree = derive_tree(whole.documents, layout, macro, terms)
    return DualGraph(rows, indexed.result(), layout, keywords.result(), macro, micro, tree, pixels)


def _layout(whole: Part, term_ids: Array) -> Layout:
    titles = np.flatnonzero(whole.spans["kind"] == SpanKind.TITLE)
    documents = np.zeros(len(titles), dual.DOCUMENT)
    documents["table"], documents["picture"] = whole.documents["table"], whole.documents["picture"]
    documents["titled"] = whole.span_sizes[titles] > 0
    subjects = np.flatnonzero(
        whole.mentions["marks"] & (Mark.SUBJECT | Mark.ADDRESS) == Mark.SUBJECT
    )
    # Of a title with and without its qualifier, the shorter is the subject.
    subjects = subjects[np.lexsort([whole.mentions[field][subjects] for field in ("end", "span")])]
    owners, first = np.unique(
        whole.spans["document"][whole.mentions["span"][subjects]], return_index=True
    )
    documents["subject"] = -1
    documents["subject"][owners] = subjects[first]
    tokens = np.zeros(len(term_ids), dual.TOKEN)
    tokens["term"], tokens["word"] = term_ids, whole.words
    starts = np.append(titles, len(whole.spans))
    return Layout(documents, starts, whole.spans, offsets(whole.span_sizes), tokens)


def _keywords(layout: Layout, terms: Array) -> Keywords:
    """BM25 (Robertson and Zaragoza, 2009)."""
    sizes, owner = np.diff(layout.span_tokens), layout.spans["document"]
    # A passage's triples only repeat its words, but a picture's have words of their own.
    counted = (layout.spans["kind"] != SpanKind.TRIPLE) | layout.documents["picture"][owner]
    lengths = np.bincount(owner, sizes * counted, len(layout.documents))
    counts = _term_counts(layout, counted, len(terms))
    frequency = np.diff(counts.indptr)
    idf = dual.inverse_frequency(frequency, len(lengths))
    damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * lengths * len(lengths) / max(lengths.sum(), 1))
    postings = np.zeros(counts.nnz, dual.posting_type("document"))
    postings["document"], postings["weight"] = counts.indices, np.repeat(idf, frequency)
    postings["weight"] *= counts.data / (counts.data + damping.astype("f4")[counts.indices])
    return Keywords(terms, idf, Ragged(offsets(frequency), postings))


def _term_counts(layout: Layout, counted: Array, terms: int) -> Any:
    """Count each term in each document's counted spans. A transpose does it with no sort."""
    from scipy.sparse import csr_matrix

    ones = np.repeat(counted.astype(np.float32), np.diff(layout.span_tokens))
    rows = ones, layout.tokens["term"], layout.span_tokens[layout.document_spans]
    counts = csr_matrix(rows, (len(layout.documents), terms)).tocsc()
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def _macro(whole: Part, layout: Layout, variants: Array) -> MacroGraph:
    equivalences = np.concatenate([whole.equivalences, variants])
    heads, tails = equivalences["head"], equivalences["tail"]
    ends = np.concatenate([whole.mention_keys, heads, tails, whole.facts[:, ::2].ravel()])
    keys, entity = np.unique(ends, return_inverse=True)
    mentions = whole.mentions
    mentions["entity"] = entity = entity[: len(mentions)]
    document = layout.spans["document"][mentions["span"]]
    is_name = mentions["marks"] & Mark.NAME > 0
    named = np.zeros(len(keys), bool)
    is_shared = is_name & (mentions["marks"] & Mark.LOCAL == 0)
    named[entity[is_shared]] = named[find(keys, whole.equivalences["tail"])] = True

    first = np.full(len(keys), len(entity))
    np.minimum.at(first, entity, np.arange(len(entity)))
    spelt = np.flatnonzero(first < len(entity))
    tokens, owner = ranges(*whole.mention_tokens[first[spelt]].T)
    equivalents = Ragged.of_pairs(find(keys, heads), find(keys, tails), len(keys))
    with_subject = np.flatnonzero(layout.documents["subject"] >= 0)
    aliases, alias_owner = equivalents.take(entity[layout.documents["subject"][with_subject]])
    is_subject = mentions["marks"] & Mark.SUBJECT > 0
    about = np.concatenate([entity[is_subject], aliases])
    about_document = np.concatenate([document[is_subject], with_subject[alias_owner]])
    return MacroGraph(
        keys=keys,
        named=named,
        entity_terms=Ragged.of_pairs(spelt[owner], layout.tokens["term"][tokens], len(keys)),
        span_mentions=offsets(np.bincount(mentions["span"], minlength=len(layout.spans))),
        mentions=mentions,
        mentioned_in=Ragged.of_pairs(entity[is_name], document[is_name], len(keys)),
        described_in=Ragged.of_pairs(about, about_document, len(keys)),
        subjects=Ragged.of_pairs(about_document, about, len(layout.documents)),
        equivalents=equivalents,
    )


def _micro(
    whole: Part, macro: MacroGraph, keywords: Keywords, names: dict[int, str], table: WordTable
) -> MicroGraph:
    relation_keys = np.array(sorted(names), np.uint64)
    relation_vectors = np.zeros((len(names), table.vectors.shape[1]), np.float32)
    for row, key in enumerate(relation_keys.tolist()):
        relation_vectors[row] = table.phrase(split_words(names[key]))

    facts = np.zeros(len(whole.facts), dual.MICRO_FACT)
    facts["head"], facts["tail"] = (find(macro.keys, whole.facts[:, end]) for end in (0, 2))
    facts["relation"], facts["span"] = find(relation_keys, whole.facts[:, 1]), whole.fact_spans
    numbers = np.arange(len(facts), dtype=np.int32)

    nodes = distinct(np.concatenate([facts["head"], facts["tail"]]))
    terms, owner = macro.entity_terms.take(nodes)
    idf = keywords.idf[terms]
    postings = np.zeros(len(terms), dual.posting_type("node"))
    postings["node"] = nodes[owner]
    postings["weight"] = idf / np.sqrt(np.bincount(owner, idf**2))[owner]
    return MicroGraph(
        facts=facts,
        outgoing=Ragged.group(facts["head"], numbers, len(macro.keys)),
        incoming=Ragged.group(facts["tail"], numbers, len(macro.keys)),
        node_postings=Ragged.group(terms, postings, len(keywords.terms)),
        relation_keys=relation_keys,
        relation_vectors=relation_vectors,
        links=_cross_tier_links(whole, macro, facts),
    )


def _cross_tier_links(whole: Part, macro: MacroGraph, facts: Array) -> Ragged:
    """Link each micro fact to the names in its head and tail, and to their equivalents."""
    numbers = np.arange(len(facts))
    aliases, end = macro.equivalents.take(np.append(facts["head"], facts["tail"]))
    named = macro.named[aliases]
    return Ragged.of_pairs(
        np.append(np.repeat(numbers, whole.link_counts), np.tile(numbers, 2)[end[named]]),
        np.append(find(macro.keys, whole.link_keys), aliases[named]),
        len(facts),
    )
