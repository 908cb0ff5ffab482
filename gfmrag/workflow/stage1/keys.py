"""The keys of stage 1."""

from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from gfmrag.workflow.common.keys import Count, DatasetKeys, Fixed, Section
from gfmrag.workflow.common.model_keys import Serving, TextExtractor, VisionModel

_LINKS = "Names are linked by an absolute score. To link none, set cosine_sim_edges=false."
_FILTER = "All micro facts are kept. To leave out a kind, change kg_constructor.modalities."
_CAPTIONS = "Every picture gets one caption of up to 600 characters, with a built-in prompt."
_IMAGE = "image_"


class Linker(Section):
    IGNORED = ("root", "force")

    target: str = Field(default="ColbertELModel", alias="_target_")
    model_name_or_path: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _only_colbert(cls, given: Any) -> Any:
        target = str(given.get("_target_", "ColbertELModel")) if isinstance(given, dict) else ""
        if target and not target.endswith("ColbertELModel"):
            raise ValueError(f"{target} is not provided. Use el_model=colbert_el_model.")
        return given


class Extractor(Section):
    IGNORED = ("failure_log_path", "failure_log_preview_chars", "image_allowed_local_media_path")
    FIXED: ClassVar[Fixed] = {
        "fallback_to_caption_when_vlm_fails": (True, "Use require_vlm_triples to stop instead."),
        "image_prompt": (None, "The prompt is built in."),
        "macro_image_description_prompt": (None, _CAPTIONS),
        "max_macro_description_chars": (240, _CAPTIONS),
        "default_image_confidence": (0.7, _FILTER),
        "default_table_confidence": (0.8, _FILTER),
    }

    use_vlm_for_images: bool = True
    require_vlm_triples: bool = False
    image_model_name_or_path: str | None = None
    image_tensor_parallel_size: Count | None = None
    image_gpu_memory_utilization: float | None = Field(default=None, gt=0, le=1)
    image_max_num_batched_tokens: Count | None = None
    image_max_model_len: Count | None = None

    @property
    def model(self) -> VisionModel:
        own = {key.removeprefix(_IMAGE): v for key, v in self if key.startswith(_IMAGE)}
        return VisionModel(**own)


class GraphKeys(Section):
    """`kg_constructor`. A vision model writes captions unless that is switched off."""

    IGNORED = ("root", "ner_model", "macro_image_desc_use_cache")
    FIXED: ClassVar[Fixed] = {
        "add_title": (True, "A passage is always read with its title."),
        "threshold": (0.8, _LINKS),
        "max_sim_neighbors": (100, _LINKS),
        "micro_to_macro_topk": (3, _LINKS),
        "micro_to_macro_threshold": (0.75, _LINKS),
        "micro_conf_threshold": (0.5, _FILTER),
        "unaligned_conf_threshold": (0.7, _FILTER),
        "micro_relation_whitelist": ([], _FILTER),
        "min_entity_alnum_len": (2, _FILTER),
        "merge_micro_into_kg": (False, "Facts between names are in kg.txt whatever their source."),
        "max_image_desc_per_doc": (3, _CAPTIONS),
        "max_image_desc_chars": (240, _CAPTIONS),
    }

    open_ie_model: TextExtractor | None = None
    el_model: Linker = Linker()
    multimodal_extractor: Extractor | None = None
    serving: Serving = Serving()
    encoder: str | None = None
    force: bool = False
    num_processes: Count = 4
    cosine_sim_edges: bool = True
    enable_multimodal: bool = True
    enable_micro_kg: bool = True
    modalities: list[Literal["image", "table"]] = ["image", "table"]
    enable_image_macro_description: bool | None = None

    @property
    def without_micro(self) -> tuple[str, ...]:
        kept = self.modalities if self.enable_multimodal and self.enable_micro_kg else []
        return tuple(kind for kind in ("image", "table") if kind not in kept)


class QuestionKeys(Section):
    """`qa_constructor`. A model's names are looked up in the index, so it needs no linker."""

    IGNORED = ("root", "el_model", "num_processes")

    force: bool = False
    ner_model: TextExtractor | None = None


class Stage1(Section):
    IGNORED = ("preset",)

    dataset: DatasetKeys
    serving: Serving
    ner_model: TextExtractor
    openie_model: TextExtractor
    el_model: Linker
    multimodal_extractor: Extractor
    kg_constructor: GraphKeys
    qa_constructor: QuestionKeys
