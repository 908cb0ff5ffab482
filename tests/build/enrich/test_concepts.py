import json

import pytest
from PIL import Image

from gfmrag import InputError, UsageError
from gfmrag.records import FoundFact, Sense
from scripted import said

GLOSSARY = {"Crane": ["A machine that lifts loads.", "A tall wading bird."], "marsh": "Wet land."}


def roles(request):
    """The inspector passes the marsh at its second try, and the fish never."""
    text = said(request)
    role = text.split()[0]
    if role == "Adapt":
        return text.split("Definition: ")[1].split("\n")[0] + " Again." * text.count("was rated")
    if role == "Rate":
        is_poor = "Wet land." in text and "Again." not in text
        return "3" if is_poor or '"small fish"' in text else '{"number": 9}'
    triples = [["two cranes", "stand in", "the marsh"], ["two cranes", "eat", "small fish"]]
    return {
        "Rewrite": "Two cranes stand in the marsh by reeds, and eat small fish.",
        "Turn": json.dumps({"triples": [*triples, ["the marsh", "has", "reeds"]]}),
        "Reduce": '{"concepts": ["crane", "marsh", "fish", "reed"]}',
        "Which": "Meaning 2",
        "Define": "What the model knows.",
    }[role]


@pytest.fixture
def picture(write, server):
    server.reply = roles
    write("in/birds.txt", "Birds feeding")
    Image.new("RGB", (50, 50)).save("in/birds.png")


def test_the_seven_roles_give_facts_between_described_concepts(
    index, picture, write, model, server
):
    (report,) = index.add(
        "in", model=model, extract=["concepts"], glossary=write("g.json", GLOSSARY)
    )
    assert report.omissions == ()
    index.add("in")
    with index._engine.view() as view:
        document = view.document(0)
    facts = [fact for fact in index.facts_in(document.id) if fact.origin == "model"]
    assert [(f.head, f.relation, f.tail) for f in facts] == [
        ("crane", "stand in", "marsh"),
        ("crane", "eat", "fish"),
        ("marsh", "has", "reed"),
    ]
    crane = Sense("crane", "A tall wading bird.", "imported")
    marsh = Sense("marsh", "Wet land. Again.", "imported")
    assert [FoundFact.of(fact, document, 1).senses for fact in facts] == [
        (crane, marsh),
        (crane,),
        (marsh, Sense("reed", "What the model knows.", "model")),
    ]
    asked = list(map(said, server.requests))
    assert sum(text.startswith("Rate") and '"small fish"' in text for text in asked) == 3


def test_a_role_that_fails_is_reported_and_the_next_run_finishes(index, picture, model, server):
    server.reply = lambda request: "?" if said(request).startswith("Reduce") else roles(request)
    (report,) = index.add("in", model=model, extract=["concepts"])
    assert (report.status, [each.job for each in report.omissions]) == ("added", ["concepts"])
    server.reply, server.requests = roles, []
    (report,) = index.add("in", model=model, extract=["concepts"])
    assert (report.status, report.omissions) == ("updated", ())
    assert said(server.requests[0]).startswith("Reduce")


def test_mistakes_cost_no_call(index, picture, write, model, server):
    with pytest.raises(UsageError, match="by a model"):
        index.add("in", extract=["concepts"])
    with pytest.raises(UsageError, match="Add concepts"):
        index.add("in", model=model, glossary=write("g.json", GLOSSARY))
    for wrong in (["crane"], {"crane": 3}):
        with pytest.raises(InputError, match="not a glossary"):
            index.add("in", model=model, extract=["concepts"], glossary=write("g.json", wrong))
    with pytest.raises(UsageError, match="cannot be estimated"):
        index.estimate("in", model=model, extract=["concepts"])
    assert server.requests == []
