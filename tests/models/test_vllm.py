"""vLLM needs a GPU, so this checks only how it is called, against stand-ins for its API."""

import os
import sys
from types import SimpleNamespace as Bag

import pytest
from PIL import Image

from gfmrag import ChatModel
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import (
    CallError,
    Picture,
    PictureRefusedError,
    Prompt,
    Sound,
    SoundRefusedError,
)
from gfmrag.store.caches import ReplyStore


@pytest.fixture
def calls(monkeypatch):
    seen = Bag(engine=None, batches=[])

    def generate(prompts, sampling_params, *, use_tqdm, tokenization_kwargs):
        seen.tokenization = tokenization_kwargs
        seen.batches.append(list(zip(prompts, sampling_params, strict=True)))
        if any("too long" in prompt["prompt"] for prompt in prompts):
            raise type("VLLMClientError", (Exception,), {})("longer than the maximum model length")
        outputs = (Bag(text=p["prompt"], finish_reason="stop", token_ids=[1]) for p in prompts)
        return [Bag(outputs=[output], prompt_token_ids=[1, 2]) for output in outputs]

    def engine(**options):
        seen.engine = options
        seen.log = os.environ.get("VLLM_LOGGING_STREAM")
        return Bag(generate=generate, model_config=Bag(max_model_len=8192))

    monkeypatch.setenv("VLLM_LOGGING_STREAM", "")  # so that it is put back
    monkeypatch.delenv("VLLM_LOGGING_STREAM")
    seen.processor = processor = Bag(
        apply_chat_template=lambda messages, **_: str(messages[0]["content"])[:8],
        image_processor=Bag(patch_size=16),
    )
    modules = {
        "vllm": Bag(LLM=engine, SamplingParams=Bag),
        "vllm.sampling_params": Bag(StructuredOutputsParams=Bag),
        "transformers": Bag(AutoProcessor=Bag(from_pretrained=lambda _: processor)),
        "qwen_vl_utils": Bag(
            process_vision_info=lambda m, image_patch_size: (
                [(m[0]["content"][0]["image"].size, image_patch_size)],
                None,
            )
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    return seen


def run(prompts, folder):
    model = ChatModel("org/m", backend="vllm", options={"tensor_parallel_size": 2})
    return dict(Caller(model, ReplyStore(folder)).many(enumerate(Task(p, str) for p in prompts)))


def test_prompts_go_in_batches_with_their_pictures_and_schemas(calls, tmp_path):
    pictured = Prompt((Picture.of(Image.new("RGB", (64, 32)), 99), "?"), 7, {"type": "object"})
    replies = run([pictured, *(Prompt((str(n),), 5) for n in range(1, 70))], tmp_path)
    assert [replies[n] for n in range(1, 70)] == [*map(str, range(1, 70))]
    assert [len(batch) for batch in calls.batches] == [64, 6]
    assert (calls.engine["model"], calls.engine["tensor_parallel_size"]) == ("org/m", 2)
    given, sampling = calls.batches[0][0]
    assert given["multi_modal_data"] == {"image": [((64, 32), 16)]}
    assert sampling == Bag(
        temperature=0, max_tokens=7, structured_outputs=Bag(json={"type": "object"})
    )


def test_one_bad_prompt_does_not_fail_its_batch(calls, tmp_path):
    replies = run([Prompt((text,), 5) for text in ("a", "too long", "b")], tmp_path)
    assert (replies[0], type(replies[1]), replies[2]) == ("a", CallError, "b")


def test_the_length_is_the_models_the_log_is_apart_and_no_token_is_added(calls, tmp_path):
    run([Prompt(("a",), 5)], tmp_path)
    assert (calls.engine["max_model_len"], calls.log) == (-1, "ext://sys.stderr")
    assert calls.tokenization == {"add_special_tokens": False}
    assert ChatModel("org/m", backend="vllm").context_window() == 8192


def test_sound_is_refused_and_the_rest_answered(calls, tmp_path):
    replies = run([Prompt((Sound(b"", 1, False), "?"), 7), Prompt(("a",), 5)], tmp_path)
    assert (type(replies[0]), replies[1]) == (SoundRefusedError, "a")


def test_a_text_model_refuses_a_picture_and_answers_the_rest(calls, tmp_path):
    del calls.processor.image_processor
    pictured = Prompt((Picture.of(Image.new("RGB", (8, 8)), 99), "?"), 7)
    replies = run([pictured, Prompt(("a",), 5)], tmp_path)
    assert (type(replies[0]), replies[1]) == (PictureRefusedError, "a")
