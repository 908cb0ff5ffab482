"""Match a pattern of unknown nodes in the table that the network found, and follow it out.

"Where was the rider who came tenth born?" names neither the row nor the rider. Its pattern is a
star around an unknown row: some edges end at cells that the question gives or describes, and one
at the unknown whose own document is wanted. As in SimGRAG, a match is scored by how near its
nodes and relations come to the question's. A star is small enough to try every match.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from gfmrag.graph.dual import DualGraph, Mark, SpanKind
from gfmrag.graph.ragged import Array, top
from gfmrag.models.chances import softmax
from gfmrag.records import Document, Table
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.compact.row_order import ORDERS, asks_for_order, ordered_rows
from gfmrag.retrieve.evidence import KIN
from gfmrag.retrieve.prepared import PreparedQuery

WEIGHTS: Mapping[str, float] = {
    "row: singled out": 3.5,
    "row: words": 6.4,
    "row: phrases": 3.9,
    "row: first": 0.8,
    "row: last": 2.3,
    "row: numbered": 1.9,
    "row: extreme date": 2.3,
    "row: extreme number": 3.2,
    "other cell: described": 4.5,
    "other cell: singled out": 6.9,
    "column": 0.9,
    "column: named": 0.6,
    "cell: whole": 1.1,
    "cell: doubtful": -1.1,
    "cell: given": -2.5,
    "title: has the cell": 1.5,
    "title: is the cell": 1.1,
    "document: described": 5.1,
    "document: singled out": 2.1,
    "document: vector": 2.2,
    "document: other matches": -0.6,
}
NO_MATCH = 9.7
"""Both are what `scripts/fit_row_patterns.py` prints. A match that scores less is faint, even if
it is its table's only one."""

_TABLES, _LIKELY = 2, 0.1
_LEAST_SHARE = 0.6
_MOST_MATCHES = 400
_STRENGTH = 0.5


@dataclass(frozen=True, slots=True)
class Matches:
    """Each way out of a table: a row, one of its cells, and a candidate about that cell.

    Attributes:
        targets: positions among the candidates.
        nearness: by name, how well each match fits a part of the pattern.
    """

    targets: Array
    nearness: Mapping[str, Array]

    def scores(self, weights: Mapping[str, float]) -> Array:
        given = np.stack([self.nearness[name] for name in weights], 1)
        return np.asarray(given @ [*weights.values()])


def with_row_patterns(
    local: LocalGraph,
    chances: Array,
    query: PreparedQuery,
    graph: DualGraph,
    fetch: Callable[[int], Document],
) -> Array:
    """Raise the candidates to which the likeliest tables lead.

    A candidate's odds gain strength * (table's chance * its share of the matches' softmax)^2, so
    a pattern that fits many rows changes little.
    """
    tables = np.flatnonzero(graph.documents["table"][local.documents] & (chances > _LIKELY))
    shares = np.zeros(len(chances))
    for table in tables[top(chances[tables], _TABLES)].tolist():
        if found := row_matches(table, local, query, graph, fetch):
            own = softmax(np.append([NO_MATCH], found.scores(WEIGHTS)))[1:]
            np.add.at(shares, found.targets, chances[table] * own)
    gain = _STRENGTH * shares**2 * (1 - chances)
    return np.asarray((chances + gain) / (1 + gain))


def row_matches(
    table: int,
    local: LocalGraph,
    query: PreparedQuery,
    graph: DualGraph,
    fetch: Callable[[int], Document],
) -> Matches | None:
    """`table` is a position among the candidates. Return None if none of its cells leads out."""
    evidence, question = local.evidence, query.question
    spans = np.arange(*evidence.span_starts[table : table + 2])
    is_row = evidence.spans["kind"][spans] == SpanKind.ROW
    marks, rows = evidence.mentions["marks"], spans[is_row]
    own = np.arange(*evidence.mention_span.searchsorted(evidence.span_starts[table : table + 2]))
    cells = own[is_row[evidence.mention_span[own] - spans[0]] & (marks[own] & Mark.NAME > 0)]
    of_cell, of_title = _title_shares(evidence.mentions["entity"][cells], local, graph)
    at, targets = np.nonzero(of_cell > _LEAST_SHARE)
    kept = top(
        evidence.singles[evidence.mention_span[cells[at]]] + of_title[at, targets], _MOST_MATCHES
    )
    at, targets = at[kept], targets[kept]
    if not len(at):
        return None

    cell, documents = cells[at], local.documents[targets]
    row, entity = evidence.mention_span[cell], evidence.mentions["entity"][cell]
    weights = question.soft_weights * ~(evidence.soft[spans[~is_row]] >= KIN).any(0)
    held = query.flat.held[documents].astype(np.int64)[:, None] >> np.arange(len(weights)) & 1 > 0
    holders = held[np.unique(targets, return_index=True)[1]].sum(0)
    described = held & (evidence.soft[row] < KIN)
    cover, alone = described @ weights, described @ (weights / np.maximum(holders, 1))
    beside = (row[:, None] == row) & (targets[:, None] != targets) & (entity[:, None] != entity)
    singles = evidence.singles
    orders, number = np.zeros((len(ORDERS), len(rows))), int(local.documents[table])
    if asks_for_order(question) and (whole := _whole_table(number, graph, fetch)):
        orders = ordered_rows(singles[rows], question, whole)
    return Matches(
        targets,
        {
            "row: singled out": (singles[row] + 0.01) / (singles[rows].max() + 0.01),
            "row: words": evidence.soft[row] @ weights,
            "row: phrases": evidence.phrases[row],
            **{
                f"row: {name}": order[rows.searchsorted(row)]
                for name, order in zip(ORDERS, orders, strict=True)
            },
            "other cell: described": (beside * cover).max(1),
            "other cell: singled out": (beside * alone).max(1),
            "column": evidence.fit[cell],
            "column: named": evidence.fit[cell] >= KIN,
            "cell: whole": marks[cell] & Mark.CELL > 0,
            "cell: doubtful": marks[cell] & (Mark.NESTED | Mark.DOUBTFUL) > 0,
            "cell: given": evidence.said[cell] > 0,
            "title: has the cell": of_cell[at, targets],
            "title: is the cell": of_title[at, targets],
            "document: described": cover,
            "document: singled out": alone / (alone.max() + 0.02),
            "document: vector": query.flat.dense(documents),
            "document: other matches": np.log(np.bincount(targets)[targets]),
        },
    )


def _whole_table(number: int, graph: DualGraph, fetch: Callable[[int], Document]) -> Table | None:
    """The first row of a run is not the table's first, so only a whole table has an order."""
    tables, place = fetch(number).tables, graph.tree.places[number]
    beside = (fetch(int(each)) for each in (place["previous"], place["next"]) if each >= 0)
    if len(tables) != 1 or any(t.columns == tables[0].columns for d in beside for t in d.tables):
        return None
    return tables[0]


def _title_shares(entities: Array, local: LocalGraph, graph: DualGraph) -> tuple[Array, Array]:
    """Return two of (entities, candidates): the share of a name in a title, and of that in it.

    So "Princeton" comes near "1922 Princeton Tigers football team". Terms weigh by their idf.
    What a document is about matches wholly. Tables and documents with no title do not match.
    """
    idf = graph.keywords.idf
    terms, name = graph.macro.entity_terms.take(entities)
    words, title = local.evidence.title_terms
    one, other = np.nonzero(terms[:, None] == words)
    shared = np.zeros((len(entities), len(local.documents)))
    np.add.at(shared, (name[one], title[other]), idf[terms[one]])
    of_name = shared / (np.bincount(name, idf[terms], len(shared))[:, None] + 1e-9)
    of_title = shared / (np.bincount(title, idf[words], shared.shape[1]) + 1e-9)
    subjects, owner = graph.macro.subjects.take(local.documents)
    named, about = np.nonzero(entities[:, None] == subjects)
    of_name[named, owner[about]] = of_title[named, owner[about]] = 1
    kinds = graph.documents[local.documents]
    return of_name.clip(0, 1) * (kinds["titled"] & ~kinds["table"]), of_title.clip(0, 1)
