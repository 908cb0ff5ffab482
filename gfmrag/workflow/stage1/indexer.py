"""Stage 1 in Python: index a dataset, and export the index as its processed/stage1 folder."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from omegaconf import DictConfig

from gfmrag.build.enrich.enricher import CAPTIONS, PASSAGES, PICTURE_FACTS
from gfmrag.engine.core import Engine
from gfmrag.errors import ModelCallError
from gfmrag.models.chat import CallError
from gfmrag.models.chat_model import ChatModel
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import Progress, no_progress
from gfmrag.retrieve.foundation.entity_graph import index_graph
from gfmrag.retrieve.query.model_patterns import names_task
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import parse
from gfmrag.workflow.common.model_keys import Models
from gfmrag.workflow.common.questions import linked_names
from gfmrag.workflow.common.stage1_files import Mark
from gfmrag.workflow.stage1.export import export
from gfmrag.workflow.stage1.keys import Extractor, GraphKeys, QuestionKeys

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class KGConstructor:
    keys: GraphKeys

    @classmethod
    def from_config(cls, cfg: DictConfig | Mapping[str, Any]) -> Self:
        """Take the `kg_constructor` section."""
        return cls(parse(GraphKeys, cfg))


@dataclass(frozen=True, slots=True)
class QAConstructor:
    keys: QuestionKeys

    @classmethod
    def from_config(cls, cfg: DictConfig | Mapping[str, Any]) -> Self:
        """Take the `qa_constructor` section."""
        return cls(parse(QuestionKeys, cfg))


@dataclass(frozen=True, slots=True)
class KGIndexer:
    kg_constructor: KGConstructor
    qa_constructor: QAConstructor
    progress: Progress = no_progress

    DELIMITER = ","

    def index_data(self, dataset_cfg: Any) -> None:
        """Index the dataset `data_name` in `root`. What a model failed to do is raised at the end.

        The index then holds nothing from models that the keys do not name.
        A stage-1 folder that another program made is imported, and left as it is.
        """
        dataset, keys = Dataset.of(dataset_cfg), self.kg_constructor.keys
        dataset.need_raw()
        paths = [dataset.raw / f"{split}.json" for split in ("train", "test")]
        asked = {path: [q.text for q in read_questions(path)] for path in paths if path.exists()}
        models, extractor = (
            Models(keys.serving, keys.num_processes),
            keys.multimodal_extractor or Extractor(),
        )
        vision = None
        if seen := self._picture_jobs(extractor):
            vision = models.local(extractor.model.model_name_or_path, extractor.model.sizes)
        reader = models.extractor(keys.open_ie_model)
        namer = models.extractor(self.qa_constructor.keys.ner_model)
        linker = keys.el_model.model_name_or_path if keys.cosine_sim_edges else "none"
        models.check(
            {"passages": reader, "pictures": vision, "name linking": linker, "questions": namer}
        )

        work = [(reader, [PASSAGES, *seen * (vision is reader)]), (vision, seen)]
        with dataset.alone(), dataset.engine(self.progress, keys.encoder) as engine:
            if keys.force or self.qa_constructor.keys.force:
                engine.replies.clear()
            failures, keep = [], [PASSAGES] * bool(reader) + seen * bool(vision)
            for model, jobs in work[: 1 + bool(vision and vision is not reader)]:
                reports = dataset.sync(engine, model, jobs, linker, keys.without_micro, keep)
                for each in (omission for report in reports for omission in report.omissions):
                    _LOG.warning("Missing %s for %s: %s", each.job, each.document, each.reason)
                    failures += [each.document] * (not each.unreadable)
            if extractor.require_vlm_triples:
                _require_picture_facts(engine)
            if dataset.has_own_graph:
                _LOG.info("Imported %s. To make it anew, move it away.", dataset.stage1)
            else:
                texts = [text for each in asked.values() for text in each]
                mentions = self._mentions(engine, namer, texts, failures)
                used = {"passages": reader, "pictures": vision, "question names": namer}
                names = {step: str(model.name) for step, model in used.items() if model}
                self._export(engine, dataset, asked, mentions, names)
        if failures:
            raise ModelCallError(
                f"{len(failures):,} calls failed, and the index lacks their parts. The log names "
                "them. Run the same command to finish."
            )

    def _picture_jobs(self, extractor: Extractor) -> list[str]:
        keys = self.kg_constructor.keys
        wanted = {
            CAPTIONS: keys.enable_image_macro_description is not False,
            PICTURE_FACTS: "image" not in keys.without_micro,
        }
        return [job for job, on in wanted.items() if on and extractor.use_vlm_for_images]

    def _mentions(
        self, engine: Engine, model: ChatModel | None, texts: list[str], failures: list[str]
    ) -> dict[str, tuple[str, ...]]:
        mentions = {}
        if caller := engine.caller(model):
            outcomes = caller.many((text, names_task(text)) for text in texts)
            for done, (text, names) in enumerate(outcomes, 1):
                if isinstance(names, CallError):
                    _LOG.warning("Missing names for the question %r: %s", text, names)
                    failures.append(text)
                elif names:
                    mentions[text] = names
                self.progress("Asking the model", done, len(texts))
        return mentions

    def _export(
        self,
        engine: Engine,
        dataset: Dataset,
        asked: Mapping[Path, list[str]],
        mentions: Mapping[str, tuple[str, ...]],
        models: Mapping[str, str],
    ) -> None:
        with engine.searcher() as searcher:
            linked, names = index_graph(searcher.view), {}
            texts = {text for each in asked.values() for text in each}
            for text in texts:
                names[text] = linked_names(searcher, linked, mentions.get(text, [text]))
                self.progress("Linking questions", len(names), len(texts))
            rows = {path: [names[text] for text in each] for path, each in asked.items()}
            mark = Mark(
                models=dict(models),
                question_entities={text: names[text] for text in sorted(mentions)},
            )
            stats = export(searcher.view, linked.graph, rows, mark, dataset)
        _LOG.info(
            "Wrote %s: %d documents, %d entities, %d triples, %d micro facts.",
            dataset.stage1,
            stats["num_docs"],
            len(linked.graph.names),
            len(linked.graph.triples),
            stats["num_micro_triples"],
        )


def _require_picture_facts(engine: Engine) -> None:
    with engine.view() as view:
        for document in map(view.document, range(len(view.graph.rows))):
            if document.pictures and not (document.reading and document.reading.seen):
                raise ModelCallError(
                    f"The picture of {document.id} has no facts from a vision model. Name one and "
                    "run again, or set multimodal_extractor.require_vlm_triples=false."
                )
