import pytest

from gfmrag.models.replies import hiding_reasoning, read_json, read_triples
from gfmrag.retrieve.query.model_patterns import read_pattern

TRIPLE = ("Orin", "depth", "40")


@pytest.mark.parametrize(
    "reply",
    [
        '[["Orin", "depth", "40"]]',
        '<think>Maybe [["a", "b", "c"]]?</think>\n[["Orin", "depth", 40]]',
        'Maybe {this}.</think>[["Orin", "depth", "40"]]',
        'Here you are:\n```json\n[["Orin", "depth", "40"],]\n```\nSee [1].',
        'Here are the [head, relation, tail] triples: [["Orin", "depth", "40"]] [["a", "b", "c"]]',
        '[THINK]use [["a", "b", "c"]][/THINK]Entities: ["A", "B", "C"] [["Orin", "depth", "40"]]',
        "[['Orin', 'depth', '40']]",
        '[{"subject": "Orin", "predicate": "depth", "object": "40"}]',
        '[["Orin", "depth", "40"], ["two", "parts"], ["", "no", "head"], [["a"], "b", "c"], null]',
    ],
)
def test_replies_as_models_write_them(reply):
    assert read_triples(read_json(reply, "triples")) == (TRIPLE,)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot extract [] from it.",
        '{"triples": [["a", "b", "c"], ["d"',
        pytest.param("[" * 1500 + "]" * 1500, id="deep"),
        '[["Orin", "depth", "40"], ["Ettrey", "dep',
        '<think>[["Orin", "depth", "40"]]',
        '["just", "words"]',
        "[__import__('os').getcwd()]",
    ],
)
def test_unusable_replies_are_not_taken_for_empty_ones(reply):
    with pytest.raises(ValueError, match=r"JSON|triple"):
        read_triples(read_json(reply, "triples"))


def test_no_triples_is_an_answer_only_when_it_is_the_whole_reply():
    assert read_json("```json\n[]\n```") == []


def test_brackets_inside_strings_do_not_count():
    assert read_json('[["a [", "b", "c }"]]') == [["a [", "b", "c }"]]


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("written", "shown"), [(" <think>hm</think>\n\nIt is <b>.", "It is <b>."), ("<b> a", "<b> a")]
)
def test_a_stream_hides_reasoning_however_it_is_cut(written, shown, size):
    pieces = []
    receive = hiding_reasoning(pieces.append)
    for at in range(0, len(written), size):
        receive(written[at : at + size])
    assert "".join(pieces) == shown


def test_a_pattern_is_its_conditions_or_else_its_targets():
    asked = '"target_triples": [["Orin", "depth", "UNKNOWN 1"]]'
    assert read_pattern(f'{{"condition_triples": [["Orin", "depth", 40]], {asked}}}') == (TRIPLE,)
    assert read_pattern(f'{{"condition_triples": [], {asked}}}') == (
        ("Orin", "depth", "UNKNOWN 1"),
    )
    with pytest.raises(ValueError, match="named anything"):
        read_pattern('[["UNKNOWN 1", "is", "UNKNOWN 2"]]')
