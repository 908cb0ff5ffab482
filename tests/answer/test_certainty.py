"""An answer is sure, doubtful or none, however it was made."""

from dataclasses import replace

import pytest

from gfmrag.cli import result_display
from gfmrag.records import Answer, Claim, Document, Hit

TOWER, PIER = (Hit.of(Document(id_, "text", "", "It is 31 m.", id_), 1) for id_ in ("a", "b"))
WRITTEN = Answer("How tall?", (TOWER, PIER), (), "31 m", ("a",), quotation=False)
QUOTED = replace(WRITTEN, quotation=True, confidence=0.9, calibrated=True)


@pytest.mark.parametrize(
    ("changes", "certainty"),
    [
        ({}, "sure"),
        ({"confidence": 0.66}, "sure"),
        ({"confidence": 0.65}, "doubtful"),
        ({"confidence": 0.4, "certainty": "sure"}, "doubtful"),
        ({"calibrated": False}, "doubtful"),
        ({"hits": (replace(TOWER, outdated=True), PIER)}, "doubtful"),
        ({"hits": (TOWER, replace(PIER, outdated=True))}, "sure"),
        ({"answered": False}, "none"),
    ],
)
def test_a_quotations_certainty_follows_its_fields(changes, certainty):
    answer = replace(QUOTED, **changes)
    assert answer.certainty == answer.to_dict()["certainty"] == certainty


@pytest.mark.parametrize(
    ("verdicts", "certainty"),
    [
        ([True, True], "sure"),
        ([True, False], "doubtful"),
        ([True, None], "doubtful"),
        ([], "doubtful"),
    ],
)
def test_a_models_answer_is_sure_only_if_every_claim_is_supported(verdicts, certainty):
    claims = tuple(Claim("31 m", ("a",), verdict) for verdict in verdicts)
    assert replace(WRITTEN, claims=claims).certainty == certainty


@pytest.mark.parametrize(
    ("answer", "is_doubted"),
    [
        (QUOTED, False),
        (replace(QUOTED, confidence=0.5), True),
        (WRITTEN, True),
        (replace(WRITTEN, claims=(Claim("31 m", ("a",), True),)), False),
        (replace(WRITTEN, answered=False), False),
    ],
)
def test_the_terminal_marks_a_doubtful_answer(answer, is_doubted, capsys):
    result_display.result(answer, as_json=False)
    assert ("Doubtful" in capsys.readouterr().out) == is_doubted


def test_the_reader_is_sure_of_a_plain_cell(example):
    assert example.ask("How tall is Skerrow Light?").certainty == "sure"
