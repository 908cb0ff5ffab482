"""The example with its captions deleted, and the real picture model."""

import shutil

import pytest
from PIL import Image

from gfmrag import Filter, Index, MediaOptions
from gfmrag.models.pictures import extra
from gfmrag.models.pictures.model import PictureModel
from gfmrag.settings import DEFAULT_PICTURES
from scripted import pictures

GREEN = "The lighthouse with the green tower: who keeps it?"


@pytest.fixture(scope="module")
def folder(root, tmp_path_factory):
    pytest.importorskip("pillow_heif")
    folder = tmp_path_factory.mktemp("uncaptioned")
    shutil.copytree(root / "data/example", folder / "in", ignore=shutil.ignore_patterns("*.txt"))
    with pytest.MonkeyPatch.context() as patch, Index(folder / "index") as index:
        patch.setattr(extra, "has_pictures_extra", lambda: True)
        patch.chdir(folder)
        index.add("in")
    return folder


@pytest.fixture
def bare(folder, pictures_extra):
    with Index(folder / "index") as index:
        yield index


def ends(path):
    return [path.steps[0].from_, *(step.to for step in path.steps)]


def test_a_search_goes_from_pixels_to_a_row(bare):
    found = bare.search(GREEN, 2)
    assert {hit.title for hit in found.hits} == {"Skerrow Light", "lighthouses"}
    steps = found.paths[0].steps
    (seen,) = (step for step in steps if step.origin == "model")
    assert (seen.relation, seen.quote, seen.confidence > 0.5) == ("looks like", None, True)
    assert any("Skerrow Light | Ilse Varn" in (step.quote or "") for step in steps)


@pytest.mark.parametrize(
    ("question", "passed"),
    [
        (GREEN, ["The lighthouse with the green tower", "Skerrow Light", "Ilse Varn"]),
        (
            "When was the blue lighthouse first lit?",
            ["the blue lighthouse", "Fulmar Point Light", "1883"],
        ),
        (
            "How tall is the lighthouse with red stripes?",
            ["the lighthouse with red stripes", "Gannet Rock Light", "24"],
        ),
    ],
)
def test_an_answer_goes_from_pixels_to_a_cell(bare, question, passed):
    answer = bare.ask(question)
    assert (answer.answer, answer.quotation, ends(answer.paths[0])) == (passed[-1], True, passed)
    assert [id_.rpartition(".")[2][:3] for id_ in answer.citations] == ["csv", "png"]
    assert set(answer.citations) <= {hit.id for hit in answer.hits}


def test_the_readmes_question_needs_no_caption(bare):
    answer = bare.ask(
        "What colour is the tower of the lighthouse kept by the founder of Sable Ropeworks?"
    )
    assert (answer.answer, answer.quotation) == ("green", False)
    assert answer.picture == "in/pictures/Skerrow_Light.png#1"
    assert ends(answer.paths[0])[:3] == ["Sable Ropeworks", "Ilse Varn", "Skerrow Light"]
    assert answer.paths[0].steps[-1].origin == "model"


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("Which lighthouse has an orange tower?", "Whinny Head Light"),
        ("a black and yellow lighthouse", "Cape Ninian Light"),
        ("Show me the picture of Old Maren Light", "Old Maren Light"),
    ],
)
def test_a_request_for_a_picture_is_answered_with_it(bare, question, title):
    answer = bare.ask(question)
    assert (answer.answer, answer.citations) == (title, (answer.picture,))
    assert bare.document(answer.picture).document.title == title


def test_a_caption_serves_for_a_request_without_the_extra(example):
    assert example.ask("Show me the photo of a blue tower on a reef").answer == "Fulmar Point Light"


@pytest.mark.parametrize(
    "question",
    [
        "Who keeps the lighthouse with the purple tower?",
        "Who keeps the blue lighthouse in Quillon?",
        "Show me a photo of a cat",
        "Show me a photo of a pink lighthouse",
        "Show me the photo of Petra Lunde at a lighthouse",
        "What colour is the lighthouse?",
        "What colour is the tower of the lighthouse kept by the founder of Halvek?",
        "What colour is the car at Skerrow Light?",
    ],
)
def test_what_the_pixels_do_not_settle_is_declined(bare, question):
    assert not bare.ask(question).answered


def test_the_command_names_the_file(bare, folder, run):
    _, out, _ = run("ask", "photo of a green lighthouse", "--index", folder / "index")
    assert "Doubtful answer (from a picture" in out
    assert "in/pictures/Skerrow_Light.png, read by a model (0." in out


def test_a_text_question_never_loads_the_model(bare, example, monkeypatch):
    monkeypatch.delattr(PictureModel, "read")
    assert "Marit Halvek" in bare.ask("Who founded the firm that built Orin Pier?").answer
    assert example.search(GREEN).hits
    assert bare.search(GREEN, where=Filter(kind="table")).hits


def test_a_filter_keeps_each_picture_with_its_own_pixels(bare):
    where = Filter(source=["Whinny_Head_Light.png", "Old_Maren_Light.png", "firms"])
    assert bare.search("an orange lighthouse", where=where).hits[0].title == "Whinny Head Light"
    assert not bare.ask("photo of a green lighthouse", where=where).answered


def test_a_model_is_shown_the_picture_that_was_found(bare, model, server):
    bare.ask("Show me the photo of a green lighthouse", 1, model=model)
    (shown,) = pictures(server.requests[-1])
    red, green, blue = shown.convert("RGB").getpixel((160, 125))
    assert green > max(red, blue)


def test_a_crop_finds_its_picture_among_others_that_are_much_alike(bare, folder):
    Image.open(folder / "in/pictures/Skerrow_Light.png").crop((60, 40, 250, 260)).save("crop.png")
    assert bare.ask("Who is the keeper of this lighthouse?", image="crop.png").answer == "Ilse Varn"
    Image.effect_noise((200, 200), 90).save("noise.png")
    assert bare.search(image="noise.png").hits == ()


def test_the_picture_model_grounds_facts(index, root, write, pictures_extra):
    write("in/light.txt", "A lighthouse and a giraffe.")
    shutil.copyfile(root / "data/example/pictures/Skerrow_Light.png", "in/light.png")
    index.add("in")
    found = index.search(image="in/light.png", media=MediaOptions(detector=DEFAULT_PICTURES))
    assert {fact.tail for fact in found.facts} == {"lighthouse"}


def test_a_stated_colour_comes_before_one_that_is_seen(index, root, write, pictures_extra):
    write("in/notes.md", "# Painting\nThe lighthouse is white. The door was mended in May.")
    shutil.copyfile(root / "data/example/pictures/Skerrow_Light.png", "in/IMG_1.png")
    index.add("in")
    assert "is white" in index.ask("What colour is the lighthouse?").answer
    assert not index.ask("What colour is the lighthouse in the garden?").picture
