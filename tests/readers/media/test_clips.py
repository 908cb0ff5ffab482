import io
import wave
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks.clips import write_clip
from gfmrag import Filter, InputError, ModelUnavailableError
from gfmrag.readers.media import decoding
from gfmrag.readers.media.subtitles import read_subtitles

RED, BLUE = Image.new("RGB", (64, 48), "red"), Image.new("RGB", (64, 48), "blue")
SUBRIP = """1
00:00:01,500 --> 00:00:04,000
<i>The ferry leaves</i>
at seven.

2
00:00:41,000 --> 00:00:43,000
{\\an8}Salt &amp; rope cost < 3 pounds.
"""
WEBVTT = """WEBVTT

NOTE not spoken

00:01.500 --> 00:03.000 align:start
<v Ana Roe>The ferry leaves

intro
00:01.500 --> 00:04.000
The ferry leaves
at<00:00:03.500><c> seven.</c>

00:41.000 --> 00:43.000
Salt &amp; rope cost &lt; 3 pounds."""


def statuses(reports):
    return {report.source: report.status for report in reports}


@pytest.mark.parametrize("suffix", ["wav", "mp3", "flac", "ogg", "m4a"])
def test_a_sound_is_known_by_its_name_or_its_tags(read, tone, suffix):
    (plain,), warnings = read(write_clip(Path(f"fog_horn.{suffix}"), tone(200, 2)))
    assert (plain.kind, plain.title, plain.text, warnings) == ("audio", "fog horn", "fog horn", [])
    assert plain.clip.end == pytest.approx(2, abs=0.15)
    (tagged,), _ = read(
        write_clip(Path(f"1.{suffix}"), tone(200, 2), title="Évening bell", artist="Ana")
    )
    assert (tagged.title, tagged.metadata) == ("Évening bell", (("author", "Ana"),))


def test_a_long_clip_is_cut_in_its_pauses_and_loses_nothing(read, tone):
    sound = np.concatenate(
        [tone(200, 24), np.zeros(8000), tone(200, 25), np.zeros(8000), tone(200, 12)]
    )
    parts, _ = read(write_clip(Path("talk.wav"), sound))
    assert [part.place for part in parts] == ["0:00-0:25", "0:24-0:50", "0:49-1:02"]
    assert [part.clip.start for part in parts] == [0, *(part.clip.end for part in parts[:-1])]
    assert 24 < parts[1].clip.start < 24.5


@pytest.mark.parametrize("suffix", ["mp4", "webm", "mkv", "avi"])
def test_a_video_keeps_each_distinct_frame_with_its_time(read, tmp_path, suffix):
    parts, warnings = read(write_clip(Path(f"film.{suffix}"), None, [(RED, 35), (BLUE, 10)]))
    colours = [
        [Image.open(tmp_path / p).getpixel((9, 9))[0] > 128 for p in d.pictures] for d in parts
    ]
    assert (colours, warnings) == ([[True], [True, False]], [])
    assert [(d.kind, d.place, d.clip.digest) for d in parts] == [
        ("video", "0:00-0:30", ""),
        ("video", "0:30-0:45", ""),
    ]


@pytest.mark.parametrize("text", [SUBRIP, WEBVTT])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_subtitles_read_alike_in_both_formats(write, text, saved):
    assert read_subtitles(write("a.srt", saved(text))) == [
        (1.5, "The ferry leaves"),
        (1.5, "at seven."),
        (41, "Salt & rope cost < 3 pounds."),
    ]


def test_sidecars_belong_to_their_clip_and_are_cited_by_time(index, write, tone, heard):
    write_clip(Path("in/harbour.mp4"), tone(200, 50), [(RED, 50)])
    write("in/harbour.srt", SUBRIP)
    write("in/harbour.txt", "A red sail")
    assert statuses(index.add("in")) == {"in/harbour.mp4": "added"}
    hit = index.search("What does rope cost?", where=Filter(kind="video")).hits[0]
    assert (hit.text, heard) == ("A red sail\n\nSalt & rope cost < 3 pounds.", [])
    assert hit.start <= 41 < hit.end
    assert Path(hit.pictures[0]).is_file()
    assert ("shows", "red sail", "video") in [
        (fact.relation, fact.tail, fact.modality) for fact in index.facts_in(hit.id)
    ]

    write("in/harbour.srt", "The ferry leaves at seven.")
    (report,) = index.add("in/harbour.srt")
    assert (report.status, "not in the SubRip" in report.message) == ("failed", True)
    index.remove("in")
    assert not Path(hit.pictures[0]).exists()


def test_speech_is_transcribed_once_and_keeps_its_model(index, write, tone, heard):
    write_clip(Path("in/song.wav"), np.concatenate([tone(200, 29), np.zeros(8000), tone(900, 20)]))
    index.add("in", speech="some/whisper")
    answer = index.ask("Who sings high?")
    assert (answer.answer, answer.hits[0].place) == (
        "Ana Roe sings high at Kell Bridge.",
        "0:29-0:50",
    )
    assert statuses(index.add("in")) == {"in/song.wav": "unchanged"}

    write("in/song.txt", "A fog horn")
    assert statuses(index.add("in")) == {"in/song.wav": "updated"}
    hit = index.search("Who sings high?").hits[0]
    assert hit.text == "A fog horn\n\nAna Roe sings high at Kell Bridge."
    assert (heard, hit.metadata) == (["some/whisper"] * 2, {"transcriber": "some/whisper"})
    relations = {fact.tail: fact.relation for fact in index.facts_in(hit.id)}
    assert relations["fog horn"] == "has the sound of" != relations["Kell Bridge"]

    index.add("in", speech="none")
    index.add("in")
    assert index.search("Who sings high?").hits[0].text == "A fog horn"


def test_a_speech_model_that_cannot_be_had_stops_the_run_only_if_it_was_named(
    index, tone, monkeypatch, tmp_path
):
    write_clip(Path("song.wav"), tone(200, 1))
    with pytest.raises(ModelUnavailableError, match=r"Cannot load the model|media extra"):
        index.add("song.wav", speech=str(tmp_path))
    monkeypatch.setattr("gfmrag.build.sources.speech.has_media_extra", lambda: False)
    (report,) = index.add("song.wav")
    assert (report.status, 'pip install "av>=' in report.message) == ("added", True)


def test_without_the_extra_clips_are_skipped_and_none_is_lost(run, index, write, tone, monkeypatch):
    write_clip(Path("in/bell.wav"), tone(200, 1))
    index.add("in", speech="none")
    monkeypatch.setattr(decoding, "available", lambda: False)
    (report,) = index.add("in")
    assert (report.status, report.message) == ("skipped", decoding.remedy())
    assert index.info().kinds == {"audio": 1}
    status, _, errors = run("index", "in/bell.wav")
    assert (status, decoding.remedy() in errors) == (1, True)


@pytest.mark.parametrize("name", ["empty.wav", "text.mp3", "cut.mp4", "playlist.mp4"])
def test_a_corrupt_clip_fails_alone(index, write, tone, name):
    whole = write_clip(Path("in/whole.mp4"), tone(200, 3), [(RED, 3)]).read_bytes()
    content = {
        "empty.wav": b"",
        "text.mp3": b"not a sound " * 500,
        "cut.mp4": whole[: len(whole) // 2],
        "playlist.mp4": b"ffconcat version 1.0\nfile whole.mp4\n",
    }
    write(f"in/{name}", content[name])
    failed, added = index.add("in", speech="none")
    assert (failed.status, added.status) == ("failed", "added")
    assert failed.message.startswith(f"{name} is damaged, or is not a sound or video file")


def test_a_clip_that_breaks_off_is_read_with_a_warning(read, write, tone):
    whole = write_clip(Path("whole.mp3"), tone(200, 20)).read_bytes()
    (part,), warnings = read(write("cut.mp3", whole[: len(whole) // 2]))
    assert (round(part.clip.end), "cut off" in warnings[0]) == (10, True)


def test_an_over_long_clip_is_refused(index, write):
    import wave

    with wave.open("long.wav", "w") as file:
        file.setparams((1, 1, 10, 0, "NONE", ""))
        file.writeframes(bytes(10 * 5 * 3600))
    (report,) = index.add("long.wav")
    assert report.message == "long.wav is longer than the limit of 240 minutes. Split it."
    with pytest.raises(InputError, match="limit of 5 minutes"):
        index.search(audio="long.wav")


def test_a_tag_in_another_encoding_does_not_fail_the_clip(read, tmp_path, tone):
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(tone(440, 1).astype("<i2").tobytes())
    tag = b"LIST\x1a\0\0\0INFOINAM\x0e\0\0\0Le caf\xe9 song\0\0"
    body = sound.getvalue()[8:36] + tag + sound.getvalue()[36:]
    (path := tmp_path / "a.wav").write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    assert [document.title for document in read(path)[0]] == ["Le caf\ufffd song"]
