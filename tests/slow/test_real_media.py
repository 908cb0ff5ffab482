import numpy as np
import pytest
from PIL import Image

from gfmrag import ChatModel, Index, MediaOptions
from gfmrag.models.calls import Caller
from gfmrag.records import FoundFact
from gfmrag.retrieve.media.grasp import prune
from gfmrag.store.caches import ReplyStore

pytestmark = pytest.mark.slow


def test_whisper_finds_the_moment_at_which_something_is_said(tmp_path):
    from benchmarks.clips import SPEAKER, spoken, write_clip

    if not SPEAKER:
        pytest.skip("espeak-ng is not installed")
    said = "The ferry leaves at seven every morning.", "My sister plays the violin."
    sound = np.concatenate([spoken(text, 30, tmp_path / "said.wav") for text in said])
    with Index("index") as index:
        index.add(write_clip(tmp_path / "talk.mp3", sound), speech="openai/whisper-tiny")
        # Whisper tiny and base both mishear "violin" in this voice.
        hit = index.search("What does my sister do?").hits[0]
    assert hit.start <= 32 < hit.end
    assert "sister" in hit.text


def test_a_small_model_goes_through_the_roles(llama_server, write, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    write("in/gulls.txt", "Two gulls stand on a boat.")
    Image.new("RGB", (50, 50)).save("in/gulls.png")
    model = ChatModel(base_url=llama_server)
    with Index("index") as index:
        (report,) = index.add("in", model=model, extract=["concepts"])
        facts = [fact for fact in index.facts_in("in/gulls.png#1") if fact.origin == "model"]
    assert (report.omissions, bool(facts)) == ((), True)
    assert model.usage.calls > 5
    assert not any(word in str(facts) for word in ("harbour", "circle", "kilt", "oars"))


def test_a_small_model_prunes_without_losing_the_answer(llama_server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    rows = ("shows", "blue tower"), ("Keeper", "Odo Marsh"), ("First lit", "1902")
    facts = [FoundFact("Fulmar Light", *row, 1, "d", "cell", None, "s", None, None) for row in rows]
    caller, notes = Caller(ChatModel(base_url=llama_server), ReplyStore(tmp_path)), []
    assert facts[2] in prune(facts, "When was this first lit?", caller, notes)
    assert notes == []


def test_a_llama_server_that_reads_only_text_answers_about_a_sound_and_a_video(
    llama_server, write, tone, tmp_path, monkeypatch
):
    from benchmarks.clips import write_clip

    monkeypatch.setenv("OPENAI_API_KEY", "right")
    given = {
        "audio": write_clip(tmp_path / "q.wav", tone(200, 2)),
        "video": write_clip(tmp_path / "q.mp4", tone(200, 2), [(Image.new("RGB", (64, 48)), 2)]),
    }
    model = ChatModel(base_url=llama_server)
    unmatched = MediaOptions(sound_encoder="none", picture_encoder="none")
    with Index("index") as index:
        index.add(write("horn.txt", "The fog horn makes a low sound."))
        for kind, file in given.items():
            answer = index.ask(
                "What makes this sound?", model=model, media=unmatched, **{kind: file}
            )
            (note,) = (note for note in answer.notes if "did not hear the sound" in note)
            assert "audio input is not supported" in note
            assert answer.answer
