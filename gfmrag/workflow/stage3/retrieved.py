"""Retrieved documents in DualG-MRAG's form, and the scorer that finds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gfmrag.answer.budget import select
from gfmrag.engine.core import Engine
from gfmrag.models.extras import require
from gfmrag.records import Hit
from gfmrag.retrieve.paths.links import Link
from gfmrag.retrieve.searcher import Retrieval, Scorer, scorer_choice
from gfmrag.settings import Checkpoint
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import DocRanker, TextModel
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.common.stage1_files import read_graph
from gfmrag.workflow.stage1.export import exported

SPARE_HITS = 50
"""How many more are retrieved than kept, to take the places of pictures beyond the cap."""
_LINKS = 5


def load_scorer(
    name: str, ranker: DocRanker, text_model: TextModel, dataset: Dataset, engine: Engine
) -> Scorer:
    """A checkpoint runs on the dataset's own stage-1 graph if it has one, just as that is."""
    if isinstance(choice := scorer_choice(name), str):
        return choice
    require("torch")
    from gfmrag.retrieve.foundation.scorer import FoundationScorer

    checkpoint = Checkpoint(name, ranker=ranker.name, top_entities=ranker.top_k)
    graph = read_graph(dataset.stage1) if dataset.has_own_graph else None
    return FoundationScorer(
        checkpoint, engine.vectors, engine.progress, text_model.settings(), graph
    )


def content(hit: Hit) -> str:
    if hit.kind == "image":
        return f"Title: {hit.title}\nImage caption: {hit.text}"
    return f"{hit.title}\n{hit.text}" if hit.title else hit.text


@dataclass(frozen=True, slots=True)
class Linking:
    """The links between a question's documents, and how many of each part are reported."""

    links: Sequence[Link]
    neighbours: int
    hops: int

    def of(self, id_: str) -> Row:
        near = [link for link in self.links if id_ in link.documents][: self.neighbours]
        pairs = [
            dict(zip(("doc_a", "doc_b"), k.documents, strict=True)) | self._told(k)
            for k in self.links[:_LINKS]
        ]
        return {
            "path_relation_score": float(sum(link.score for link in near)),
            "path_relation_sample_match": bool(self.links),
            "path_relation_neighbor_count": len(near),
            "path_relation_neighbors": [
                {"doc_id": link.documents[link.documents[0] == id_], **self._told(link)}
                for link in near
            ],
            "path_relation_global_links": pairs,
        }

    def _told(self, link: Link) -> Row:
        evidence = [
            {
                "hop_index": hop.start,
                "path_rank": hop.path,
                "head": exported(hop.head),
                "relation": hop.relation,
                "tail": exported(hop.tail),
                "target_entity": exported(hop.target),
                "match_type": "direct_hop" if hop.width == 1 else f"window_{hop.width}",
                "hop_score": hop.score,
            }
            for hop in link.hops[: self.hops]
        ]
        return {"score": link.score, "hop_count": len(link.hops), "evidence": evidence}


def kept_hits(found: Retrieval, k: int, cap: int | None) -> tuple[Hit, ...]:
    return select(found.result.hits, k, k if cap is None else cap)


def document_rows(
    found: Retrieval, hits: Sequence[Hit], fused: bool, linking: Linking | None = None
) -> list[dict[str, Any]]:
    """A scorer without branches gives its one score to the branch that the document is in."""
    rows, ranking = [], found.ranking
    for hit in hits:
        at, is_image = found.result.hits.index(hit), hit.kind == "image"
        own = [hit.score * (not is_image), hit.score * is_image] * 2
        text, image, *scaled = own if ranking.branches is None else ranking.branches[at].tolist()
        micro = found.micro.get(int(ranking.documents[at]))
        rows.append(
            {
                "title": hit.id,
                "content": content(hit),
                "score": max(text, image),
                "norm_score": hit.score,
                "text_score": text,
                "image_score": image,
                "text_norm_score": scaled[0],
                "image_norm_score": scaled[1],
                "micro_score": micro or 0.0,
                "is_image_candidate": is_image,
                "image_fusion_applied": fused,
                "micro_in_candidate_set": micro is not None,
                "path_relation_enabled": linking is not None,
                **(linking or Linking((), 0, 0)).of(hit.id),
            }
        )
    return rows
