"""Choose the documents of a question's local graph: seeds, then their neighbours."""

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark
from gfmrag.graph.ragged import Array, distinct, find, group_max, top, top_by_group
from gfmrag.retrieve.compact.headings import under_named_headings
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.pixels import DESCRIBED, WHOLE
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.retrieve.succession import current_file, replaced_files
from gfmrag.settings import SearchSettings

_LINKS_PER_DOCUMENT = 48
_FAINT = 0.5
_WITH_CONTEXT = 4
"""This many of the best seeds bring the passages before and after them."""
_LEADERS = 2
"""This many of each step's documents keep twice as many neighbours."""
_SPREAD, _NEW_TERMS, _DENSE, _ABOUT, _LOOKS = 0.2, 2, 0.6, 1, 1.5
"""The weights of a neighbour's worth."""


def choose_documents(query: PreparedQuery, graph: DualGraph, settings: SearchSettings) -> Array:
    """Return the candidates' numbers, in rising order."""
    flat = query.flat

    def doubled(documents: Array) -> dict[int, float]:
        return dict(zip(documents.tolist(), 2 * flat.hybrid(documents), strict=True))

    promise = doubled(flat.best(settings.flat_seeds))
    for kind in ("table", "picture"):  # short or wordless, they lose to passages on a common scale
        own = flat.shortlist[graph.documents[kind][flat.shortlist]]
        best = flat.best(settings.seeds_per_kind, own)
        promise |= doubled(best[flat.hybrid(best) > _FAINT])
    promise |= doubled(_in_time(np.array(list(promise)), query, graph, settings))
    promise |= doubled(under_named_headings(query, graph))
    if route := query.route:
        promise |= doubled(flat.best(route.seeds, route.documents))
    if pixels := flat.pixels:
        for wording in (WHOLE, DESCRIBED):
            seen = pixels.best(settings.seeds_per_kind, wording)
            worth = 2 * flat.hybrid(seen) + pixels.share(seen, wording) * pixels.match(
                seen, wording
            )
            promise |= dict(zip(seen.tolist(), worth, strict=True))
    micro = query.activation.micro_scores()
    lit = doubled(np.array(list(micro), np.intp))
    for d in sorted(micro, key=lambda d: -micro[d] - lit[d] / 2)[: settings.activated_seeds]:
        promise[d] = lit[d] + micro[d] / 4
    for name in reversed(query.question.names):
        described = flat.best(settings.documents_per_name, graph.macro.described_in[name.entity])
        for d, score in doubled(described).items():
            promise[d] = max(promise.get(d, 0), score + (2 - name.nested) * name.share)

    chosen = [np.array(list(promise))]
    documents, scores = chosen[0], np.array(list(promise.values()))
    leading = graph.tree.places[documents[top(scores, _WITH_CONTEXT)]]
    chosen += [side[side >= 0] for side in (leading["previous"], leading["next"])]
    expanded = np.zeros(0, np.int64)
    for width in settings.frontiers:
        best = top(scores, width)
        if not len(best):
            break
        frontier = documents[best]
        expanded = np.sort(np.concatenate([expanded, frontier]))
        source, target, worth = _neighbours(frontier, query, graph, settings)
        chosen.append(target)
        fresh = find(expanded, target) < 0
        documents, position = np.unique(target[fresh], return_inverse=True)
        scores = group_max(position, (scores[best][source] + worth)[fresh], len(documents))
    found = distinct(np.concatenate(chosen))
    return found if flat.outside is None else found[~flat.outside[found]]


def _in_time(
    seeds: Array, query: PreparedQuery, graph: DualGraph, settings: SearchSettings
) -> Array:
    """Return the best documents of the period that is asked for, and of the seeds' successors."""
    flat, tree, time = query.flat, graph.tree, query.question.time
    current = {current_file(tree, old) for old in replaced_files(tree, seeds)} - {-1}
    found = [flat.best(settings.documents_per_name, np.sort(tree.files[new])) for new in current]
    if time.period:
        dated = flat.shortlist[time.closeness(tree.places["day"][flat.shortlist]) > _FAINT]
        found.append(flat.best(settings.seeds_per_kind, dated))
    return distinct(np.concatenate([seeds[:0], *found]))


def _neighbours(
    frontier: Array, query: PreparedQuery, graph: DualGraph, settings: SearchSettings
) -> tuple[Array, Array, Array]:
    """Return each frontier document's best neighbours, as (position, neighbour, worth).

    A neighbour is worth more if the sentence or row that leads to it fits the question, if it is
    about the shared entity, if it covers terms that the first document lacks, and if it is a
    picture that fits the question's description.
    """
    macro, evidence = graph.macro, query.reader.read(frontier)
    marks = evidence.mentions["marks"]
    named = marks & Mark.NAME > 0
    lead = (evidence.cover + evidence.singles)[evidence.mention_span] + evidence.fit / 2
    lead -= (marks & (Mark.DOUBTFUL | Mark.NESTED | Mark.VALUE) > 0) / 3
    subjects, subject_owner = macro.subjects.take(frontier)
    entity = np.concatenate([evidence.mentions["entity"][named], subjects])
    owner = np.concatenate([evidence.span_owner[evidence.mention_span[named]], subject_owner])
    lead = np.concatenate([lead[named], np.full(len(subjects), 0.6)])

    spread, described = macro.spread[entity], macro.described_in.sizes(entity)
    lead -= _SPREAD * np.log1p(spread)
    kept = np.flatnonzero(spread > 1)
    kept = kept[top_by_group(owner[kept], lead[kept], _LINKS_PER_DOCUMENT)]
    kept = kept[spread[kept] <= settings.hub]
    mentioning, by_mention = macro.mentioned_in.take(entity[kept])
    few = np.flatnonzero(described <= settings.hub)
    about, by_subject = macro.described_in.take(entity[few])

    link = np.concatenate([kept[by_mention], few[by_subject]])
    target, source = np.concatenate([mentioning, about]), owner[link]
    held = query.flat.held
    new = coverage(held[target] & ~held[frontier[source]], query.question.weights)
    worth = lead[link] + _NEW_TERMS * new + _DENSE * query.flat.dense(target)
    worth[len(mentioning) :] += _ABOUT
    if query.flat.pixels:
        worth += _LOOKS * query.flat.pixels.standing(target, DESCRIBED)

    is_inside = True if query.flat.outside is None else ~query.flat.outside[target]
    apart = np.flatnonzero((target != frontier[source]) & is_inside)
    pair = source[apart] * len(graph.rows) + target[apart]
    best = apart[top_by_group(pair, worth[apart], 1)]
    best = best[top_by_group(source[best], worth[best], 2 * settings.neighbours)]
    place = np.arange(len(best)) - source[best].searchsorted(source[best])
    best = best[(place < settings.neighbours) | (source[best] < _LEADERS)]
    return source[best], target[best], worth[best]
