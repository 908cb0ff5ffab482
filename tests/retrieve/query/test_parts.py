import pytest

from gfmrag.retrieve.query.parts import question_parts

PIER, LIGHT = "Who built Orin Pier", "who keeps Skerrow Light?"


@pytest.mark.parametrize(
    ("question", "parts"),
    [
        (f"{PIER} and {LIGHT}", [PIER, LIGHT]),
        (f"{PIER}, and also {LIGHT}", [PIER, LIGHT]),
        (f"{PIER}; {LIGHT}", [PIER, LIGHT]),
        (f"{PIER}? Is its deck wooden?", [f"{PIER}?", "Is its deck wooden? (Orin Pier)"]),
        (
            "Who laid its deck and who sells tickets? (Orin Pier)",
            ["Who laid its deck (Orin Pier)", "who sells tickets? (Orin Pier)"],
        ),
        (f"{PIER} and Kell Bridge?", []),
        (f"{PIER} and when?", []),
        ("Where is the firm of Ana Roe, who built Orin Pier?", []),
        ("Where is the man who built Orin Pier and who keeps Skerrow Light?", []),
        (f"{PIER}? " * 5, []),
    ],
)
def test_only_whole_questions_are_parts(question, parts):
    assert question_parts(question) == parts


def test_each_part_gets_its_evidence(example):
    question = f"{PIER}, and who founded Sable Ropeworks?"
    found = {hit.source.split("/")[-1] for hit in example.search(question, 3).hits}
    assert {"orin-pier.md", "sable-ropeworks.md"} <= found
