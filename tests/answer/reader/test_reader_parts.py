import numpy as np
import pytest

from gfmrag.answer.reader.asked import read_asked
from gfmrag.answer.reader.head import EXTENT, choose_run
from gfmrag.answer.reader.sides import sides_of
from gfmrag.models.word_table import word_table
from gfmrag.retrieve.query.parsing import parse_question
from gfmrag.text.discourse import speakers
from gfmrag.text.sentences import split_sentences


@pytest.mark.parametrize(
    ("question", "sides"),
    [
        (
            "Is Orin Pier older than Tessaly Pier?",
            ["When was Orin Pier?", "When was Tessaly Pier?"],
        ),
        (
            "Which pier was built first, 2nd Avenue Pier or The Long Walk?",
            ["When was 2nd Avenue Pier built?", "When was The Long Walk built?"],
        ),
        (
            "Which firm has more ships, Halvek or Corvane?",
            ["Halvek has how many ships?", "Corvane has how many ships?"],
        ),
        ("Was it lit in 1878 or 1891?", ["Was it lit in 1878?", "Was it lit in 1891?"]),
        ("Where did Marit Halvek and Petra Lunde meet?", []),
        ("Who built Halvek & Daughters or paid for it?", []),
    ],
)
def test_sides(question, sides, example):
    with example._engine.view() as view:
        assert sides_of(read_asked(parse_question(question, view.graph, word_table()))) == sides


def test_hops_to_one_statement_add_up_and_a_likely_neighbour_joins():
    def sentence(number, span):
        return number, True, span, span + 1, 100 * span, 100 * span + 99

    extents = np.array([sentence(0, 1), sentence(0, 1), sentence(1, 2), sentence(2, 9)], EXTENT)
    chosen, chance = choose_run(np.log([3, 2, 1, 4]), extents)
    assert (chosen, chance) == ([0, 2], pytest.approx(6 / 11))
    extents["is_prose"] = False
    assert choose_run(np.log([3, 2, 1, 4]), extents)[0] == [0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "So I left.\n\nAda: Why?\n\n[09:14] Bo Li: I was cold. Very.",
            ["Cy", "Ada", "Bo Li", "Bo Li"],
        ),
        ("**Ada:** I agree.\n\nBo (guest): You would.", ["Ada", "Bo"]),
        ("Period: March.\n\nOwner: The port.", ["", ""]),
        ("Note: you must sign.\n\nWarning: you may fall.", ["", ""]),
    ],
)
def test_speakers(text, names):
    before = "Cy: It rained." if "Cy" in names else ""
    found = speakers("", text, list(split_sentences(text)), lambda: before)
    assert [name for name, _ in found] == names
