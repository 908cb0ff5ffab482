import pytest

from gfmrag.models.replies import hiding_reasoning, read_json, read_triples, without_reasoning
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


@pytest.mark.parametrize("reasoning", ["", "<think>\nIt says <think>.\n</think>\n\n"])
@pytest.mark.parametrize(
    "said",
    [
        "Notes go in <think> tags [1].",
        "Notes end with </think>, it says [1].",
        "They go between `<think>` and `</think>` [1].",
        "It has <think>a note</think>Then more.",
        "In [THINK] and [/THINK], or <thinking>.",
        '[["log", "ends with", "</think>"], ["log", "starts with", "<think>"]]',
    ],
)
def test_a_tag_within_a_reply_is_kept(said, reasoning):
    assert without_reasoning(reasoning + said) == said


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("<think> and </think> [1].", "<think> and </think> [1]."),
        ("```\n</think>\n```", "```\n</think>\n```"),
        ("<think>\nIt has </think> in it.\n</think>\n\n<think> [1].", "<think> [1]."),
    ],
)
def test_a_tag_of_the_prompt_is_reasoning_only_on_a_line_of_its_own(written, said, size):
    prompt, pieces = "Notes go between <think> and </think>.", []
    receive = hiding_reasoning(pieces.append, prompt)
    for at in range(0, len(written), size):
        receive(written[at : at + size])
    assert "".join(pieces) == without_reasoning(written, prompt) == said
