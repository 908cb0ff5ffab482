"""The keys that choose chat models."""

import logging
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from pydantic import Field

from gfmrag.environment import OPENAI_URL, setting
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.chat_model import ChatModel
from gfmrag.workflow.common.keys import Count, Fixed, Positive, Section, named

PAPER_MODEL = "Qwen/Qwen3-VL-8B-Instruct"
_LOCAL = "qwen_vl_vllm"
_SERVICES = {
    "openai": (None, None),
    "nvidia": ("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "together": ("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "ollama": ("http://localhost:11434/v1", None),
    "llama.cpp": ("http://localhost:8080/v1", None),
}
_SIZED = "The limit follows from the length of each text."

_LOG = logging.getLogger(__name__)


class Serving(Section):
    """How local models are run: on a server, else by vLLM in this process, or by `backend`."""

    base_url: str | None = None
    backend: Literal["server", "vllm", "transformers"] | None = None
    options: dict[str, Any] = {}
    picture_side: Count = ChatModel.picture_side
    timeout: Positive = ChatModel.timeout


class VisionModel(Section):
    """Sizes that are left null are vLLM's own."""

    IGNORED = ("allowed_local_media_path",)

    model_name_or_path: str | None = None
    tensor_parallel_size: Count | None = None
    gpu_memory_utilization: Positive | None = None
    max_num_batched_tokens: Count | None = None
    max_model_len: Count | None = None

    @property
    def sizes(self) -> dict[str, Any]:
        names = VisionModel.model_fields.keys() - {"model_name_or_path"}
        return self.model_dump(include=names, exclude_none=True)


class TextExtractor(Section):
    """`ner_model` and `openie_model`."""

    FIXED: ClassVar[Fixed] = {
        "max_tokens": (300, _SIZED),
        "max_ner_tokens": (300, _SIZED),
        "max_triples_tokens": (4096, _SIZED),
    }

    llm_api: Literal["qwen_vl_vllm", "openai", "nvidia", "together", "ollama", "llama.cpp"]
    model_name: str | None
    base_url: str | None = None
    options: dict[str, Any] = {}


class Llm(Section):
    IGNORED = ("retry",)

    target: str = Field(default="ChatGPT", alias="_target_")
    model_name_or_path: str | None = None
    base_url: str | None = None
    options: dict[str, Any] = {}


class Models:
    """Makes each model once, so that two roles never load the same weights twice."""

    def __init__(self, serving: Serving, concurrency: int) -> None:
        self._serving = serving
        self._concurrency = concurrency
        self._made: dict[tuple[str, str | None], ChatModel] = {}

    def local(self, name: str | None, sizes: Mapping[str, Any] | None = None) -> ChatModel | None:
        if not name:
            return None
        serving = self._serving
        served = serving.base_url or (setting(OPENAI_URL) and not serving.backend)
        backend = serving.backend or ("server" if served else "vllm")
        options = {**(sizes or {}), **serving.options} if backend == "vllm" else serving.options
        return self._make(name, _LOCAL, base_url=serving.base_url, backend=backend, options=options)

    def extractor(self, keys: TextExtractor | None) -> ChatModel | None:
        if not keys or not keys.model_name:
            if keys and (keys.llm_api != _LOCAL or keys.base_url):
                raise UsageError(f"llm_api={keys.llm_api} needs a model. Give its model_name.")
            return None
        if keys.llm_api == _LOCAL and not keys.base_url:
            return self._shared(keys.model_name, keys.options)
        return self._hosted(keys.model_name, keys.llm_api, keys.base_url, keys.options)

    def llm(self, keys: Llm) -> ChatModel | None:
        """The name of a local model that is already in use means that model."""
        is_local = named(keys.target, {"ChatGPT": False, "HfCausalModel": True})
        if not (name := keys.model_name_or_path):
            return None
        if not keys.base_url and (is_local or (name, _LOCAL) in self._made):
            return self._shared(name, keys.options)
        return self._hosted(name, "openai", keys.base_url, keys.options)

    def check(self, embedded: Mapping[str, object]) -> None:
        """Try every model, and say once which steps have none. `embedded` has each step's model."""
        if (self._serving.base_url or self._serving.backend) and not any(embedded.values()):
            raise UsageError(
                "A server or a back end is given, but no model. Name one to run on it."
            )
        for model in self._made.values():
            model.check()
        if steps := [step for step, model in embedded.items() if not model]:
            _LOG.info("No model is named for %s: the embedded defaults are used.", ", ".join(steps))

    def _shared(self, name: str, options: Mapping[str, Any]) -> ChatModel | None:
        if options:
            raise UsageError(
                f"{name} is a local model, which its roles share, so one role cannot give it "
                "options. Put them in serving.options."
            )
        return self.local(name)

    def _hosted(
        self, name: str, service: str, url: str | None, options: Mapping[str, Any]
    ) -> ChatModel:
        address, variable = _SERVICES.get(service, _SERVICES["openai"])
        if variable and not setting(variable):
            raise ModelUnavailableError(f"llm_api={service} needs a key. Set {variable}.")
        url = url or address
        return self._make(
            name,
            f"{url} {sorted(options.items())}",
            base_url=url,
            backend="server",
            key_variable=variable,
            options=options,
        )

    def _make(self, name: str, place: str | None, **how: Any) -> ChatModel:
        limits = self._serving.model_dump(include={"picture_side", "timeout"})
        # A stage runs unattended, so it waits out a failing server for every call.
        model = ChatModel(name, concurrency=self._concurrency, patient=True, **limits, **how)
        return self._made.setdefault((name, place), model)
