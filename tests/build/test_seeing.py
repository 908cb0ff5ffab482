import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from gfmrag import Filter, Index, ModelUnavailableError
from gfmrag.build import seeing
from gfmrag.models.pictures import extra
from gfmrag.models.pictures.model import PictureModel
from gfmrag.retrieve.searcher import Request
from gfmrag.settings import DEFAULT_PICTURES
from gfmrag.store.arrays import named_arrays

TOWERS = {"green": "Skerrow_Light", "blue": "Fulmar_Point_Light", "orange": "Whinny_Head_Light"}


@pytest.fixture
def put(root):
    def copy(colour, name):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copyfile(root / "data/example/pictures" / f"{TOWERS[colour]}.png", name)

    return copy


@pytest.fixture
def looked(monkeypatch, pictures_extra):
    """The pictures that the real model is given."""
    given, see = [], PictureModel.see
    monkeypatch.setattr(PictureModel, "see", lambda self, p: given.append(p) or see(self, p))
    return given


def best(index, colour, **options):
    return index.search(f"a {colour} lighthouse", **options).hits[0].source


def stored_vectors():
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as database:
        return database.execute("SELECT count(*) FROM vectors WHERE space = 'pictures'").fetchone()[
            0
        ]


def test_an_index_gains_vectors_for_all_its_pictures_without_being_rebuilt(
    index, put, write, looked, encoder
):
    put("green", "old/IMG_1.png")
    put("blue", "old/IMG_2.png")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extra, "has_pictures_extra", lambda: False)
        index.add("old")
    assert ("pictures" in index.info().spaces, looked) == (False, [])
    encoder.seen.clear()
    index.add(write("note.md", "Oil is kept dry."))
    assert (encoder.seen, len(looked)) == (["note\nOil is kept dry."], 2)
    assert index.info().spaces["pictures"] == DEFAULT_PICTURES
    for scorer in ("compact", "flat"):
        found = [best(index, colour, scorer=scorer) for colour in ("green", "blue")]
        assert found == ["old/IMG_1.png", "old/IMG_2.png"]
    assert {report.status for report in index.add("old")} == {"unchanged"}


def test_any_changes_equal_a_fresh_build_and_embed_only_new_pixels(
    index, store, put, write, looked, encoder
):
    put("green", "in/a.png")
    put("blue", "in/b.png")
    index.add("in")
    put("orange", "in/a.png")
    Path("in/b.png").rename("in/c.png")
    write("in/c.txt", "Seen from the ferry.")
    index.add("in")
    assert (len(looked), stored_vectors(), best(index, "orange")) == (3, 2, "in/a.png")
    with Index("fresh", encoder=encoder) as fresh, store.read() as changed:
        fresh.add("in")
        with fresh._engine.view() as view:
            pairs = zip(*(named_arrays(v.graph.pixels) for v in (view, changed)), strict=True)
            assert all(np.array_equal(one, other) for (_, one), (_, other) in pairs)
            assert list(view.all_facts()) == list(changed.all_facts())
    index.remove("in/a.png")
    assert stored_vectors() == 1


def test_a_file_that_is_read_again_keeps_what_was_seen_even_without_the_extra(
    index, put, write, looked, monkeypatch
):
    put("green", "in/a.png")
    index.add("in")
    monkeypatch.setattr(extra, "has_pictures_extra", lambda: False)
    write("in/a.txt", "From the ferry.")
    index.add("in")
    found = index.search("a green lighthouse")
    assert [each.text for each in found.hits[0].seen] == ["lighthouse"]
    assert 'pip install "pillow-heif>=' in found.notes[0]


def test_a_stopped_run_resumes(put, looked, encoder, monkeypatch):
    monkeypatch.setattr(seeing, "_BATCH", 1)
    for colour in TOWERS:
        put(colour, f"in/{colour}.png")

    def stop(task, done, total):
        if (task, done, total) == ("Looking at pictures", 2, 3):
            raise KeyboardInterrupt

    with Index("index", encoder=encoder, progress=stop) as index, pytest.raises(KeyboardInterrupt):
        index.add("in")
    with Index("index", encoder=encoder) as index:
        index.add("in")
    assert (len(looked), stored_vectors()) == (3, 3)


def test_a_broken_picture_costs_only_itself(index, put, write, looked):
    put("green", "in/good.png")
    write("in/cut.png", Path("in/good.png").read_bytes()[:900])
    note = write("in/note.md", "The tower was painted.\n\n![](cut.png)\n\n![](good.png)")
    reports = {report.source: report for report in index.add("in")}
    assert [report.status for report in reports.values()] == ["failed", "added", "added"]
    assert "known by words alone. Cannot read the picture" in reports["in/note.md"].message
    hits = index.search("lighthouse", 9, where=Filter(source=str(note), kind="image")).hits
    assert sorted(len(hit.seen) for hit in hits) == [0, 1]


def test_none_takes_the_vectors_out_and_is_remembered(index, put, looked):
    put("green", "in/a.png")
    index.add("in")
    index.add("in", pictures="none")
    put("blue", "in/b.png")
    index.add("in")
    assert (len(looked), stored_vectors(), index.facts_in("in/a.png#1")) == (1, 0, [])
    assert "pictures" not in index.info().spaces


def test_only_a_model_that_was_named_stops_the_run(index, put, looked, monkeypatch):
    def offline(name):
        raise ModelUnavailableError("There is no network.")

    put("green", "in/a.png")
    monkeypatch.setattr(seeing, "picture_model", offline)
    (report,) = index.add("in")
    assert (report.status, report.message) == (
        "added",
        "No picture was embedded. There is no network.",
    )
    with pytest.raises(ModelUnavailableError):
        index.add("in", pictures="acme/eye")


def test_labels_and_words_are_scored_facts_that_link_and_activate(
    index, put, write, looked, monkeypatch
):
    pytest.importorskip("rapidocr")
    put("green", "in/Skerrow Light.png")
    sign = Image.new("RGB", (600, 300), "navy")
    ImageDraw.Draw(sign).text((60, 110), "Sable Ropeworks", "white", font_size=60)
    sign.save("in/sign.png")
    write("in/sign.md", "Seen on the walk.\n\n![](sign.png)")
    write("in/firm.md", "# Sable Ropeworks\nIt made rope.")
    index.add("in/sign.md", "in/firm.md", "in/Skerrow Light.png")
    (fact,) = index.facts_in("in/Skerrow Light.png#1")
    assert (fact.head, fact.relation, fact.tail) == ("Skerrow Light", "shows", "lighthouse")
    assert (fact.origin, fact.modality, fact.confidence > 0.8) == ("model", "image", True)
    assert index.entity("lighthouse").facts[0].confidence == fact.confidence

    monkeypatch.delenv("GFMRAG_OCR")
    links = index.info().cross_tier_links
    index.add("in/firm.md")
    (read,) = (f for f in index.facts_in("in/sign.md#2") if f.relation == "has the words")
    assert (read.tail, read.origin, read.confidence > 0.97) == ("Sable Ropeworks", "model", True)
    assert index.info().cross_tier_links > links
    assert len(looked) == 2
    with index._engine.searcher() as searcher:
        query = searcher.prepare(Request("Which?", [("UNKNOWN", "shows", "lighthouse")]))
        assert [searcher.view.document(n).source for n in query.activation.matched] == [
            "in/Skerrow Light.png"
        ]


def test_a_video_is_found_by_any_of_its_frames(index, put, looked, tone):
    from benchmarks.clips import write_clip

    put("green", "green.png")
    put("blue", "blue.png")
    put("orange", "in/still.png")
    scenes = [(Image.open(name).convert("RGB"), 4) for name in ("blue.png", "green.png")]
    write_clip(Path("in/film.mp4"), tone(300, 8), scenes)
    index.add("in", speech="none")
    assert [best(index, colour) for colour in TOWERS] == [*["in/film.mp4"] * 2, "in/still.png"]


def test_a_phones_photo_is_read_with_the_extra_and_kept_without(index, put, looked, monkeypatch):
    extra.picture_formats()
    put("green", "in/a.png")
    Image.open("in/a.png").save("in/IMG_7.HEIC")
    put("blue", "in/a.png")
    index.add("in")
    assert best(index, "green") == "in/IMG_7.HEIC"
    assert index.picture("in/IMG_7.HEIC#1")[:2] == b"\xff\xd8"
    monkeypatch.setattr(extra, "has_pictures_extra", lambda: False)
    assert "need the pictures extra" in index.add("in")[0].message
    assert "in/IMG_7.HEIC" in index.sources()


def test_the_report_says_once_what_the_extra_would_bring(run, put, monkeypatch):
    monkeypatch.delenv("GFMRAG_PICTURES")
    put("green", "in/a.png")
    put("blue", "in/b.png")
    assert [run("index", "in")[2].count('install "pillow-heif') for _ in range(2)] == [1, 0]
    status, _, errors = run("index", "in", "--pictures", "acme/eye")
    assert (status, "needs its extra" in errors) == (1, True)
