"""Stage 3's retrieval: the ranks share the questions, and the first writes a row for each."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gfmrag.answer.budget import budget_by_rule
from gfmrag.answer.reader.answering import read_answer
from gfmrag.answer.templates import Shown
from gfmrag.models.calls import Caller
from gfmrag.models.chat import CallError
from gfmrag.records import Progress, SearchResult, Triple
from gfmrag.retrieve.paths.links import held_names, link_documents
from gfmrag.retrieve.query.model_patterns import pattern_task
from gfmrag.retrieve.searcher import Request, Retrieval, Scorer, Searcher
from gfmrag.workflow.common.questions import Asked
from gfmrag.workflow.common.ranks import Ranks
from gfmrag.workflow.common.row_file import Row
from gfmrag.workflow.stage1.export import exported
from gfmrag.workflow.stage3.keys import Stage3
from gfmrag.workflow.stage3.macro_scores import macro_row
from gfmrag.workflow.stage3.retrieved import SPARE_HITS, Linking, document_rows, kept_hits

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Job:
    """A question by its position, with its pattern, and its cap; None leaves that to the rule."""

    at: int
    pattern: Sequence[Sequence[str]]
    cap: int | None


def parse_patterns(
    texts: Mapping[str, str], caller: Caller, progress: Progress
) -> dict[str, tuple[Triple, ...]]:
    patterns = {}
    outcomes = caller.many((key, pattern_task(text)) for key, text in texts.items())
    for done, (key, outcome) in enumerate(outcomes, 1):
        if isinstance(outcome, CallError):
            _LOG.warning("No pattern for %s (%s), so rules parse it.", key, outcome)
        else:
            patterns[key] = outcome
        progress("Parsing questions", done, len(texts))
    return patterns


@dataclass(frozen=True, slots=True)
class Predictor:
    keys: Stage3
    searcher: Searcher
    scorer: Scorer
    asked: Sequence[Asked]

    def rounds(self, jobs: Sequence[Job], ranks: Ranks, progress: Progress) -> Iterator[list[Row]]:
        """Yield all the ranks' rows, after each batch of theirs."""
        size = self.keys.test.retrieval_batch_size * ranks.size
        for start in range(0, len(jobs), size):
            own = self._rows(jobs[start : start + size][ranks.rank :: ranks.size])
            yield [row for rows in ranks.exchange(own) for row in rows]
            progress("Retrieving", min(start + size, len(jobs)), len(jobs))

    def _rows(self, jobs: Sequence[Job]) -> list[Row]:
        test, asked = self.keys.test, [self.asked[job.at] for job in jobs]
        requests = [
            Request(each.query, [(h, r, t) for h, r, t in job.pattern], each.question_entities)
            for job, each in zip(jobs, asked, strict=True)
        ]
        exports = test.scienceqa_export_macro_only
        depth = test.scienceqa_macro_top_k if exports else test.top_k + SPARE_HITS
        found = self.searcher.retrieve(requests, depth, self.scorer)
        if exports:
            return [*map(macro_row, asked, found)]
        return [*map(self._prediction, asked, found, (job.cap for job in jobs))]

    def _prediction(self, asked: Asked, found: Retrieval, cap: int | None) -> Row:
        keys, view, result = self.keys, self.searcher.view, found.result
        hits = kept_hits(found, keys.test.top_k, budget_by_rule(result) if cap is None else cap)
        paths, linking = keys.path_relation, None
        if paths.enable:
            held = {h.id: held_names(view.document_with(h.id), view.facts(h.id)) for h in hits}
            links = link_documents(result.paths, held, paths.bridge_max_window, paths.bridge_decay)
            linking = Linking(links, paths.max_neighbors_per_doc, paths.max_evidence_per_neighbor)
        ids = {hit.id for hit in hits}
        within = replace(
            result, hits=tuple(hits), paths=tuple(p for p in result.paths if ids >= {*p.documents})
        )
        on_paths = (end for path in result.paths for s in path.steps for end in (s.from_, s.to))
        entities = dict.fromkeys(map(exported, found.ranking.entities or on_paths))
        fused = keys.image_fusion.enable and not isinstance(self.scorer, str)
        return {
            "id": asked.id,
            "question": asked.question,
            "answer": asked.answer,
            "answer_aliases": asked.aliases,
            "supporting_facts": asked.supporting_facts,
            "response": "",
            "retrieved_ent": list(entities)[: keys.test.save_top_k_entity],
            "retrieved_docs": document_rows(found, hits, fused, linking),
            "final_context_images": [],
            "final_context_media_metadata": [],
            "paths": within.to_dict()["paths"] if paths.enable else [],
            "quotation": self._quotation(within),
        }

    def _quotation(self, kept: SearchResult) -> str:
        """A benchmark scores every question, so the reader always gives its best guess."""
        has_chances = self.scorer == "compact"
        answer = read_answer(kept, self.searcher, 1, has_chances=has_chances, min_confidence=0)
        return answer.answer * answer.answered


def with_responses(rows: Sequence[Row], keys: Stage3, caller: Caller | None) -> Iterator[Row]:
    """Add a text-only answer: the model's, or else a quotation. Failed rows are left out."""
    if not caller:
        yield from (row | {"response": row["quotation"]} for row in rows)
        return
    template = replace(keys.qa_prompt.template(), user=None)
    limit, tasks = keys.final_generation.qwen_vl.max_tokens, []
    for row in rows:
        documents = enumerate(row["retrieved_docs"], 1)
        shown = [Shown(f"doc{n}", each["title"], each["content"]) for n, each in documents]
        tasks.append((row, template.task({"question": row["question"]}, shown, (), limit)))
    for row, outcome in caller.many(tasks):
        if isinstance(outcome, CallError):
            _LOG.warning("No answer to %s: %s", row["id"], outcome)
        else:
            yield row | {"response": outcome}
