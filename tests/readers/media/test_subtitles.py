import pytest

from gfmrag import InputError


def test_sentences_are_whole_and_have_their_speakers(read, write):
    text = """WEBVTT

NOTE not shown

01:02.000 --> 01:04.000
<v Ana Roe>The ferry leaves

01:04.000 --> 01:06.000
<v Ana Roe>at <i>seven</i>.</v>

01:06.000 --> 01:08.000
<v.loud Ben>Take <5 crates, or >9 --> we sink.
"""
    (document,), _ = read(write("a.vtt", text))
    assert document.text == (
        "Ana Roe: The ferry leaves at seven.\n\nBen: Take <5 crates, or >9 --> we sink."
    )
    assert (document.place, document.speakers) == ("1:02", ("Ana Roe", "Ben"))


def test_each_passage_is_cited_by_its_own_time(read, write):
    cues = (f"{n}\n00:{n:02}:00,000 --> 00:{n:02}:05,000\nBoat {n} is in.\n" for n in range(1, 60))
    documents, _ = read(write("a.srt", "".join(cues)))
    assert len(documents) > 1
    assert all(each.place == f"{each.text.split()[1]}:00" for each in documents)
    assert documents[0].text.startswith("Boat 1 is in.\n\nBoat 2")


def test_other_text_is_refused(read, write):
    with pytest.raises(InputError, match="not in the SubRip"):
        read(write("a.srt", "The ferry leaves."))
