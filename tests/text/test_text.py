import pytest

from gfmrag.text import names
from gfmrag.text.sentences import MAX_SENTENCE_CHARACTERS, split_sentences
from gfmrag.text.words import name_key, name_keys, split_words


def key(name):
    return name_key(split_words(name))


def runs(finder, text):
    words = split_words(text)
    return [text[words[a].start : words[b - 1].end] for a, b in finder(text, words)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("St. Anne's", "st anne"),
        ("José Martí", "JOSE MARTI"),
        ("Jose\u0301", "José"),
        ("The Orin Pier", "Orin pier"),
        ("Москва", "МОСКВА"),
        ("Ｏｒｉｎ", "Orin"),
        ("47,850", "47850"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert key(one) == key(other)


def test_different_names_in_any_script_stay_apart():
    spellings = [
        "C",
        "C++",
        "C#",
        "北京",
        "南京",
        "京北",
        "Москва",
        "Минск",
        "मीर",
        "मोर",
        "أحمد",
        "서울",
    ]
    spellings += ["Orin Pier", "Pier Orin", "мой", "мои"]
    assert len({key(name) for name in spellings}) == len(spellings)


def test_every_run_of_a_question_gets_the_key_of_that_name():
    assert name_keys(split_words("who built orin pier then"))[2, 4] == key("Orin Pier")


@pytest.mark.parametrize(("one", "other"), [("founded", "founding"), ("заводы", "заводов")])
def test_inflections_share_a_term(one, other):
    assert split_words(one)[0].term == split_words(other)[0].term != 0


def test_unspaced_scripts_are_searched_by_pairs_of_characters():
    terms = {word.term for word in split_words("我住在北京市")}
    assert split_words("北京")[0].term in terms
    assert split_words("京北")[0].term not in terms


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. J. Hale saw St. Anne.", "It cost 3.5 crowns!", "Why?"],
        ["He said “Go.”", "She went."],
        ["Он ушёл.", "Она осталась."],
        ["A line that is long enough to have been wrapped by its\nAuthor goes on.", "The end."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[a:b] for a, b in split_sentences(text)] == sentences


def test_sentences_end_without_spaces_and_at_list_items():
    text = "他走了。她留下了。\n- one\n- two"
    assert [text[a:b] for a, b in split_sentences(text)] == [
        "他走了。",
        "她留下了。",
        "- one",
        "- two",
    ]


@pytest.mark.parametrize("text", ["word " * 2000, "x" * 5000, "字" * 5000])
def test_endless_text_is_cut_and_nothing_is_lost(text):
    pieces = [text[a:b] for a, b in split_sentences(text)]
    assert max(map(len, pieces)) <= MAX_SENTENCE_CHARACTERS + 1
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_names_by_capitals():
    text = "In May 1887, J. R. Hale met Ludwig van Beethoven of the choir, at Halvek & Daughters."
    assert runs(names.capitalised_runs, text) == [
        "J. R. Hale",
        "Ludwig van Beethoven",
        "Halvek & Daughters",
    ]
    assert runs(names.value_runs, text) == ["May 1887"]


def test_names_without_capitals():
    assert runs(names.marked_runs, "他写了《红楼梦》，在トヨタ工作") == ["红楼梦", "トヨタ"]


def test_a_power_or_a_fraction_is_no_part_of_the_number_before_it():
    assert [word.folded for word in split_words("10⁶ 1½ m²")] == ["10", "6", "1", "1⁄2", "m2"]
