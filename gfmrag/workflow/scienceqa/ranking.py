"""ScienceQA's retrieval: macro scores, micro scores, and their sum."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from gfmrag.answer.choices import lettered
from gfmrag.models.word_table import word_table
from gfmrag.readers.datasets.raw import Text
from gfmrag.records import Triple
from gfmrag.retrieve.query.activation import Activation, Activator
from gfmrag.retrieve.query.patterns import is_wildcard, parse_patterns
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.settings import ActivationSettings
from gfmrag.store.view import View
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.questions import Asked, read_asked
from gfmrag.workflow.common.report import FLAT
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.stage3.macro_scores import base, pictures

PROXY = (
    "ScienceQA has no gold documents. same_skill@1 is a proxy: how often the top document is a "
    "problem with the question's own skill."
)
_OTHER_ANCHORS = 2


class _Scored(BaseModel):
    doc_id: Text
    score: float


class MacroScores(Asked):
    macro_ranking: list[_Scored]


class MicroScores(Asked):
    micro_ranking: list[_Scored]


def with_choices(asked: Asked) -> str:
    return f"{asked.question}\n{lettered(asked.choices)}"


def micro_rows(
    asked: Sequence[Asked],
    patterns: Mapping[str, Sequence[Triple]],
    searcher: Searcher,
    settings: ActivationSettings,
    k: int,
) -> Iterator[tuple[Row, Row]]:
    """Yield each question's query and scores. Rules parse those that have no pattern."""
    graph, ids = searcher.view.graph, searcher.view.ids()

    def listed(scores: Mapping[int, float]) -> list[dict[str, Any]]:
        return _best({ids[number]: score for number, score in scores.items()}, k)

    for each in asked:
        parts: Sequence[Sequence[Triple]] = [patterns[each.key]] if each.key in patterns else []
        if not parts:
            prepared = searcher.prepare(Request(with_choices(each), activation=Activation()))
            parts = parse_patterns(prepared.question)
        triples = [triple for part in parts for triple in part]
        named = [name for triple in triples for name in triple[::2] if not is_wildcard(name)]
        others = list(dict.fromkeys([*(each.question_entities or ()), *named]))[:_OTHER_ANCHORS]
        anchors = [*each.question_image_captions, *others]
        lit = Activator(graph, word_table(), settings).activate(parts, anchors)
        reason = (
            None
            if lit.matched
            else "no_similar_root_node"
            if triples
            else "empty_condition_triples"
        )
        query = {"condition_triples": triples, "target_triples": [], "anchor_entities": anchors}
        scores = {
            "micro_ranking": lit.micro_scores(),
            "graph_hits": lit.matched,
            "node_hits": lit.boosted,
        }
        skipped = {"graph_skip_reason": reason}
        yield (
            each.model_dump(include={"id", "question", "choices"}) | query | skipped,
            base(each) | pictures(each) | {name: listed(s) for name, s in scores.items()} | skipped,
        )


def merged_row(macro: MacroScores, micro: MicroScores | None, view: View, k: int) -> Row:
    """Micro scores count only for a question with a picture or a caption."""
    has_image = bool(macro.question_images or macro.question_image_captions)
    micro_ranking = micro.micro_ranking if micro else []
    totals: dict[str, float] = {}
    for each in (*macro.macro_ranking, *micro_ranking * has_image):
        totals[each.doc_id] = totals.get(each.doc_id, 0) + each.score
    final = _best(totals, k)
    for entry in final:
        entry["content"] = view.document_with(entry["doc_id"]).content.strip()
    return (
        base(macro)
        | pictures(macro)
        | {
            "has_image": has_image,
            "top1_doc_id": final[0]["doc_id"] if final else None,
            "top1_doc_content": final[0]["content"] if final else "",
            "macro_ranking": [*map(dict, macro.macro_ranking)],
            "micro_ranking": [*map(dict, micro_ranking)],
            "final_ranking": final,
        }
    )


def skill_proxy(
    dataset: Dataset,
    asked: Sequence[Asked],
    tops: Mapping[str, Sequence[str | None]],
    searcher: Searcher,
) -> dict[str, dict[str, float]]:
    """Take each system's top document for each question, and put flat search beside them."""
    train = dataset.raw / "train.json"
    skills = {each.key: each.skill for each in read_asked(train)} if train.exists() else {}
    flat = searcher.search([each.query for each in asked], 1, "flat")
    every = {**tops, FLAT: [next((hit.id for hit in result.hits), None) for result in flat]}
    same = {
        system: [
            skills.get(id_ or "") == q.skill for q, id_ in zip(asked, ids, strict=True) if q.skill
        ]
        for system, ids in every.items()
    }
    return {
        system: {"same_skill@1": fmean(marks)} if marks else {} for system, marks in same.items()
    }


def _best(scores: Mapping[str, float], k: int) -> list[dict[str, Any]]:
    ranked = sorted(scores.items(), key=lambda item: (-item[1], item[0]))
    return [{"doc_id": id_, "score": score} for id_, score in ranked[:k]]
