import pytest

from gfmrag.retrieve.query.description import find_description
from gfmrag.text.words import split_words


def described(text):
    return find_description(text, split_words(text), 1.0)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Who sails the boat with a red flag?", "the boat with a red flag"),
        ("The old windmill: when was it built?", "The old windmill"),
        ("Which club in the Orin League has an eagle on its badge?", "an eagle on its badge"),
        ("What did the man in yellow boots say to Ana Roe?", "the man in yellow boots"),
        ("two cats asleep, one on a chair", "two cats asleep, one on a chair"),
        ("Can you show me a photo of the broken gate?", "the broken gate"),
        ("Do we have any pictures of Ana on a horse?", "a horse"),
    ],
)
def test_the_words_for_what_is_seen_are_found(question, words):
    assert described(question).text == words


@pytest.mark.parametrize(
    "question",
    [
        "When was the lease signed?",
        "Who founded Green Tower Partners?",
        "Why did revenue fall?",
        "?",
    ],
)
def test_other_questions_need_no_picture(question):
    assert described(question) is None


@pytest.mark.parametrize(
    ("question", "is_request"),
    [
        ("show me the picture of Orin Pier", True),
        ("Which slide shows the harbour?", True),
        ("beach photos", True),
        ("Who took the photo of the harbour?", False),
        ("a harbour at night", False),
    ],
)
def test_a_request_for_a_picture_is_told_from_a_question_about_one(question, is_request):
    assert described(question).is_request == is_request
