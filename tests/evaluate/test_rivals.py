"""The simple searches that the recall benchmark compares with."""

import pytest

from gfmrag.records import Document, Question

pytest.importorskip("bm25s")

from benchmarks.recall import bm25, bm25_with_titles, pictures_alone

TEXTS = {
    "Salt of the Sea (film)": "It was directed by Ana Roe, and is about a harbour.",
    "Harbour": "Ships lie there.",
    "Ana Roe": "She comes from Ettrey.",
    "Sea salt": "Sea salt is born of the sea, said a director.",
    "": "Nothing is known.",
}
DOCUMENTS = [Document(title, "text", title, text, "set") for title, text in TEXTS.items()]


def test_titles_lead_from_the_question_to_a_document_that_shares_no_word_with_it():
    question = "Where was the director of Salt Of The Sea born?"
    plain, followed = (
        [hit.id for hit in search(DOCUMENTS)(question).hits] for search in (bm25, bm25_with_titles)
    )
    assert plain[:3] == ["Sea salt", "Salt of the Sea (film)", "Harbour"]
    assert followed[:3] == ["Salt of the Sea (film)", "Sea salt", "Ana Roe"]


def test_pictures_are_searched_alone_only_if_all_gold_documents_are_pictures():
    documents = [*DOCUMENTS, Document("pan", "image", "A pan", "It holds salt.", "set")]

    def recall(*gold):
        return pictures_alone(documents, [Question(text="sea salt", supporting=gold)])

    assert (recall("pan"), recall("pan", "Sea salt"), recall()) == ("100.0 / 100.0", None, None)
