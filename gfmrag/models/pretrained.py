"""A picture or sound model from transformers, which is loaded when it is first used."""

import threading
from importlib.util import find_spec
from typing import Any

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.extras import loading, require

_LOADING = threading.Lock()
"""While it loads any model, transformers changes settings of the whole process."""


def has_media_extra() -> bool:
    return all(find_spec(module) for module in ("av", "torch", "transformers"))


class Pretrained:
    """A subclass names its `Auto` classes, and the model types that it can use if not all."""

    NETWORK = "AutoModel"
    PROCESSOR = "AutoProcessor"
    TYPES: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name
        self._loaded: tuple[Any, Any] | None = None
        self._preparing = threading.Lock()  # a processor sets its tokenizer's padding at each call

    @property
    def loaded(self) -> tuple[Any, Any]:
        """The processor and the network."""
        if not self._loaded:
            with _LOADING:
                self._loaded = self._loaded or self._load()
        return self._loaded

    def _load(self) -> tuple[Any, Any]:
        torch, transformers = require("torch", "media"), require("transformers", "media")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        with loading(self.name):
            kind = transformers.AutoConfig.from_pretrained(self.name).model_type
        if self.TYPES and kind not in self.TYPES:
            raise ModelUnavailableError(
                f"{self.name!r} is a {kind} model. Name one of the type {' or '.join(self.TYPES)}."
            )
        with loading(self.name):
            processor = getattr(transformers, self.PROCESSOR).from_pretrained(self.name)
            network = getattr(transformers, self.NETWORK).from_pretrained(
                self.name, dtype=torch.float32
            )
        network.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")
        return processor, network.requires_grad_(False)

    def _prepared(self, **inputs: Any) -> Any:
        processor, network = self.loaded
        with self._preparing:
            return processor(**inputs, return_tensors="pt").to(network.device)
