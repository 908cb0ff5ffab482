import pytest

from gfmrag.text.relations import joining_words, words_between


@pytest.mark.parametrize(
    ("before", "relation"),
    [
        ("The mill was founded by ", "mill was founded by"),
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
