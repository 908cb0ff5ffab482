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
    write("in/birds.txt", "Two cranes feed on small fish in the marsh, by reeds.")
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


def concepts_of(index, model, server, glossary=None, **replies):
    """Return a picture's facts and senses, where some roles reply as SmolLM2-1.7B has."""
    server.reply = lambda request: replies.get(said(request).split()[0]) or roles(request)
    index.add("in", model=model, extract=["concepts"], glossary=glossary)
    with index._engine.view() as view:
        reading = view.document(0).reading
    return reading.triples, {sense.concept: sense.description for sense in reading.senses}


@pytest.mark.parametrize(
    ("rewritten", "read"),
    [
        ('The caption for the image titled "birds" could be: "Cranes feed."', "Cranes feed."),
        ("Two cranes feed in Kell Marsh.", "Two cranes feed on small fish in the marsh, by reeds."),
    ],
)
def test_the_extractor_gets_no_chatter_or_new_name(rewritten, read, index, picture, model, server):
    concepts_of(index, model, server, Rewrite=rewritten)
    assert said(server.requests[1]).endswith(f"{read}\nJSON:")
    assert "titled" not in said(server.requests[1])


def test_copied_and_invented_facts_are_dropped(index, picture, model, server):
    relations = "walk", "circle", "the marsh", "Walk"
    triples = [["two cranes", relation, "the marsh"] for relation in relations]
    extracted = json.dumps({"triples": [*triples, ["a fox", "hunts", "two cranes"]]})
    reduced = '{"concepts": ["crane", "marsh"]}'
    facts, _ = concepts_of(index, model, server, Turn=extracted, Reduce=reduced)
    assert facts == (("crane", "walk", "marsh"),)


def test_concepts_stay_with_their_phrases_and_find_the_glossary(
    index, picture, write, model, server
):
    reduced = '{"concepts": ["cranes", "harbour", "minnow", "fish"]}'
    facts, senses = concepts_of(index, model, server, write("g.json", GLOSSARY), Reduce=reduced)
    assert facts == (
        ("crane", "stand in", "the marsh"),
        ("crane", "eat", "minnow"),
        ("the marsh", "has", "reeds"),
    )
    assert senses["crane"] == "A tall wading bird."


def test_the_caption_is_no_description_whatever_its_mark(index, picture, model, server):
    echo = '"A crane" in the sense described can be defined as "Two cranes stand in the marsh."'
    facts, senses = concepts_of(index, model, server, Define=echo, Rate='{"number": 10}')
    assert (len(facts), senses) == (3, {})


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
