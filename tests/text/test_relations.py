import pytest

from gfmrag.text.relations import following_words, joining_words, words_between


@pytest.mark.parametrize(
    ("before", "relation"),
    [
        ("The mill was founded by ", "mill was founded by"),
        ("It was built by ", "was built by"),
        ("After the war, she moved to the ", "she moved to"),
        ("Marit Halvek started it in ", "started it in"),
        ("It stars Ilse Varn, Osk Dunmere and ", "stars"),
        ("Marit Halvek (1839 – ", ""),
        ("", ""),
        ("Owner: ", "Owner"),
        ("If you forget the ", ""),
        ("It was not built by ", ""),
        ("Tap it, or the ", ""),
        ("result = call_", ""),
    ],
)
def test_only_a_phrase_that_reads_as_a_relation_is_one(before, relation):
    assert joining_words(before) == relation


@pytest.mark.parametrize(
    ("gap", "relation"),
    [(" reports to ", "reports to"), (" and the ", ""), (" or ", ""), (" left; we then met ", "")],
)
def test_two_names_are_related_by_the_phrase_between_them(gap, relation):
    assert words_between(gap) == relation


def test_following_words():
    assert following_words(" started it in Quillon, alone.") == "started it in"
