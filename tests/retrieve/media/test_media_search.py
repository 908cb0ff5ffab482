import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.clips import write_clip
from gfmrag import Filter, MediaOptions, ModelUnavailableError, UsageError
from gfmrag.models.detector import Detector
from gfmrag.models.media_encoders import SoundEncoder
from gfmrag.models.pictures.model import PictureModel
from gfmrag.retrieve.media.similarity import nearest, stream_of
from scripted import good_reply, pictures, said

CAPTIONS = {"red": "A kite and a gull", "blue": "A boat and a gull", "green": "A tree"}


def unit(rows):
    rows = np.array(rows, np.float32) + 1e-3
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def paint(path, colour):
    Image.new("RGB", (64, 64), colour).save(path)
    return path


def triples(result):
    return [(fact.head, fact.tail, fact.parent) for fact in result.facts]


@pytest.fixture
def embedded(monkeypatch):
    """Stand-in encoders, by colour and by pitch. The list counts what they were given."""
    given = []

    def see(self, frames):
        given.extend(frames)
        return unit([frame.getpixel((5, 5)) for frame in frames])

    def hear(self, samples):
        given.append(samples)
        return unit(
            [[band.sum() for band in np.split(np.abs(np.fft.fft(samples[:16000]))[:1000], 4)]]
        )

    monkeypatch.setattr(PictureModel, "encode", see)
    monkeypatch.setattr(SoundEncoder, "encode", hear)
    return given


@pytest.fixture
def album(index, write, embedded):
    for colour, caption in CAPTIONS.items():
        write(f"in/{colour.title()} Point.txt", caption)
        paint(f"in/{colour.title()} Point.png", colour)
    write("in/history.md", "# Red Point\nIt was built by Ana Roe.")
    index.add("in")
    paint("q.png", "#c02010")
    return index


@pytest.mark.parametrize("seed", range(5))
def test_distances_and_reach_match_a_plain_loop(seed):
    random = np.random.default_rng(seed)
    owners = np.sort(random.integers(12, size=30))
    vectors, query = unit(random.normal(size=(30, 4))), unit(random.normal(size=(3, 4)))

    def distance(rows, document):
        return np.mean(
            [min(np.linalg.norm(q - v) for v in vectors[owners == document]) for q in rows]
        )

    documents = sorted(set(owners))
    fifth = [
        sorted(distance(vectors[owners == d], o) for o in documents if o != d)[4] for d in documents
    ]
    reach = np.percentile(fifth, 90)
    expected = [
        d
        for d in sorted(documents, key=lambda d: distance(query, d))
        if distance(query, d) <= reach
    ]
    stream = stream_of(vectors, owners)
    assert stream.reach[0] == pytest.approx(reach, abs=1e-4)
    assert [number for number, _ in nearest([(stream, query)], 99)] == expected


def test_a_picture_lifts_to_its_facts_and_one_hop_on(album):
    result = album.search(image="q.png", k=1, where=Filter(source=["Red*", "*.md"]))
    assert [hit.title for hit in result.hits] == ["Red Point"]
    assert triples(result) == [
        ("Red Point", "kite", None),
        ("Red Point", "gull", None),
        ("Red Point", "Ana Roe", 0),
    ]
    assert len(album.search(image="q.png", media=MediaOptions(facts=2)).facts) == 2


def test_shared_concepts_lead_on_but_hubs_and_unlike_pictures_do_not(index, write, embedded):
    for n in range(30):
        write(f"in/p{n}.txt", "The sky" + (" and a gull" if n in (0, 29) else ""))
        paint(f"in/p{n}.png", (250, 8 * n, 0))
    index.add("in")
    followed = [
        f for f in index.search(image=paint("q.png", (250, 0, 0))).facts if f.parent is not None
    ]
    assert [(fact.head, fact.tail) for fact in followed] == [("p29", "gull")]
    unlike = index.search(image=paint("q.png", "blue"))
    assert (unlike.hits, unlike.facts) == ((), ())
    assert unlike.notes == ("No picture or clip in the index is like the one given.",)


def test_vectors_follow_the_files_and_are_made_once(album, embedded):
    album.search(image="q.png")
    paint("in/Green Point.png", "#c02010")
    album.add("in")
    embedded.clear()
    assert album.search(image="q.png").hits[0].title == "Green Point"
    assert len(embedded) == 2


def test_a_missing_picture_is_noted_and_found_once_it_is_back(album):
    Path("in/Red Point.png").rename("away.png")
    assert "unreadable: 1 of 3" in album.search(image="q.png").notes[0]
    Path("away.png").rename("in/Red Point.png")
    result = album.search(image="q.png")
    assert (result.hits[0].title, result.notes) == ("Red Point", ())


def test_a_video_is_matched_by_sight_and_sound_together(index, tone, embedded):
    def film(name, colour, pitch):
        return write_clip(Path(name), tone(pitch, 2), [(Image.new("RGB", (64, 48), colour), 2)])

    for colour in ("red", "blue"):
        for pitch in (100, 900):
            film(f"in/{colour} {pitch}.mp4", colour, pitch)
    index.add("in", speech="none")
    titles = [hit.title for hit in index.search(video=film("q.mkv", "red", 880)).hits]
    assert (titles[0], titles[-1]) == ("red 900", "blue 100")
    by_sound = index.search(audio=write_clip(Path("q.wav"), tone(110, 2)), k=2)
    assert {hit.title for hit in by_sound.hits} == {"red 100", "blue 100"}


def test_without_a_model_the_answer_is_quoted_from_what_the_picture_leads_to(album):
    answer = album.ask("Who built this?", image="q.png")
    assert (answer.answer, answer.hits[0].source) == (
        "It was built by Ana Roe.",
        "in/Red Point.png",
    )


def test_grounding_and_pruning_decide_what_the_model_is_given(album, model, server, monkeypatch):
    def presence(self, frames, things):
        return [0.3 * (thing in ("kite", "gull")) for thing in things]

    monkeypatch.setattr(Detector, "presence", presence)
    monkeypatch.setattr(Detector, "threshold", 0.5)
    server.reply = lambda r: '{"keep": [1, 3]}' if '"keep"' in said(r) else good_reply(r)
    answer = album.ask(
        "What flies?", 1, model=model, image="q.png", media=MediaOptions(detector="owl")
    )
    assert triples(answer) == [("Red Point", "kite", None), ("Blue Point", "gull", None)]
    assert answer.notes[0] == "Of 6 facts, grounding dropped 3 and pruning 1."
    prompt = said(server.requests[-1])
    assert "Red Point | shows | kite" in prompt
    assert "Red Point | shows | gull" not in prompt
    assert pictures(server.requests[-1])[-1].size == (64, 64)

    none = album.search("What?", image="q.png", media=MediaOptions(detector="owl", threshold=2))
    assert (none.facts, none.paths, none.notes[0][-13:]) == ((), (), "None is left.")


@pytest.mark.parametrize("reply", ["All of them.", '{"keep": [99]}', '{"keep": "1"}'])
def test_a_garbled_pruning_keeps_everything(album, model, server, reply):
    server.reply = lambda request: reply
    result = album.search("What flies?", model=model, image="q.png")
    assert result.facts == album.search(image="q.png").facts
    assert "all were kept" in result.notes[0]


def test_pruning_cannot_drop_the_facts_nearest_the_question(album, model, server):
    server.reply = lambda request: '{ "keep": [1] }'
    kept = album.search("Who built this?", model=model, image="q.png").facts
    assert [fact.tail for fact in kept] == ["kite", "Ana Roe"]


def test_without_its_model_only_a_chat_model_can_use_a_picture(album, model, monkeypatch):
    def offline(self, frames):
        raise ModelUnavailableError("There is no network.")

    monkeypatch.setattr(PictureModel, "encode", offline)
    with pytest.raises(ModelUnavailableError, match="no network"):
        album.search(image="q.png")
    assert "not compared" in album.ask("What is it?", model=model, image="q.png").notes[0]


def test_only_another_encoder_needs_pytorch(album, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert album.search(image="q.png").hits[0].title == "Red Point"
    with pytest.raises(ModelUnavailableError, match=r'pip install "av>='):
        album.search(image="q.png", media=MediaOptions(picture_encoder="facebook/dinov2-small"))


def test_a_picture_that_is_only_alike_gives_no_answer_about_its_match(album):
    question = "Who built this?"
    assert "Ana Roe" in album.ask(question, image="q.png").answer
    unsure = album.ask(question, image=paint("alike.png", "#a07060"))
    assert (unsure.answered, unsure.hits[0].title) == (False, "Red Point")
    assert "none seems to show the same thing" in unsure.answer


def test_options_without_their_media_are_refused(album):
    with pytest.raises(UsageError, match="need a picture"):
        album.search("What?", media=MediaOptions(detector="owl"))
    with pytest.raises(UsageError, match="needs sound"):
        album.search(image="q.png", media=MediaOptions(sound_matcher="clap"))
    with pytest.raises(UsageError, match="question is empty"):
        album.search()


def test_the_commands_take_media(run, write, tone, embedded):
    write_clip(Path("in/bell.wav"), tone(900, 2))
    write_clip(Path("in/horn.wav"), tone(100, 2))
    write("in/horn.txt", "A fog horn")
    write_clip(Path("q.mp3"), tone(110, 2))
    assert run("index", "in", "--speech", "none")[0] == 0
    status, out, _ = run("search", "--audio", "q.mp3", "-k", 1, "--json")
    (hit,) = json.loads(out)["hits"]
    assert (status, hit["kind"], hit["start"], hit["end"]) == (0, "audio", 0, 2)
    assert "horn | has the sound of | fog horn" in run("search", "--audio", "q.mp3")[1]
    assert "“A fog horn”" in run("ask", "What makes this sound?", "--audio", "q.mp3")[1]
    status, _, errors = run("search", "--video", "q.mp3")
    assert (status, "no moving pictures" in errors) == (1, True)
