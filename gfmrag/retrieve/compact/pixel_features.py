"""Describe candidates by how well their pixels fit the question. All are 0 where none were used."""

import numpy as np

from gfmrag.graph.ragged import Array, group_max
from gfmrag.retrieve.compact.local_graph import LocalGraph
from gfmrag.retrieve.flat import coverage
from gfmrag.retrieve.pixels import DESCRIBED, WHOLE, PixelScores
from gfmrag.retrieve.prepared import PreparedQuery
from gfmrag.retrieve.query.description import Description

_NOTHING = PixelScores(Description("", range(0), 0), np.array([-1]), np.zeros((1, 2), np.float32))


def pixel_columns(local: LocalGraph, query: PreparedQuery) -> dict[str, Array | float]:
    documents, bridges, question = local.documents, local.bridges, query.question
    pixels = query.flat.pixels or _NOTHING
    described = pixels.description
    match, standing = pixels.match(documents, DESCRIBED), pixels.standing(documents, DESCRIBED)
    share = pixels.share(documents, DESCRIBED)
    best_sibling = group_max(bridges.source, standing[bridges.target], len(documents))
    lead = standing[bridges.target] - best_sibling[bridges.source]
    is_described = np.isin(np.arange(len(question.terms)), question.slots[described.words])
    rest = coverage(query.flat.held[documents], question.weights * ~is_described)
    return {
        "pixel_match": match,
        "pixel_standing": standing,
        "pixel_share": share,
        "pixel_coverage": match * described.share,
        "pixel_match_whole": pixels.match(documents, WHOLE),
        "pixel_standing_whole": pixels.standing(documents, WHOLE),
        "pixel_share_whole": pixels.share(documents, WHOLE),
        "pixel_best_reached": group_max(
            bridges.target, (standing[bridges.target] > 0) * np.exp(8 * lead), len(documents)
        ),
        "leads_to_pixel_match": best_sibling,
        "leads_to_pixel_share": group_max(bridges.source, share[bridges.target], len(documents)),
        "coverage_beyond_description": rest * match.max(),
        "best_pixel_coverage": float(match.max() * described.share),
        "picture_is_requested": match * (described.is_request or described.is_bare),
    }


def pixel_pairs(documents: Array, query: PreparedQuery) -> dict[str, Array]:
    standing = (query.flat.pixels or _NOTHING).standing(documents, DESCRIBED)
    ahead = np.tanh(4 * (standing[:, None] - standing))
    return {"looks_more_like_it": ahead * (standing[:, None] > 0) * (standing > 0)}
