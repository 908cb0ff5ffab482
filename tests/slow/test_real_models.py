import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from gfmrag import ChatModel, Index
from gfmrag.build.enrich.prompts import passage_task, picture_facts_task
from gfmrag.models.calls import Caller
from gfmrag.models.chat import Picture
from gfmrag.models.other_encoders import load_encoder
from gfmrag.retrieve.query.model_patterns import names_task, pattern_task
from gfmrag.retrieve.query.rewording import rewording_task
from gfmrag.store.caches import ReplyStore

pytestmark = pytest.mark.slow

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def test_a_question_about_pixels_finds_its_picture(run, shared):
    media = shared("media")
    described = json.loads((media / "photos.json").read_text())
    Path("photos").mkdir()
    questions = {
        "cake": "Who is wearing a hair net?",
        "boat": "Where is the boat?",
        "dogs": "Which dogs are there?",
        "motorcycle": "Who rides a motorcycle?",
    }
    expected = {}
    for number, (word, question) in enumerate(questions.items()):
        name = next(n for n, photo in described.items() if f" {word}" in photo["captions"][0])
        expected[question] = str(shutil.copyfile(media / "photos" / name, f"photos/{number}.jpg"))

    def found():
        return {q: json.loads(run("search", q, "--json")[1])["hits"][0]["source"] for q in expected}

    run("index", "photos")
    assert found() != expected
    status, _, err = run(
        *("index", "photos", "--model", SMOLVLM, "--backend", "transformers"),
        *("--extract", "captions", "--model-option", "do_image_splitting=false"),
    )
    assert status == 0, err
    assert found() == expected


def test_ask_answers_with_a_picture_through_a_server(
    run, root, example_folder, transformers_server
):
    shutil.copytree(example_folder, ".gfmrag")
    status, out, err = run(
        *("ask", "What colour is the tower in this picture?", "--json", "-k", 1),
        *("--image", root / "data/example/pictures/Fulmar_Point_Light.png", "--visual-budget", 0),
        *("--model", SMOLVLM, "--base-url", transformers_server, "--timeout", 600),
        *("--answer-tokens", 40),
    )
    assert status == 0, err
    answer = json.loads(out)
    assert "blue" in answer["answer"].lower(), answer
    assert any(note.startswith("The picture was searched for as") for note in answer["notes"])


def test_llama_server_extracts_within_the_schema(run, root, llama_server, monkeypatch):
    command = ("index", root / "data/example/people", "--model", "smol", "--base-url", llama_server)
    status, _, err = run(*command)
    assert (status, "refused the key" in err) == (1, True)

    monkeypatch.setenv("OPENAI_API_KEY", "right")
    status, _, err = run(*command)
    assert status == 0, err
    with Index() as index:
        hit = index.search("Edvin Corvane").hits[0]
        assert any("Corvane" in f.head for f in index.facts_in(hit.id) if f.origin == "model")
        pieces = []
        model = ChatModel("smol", base_url=llama_server)
        answer = index.ask("Where was Edvin Corvane born?", 1, model=model, on_text=pieces.append)
    assert len(pieces) > 1
    assert "Tessaly" in answer.answer


def test_llama_server_rewords_a_question_and_keeps_its_names(root, llama_server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    model = ChatModel("smol", base_url=llama_server)
    questions = {
        "Edvin Corvane": "Where did Edvin Corvane grow up?",
        "Marit Halvek": "How did Marit Halvek earn a living?",
        "1901": "How old was Marit Halvek in 1901?",
    }
    reworded = 0
    with Index() as index:
        index.add(root / "data/example/people")
        for kept, question in questions.items():
            result = index.search(question, model=model)
            assert result.hits[0].id == index.search(question).hits[0].id
            for note in result.notes:
                if note.startswith("Also searched for"):
                    reworded += 1
                    for wording in note.lower().split('" and "'):
                        assert all(word in wording for word in kept.lower().split()), note
    assert reworded


@pytest.mark.parametrize(
    "task",
    [
        passage_task("Notes", "Thanks, that works for me. See you then!"),
        pattern_task("Which lighthouse has a red tower?"),
        names_task("Which lighthouse has a red tower?"),
        rewording_task("How do I reset it?"),
    ],
    ids=["passage", "pattern", "names", "rewording"],
)
def test_nothing_of_a_prompts_example_is_kept(task, llama_server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "right")
    read = Caller(ChatModel(base_url=llama_server), ReplyStore(tmp_path)).one(task)
    assert not isinstance(read, Exception)
    assert not any(copied in str(read) for copied in ("Kell", "Roe", "1931"))


def test_the_form_of_a_picture_fact_is_not_kept(shared, tmp_path):
    options = {"do_image_splitting": False, "size": {"longest_edge": 512}}
    caller = Caller(
        ChatModel(SMOLVLM, backend="transformers", options=options), ReplyStore(tmp_path)
    )
    picture = Picture.load(shared("media") / "photos/000000522418.jpg", 1024)
    assert "its colour" not in str(caller.one(picture_facts_task(picture, "IMG 2041")).seen)


def test_colbert_links_variants_that_exact_match_misses(dataset):
    corpus = {
        "pier": "Orin Pier\nCopenhagen University shipped it from St. Petersburg.",
        "school": "University of Copenhagen\nIt is old.",
        "city": "Saint Petersburg\nIt is cold.",
        "north": "North Korea\nIt borders South Korea.",
        "king": "Henry V\nHe was the father of Henry VI.",
    }
    with Index() as index:
        index.add(dataset(corpus))
        assert index.info().equivalences == 0
        index.add("set", linker="colbert-ir/colbertv2.0")
        assert index.info().equivalences == 4
        paths = index.search("How cold is the city that Orin Pier was shipped from?").paths
    steps = [(step.from_, step.relation, step.to) for step in paths[0].steps]
    assert ("St. Petersburg", "equivalent", "Saint Petersburg") in steps


def test_imported_triples_do_not_lower_recall(shared):
    musique = shared("musique")
    with Index() as index:
        index.add(musique)
        facts, before = index.info().facts, index.evaluate(musique).at
        index.add(musique, openie=musique / "openie_gpt35.json")
        assert index.info().facts > facts + 10_000
        after = index.evaluate(musique).at
    assert after[5] >= before[5]


def test_sentence_transformers_agrees_with_the_onnx_encoder(root):
    name, texts = "st:sentence-transformers/all-MiniLM-L6-v2", ["A pier on a lake.", "Income tax."]
    ours, theirs = (load_encoder(n, None).encode(texts) for n in ("Xenova/all-MiniLM-L6-v2", name))
    assert np.diag(ours @ theirs.T).min() > 0.97
    with Index(encoder=name) as index:
        index.add(root / "data/example/places")
        assert index.search("where is seafood auctioned?").hits[0].title == "Orin Market"
