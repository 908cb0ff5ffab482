"""Chat through vLLM in this process, in batches."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.chat import CallError, PictureRefusedError, Prompt, Reply, SoundRefusedError
from gfmrag.models.extras import loading, require

# A length of -1 is the model's own, or as much of it as the GPU has room for.
_DEFAULTS = {"max_model_len": -1, "limit_mm_per_prompt": {"image": 16, "video": 0}}


class VllmBackend:
    """`options` go to `vllm.LLM`, such as tensor_parallel_size."""

    batch_size = 64
    threaded = False

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        # vLLM and the processes that it starts would log to standard output, among the results.
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        try:
            import qwen_vl_utils
            import vllm
        except ImportError as error:
            raise ModelUnavailableError(
                f"The vllm back end needs {error.name}. Give a server's base URL instead, or in an "
                "environment of its own, run in a clone of gfmrag: "
                "pip install -r requirements-vllm.txt ."
            ) from error
        self.name = name
        self._read_pictures = qwen_vl_utils.process_vision_info
        with loading(name):
            self._processor = require("transformers").AutoProcessor.from_pretrained(name)
            self._engine = vllm.LLM(model=name, **{**_DEFAULTS, **options})

    def context_window(self) -> int:
        return int(self._engine.model_config.max_model_len)

    def complete(self, prompts: Sequence[Prompt]) -> list[Reply]:
        from vllm import SamplingParams
        from vllm.sampling_params import StructuredOutputsParams

        settings = [
            SamplingParams(
                temperature=0,
                max_tokens=p.max_tokens,
                structured_outputs=StructuredOutputsParams(json=dict(p.schema))
                if p.schema
                else None,
            )
            for p in prompts
        ]
        try:
            results = self._engine.generate(
                [*map(self._input, prompts)],
                settings,
                use_tqdm=False,
                tokenization_kwargs={"add_special_tokens": False},  # the template has them
            )
        except CallError:
            raise
        except Exception as error:
            # A bad prompt, such as one longer than the context: the type depends on the release.
            if {"ValueError", "VLLMClientError"} & {kind.__name__ for kind in type(error).__mro__}:
                raise CallError(str(error)) from error
            raise ModelUnavailableError(
                f"vLLM stopped: {error}. If it ran out of memory, lower max_model_len or raise "
                "tensor_parallel_size with --model-option. Finished calls are kept."
            ) from error
        return [
            Reply(
                out.text, out.finish_reason == "stop", len(r.prompt_token_ids), len(out.token_ids)
            )
            for r in results
            for out in r.outputs[:1]
        ]

    def stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """vLLM's offline engine gives a reply only when it is finished."""
        (reply,) = self.complete([prompt])
        on_text(reply.text)
        return reply

    def _input(self, prompt: Prompt) -> dict[str, Any]:
        if prompt.has_sound:
            raise SoundRefusedError("the vllm back end takes no sound; use vllm serve")
        messages = prompt.messages(lambda picture: {"type": "image", "image": picture.image()})
        text = self._processor.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        )
        if not prompt.pictures:
            return {"prompt": text}
        if not hasattr(self._processor, "image_processor"):
            raise PictureRefusedError(f"{self.name} takes no pictures")
        patch = getattr(self._processor.image_processor, "patch_size", 14)
        pictures, _ = self._read_pictures(messages, image_patch_size=patch)
        return {"prompt": text, "multi_modal_data": {"image": pictures}}
