"""The keys of stage 3."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from gfmrag.answer.templates import Template
from gfmrag.settings import ActivationSettings, FoundationSettings, SearchSettings
from gfmrag.workflow.common.keys import (
    Amount,
    Count,
    DatasetKeys,
    DocRanker,
    Fixed,
    Natural,
    Positive,
    Section,
    TextModel,
)
from gfmrag.workflow.common.model_keys import Llm, Serving, VisionModel

_BY_WORDS = "Micro nodes are compared by their words, and need no text model."
_OWN_FILES = "The index's own micro graph is matched. Put the file in processed/stage1."
_ANCHORS = "Anchors are the question's names, or else the pattern's heads."
_REUSE = "prediction.jsonl is always written. Give it as test.prediction_result_path."
_DECODER = "Paths are chosen among each seed's best by how well they explain the hits."


class MicroMatcher(Section):
    IGNORED = (
        *("embedding_device", "embedding_batch_size", "local_files_only", "vector_backend"),
        *(
            "vector_dim",
            "faiss_storage_dir",
            "milvus_uri",
            "node_collection",
            "relation_collection",
        ),
    )
    FIXED: ClassVar[Fixed] = {
        "embedding_model_name": ("sentence-transformers/all-mpnet-base-v2", _BY_WORDS),
        "timeout_sec": (30, "Matching stops after a fixed number of edges, not of seconds."),
        "relation_score_weight": (1.0, "Use relation_gate_node_threshold to weigh relations less."),
    }

    node_sim_topk: Count = 16
    relation_sim_topk: Count = 16
    final_topk: Count = 3
    relation_gate_node_threshold: Amount = 0.6
    reverse_edge_penalty: Amount = 0.25


class PatternActivation(Section):
    IGNORED = ("debug_first_n", "debug_include_query")
    FIXED: ClassVar[Fixed] = {
        "node_anchor_source": ("question_entities", _ANCHORS),
        "node_doc_anchor_min_tokens": (1, "Use node_doc_anchor_min_chars."),
        "node_doc_include_tail_nodes": (False, _ANCHORS),
        "cross_tier_path": (None, _OWN_FILES),
        "micro_kg_path": (None, _OWN_FILES),
    }

    enable: bool = False
    micro_match_topk: Count = 20
    max_match_score: Amount | None = 10.0
    min_match_score: Amount = 0.0
    """The limit where `max_match_score` is null."""
    node_doc_score_enable: bool = True
    node_doc_weight: Amount = 1.0
    node_doc_match_topk: Count = 30
    node_doc_max_distance: Amount = 1.0
    node_doc_anchor_min_chars: Natural = 4

    def settings(self, matcher: MicroMatcher) -> ActivationSettings:
        return ActivationSettings(
            node_candidates=matcher.node_sim_topk,
            relation_candidates=matcher.relation_sim_topk,
            matches_per_part=min(matcher.final_topk, self.micro_match_topk),
            matches=self.micro_match_topk,
            max_cost=self.min_match_score if self.max_match_score is None else self.max_match_score,
            relation_gate=matcher.relation_gate_node_threshold,
            reverse_penalty=matcher.reverse_edge_penalty,
            boost_nodes=self.node_doc_match_topk * self.node_doc_score_enable,
            max_node_distance=self.node_doc_max_distance,
            boost_weight=self.node_doc_weight,
            min_anchor_characters=self.node_doc_anchor_min_chars,
        )


class ImageFusion(Section):
    enable: bool = True
    enable_micro_score: bool = True
    non_candidate_scale: Amount = 0.333333


class PathRelation(Section):
    IGNORED = ("flow_eps",)
    FIXED: ClassVar[Fixed] = {
        "decode": ("viterbi", _DECODER),
        "score_field": ("viterbi_score", _DECODER),
        "target_selection_mode": ("mixed", "Set target_score_topk and target_mass_topk."),
        "paths_per_target": (2, _DECODER),
    }

    enable: bool
    max_neighbors_per_doc: Natural
    max_evidence_per_neighbor: Natural
    bridge_max_window: Count
    bridge_decay: Amount
    target_topk: Count
    target_score_topk: Count
    target_mass_topk: Count
    tau_flow: Positive | None


class _Example(Section):
    input: str
    response: str


class QaPrompt(Section):
    """`visual_budget` names the classifier's set-up for this kind of question."""

    system_prompt: str
    doc_prompt: str
    question_prompt: str
    examples: list[_Example] | None = None
    user_prompt: str | None = None
    visual_budget: str | None = None

    def template(self) -> Template:
        examples = [(each.input, each.response) for each in self.examples or ()]
        parts = self.system_prompt, self.doc_prompt, self.question_prompt
        return Template(*parts, examples, self.user_prompt)


class QaEvaluator(Section):
    target: str = Field(alias="_target_")
    model_type: str = "roberta-large"
    num_layers: Count | None = None
    device: str | None = None
    batch_size: Count = 64


class GraphRetriever(Section):
    model_path: str = "compact"


class _Test(Section):
    FIXED: ClassVar[Fixed] = {
        "retrieved_result_path": (None, _REUSE),
        "save_retrieval": (False, _REUSE),
    }

    top_k: Count
    limit: Count | None
    check_only: bool | Literal["models"]
    retrieval_batch_size: Count
    n_threads: Count
    save_top_k_entity: Count
    init_entities_weight: bool
    retrieval_only: bool
    prediction_result_path: Path | None
    scienceqa_export_macro_only: bool
    scienceqa_macro_top_k: Count


class _Vision(VisionModel):
    max_tokens: Count


class VisualBudget(Section):
    IGNORED = ("batch_size",)

    enable: bool
    prompt_config: Path | None
    examples_file: Path | None
    max_tokens: Count
    cache_file: Path | None


class Generation(Section):
    pictures_root: Path | None
    tables_image_root: Path | None
    table_image_extensions: list[str]
    max_images: Natural
    max_images_score_file: Path | None
    qwen_vl: _Vision
    visual_budget: VisualBudget


class FinalEval(Section):
    enable: bool
    path_select: bool
    compare_flat: bool
    top_k: Count
    max_images: Natural
    max_path_links: Natural
    max_tokens: Count
    judge_max_tokens: Count
    output_file: Path | None


class Stage3(Section):
    IGNORED = ("preset", "seed")

    dataset: DatasetKeys
    serving: Serving
    text_emb_model: TextModel
    doc_ranker: DocRanker
    micro_matcher: MicroMatcher
    qa_prompt: QaPrompt
    qa_evaluator: QaEvaluator
    graph_retriever: GraphRetriever
    llm: Llm
    test: _Test
    pattern_activation: PatternActivation
    image_fusion: ImageFusion
    path_relation: PathRelation
    final_generation: Generation
    final_eval: FinalEval

    def search_settings(self) -> SearchSettings:
        paths, fusion, base = self.path_relation, self.image_fusion, SearchSettings()
        activates = self.pattern_activation.enable and not self.test.scienceqa_export_macro_only
        foundation = FoundationSettings(
            weigh_seeds=self.test.init_entities_weight,
            fusion=fusion.enable,
            micro_scores=fusion.enable_micro_score,
            other_scale=fusion.non_candidate_scale,
            targets=paths.target_score_topk,
            mass_targets=paths.target_mass_topk,
            flow_temperature=paths.tau_flow or base.foundation.flow_temperature,
            batch_size=self.test.retrieval_batch_size,
        )
        return replace(
            base,
            paths=paths.target_topk,
            entities=self.test.save_top_k_entity,
            flow_temperature=paths.tau_flow or base.flow_temperature,
            activation=self.pattern_activation.settings(self.micro_matcher) if activates else None,
            foundation=foundation,
        )

    def checkpoint_keys(self) -> list[str]:
        """Return the keys that were changed and that only a checkpoint has any use for."""
        paths, usual = self.path_relation, FoundationSettings()
        changed = {
            "doc_ranker": not self.doc_ranker.is_default,
            "text_emb_model": bool(self.text_emb_model.settings()),
            "image_fusion": self.image_fusion != ImageFusion(),
            "test.init_entities_weight": not self.test.init_entities_weight,
            "path_relation.target_score_topk": paths.target_score_topk != usual.targets,
            "path_relation.target_mass_topk": paths.target_mass_topk != usual.mass_targets,
        }
        return [key for key, is_changed in changed.items() if is_changed]
