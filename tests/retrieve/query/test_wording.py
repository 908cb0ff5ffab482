"""Search must hold up under the ways in which people really write."""

from random import Random

import numpy as np
import pytest

from gfmrag.models.word_table import word_table
from gfmrag.retrieve.query.intent import englishness
from gfmrag.retrieve.query.spelling import one_edit_from
from gfmrag.retrieve.searcher import Request, Searcher
from gfmrag.text.words import split_words
from gfmrag.train.wording import with_typo

CORPUS = {
    "pier": "Quillon Pier\nIt was built by Halvek Ironworks.",
    "firm": "Halvek Ironworks\nIt was founded by Marta Halvek.",
    "other": "Halvec\nA village with a mill and a school.",
    "tr": "\nKütüphanelerimizden ödünç alınan kitaplar iade edilir.",
    "vi-1": "\nBà bán cá ở chợ.",
    "vi-2": "\nBa bàn cà ở chỗ.",
    "name": "\nJosé keeps bees.",
    "cream": "\nThe crème is no crime.",
    "year": "\nTurnover rose in 2021.",
    "film": "Mask (film)\nA drama about a boy.",
    "novel": "Mask (novel)\nA story about a boy.",
}


@pytest.fixture
def search(index, dataset):
    index.add(dataset(CORPUS))
    return index.search


@pytest.fixture
def prepared(search, store, encoder):
    with store.read() as view:
        searcher = Searcher(view, lambda: encoder)
        yield lambda text: (searcher.prepare(Request(text)), view)


@pytest.mark.parametrize("typed", ["Qulilon", "Quilon", "Quillonn", "Quillom"])
def test_a_typo_is_mended_and_reported(search, typed):
    result = search(f"Who built {typed} Pier?")
    assert result.question == f"Who built {typed} Pier?"
    assert result.notes == (f'Read "{typed}" as "Quillon".',)
    assert result.hits == search("Who built Quillon Pier?").hits


def test_the_other_words_decide_between_two_spellings(search):
    assert search("Who founded Halvex Ironworks?").notes == ('Read "Halvex" as "Halvek".',)
    assert search("Has Halvex a mill?").notes == ('Read "Halvex" as "Halvec".',)


@pytest.mark.parametrize(
    "question",
    [
        "Is there a pill, or a tier?",
        "Who makes creme?",
        "What is WASM?",
        "Who is Thea?",
        "Wo wohnt Martu denn?",
    ],
)
def test_what_may_be_meant_as_it_is_written_is_left_alone(search, question):
    assert search(question).notes == ()


def test_a_code_is_not_taken_for_its_number(prepared):
    assert prepared("Q2021")[0].question.terms.tolist() == [-1]


def test_a_step_keeps_the_bracket_of_its_name(search):
    assert search("What is Mask (film)?").paths[0].steps[0].from_ in ("Mask", "Mask (film)")


@pytest.mark.parametrize("seed", range(30))
def test_every_typo_can_be_undone(seed):
    word = Random(seed).choice(["harbour", "пристань", "λιμανι"])
    typed = with_typo(word, Random(seed))
    assert typed == word or word in one_edit_from(typed)


@pytest.mark.parametrize(
    ("question", "wanted"),
    [
        ("kütüphanede", "tr"),
        ("bán cá", "vi-1"),
        ("bàn cà", "vi-2"),
        ("jose", "name"),
        ("FY2021", "year"),
    ],
)
def test_keywords_match_by_root_and_accents_tell_short_words_apart(prepared, question, wanted):
    found, view = prepared(question)
    assert [view.ids()[n] for n in np.flatnonzero(found.flat.lexical > 0.5)] == [wanted]


def test_a_qualifier_names_one_namesake_only(prepared):
    found, view = prepared("Who made Mask (film)?")
    described = {
        found.question.spelling(name.first, name.stop): [
            view.ids()[n] for n in view.graph.macro.described_in[name.entity]
        ]
        for name in found.question.names
    }
    assert described == {"Mask (film": ["film"], "Mask": ["film", "novel"]}


@pytest.mark.parametrize(
    ("question", "is_english"),
    [
        ("When did the director of Aldri Annet Enn Bråk die?", True),
        ("annual revenue 2021", True),
        ("Wie viele Brücken führen über den Fluss?", False),
        ("¿Quién construyó el puente sobre el río?", False),
        ("Кто построил мост?", False),
    ],
)
def test_english_is_told_from_other_languages(question, is_english):
    assert (englishness(split_words(question), word_table()) > 0.5) == is_english


def test_only_the_english_encoder_is_distrusted(prepared, example):
    assert prepared("Кто построил мост?")[0].flat.trust == 1
    with example._engine.searcher() as searcher:
        assert searcher.prepare(Request("Кто построил мост?")).flat.trust < 0.5
