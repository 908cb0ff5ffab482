"""The sound of a question goes to the model that answers it."""

import base64
import io
import wave
from pathlib import Path

import numpy as np
import pytest
from openai.types.chat import ChatCompletionContentPartInputAudioParam
from PIL import Image
from pydantic import TypeAdapter

from benchmarks.clips import write_clip
from gfmrag import AnswerOptions, ChatModel, MediaOptions
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import Picture, Prompt, Sound, SoundRefusedError
from gfmrag.store.caches import ReplyStore
from scripted import said

UNMATCHED = MediaOptions(sound_encoder="none", picture_encoder="none")
NO_SOUND = 500, {}, "audio input is not supported - hint: you may need to provide the mmproj"
NO_PICTURES = 500, {}, "image input is not supported - hint: you may need to provide the mmproj"
ONLY_TEXT = 400, {}, "m is not a multimodal model"


def parts(request, kind):
    content = request["messages"][0]["content"]
    return [part for part in content if isinstance(part, dict) and part["type"] == kind]


def samples(request):
    (part,) = parts(request, "input_audio")
    TypeAdapter(ChatCompletionContentPartInputAudioParam).validate_python(part)
    with wave.open(io.BytesIO(base64.b64decode(part["input_audio"]["data"]))) as file:
        assert (part["input_audio"]["format"], *file.getparams()[:3]) == ("wav", 1, 2, 16_000)
        return np.frombuffer(file.readframes(file.getnframes()), np.int16)


def refuse(server, **refusals):
    def reply(request):
        refused = (refusal for kind, refusal in refusals.items() if parts(request, kind))
        return next(refused, "It is the horn of Zelda [1].")

    server.reply = reply


@pytest.fixture
def ask(index, write, server):
    index.add(write("horn.txt", "The fog horn makes a low sound."))
    refuse(server)

    def asking(options=None, max_calls=None, **media):
        model = ChatModel("scripted", base_url=server.url, max_calls=max_calls)
        given = {"model": model, "options": options, "scorer": "flat", "media": UNMATCHED}
        return index.ask("What makes this sound?", **given, **media)

    return asking


@pytest.fixture
def sound(tone):
    return write_clip(Path("q.wav"), tone(200, 2))


@pytest.fixture
def film(tone):
    return write_clip(Path("q.mp4"), tone(200, 2), [(Image.new("RGB", (64, 48), "red"), 2)])


def test_the_model_hears_each_sound_once(ask, sound, tone, server):
    answer = ask(audio=sound)
    np.testing.assert_allclose(samples(server.requests[0]), tone(200, 2), atol=2)
    assert [(c.supported, c.reason) for c in answer.claims] == [(None, "It may rest on the sound.")]
    ask(audio=sound)
    assert len(server.requests) == 1
    ask(audio=write_clip(Path("other.wav"), tone(300, 2)))
    assert len(server.requests) == 2


def test_a_prompt_without_sound_keeps_its_key():
    assert Prompt((Picture(b"x", 1, 1), "Hello"), 9).key("m").hex()[:16] == "596ea336811e02ec"


def test_a_long_sound_is_cut_with_a_note(ask, tone, server):
    answer = ask(audio=write_clip(Path("long.wav"), tone(200, 31)))
    assert len(samples(server.requests[0])) == 30 * 16_000
    assert "The model was given only the first 30 seconds of the sound." in answer.notes


def test_a_sound_that_does_not_fit_is_left_out(ask, tone, server):
    answer = ask(AnswerOptions(context_tokens=500), audio=write_clip(Path("q.wav"), tone(200, 31)))
    assert answer.notes[-1] == "The model did not hear the sound (there was no room in the prompt)."
    assert not parts(server.requests[0], "input_audio")


@pytest.mark.parametrize(
    "refusal",
    [
        NO_SOUND,
        ONLY_TEXT,
        (400, {}, "At most 0 audio(s) may be provided in one prompt."),
        (400, {}, "Content blocks are expected to be either text or image_url type."),
        (404, {}, "No endpoints found that support input audio"),
    ],
)
def test_a_server_that_takes_no_sound_answers_without_it(refusal, ask, sound, server):
    refuse(server, input_audio=refusal)
    answer = ask(audio=sound, max_calls=1)
    assert [len(parts(request, "input_audio")) for request in server.requests] == [1, 0]
    assert "comes with this sound" not in said(server.requests[1])
    assert sum("did not hear the sound" in note for note in answer.notes) == 1
    assert [claim.supported for claim in answer.claims] == [False]


@pytest.mark.parametrize(
    ("refusals", "given"),
    [
        ({}, [1, 1]),
        ({"input_audio": NO_SOUND}, [1, 0]),
        ({"image_url": NO_PICTURES}, [0, 1]),
        ({"image_url": ONLY_TEXT, "input_audio": ONLY_TEXT}, [0, 0]),
    ],
)
def test_a_model_gets_as_much_of_a_video_as_it_takes(refusals, given, ask, film, server):
    refuse(server, **refusals)
    notes = " ".join(ask(video=film).notes)
    assert [len(parts(server.requests[-1], kind)) for kind in ("image_url", "input_audio")] == given
    assert ["without them" not in notes, "did not hear" not in notes] == given


def test_refused_sounds_do_not_shut_the_server_out(model, server, tmp_path):
    refuse(server, input_audio=NO_SOUND)
    caller, sound = Caller(model, ReplyStore(tmp_path)), Sound.of(np.ones(9, np.int16))
    tasks = [(n, Task(Prompt((sound, str(n)), 9), str)) for n in range(11)]
    assert {type(outcome) for _, outcome in caller.many(tasks)} == {SoundRefusedError}
    assert "horn" in caller.one(Task(Prompt(("Hello",), 9), str))
    assert len(server.requests) == 12
