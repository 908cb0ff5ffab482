import pytest

from gfmrag import ChangedError, NotFoundError

PIER, TOWER = "## Orin Pier\n\nIt was built in 1887.", "## Gull Tower\n\nIt is green."


@pytest.fixture
def saved(index, write):
    index.add(write("docs/a.md", f"# Quay\n\n{PIER}\n\n{TOWER}").parent)
    hit = index.search("When was Orin Pier built?").hits[0]
    assert (hit.id, hit.text) == ("docs/a.md#1", "It was built in 1887.")
    return hit


def test_a_reference_follows_its_text_through_edits_and_a_rename(saved, index, write):
    path = write("docs/a.md", f"# Quay\n\n{TOWER}\n\n{PIER}")
    index.add("docs")
    assert index.document(saved.id).document.text == "It is green."
    assert index.document(saved.reference).document.id == "docs/a.md#2"
    assert {fact.document for fact in index.facts_in(saved.reference)} == {"docs/a.md#2"}
    path.rename("docs/b.md")
    index.add("docs")
    assert index.document(saved.reference).document.id == "docs/b.md#2"


def test_it_says_that_its_text_has_changed_though_a_copy_has_not(saved, index, write):
    write("docs/copy.md", f"# Quay\n\n{PIER}\n\n{TOWER}")
    write("docs/a.md", f"# Quay\n\n{PIER.replace('1887', '1901')}\n\n{TOWER}")
    index.add("docs")
    for open_ in (index.document, index.picture, index.page, index.facts_in):
        with pytest.raises(ChangedError, match=r"a\.md#1 has changed or been removed"):
            open_(saved.reference)


def test_an_id_may_look_like_a_reference(index, dataset):
    index.add(dataset({"a@0123456789ab": "Quay\nIt is long."}))
    assert index.document("a@0123456789ab").document.text == "It is long."
    with pytest.raises(NotFoundError):
        index.document("b@0123456789ab")


def test_all_that_a_result_cites_has_a_reference(example):
    question = "How tall is the tallest lighthouse?"
    for result in (example.search(question), example.facts(question)):
        cited = [*result.hits, *result.facts, *result.paths[0].steps]
        for each in cited:
            id_ = getattr(each, "id", None) or each.document
            assert example.document(id_).document.reference == each.reference
    answer = example.ask("Who built Skerrow Light?", min_confidence=0)
    assert answer.citations
    opened = [example.document(reference).document for reference in answer.references]
    assert [(d.id, d.reference) for d in opened] == [
        *zip(answer.citations, answer.references, strict=True)
    ]
