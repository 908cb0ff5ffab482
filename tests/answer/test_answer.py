import json
import shutil

import pytest
from PIL import Image

from gfmrag import AnswerOptions, ChatModel, Index, InputError, ModelCallError, UsageError
from gfmrag.answer.context import NO_ANSWER, Context
from gfmrag.answer.drawing import draw_table
from gfmrag.models.chat import Picture, estimate_tokens
from gfmrag.records import Document, Table
from scripted import good_reply, pictures, said

LIGHT = "What colour is the tower of the lighthouse kept by the founder of Sable Ropeworks?"
PIER = "Who founded the firm that built Orin Pier?"


@pytest.fixture
def example(example_folder):
    """A copy, so that each test starts with no cached replies."""
    with Index(shutil.copytree(example_folder, "copy")) as index:
        yield index


def script(server, **replies):
    """Give the prompts that have these words these replies."""
    server.reply = lambda request: (
        next((reply for word, reply in replies.items() if word in said(request)), None)
        or good_reply(request)
    )


def test_the_answer_streams_and_cites_what_the_prompt_numbered(example, model, server):
    pieces = []
    answer = example.ask(LIGHT, model=model, on_text=pieces.append)
    assert len(pieces) > 5
    assert "".join(pieces) == answer.answer == "It is green [2], as [1] shows."
    assert answer.citations == (answer.hits[1].id, answer.hits[0].id)
    assert (answer.quotation, answer.answered, answer.notes, len(answer.hits)) == (
        False,
        True,
        (),
        5,
    )

    prompt = said(server.requests[-1])
    assert all(f"[{n}] {hit.title}\n{hit.text}" in prompt for n, hit in enumerate(answer.hits, 1))
    firm = [hit.title for hit in answer.hits].index("Sable Ropeworks") + 1
    assert f'- Sable Ropeworks | was founded by | Ilse Varn [{firm}]: "It was founded by' in prompt
    assert len(pictures(server.requests[-1])) == 2

    calls = len(server.requests)
    assert example.ask(LIGHT, model=model) == answer
    assert len(server.requests) == calls


def test_the_models_pattern_is_the_one_that_is_matched(example, model):
    result = example.search("who looks after it?", model=model)
    assert (result.pattern, result.notes) == ((("Skerrow Light", "keeper", "UNKNOWN 1"),), ())

    def score(found):
        return next(hit.score for hit in found.hits if hit.kind == "table")

    assert score(example.search(result.question, 99, model=model)) != score(
        example.search(result.question, 99)
    )


def test_rules_take_over_from_unreadable_replies_and_the_result_says_so(example, model, server):
    script(server, Rewrite="No idea.", Decide="2 or 5")
    answer = example.ask(LIGHT, model=model, options=AnswerOptions(visual_budget="model"))
    assert ["rules parsed" in answer.notes[0], "the rule set it" in answer.notes[1]] == [True, True]
    assert answer.hits[:4] == example.search(LIGHT).hits[:4]


@pytest.mark.parametrize(
    ("question", "budget", "shown"),
    [
        (PIER, "rule", 0),
        ("a black tower", "rule", 5),
        (LIGHT, 0, 0),
        (LIGHT, 1, 1),
        (LIGHT, "model", 0),
    ],
)
def test_the_visual_budget_caps_the_pictures(question, budget, shown, example, model, server):
    script(server, Decide="<think>2?</think>0")
    answer = example.ask(question, model=model, options=AnswerOptions(visual_budget=budget))
    assert (
        len(pictures(server.requests[-1])) == sum(h.kind == "image" for h in answer.hits) == shown
    )
    assert len(answer.hits) == 5


@pytest.mark.parametrize(
    ("reply", "cited", "note"),
    [
        (NO_ANSWER, 0, None),
        ("<think>[3]</think>Marit [1, 2].", 2, None),
        ("Marit [1][99].", 1, "cites [99]"),
        ("Marit [3-5] and 【1】.", 4, None),
        (f"Marit [2]. As for the year: {NO_ANSWER}", 1, None),
        ("The evidence does not answer the question.", 0, None),
    ],
)
def test_citations_and_abstention(reply, cited, note, example, model, server):
    script(server, numbered=reply)
    answer = example.ask(PIER, model=model)
    assert (len(answer.citations), answer.answered) == (cited, cited > 0)
    assert [note in each for each in answer.notes] == ([True] if note else [])


def test_an_answer_that_cites_nothing_has_no_citations_and_says_so(example, model, server):
    script(server, numbered="Marit.")
    answer = example.ask(PIER, model=model)
    assert (answer.answer, answer.answered, answer.citations) == ("Marit.", True, ())
    assert answer.notes == (
        "The model cited none of the evidence, so the answer has no citations.",
    )


@pytest.mark.parametrize("reply", ["cut", "It is [1] gr<break>"])
def test_a_cut_off_answer_is_marked_and_not_cached(reply, example, model, server):
    script(server, numbered=reply)
    assert "cut off" in example.ask(PIER, model=model).notes[0]
    script(server)
    assert example.ask(PIER, model=model).answer == "It is green [2], as [1] shows."


def test_no_answer_is_an_error_not_an_empty_one(example, model, server):
    script(server, numbered=500)
    with pytest.raises(ModelCallError, match="HTTP 500"):
        example.ask(PIER, model=model)


@pytest.mark.parametrize(
    ("verdict", "chosen"), [('{"choice": "B"}', "Without"), ("A.", "With"), ("a tie", "With")]
)
def test_path_selection(verdict, chosen, example, model, server):
    script(server, specifically=verdict, chain="With [1]", numbered="Without [1]")
    answer = example.ask(PIER, model=model, options=AnswerOptions(path="select"))
    assert answer.answer == f"{chosen} [1]"
    assert ("no verdict" in answer.notes[0]) == (verdict == "a tie")


def test_a_cap_during_path_selection_keeps_the_first_answer(example, server):
    model = ChatModel("scripted", base_url=server.url, max_calls=3)  # pattern, wordings, answer
    answer = example.ask(PIER, model=model, options=AnswerOptions(path="select"))
    assert (answer.answer[:11], "cap" in answer.notes[0]) == ("It is green", True)


def test_tables_can_be_drawn(example, model, server):
    example.ask(
        LIGHT, model=model, options=AnswerOptions(tables="pictures", visual_budget=0, path="omit")
    )
    (drawn,) = pictures(server.requests[-1])
    assert drawn.width > 300
    assert "Runa Oake" not in said(server.requests[-1])


@pytest.mark.parametrize(
    ("rows", "why"), [((("x",),) * 500, "too large"), ((("\U00013000",),), "font lacks")]
)
def test_a_table_that_would_not_be_legible_is_not_drawn(rows, why):
    with pytest.raises(ValueError, match=why):
        draw_table("T", Table("", ("A",), rows), 1024)


@pytest.mark.parametrize("budget", [320, 450, 900, 3000])
def test_the_prompt_fits_its_budget_and_keeps_what_matters(budget, tmp_path):
    table = Table("", ("Lake", "Depth"), tuple((f"Mere{n}", str(n)) for n in range(900)))
    Image.new("RGB", (600, 600)).save("p.png")
    documents = [
        Document("a", "table", "Lakes", table.text, "s", tables=(table,)),
        Document("b", "text", "长", "很长的句子。" * 900, "s"),
        Document("c", "image", "Map", "A map.", "s", pictures=("p.png",)),
        Document("d", "image", "Gone", "Lost.", "s", pictures=("gone.png",)),
    ]
    context = Context(
        "How deep is Mere700?", None, documents, 5, AnswerOptions(context_tokens=budget), 1024
    )
    prompt = context.prompt(None)
    text = "".join(part for part in prompt.parts if isinstance(part, str))
    assert 0.8 * budget < estimate_tokens(*prompt.parts) <= budget
    assert all(kept in text for kept in ("Columns: Lake | Depth", "Row: Mere700 | 700", "A map."))
    assert len(prompt.pictures) == (budget >= 900)
    assert context.notes[-1].startswith("[4] was given as text only")


def test_a_budget_too_small_for_the_question_is_refused():
    image = Picture.of(Image.new("RGB", (900, 900)), 1024)
    with pytest.raises(UsageError, match="needs at least"):
        Context("Why?", image, [], 0, AnswerOptions(context_tokens=500), 1024).prompt(None)


def test_a_picture_with_the_question_is_searched_for_and_shown(run, example, server):
    Image.new("RGB", (40, 30), "blue").save("q.png")
    script(server, Name="A short blue tower on a reef.")
    command = (
        "ask",
        "Which is this?",
        "--image",
        "q.png",
        "--index",
        "copy",
        "--base-url",
        server.url,
    )
    answer = json.loads(run(*command, "--json")[1])
    assert (answer["question"], answer["hits"][0]["title"]) == (
        "Which is this?",
        "Fulmar Point Light",
    )
    assert pictures(server.requests[-1])[-1].size == (40, 30)
    status, out, _ = run(*command)
    assert status == 0
    assert (
        "Answer\nIt is green [2], as [1] shows.\n\nSources\n  [1] Fulmar Point Light: data/" in out
    )


def test_mistakes_are_caught_before_any_call(example, server, write):
    model = ChatModel("scripted", base_url=server.url)
    with pytest.raises(UsageError, match="needs a model"):
        example.ask(PIER, options=AnswerOptions(tables="pictures"))
    with pytest.raises(InputError, match="Cannot read the picture"):
        example.ask(PIER, model=model, image=write("q.png", "text"))
    with pytest.raises(UsageError, match="Choose text or pictures"):
        AnswerOptions(tables="html")
    assert server.requests == []


def test_the_prompt_fits_the_context_that_the_server_has(index, write, model, server):
    index.add(write("a.md", " ".join(f"Pier {n} was built in {1800 + n}." for n in range(900))))
    server.pages["/api/ps"] = {"models": [{"model": "scripted", "context_length": 1_000}]}
    index.ask("When was the pier built?", 10, model=model, options=AnswerOptions(answer_tokens=1))
    assert 2_000 < len(said(server.requests[-1])) <= 3_000
