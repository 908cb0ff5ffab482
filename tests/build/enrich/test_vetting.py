"""The replies have the faults of those that SmolLM2-1.7B and SmolVLM gave."""

import json

import pytest
from PIL import Image

from gfmrag.build.enrich.prompts import passage_task, picture_facts_task
from gfmrag.models.chat import Picture

BOARD = "Orin Ferry Board"
PASSAGE = "It ran the boats of Lake Orin from 1933 to 1948, and hired The Who."


def read(entities=(), triples=(), title=BOARD, passage=PASSAGE):
    return passage_task(title, passage).read(json.dumps({"entities": entities, "triples": triples}))


def seen(triples):
    task = picture_facts_task(Picture.of(Image.new("RGB", (8, 8)), 8), "IMG 2041")
    return task.read(json.dumps(triples)).seen


@pytest.mark.parametrize(
    ("tail", "is_kept"),
    [
        ("Ana Roe", False),
        ("1931", False),
        ("Lake Tessaly", False),
        ("steam railways", False),
        ("she", False),
        ("1933-1948", True),
        ("lake orin", True),
        ("passenger boat", True),
        ("The Who", True),
    ],
)
def test_only_what_the_passage_mentions_is_kept(tail, is_kept):
    reading = read([BOARD, tail], [[BOARD, "linked to", tail], [tail, "linked to", BOARD]])
    assert (reading.names[1:], len(reading.triples)) == ((tail,) * is_kept, 2 * is_kept)


@pytest.mark.parametrize(
    ("passage", "triple"),
    [
        ("Ana Roe built Kell Bridge.", ("Kell Bridge", "designed by", "Ana Roe")),
        ("Варшава — столица Польши.", ("Варшава", "столица", "Польша")),
        ("北京是中国的首都。", ("北京", "首都", "中国")),
    ],
)
def test_a_passage_may_have_the_examples_names_or_any_script(passage, triple):
    assert read(triples=[triple], title="", passage=passage).triples == (triple,)


def test_repeats_and_loops_are_dropped():
    triples = [[BOARD, "closed", "1948"], [BOARD, "Closed", "1948"], [BOARD, "is", BOARD]]
    assert read(triples=triples).triples == ((BOARD, "closed", "1948"),)


def test_the_form_of_a_picture_fact_is_no_fact():
    own = ("boat", "has colour", "brown")
    assert seen([["the object", "has colour", "its colour"], ["knife", "knife", "red"], own]) == (
        own,
    )


def test_a_run_through_the_colours_is_no_fact():
    colours = "brown", "blue", "red", "yellow", "black", "white"
    run = [["boat", "has colour", colour] for colour in colours]
    assert seen(run) == ()
    assert (len(seen(run[:3])), len(seen([*run, ["boat", "is on", "trailer"]]))) == (3, 7)
