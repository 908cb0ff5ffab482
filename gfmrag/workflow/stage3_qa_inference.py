"""Retrieve for a dataset's test questions, answer them, and score the results."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gfmrag.answer.budget import select
from gfmrag.engine.core import Engine
from gfmrag.errors import InputError, ModelCallError, UsageError
from gfmrag.evaluate.releases.files import noted_split
from gfmrag.readers.files import write_json
from gfmrag.retrieve.searcher import SCORERS, Scorer, Searcher
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.launch import Run, launch
from gfmrag.workflow.common.model_keys import Models
from gfmrag.workflow.common.ranks import join_ranks
from gfmrag.workflow.common.report import FLAT, OURS, UNKNOWN_SPLIT, Report, index_models, means
from gfmrag.workflow.common.row_file import Row, RowFile, check_own, digest
from gfmrag.workflow.scienceqa import ranking as scienceqa
from gfmrag.workflow.stage3 import visual_budget
from gfmrag.workflow.stage3.final_answers import Answerer
from gfmrag.workflow.stage3.keys import Stage3
from gfmrag.workflow.stage3.macro_scores import MACRO_SCORES
from gfmrag.workflow.stage3.prediction_file import Prediction, Retrieved, read_predictions
from gfmrag.workflow.stage3.predictions import Job, Predictor, parse_patterns, with_responses
from gfmrag.workflow.stage3.retrieved import SPARE_HITS, load_scorer
from gfmrag.workflow.stage3.scoring import answer_in, load_evaluator, recalls

_PAPER_BUDGETS = "webqa_test_qwen3vl_scores.jsonl"
_RETRIEVAL_KEYS: dict[str, Any] = {
    **dict.fromkeys(("graph_retriever", "text_emb_model", "doc_ranker", "micro_matcher"), True),
    **dict.fromkeys(("pattern_activation", "image_fusion", "path_relation", "qa_prompt"), True),
    "llm": {"model_name_or_path"},
    "test": {"top_k", "init_entities_weight", "retrieval_only", "scienceqa_macro_top_k"},
    "final_generation": {"max_images", "max_images_score_file", "visual_budget"},
}
_ANSWER_KEYS: dict[str, Any] = {
    "qa_prompt": True,
    "serving": {"picture_side", "options"},
    "final_eval": {"path_select", "top_k", "max_images", "max_path_links", "max_tokens"},
    "final_generation": {
        **dict.fromkeys(("pictures_root", "tables_image_root", "table_image_extensions"), True),
        "qwen_vl": {"model_name_or_path"},
    },
}

_LOG = logging.getLogger(__name__)


class Inference:
    """One run. Making it checks the keys, the files and the models, and does no long work."""

    def __init__(self, keys: Stage3, run: Run) -> None:
        self._keys, self._run = keys, run
        self._dataset = dataset = Dataset.of(keys.dataset)
        test, generation, final = keys.test, keys.final_generation, keys.final_eval
        every = []
        if test.check_only != "models":
            dataset.need_raw()
            every = dataset.test_questions()
        self._asked = every[: test.limit]
        self._inputs = {"file of questions": digest(every)}
        self._exports = test.scienceqa_export_macro_only
        self._answers = final.enable and not self._exports
        self._responds = not (test.retrieval_only or self._exports)
        if keys.graph_retriever.model_path in SCORERS and (unused := keys.checkpoint_keys()):
            raise UsageError(f"{unused[0]} is for a checkpoint. Set graph_retriever.model_path.")
        for folder in (generation.pictures_root, generation.tables_image_root):
            if folder and not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Check the keys of final_generation.")
        keys.qa_prompt.template()
        self._given: list[Prediction] = []
        if (path := test.prediction_result_path) and not self._exports:
            self._given = read_predictions(path)[: test.limit]
        for output in filter(None, [final.output_file, path if self._exports else None]):
            check_own(output)
        self._caps, self._unread = None, 0
        found = [path for path in [dataset.folder / _PAPER_BUDGETS] if path.exists()]
        if path := generation.max_images_score_file or next(iter(found), None):
            self._caps = visual_budget.caps_from_file(path, every)
            self._inputs["file of budgets"] = digest(self._caps)
        if run.leads:
            self._check_models()

    def _check_models(self) -> None:
        keys, vision = self._keys, self._keys.final_generation.qwen_vl
        retrieves = not (self._given or self._exports)
        budget = keys.final_generation.visual_budget
        self._classifies = retrieves and budget.enable and self._caps is None
        parses = retrieves and keys.pattern_activation.enable
        models = Models(keys.serving, keys.test.n_threads)
        self._vision = self._llm = None
        asks_llm = parses or (retrieves and self._responds)
        shared = asks_llm and keys.llm.model_name_or_path == vision.model_name_or_path
        if self._answers or self._classifies or shared:
            self._vision = models.local(vision.model_name_or_path, vision.sizes)
        if asks_llm:
            self._llm = models.llm(keys.llm)
        if self._classifies and self._vision:
            self._guide = visual_budget.read_guide(budget, keys.qa_prompt.visual_budget)
        if self._answers and not self._vision and any(p.quotation is None for p in self._given):
            raise UsageError("Name a model in final_generation.qwen_vl.model_name_or_path.")
        if self._answers or self._responds:
            self._evaluator = load_evaluator(keys.qa_evaluator)
        steps = {
            "patterns": (parses, self._llm),
            "visual budgets": (self._classifies, self._vision),
            "text answers": (retrieves and self._responds, self._llm),
            "final answers": (self._answers, self._vision),
        }
        self._models = {step: model and model.name for step, (on, model) in steps.items() if on}
        models.check(self._models)

    def run(self) -> None:
        keys, dataset = self._keys, self._dataset
        with dataset.engine(self._run.progress) as engine:
            scorer = "flat" if self._given else self._scorer(engine)
            self._inputs["checkpoint"] = scorer if isinstance(scorer, str) else scorer.digest
            if keys.test.check_only:
                return _LOG.info("The keys, files and models are in order.")
            with dataset.alone():
                dataset.sync(engine)
                with engine.searcher() as searcher:  # fills the scorer's caches for all the ranks
                    next(searcher.search([self._asked[0].query], 1, scorer))
            with engine.searcher(keys.search_settings()) as searcher:
                rows = [] if self._given else self._retrieve(engine, searcher, scorer)
                if self._run.leads:
                    self._finish(engine, searcher, rows)

    def _scorer(self, engine: Engine) -> Scorer:
        keys = self._keys
        name = keys.graph_retriever.model_path
        if name not in SCORERS and "LOCAL_RANK" in os.environ:
            from gfmrag.train.foundation.distributed import local_device

            local_device()
        return load_scorer(name, keys.doc_ranker, keys.text_emb_model, self._dataset, engine)

    def _settings(self, searcher: Searcher, keys: dict[str, Any]) -> dict[str, Any]:
        state = {"state of the index": searcher.view.derived.folder.name}
        return self._keys.model_dump(include=keys) | state

    def _retrieve(self, engine: Engine, searcher: Searcher, scorer: Scorer) -> list[Row]:
        keys, file, jobs = self._keys, None, []
        if self._run.leads:
            path = self._run.folder / "prediction.jsonl"
            if self._exports:
                path = keys.test.prediction_result_path or path.with_name(MACRO_SCORES)
            file = RowFile(
                path,
                self._settings(searcher, _RETRIEVAL_KEYS)
                | self._inputs
                | {"model for budgets": self._models.get("visual budgets")},
            )
            jobs = self._jobs(engine, file)
        predictor = Predictor(keys, searcher, scorer, self._asked)
        with join_ranks() as ranks:
            jobs = [Job(**job) for job in ranks.exchange([*map(asdict, jobs)])[0]]
            for rows in predictor.rounds(jobs, ranks, self._run.progress):
                if file:
                    llm = engine.caller(self._llm)
                    file.add(with_responses(rows, keys, llm) if self._responds else rows)
        return file.arrange(each.key for each in self._asked) if file else []

    def _jobs(self, engine: Engine, file: RowFile) -> list[Job]:
        """Have the models do their part for the questions that have no row."""
        generation, progress = self._keys.final_generation, self._run.progress
        waiting = {at: each for at, each in enumerate(self._asked) if each.key not in file.rows}
        if len(waiting) < len(self._asked):
            _LOG.info("Resuming: %d of %d questions are left.", len(waiting), len(self._asked))
        patterns = {}
        if "patterns" in self._models and (caller := engine.caller(self._llm)):
            patterns = parse_patterns({q.key: q.query for q in waiting.values()}, caller, progress)
        caps, usual = self._caps or {}, None if self._classifies else generation.max_images
        if self._classifies and (caller := engine.caller(self._vision)):
            path = generation.visual_budget.cache_file or self._run.folder / visual_budget.SCORES
            caps = visual_budget.classify(self._asked, self._guide, caller, path, progress)
            usual = generation.max_images
        return [
            Job(at, patterns.get(q.key, ()), caps.get(q.key, usual)) for at, q in waiting.items()
        ]

    def _finish(self, engine: Engine, searcher: Searcher, rows: list[Row]) -> None:
        keys, view = self._keys, searcher.view
        wanted = len(self._given or self._asked)
        scorer = (
            keys.test.prediction_result_path if self._given else keys.graph_retriever.model_path
        )
        models = {"scorer": str(scorer), **index_models(self._dataset, view)}
        models |= {step: name or "embedded" for step, name in self._models.items()}
        split = keys.dataset.split_name or noted_split(self._dataset.folder) or UNKNOWN_SPLIT
        report = Report(self._dataset.name, split, wanted, len(view.graph.rows), models, {})
        if self._exports:
            tops = {OURS: [row["top1_macro_doc"].get("doc_id") for row in rows]}
            results = scienceqa.skill_proxy(self._dataset, self._asked, tops, searcher)
            replace(report, results=results, notes=[scienceqa.PROXY]).write(
                self._run.folder / "report"
            )
            return

        ours = self._given or [Prediction.model_validate(row) for row in rows]
        systems = {OURS: ours, FLAT: self._flat(searcher, ours)}
        kept = max(len(p.retrieved_docs) for p in ours) if self._given else keys.test.top_k
        results = {name: recalls(predictions, kept) for name, predictions in systems.items()}
        done = len(ours)
        if self._answers:
            answerer = Answerer(keys, self._dataset, view, engine.caller(self._vision))
            path = keys.final_eval.output_file or self._run.folder / "final_answers.jsonl"
            for name in [OURS, FLAT][: 1 + bool(keys.final_eval.compare_flat and self._vision)]:
                place = path if name == OURS else path.with_suffix(".flat.jsonl")
                answered = self._answer(answerer, searcher, systems[name], place)
                results[name] |= self._evaluator(answered)
                done = min(done, len(answered))
        elif self._responds and any(each.response for each in ours):
            results[OURS] |= self._evaluator([(answer_in(p.response), p.answers) for p in ours])
        notes = (
            [f"Each question keeps {max(len(p.retrieved_docs) for p in ours)} documents."]
            if ours
            else []
        )
        notes += [f"{self._unread:,} pictures could not be read."] * bool(self._unread)
        notes += [f"Only {done:,} questions were answered, and scored."] * (done < wanted)
        replace(report, results=results, notes=notes).write(self._run.folder / "report")
        if done < wanted:
            raise ModelCallError(
                f"The model failed on {wanted - done:,} questions. To ask those again, give the "
                f"same command with hydra.run.dir={self._run.folder}"
            )

    def _flat(self, searcher: Searcher, ours: Sequence[Prediction]) -> list[Prediction]:
        """Retrieve as many documents by flat search, under the fixed cap on pictures."""
        flat, cap = [], self._keys.final_generation.max_images
        k = max((len(each.retrieved_docs) for each in ours), default=0) or 1
        results = searcher.search([each.question for each in ours], k + SPARE_HITS, "flat")
        for each, result in zip(ours, results, strict=True):
            hits = [Retrieved(title=hit.id, score=hit.score) for hit in select(result.hits, k, cap)]
            flat.append(each.model_copy(update={"retrieved_docs": hits, "paths": []}))
            self._run.progress("Flat search", len(flat), len(ours))
        return flat

    def _answer(
        self, answerer: Answerer, searcher: Searcher, predictions: Sequence[Prediction], path: Path
    ) -> list[tuple[str, list[str]]]:
        final = self._keys.final_eval
        file = RowFile(path, self._settings(searcher, _ANSWER_KEYS))
        waiting = [p for p in predictions if not answerer.is_current(file.rows.get(str(p.id)), p)]
        for each in waiting:
            file.rows.pop(str(each.id), None)
        for done, row in enumerate(answerer.answer(waiting), 1):
            file.add([row])
            self._run.progress("Answering", done, len(waiting))
        rows = file.arrange(str(each.id) for each in predictions)
        self._unread += sum(row["unread_images"] for row in rows)
        metrics = {
            "count": len(rows),
            "top_k": final.top_k,
            "max_images": final.max_images,
            "prompt_mode": answerer.mode,
            **means([{name: row[name] for name in ("r2", "r5")} for row in rows]),
            "prediction_file": str(
                self._keys.test.prediction_result_path or self._run.folder / "prediction.jsonl"
            ),
        }
        if answerer.mode == "path_select":
            chosen = Counter(row["selected_variant"] for row in rows)
            metrics |= {"path_select": True} | {
                f"selected_{v}_count": chosen[v] for v in ("path", "no_path")
            }
        write_json(path.with_suffix(".metrics.json"), metrics, indent=1)
        return [
            (file.rows[str(p.id)]["pred_answer"], p.answers)
            for p in predictions
            if str(p.id) in file.rows
        ]


if __name__ == "__main__":
    launch("stage3_qa_inference", Stage3, lambda keys, run: Inference(keys, run).run())
