"""The transformers back end, on a tiny Qwen3-VL with random weights."""

import pytest
from PIL import Image

from gfmrag import ChatModel, ModelUnavailableError
from gfmrag.models.chat import Picture, Prompt, Sound, SoundRefusedError

pytest.importorskip("transformers")

from tiny_qwen import save_tiny_qwen


@pytest.fixture(scope="module")
def tiny_qwen(tmp_path_factory):
    folder = save_tiny_qwen(tmp_path_factory.mktemp("qwen"))
    return ChatModel(str(folder), backend="transformers").start()


def ask(backend, *parts):
    pieces = []
    reply = backend.stream(Prompt(parts, 12), pieces.append)
    assert "".join(pieces) == reply.text != ""
    return reply


def test_the_pixels_reach_the_model_and_a_full_reply_counts_as_cut_off(tiny_qwen):
    red, blue = (Picture.of(Image.new("RGB", (64, 96), colour), 96) for colour in ("red", "blue"))
    reply = ask(tiny_qwen, red, "w1 w2")
    assert (reply.prompt_tokens, reply.reply_tokens, reply.whole) == (2 * 3 + 2 + 2, 12, False)
    assert reply == ask(tiny_qwen, red, "w1 w2") != ask(tiny_qwen, blue, "w1 w2")
    assert ask(tiny_qwen, "w1 w2").prompt_tokens == 2


def test_sound_is_refused_and_not_passed_over(tiny_qwen):
    with pytest.raises(SoundRefusedError):
        ask(tiny_qwen, Sound(b"", 1, False), "w1 w2")


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(ModelUnavailableError, match="Cannot load the model"):
        ChatModel(str(tmp_path), backend="transformers").start()
