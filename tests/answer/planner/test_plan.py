import json

import pytest

from gfmrag import Filter, InputError, UsageError
from gfmrag.engine.plans import open_router
from scripted import pictures

PIER = "Who founded the firm that built Orin Pier?"
INTENT = {"need": "the builder's founder", "referent": "Orin Pier", "constraints": ["a name"]}


@pytest.fixture
def script(server, model, request):
    """Have the model make these moves in turn, and then the last one for ever."""
    model.name = request.node.name  # the example's index keeps replies from test to test

    def play(*moves):
        def reply(request):
            move = moves[min(len(request["messages"]) // 2, len(moves) - 1)]
            return move if isinstance(move, str) else json.dumps(move)

        server.reply = reply
        return model

    return play


def unit_with(index, name):
    return next(unit for unit in index.map().units if any(name in id_ for id_ in unit.members))


def test_a_model_routes_searches_again_and_cites(example, script, server):
    pier, firm = unit_with(example, "orin-pier"), unit_with(example, "firms/halvek")
    model = script(
        INTENT,
        {"unit": pier.id, "query": "Orin Pier built by"},
        {"summary": "Halvek built it.", "answer": "", "unit": firm.id, "query": "Halvek forge"},
        {"summary": "Marit began it.", "answer": "Marit Halvek [2]", "unit": 0, "query": ""},
    )
    answer = example.ask_planned(PIER, 1, model=model)
    plan = answer.trajectory
    assert [hit.title for hit in answer.hits] == ["Orin Pier", "Halvek & Daughters"]
    assert (answer.answer, answer.citations) == ("Marit Halvek [2]", (answer.hits[1].id,))
    assert (plan.intent.constraints, plan.fallback, answer.notes) == ("a name", "", ())
    assert [(step.unit, step.summary) for step in plan.steps] == [
        (pier.id, "Halvek built it."),
        (firm.id, "Marit began it."),
    ]
    dialogue = [text for turn in plan.turns for text in (turn.shown, turn.written)]
    assert [message["content"] for message in server.requests[-1]["messages"]] == dialogue[:-1]
    assert f"{pier.id}. {pier.title}: " in plan.turns[1].shown
    assert "[2] Halvek & Daughters: " in plan.turns[3].shown


def test_a_picture_names_the_referent_and_the_query_is_grounded_in_it(
    example, script, server, root
):
    lights = unit_with(example, "Skerrow_Light")
    intent = {"need": "its bands", "referent": "Skerrow", "constraints": "a colour"}
    model = script(intent, {"unit": lights.id, "query": "this tower"}, {"answer": ""})
    image = root / "data/example/pictures/Skerrow_Light.png"
    answer = example.ask_planned("What is on this tower?", 20, model=model, image=image)
    assert answer.trajectory.steps[0].query == "Skerrow this tower"
    assert answer.trajectory.steps[0].unit == lights.id
    assert {hit.id for hit in answer.hits[:4]} < set(lights.members) < {h.id for h in answer.hits}
    assert "Skerrow" in answer.hits[0].title
    assert [len(pictures(request)) for request in server.requests] == [1, 1, 1]
    assert (answer.answered, answer.trajectory.image) == (False, str(image))


@pytest.mark.parametrize("good_moves", [0, 1, 2])
@pytest.mark.parametrize(
    "nonsense", ["Bananas!", '{"unit": "the third", "query": "x", "need": ""}']
)
def test_nonsense_ends_in_a_global_search_that_says_so(example, script, good_moves, nonsense):
    moves = [INTENT, {"unit": 0, "query": "Orin Pier"}][:good_moves]
    answer = example.ask_planned(PIER, model=script(*moves, nonsense))
    plain = example.ask(PIER)
    assert (answer.hits, answer.answer, answer.quotation) == (plain.hits, plain.answer, True)
    assert "a global search was made instead" in answer.notes[0]
    assert answer.trajectory.fallback
    assert answer.trajectory.steps[-1].unit is None


def test_a_planner_that_never_answers_is_stopped(example, script):
    model = script(INTENT, {"summary": "More.", "unit": 0, "query": "Orin Pier"})
    plan = example.ask_planned(PIER, 2, model=model, searches=2).trajectory
    first, second, last_resort = plan.steps
    assert set(first.hits).isdisjoint(second.hits)
    assert (last_resort.query, bool(plan.fallback)) == (PIER, True)


def test_a_wrong_or_barren_unit_widens_the_search(example, script):
    lights = unit_with(example, "Skerrow_Light").id
    moves = {"unit": 99, "query": "Orin Pier"}, {"unit": lights, "query": "hawsers"}
    answer = example.ask_planned(PIER, 1, model=script(INTENT, *moves, {"answer": "Nobody"}))
    wrong, barren = answer.trajectory.steps
    assert (wrong.unit, barren.unit, answer.hits[1].title) == (None, None, "Sable Ropeworks")
    assert "unit 99 was not offered" in wrong.note
    assert f"unit {lights} had nothing new" in barren.note
    assert answer.notes == ("The planner cited none of the evidence.",)


def test_a_sync_during_a_plan_does_not_send_it_to_another_unit(index, write, script, server):
    index.add(write("a.txt", "Herons wade."))
    model = script(INTENT, {"unit": 1, "query": "Orin Pier"}, {"answer": "Halvek [1]"})
    reply = server.reply

    def syncing(request):
        if len(request["messages"]) == 3:
            index.add(write("b.txt", "Orin Pier was built by Halvek."))
        return reply(request)

    server.reply = syncing
    answer = index.ask_planned(PIER, 1, model=model)
    assert "the index changed" in answer.trajectory.steps[0].note
    assert answer.hits[0].source == "b.txt"


def test_with_no_model_the_rules_follow_names_and_quote(example):
    answer = example.ask_planned(PIER, 1)
    assert (answer.trajectory.planner, answer.trajectory.intent.referent) == ("rules", "Orin Pier")
    assert "Marit Halvek" in answer.answer
    followed = answer.trajectory.steps[1]
    assert followed.query.startswith("Halvek & Daughters")
    assert followed.hits == ("data/example/firms/halvek.md#1",)
    found = [id_ for step in answer.trajectory.steps for id_ in step.hits]
    assert sorted(found) == sorted(hit.id for hit in answer.hits)


def test_the_graph_leads_a_search_out_of_its_unit(example):
    question = "What bands has the light that the founder of Sable Ropeworks keeps?"
    answer, plain = example.ask_planned(question, 3, searches=1), example.search(question, 3)
    assert answer.trajectory.steps[0].unit
    assert {hit.id for hit in answer.hits} == {hit.id for hit in plain.hits}
    assert len({unit_with(example, hit.id).id for hit in answer.hits}) > 1


def test_the_unit_settles_what_the_query_leaves_open(example):
    router = open_router(example._engine)
    offer = router.offer("pier")
    for name in ("orin-pier", "brannock-pier", "tessaly-pier"):
        (hit,) = router.search("pier", unit_with(example, name).id, offer, 1, ()).hits
        assert name in hit.id


def test_a_query_that_strays_does_not_lose_the_questions_own_hits(example, script):
    intent = {"need": "its founder", "referent": ""}
    model = script(intent, {"unit": 0, "query": "Tessaly Pier"}, {"answer": ""})
    answer = example.ask_planned("Who founded Sable Ropeworks?", 2, model=model)
    assert [hit.title for hit in answer.hits] == ["Tessaly Pier", "Sable Ropeworks"]
    assert all("Who founded Sable Ropeworks?" in turn.shown for turn in answer.trajectory.turns)


def test_one_shared_word_does_not_name_the_referent(example, script):
    model = script(INTENT, {"unit": 0, "query": "who built the pier"}, {"answer": ""})
    (step,) = example.ask_planned(PIER, model=model).trajectory.steps
    assert step.query == "Orin Pier who built the pier"


@pytest.mark.parametrize(
    ("said", "query", "searches"),
    [
        ("Marit Halvek", "Orin Pier", 1),
        ("Marit Halvek [1]", "forge", 1),
        ("Marit Halvek", "forge", 2),
    ],
)
def test_an_answer_with_a_query_goes_on_only_if_uncited_and_is_not_lost(
    example, script, said, query, searches
):
    both = {"answer": said, "unit": 0, "query": query}
    model = script(INTENT, {"unit": 0, "query": "Orin Pier"}, both, {"answer": ""})
    answer = example.ask_planned(PIER, 3, model=model)
    assert (answer.answer, answer.answered, len(answer.trajectory.steps)) == (said, True, searches)
    assert any("before a search" in note for note in answer.notes) == (searches == 2)


def test_an_uncited_answer_is_traced_to_the_document_with_its_words(example, script):
    model = script(INTENT, {"unit": 0, "query": "Orin Pier"}, {"answer": "Marit, with a forge"})
    answer = example.ask_planned(PIER, model=model)
    assert answer.citations == ("data/example/firms/halvek.md#1",) != (answer.hits[0].id,)
    assert "cited none" in answer.notes[0]


def test_a_filter_hides_other_documents_from_the_map_too(example):
    answer = example.ask_planned(PIER, where=Filter(kind="image"))
    assert {hit.kind for hit in answer.hits} == {"image"}
    assert "Halvek" not in "".join(turn.shown for turn in answer.trajectory.turns)
    nothing = example.ask_planned(PIER, where=Filter(source="nowhere"))
    assert (nothing.hits, nothing.notes) == ((), ("No document passes the filter.",))


def test_bad_requests_cost_no_call_and_spoil_no_file(example, model, server, write):
    notes = write("notes.txt", "Mine.")
    with pytest.raises(InputError, match="not a file of trajectories"):
        example.ask_planned(PIER, model=model, trajectory=notes)
    with pytest.raises(InputError, match="Cannot write"):
        example.ask_planned(PIER, model=model, trajectory="no/such/folder")
    with pytest.raises(InputError, match="Cannot read the picture"):
        example.ask_planned(PIER, model=model, image=notes)
    with pytest.raises(UsageError, match="rules cannot read a picture"):
        example.ask_planned(PIER, image=notes)
    with pytest.raises(UsageError, match="1 to 20 searches"):
        example.ask_planned(PIER, searches=0)
    assert (server.requests, notes.read_text()) == ([], "Mine.")


def test_the_command_shows_and_saves_the_trajectory(run, example_folder, script, server, tmp_path):
    ask = "ask", PIER, "--index", example_folder, "--trajectory", "plans.jsonl"
    status, out, _ = run(*ask, "--plan", "--json")
    script(INTENT, {"unit": 0, "query": "Orin Pier"}, {"answer": "Marit [1]"})
    _, shown, _ = run(*ask, "--plan", "--base-url", server.url, "--model", "shown")
    by_rules, by_model = map(json.loads, (tmp_path / "plans.jsonl").read_text().splitlines())
    assert (status, by_rules, by_model["planner"]) == (0, json.loads(out)["trajectory"], "shown")
    for part in ("Marit [1]", "Referent: Orin Pier", "1. Search the whole index for: Orin Pier"):
        assert part in shown
    assert run(*ask)[0] == run(*ask, "--plan", "--scorer", "flat")[0] == 2
