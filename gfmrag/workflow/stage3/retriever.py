"""`GFMRetriever`: DualG-MRAG's retriever class, in front of the engine."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Self

from omegaconf import DictConfig
from pydantic import ConfigDict

from gfmrag.errors import ModelCallError, UsageError
from gfmrag.models.chat import CallError
from gfmrag.records import no_progress
from gfmrag.retrieve.query.activation import Activation
from gfmrag.retrieve.query.model_patterns import names_task
from gfmrag.retrieve.searcher import Request, Searcher, check_request
from gfmrag.settings import FoundationSettings, SearchSettings
from gfmrag.workflow.common.datasets import Dataset
from gfmrag.workflow.common.keys import DatasetKeys, DocRanker, Section, TextModel, parse
from gfmrag.workflow.common.model_keys import Models, Serving, TextExtractor
from gfmrag.workflow.common.questions import linked_names
from gfmrag.workflow.stage3.keys import GraphRetriever
from gfmrag.workflow.stage3.retrieved import SPARE_HITS, document_rows, kept_hits, load_scorer


class _Retriever(GraphRetriever):
    IGNORED = ("el_model",)

    ner_model: TextExtractor | None = None
    doc_ranker: DocRanker | None = None
    init_entities_weight: bool = True


class _Keys(Section):
    model_config = ConfigDict(extra="ignore")  # it may be given a whole stage's configuration

    dataset: DatasetKeys
    graph_retriever: _Retriever = _Retriever()
    doc_ranker: DocRanker = DocRanker()
    text_emb_model: TextModel | None = None
    serving: Serving = Serving()


class GFMRetriever:
    """Retrieves from one dataset, with no patterns and no paths. Make it with `from_config`."""

    def __init__(self, cfg: DictConfig | Mapping[str, Any]) -> None:
        keys = parse(_Keys, cfg)
        dataset, own = Dataset.of(keys.dataset), keys.graph_retriever
        dataset.need_raw()
        self._weigh_seeds = own.init_entities_weight
        namer = Models(keys.serving, 1).extractor(own.ner_model)
        with ExitStack() as stack:
            self._engine = engine = stack.enter_context(dataset.engine(no_progress))
            ranker, text_model = (
                own.doc_ranker or keys.doc_ranker,
                keys.text_emb_model or TextModel(),
            )
            self._scorer = load_scorer(own.model_path, ranker, text_model, dataset, engine)
            tuned = namer or text_model.settings() or not (ranker.is_default and self._weigh_seeds)
            if tuned and isinstance(self._scorer, str):
                raise UsageError(
                    "ner_model, text_emb_model, doc_ranker and init_entities_weight are for a "
                    "checkpoint. Leave them out, or set graph_retriever.model_path."
                )
            with dataset.alone():
                dataset.sync(engine)
            stack.pop_all()
        self._caller = engine.caller(namer)

    @classmethod
    def from_config(cls, cfg: DictConfig | Mapping[str, Any]) -> Self:
        """Read `dataset`, and any `graph_retriever` and `text_emb_model`. Index if need be."""
        return cls(cfg)

    def close(self) -> None:
        self._engine.close()

    def retrieve(
        self,
        query: str,
        top_k: int,
        extra_seed_entities: Sequence[str] | None = None,
        max_image_docs: int | None = None,
        doc_micro_scores: Mapping[str, float] | None = None,
        apply_image_fusion: bool = False,
        non_candidate_scale: float = 1 / 3,
    ) -> list[dict[str, Any]]:
        """Return the best documents, in the form of a prediction's `retrieved_docs`.

        The compact scorer takes micro scores as a feature, so the last two arguments apply only
        to a checkpoint.
        """
        check_request(query, top_k)
        foundation = FoundationSettings(
            self._weigh_seeds, apply_image_fusion, other_scale=non_candidate_scale
        )
        with self._engine.searcher(SearchSettings(foundation=foundation)) as searcher:
            request = self._request(searcher, query, extra_seed_entities or ())
            if doc_micro_scores:
                numbers = {id_: number for number, id_ in enumerate(searcher.view.ids())}
                micro = {numbers[i]: score for i, score in doc_micro_scores.items() if i in numbers}
                request = replace(
                    request, activation=replace(request.activation or Activation(), matched=micro)
                )
            (found,) = searcher.retrieve([request], top_k + SPARE_HITS, self._scorer)
        fused = apply_image_fusion and not isinstance(self._scorer, str)
        return document_rows(found, kept_hits(found, top_k, max_image_docs), fused)

    def prepare_input_for_graph_retriever(
        self, query: str, extra_seed_entities: Sequence[str] | None = None
    ) -> dict[str, Any]:
        """Return a checkpoint's inputs as tensors: (1, vector size) and (1, entities)."""
        if isinstance(scorer := self._scorer, str):
            raise UsageError("Only a checkpoint has such inputs. Set graph_retriever.model_path.")
        import torch

        with self._engine.searcher() as searcher:
            linked = scorer.graph(searcher.view)
            request = self._request(searcher, query, extra_seed_entities or ())
        mask = torch.zeros(1, len(linked.graph.names))
        mask[0, linked.named(request.entities or ())] = 1
        vectors = torch.from_numpy(scorer.embedder.embed([query], is_question=True))
        return {"question_embeddings": vectors, "question_entities_masks": mask}

    def _request(self, searcher: Searcher, query: str, extra: Sequence[str]) -> Request:
        if isinstance(self._scorer, str):
            return Request(" ".join([query, *extra]), activation=Activation())
        mentions: Sequence[str] | CallError = (
            self._caller.one(names_task(query)) if self._caller else ()
        )
        if isinstance(mentions, CallError):
            raise ModelCallError(
                f"The model found no names in the question: {mentions}. Try again."
            )
        names = linked_names(searcher, self._scorer.graph(searcher.view), mentions or [query])
        return Request(query, entities=[*names, *extra], activation=Activation())
