import base64
import io
import multiprocessing
import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import EncoderMismatchError, Index, StoreError
from gfmrag.store import publisher
from gfmrag.store.writer import Writer


def texts(index):
    return sorted(hit.text for hit in index.search("text").hits)


def run_sql(statement):
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "step", ["stage", "put_analysis", "put_vectors", "add_source", "put_manifest", "drop_unused"]
)
def test_a_killed_run_leaves_the_old_state_and_the_next_finishes(step, index, encoder, write):
    index.add(write("docs/a.txt", "Old text."))
    index.close()
    write("docs/a.txt", "New text.")

    def die_after_step():
        original = getattr(Writer, step)
        setattr(Writer, step, lambda *arguments: (original(*arguments), os._exit(9)))
        index.add("docs")

    child = multiprocessing.get_context("fork").Process(target=die_after_step)
    child.start()
    child.join()
    assert child.exitcode == 9
    assert texts(index) == ["Old text."]

    encoder.seen.clear()
    index.add("docs")
    assert bool(encoder.seen) == (step in ("stage", "put_analysis", "put_vectors"))
    assert texts(index) == ["New text."]
    assert sorted(path.suffix == ".segment" for path in Path("index/arrays").iterdir()) == [0, 1]


def test_an_unfinished_first_build_says_so_and_keeps_its_work(index, encoder, write, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Writer, "put_manifest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.add(write("a.txt", "Some text."))
    with pytest.raises(StoreError, match="has not finished"):
        Index("index", must_exist=True).info()
    assert index.count() == 0
    index.add("a.txt")
    assert encoder.seen == ["a\nSome text."]


def test_an_index_made_anew_is_read_anew(index, write):
    index.add(write("a.txt", "Old text."))
    assert texts(index) == ["Old text."]
    shutil.rmtree("index")
    index.add(write("~b.txt", "New text.").name)
    assert texts(index) == ["New text."]


def test_a_full_disk_is_reported_and_loses_nothing(index, write, monkeypatch):
    index.add(write("a.txt", "Old text."))

    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(publisher, "save_arrays", fail)
    with pytest.raises(StoreError, match="No space left"):
        index.add(write("a.txt", "New text."))
    assert texts(index) == ["Old text."]


def test_a_reader_keeps_its_whole_state_while_a_writer_publishes(index, store, write):
    index.add(write("a.txt", "Old text."))
    with store.read() as view:
        index.add(write("a.txt", "New text."), write("b.txt", "More text."))
        assert (view.document(0).text, view.info().documents) == ("Old text.", 1)
    with store.read() as view:
        assert (view.document(0).text, view.info().documents) == ("New text.", 2)


def test_a_second_writer_is_turned_away_but_readers_are_not(index, store, write):
    index.add(write("a.txt", "Old text."))
    with store.write() as first, first.writer.transaction():
        with pytest.raises(StoreError, match="Another run is writing"):
            index.add("a.txt")
        assert texts(index) == ["Old text."]


def test_removal_leaves_no_rows_behind(index, write):
    index.add(write("a.md", "# Orin\n\nIt lies in Veldor."))
    tables = ("documents", "live", "sources", "analyses", "facts", "vectors")
    assert all(run_sql(f"SELECT 1 FROM {table}") for table in tables)
    index.remove("a.md")
    assert not any(run_sql(f"SELECT 1 FROM {table}") for table in tables)


def test_another_encoder_is_refused(index, write):
    index.add(write("a.txt", "Some text."))
    with Index("index", encoder="some/other-model") as other:
        for call in (lambda: other.search("text"), lambda: other.remove("a.txt")):
            with pytest.raises(EncoderMismatchError, match="built with the encoder 'word-counter'"):
                call()


def test_a_missing_index_is_not_created_by_reading():
    index = Index("index", must_exist=True)
    for call in (index.info, lambda: index.search("text"), lambda: index.remove("a.txt")):
        with pytest.raises(StoreError, match="There is no index"):
            call()
    assert not Path("index").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("index/thesis.txt", "is not a gfmrag index"),
        ("index", "is a file"),
        ("index/gfmrag.sqlite", "is damaged or is not a gfmrag index"),
    ],
)
def test_a_foreign_folder_is_refused_and_left_alone(name, message, index, write):
    theirs = write(name, "Someone's own work. " * 20)
    for call in (index.info, lambda: index.add(write("a.txt", "Text."))):
        with pytest.raises(StoreError, match=message):
            call()
    assert theirs.read_text() == "Someone's own work. " * 20
    assert not Path("index/arrays").exists()


@pytest.mark.parametrize(
    ("pragma", "message"),
    [("user_version = 99", "Upgrade gfmrag"), ("application_id = 1", "another program's")],
)
def test_another_format_is_refused(pragma, message, index, write):
    index.add(write("a.txt", "Text."))
    run_sql(f"PRAGMA {pragma}")
    with pytest.raises(StoreError, match=message):
        index.info()


def test_only_what_we_wrote_is_deleted(encoder, write, tmp_path, monkeypatch):
    Image.new("RGB", (64, 64), "red").save(picture := io.BytesIO(), "PNG")
    data = base64.b64encode(picture.getvalue()).decode()
    page = write("docs/a.html", f'<img alt="A kite" src="data:image/png;base64,{data}">')
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    with Index(".", encoder=encoder) as index:
        index.add(page)
        ours = [*project.glob("pictures/*"), *project.glob("arrays/*")]
        names = ["pictures/holiday.png", f"pictures/{'a' * 32}.png", "pictures/trip/a.png"]
        names += ["arrays/trial/results.npy", f"arrays/run-{'a' * 32}/results.npy", "arrays/a.npy"]
        theirs = [write(f"project/{name}", "Mine.") for name in names]
        index.add(write("docs/a.html", "<p>No picture."))
    assert [path.exists() for path in ours] == [False] * 3
    assert all(path.read_text() == "Mine." for path in theirs)


def test_a_look_up_does_not_wait_for_a_search(index, write):
    index.add(write("a.txt", "Gull Tower is green."))
    with ThreadPoolExecutor(1) as pool, index._engine.searcher() as searcher:
        assert pool.submit(index.count).result(timeout=20) == 1
        pool.submit(index.add, write("b.txt", "Tern Pier is long.")).result(timeout=20)
        assert (index.count(), searcher.view.ids()) == (2, ["a.txt#1"])
