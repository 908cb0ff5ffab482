"""Chat through transformers, for a machine with no server. Schemas are not enforced."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gfmrag.models.chat import CallError, PictureRefusedError, Prompt, Reply, SoundRefusedError
from gfmrag.models.extras import loading, require


class TransformersBackend:
    """`options` go to the processor, such as do_image_splitting."""

    batch_size = 1
    threaded = False

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name = name
        self._model, self._processor, self._sees = load_chat_network(name, options)
        self._tokenizer = getattr(self._processor, "tokenizer", self._processor)

    def context_window(self) -> int | None:
        return getattr(self._model.config.get_text_config(), "max_position_embeddings", None)

    def complete(self, prompts: Sequence[Prompt]) -> list[Reply]:
        return [self.stream(prompt, lambda _: None) for prompt in prompts]

    def stream(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        if prompt.has_sound:
            raise SoundRefusedError("the transformers back end takes no sound; use a server")
        if prompt.pictures and not self._sees:
            raise PictureRefusedError(f"{self.name} takes no pictures")
        # A processor's template wants lists of parts.
        messages = prompt.messages(lambda p: {"type": "image", "image": p.image()}, self._sees)
        streamer = require("transformers").TextStreamer(
            self._tokenizer, skip_prompt=True, skip_special_tokens=True
        )
        streamer.on_finalized_text = lambda text, stream_end=False: on_text(text)
        try:
            inputs = self._processor.apply_chat_template(
                messages,
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            ).to(self._model.device)
            output = self._model.generate(
                **inputs, max_new_tokens=prompt.max_tokens, do_sample=False, streamer=streamer
            )
        except (ValueError, RuntimeError, IndexError) as error:  # such as a lack of memory
            raise CallError(str(error)) from error
        given = inputs["input_ids"].shape[1]
        written = output[0, given:]
        text = self._tokenizer.decode(written, skip_special_tokens=True)
        return Reply(text, len(written) < prompt.max_tokens, given, len(written))


def load_chat_network(name: str, options: Mapping[str, Any]) -> tuple[Any, Any, bool]:
    """Return a network, its tokenizer or processor, and whether it takes pictures."""
    transformers, torch = require("transformers"), require("torch")
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name)
        sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        reader, network = (
            (
                _for_stills(transformers.PROCESSOR_MAPPING[type(config)]),
                transformers.AutoModelForImageTextToText,
            )
            if sees
            else (transformers.AutoTokenizer, transformers.AutoModelForCausalLM)
        )
        processor = reader.from_pretrained(name, **options)
        device = torch.accelerator.current_accelerator(check_available=True)
        # Half precision is slower than float32 on most CPUs.
        model = network.from_pretrained(name, dtype="auto" if device else torch.float32)
        model.to(device or "cpu")
    return model, processor, sees


def _for_stills(processor: Any) -> Any:
    """Leave out a processor's video half, which is not used and would need torchvision."""
    parts = [name for name in processor.get_attributes() if name != "video_processor"]
    return type(processor.__name__, (processor,), {"get_attributes": staticmethod(lambda: parts)})
