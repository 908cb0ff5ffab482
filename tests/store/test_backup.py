import base64
import io
import multiprocessing
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import Filter, Index, Record, StoreError
from gfmrag.errors import ForbiddenError, NoIndexError, UsageError
from gfmrag.server.uploads import Uploads
from gfmrag.store import backup
from gfmrag.store.caches import ReplyStore
from gfmrag.store.store import Store


def texts(index):
    return sorted(hit.text for hit in index.search("text", k=20).hits)


def files(folder):
    return {str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file()}


def png():
    Image.new("RGB", (80, 80), "red").save(data := io.BytesIO(), "PNG")
    return data.getvalue()


@pytest.fixture
def filled(index):
    index.upsert(Record("1", "Some text."))
    return index


@pytest.fixture
def upload(write):
    def send(index, folder, name, content):
        (uploads := Uploads(index, Path(folder), threading.Lock())).prepare()
        uploads.add(name, write("received", content))

    return send


@pytest.fixture(autouse=True)
def _arrays_must_be_whole(monkeypatch):
    monkeypatch.setattr(Store, "_stand_in", lambda *_: pytest.fail("The segments were lost."))


def test_each_backup_during_writes_has_one_whole_state(index, encoder):
    def rewrite(number):
        index.upsert([Record(id_, f"The text {number} of {id_}.") for id_ in "ab"])

    rewrite(0)
    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(rewrite, number) for number in range(1, 5)]
        for number in range(3):
            index.backup(f"copy{number}")
    assert not any(each.exception() for each in writes)
    for number in range(3):
        with Index(f"copy{number}", encoder=encoder) as copy:
            first, second = texts(copy)
            assert first.replace("of a", "of b") == second


def test_searches_go_on_during_a_backup(filled, monkeypatch):
    found = []

    def search(*_):
        found.extend(pool.submit(texts, filled).result(10))

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(backup, "_copy_uploads", search)
        filled.backup("copy")
    assert found == ["Some text."]


def test_all_of_the_index_is_copied_and_nothing_else(filled, write, upload):
    picture = f"data:image/png;base64,{base64.b64encode(png()).decode()}"
    upload(filled, "index", "square.md", f"Some text.\n\n![A red square]({picture})")
    texts(filled)
    with closing(ReplyStore(Path("index"))) as replies:
        replies.put(b"k" * 16, "A reply.")
    kept = "compact.safetensors", "facts.safetensors", "unit_titles.json", ".keys.jsonl"
    for name in (*kept, ".keys.required", "uploads/.for-a/b.txt", ".uploaded/.for-a/b.txt"):
        write(f"index/{name}", "{}").chmod(0o600)
    own = {name for name in files("index") if not name.endswith((".lock", "-wal", "-shm"))}
    for name in ("notes.txt", ".env", "uploads/ours.txt", "pictures/cat.png", "arrays/a-b.npy"):
        write(f"index/{name}", "Another program's.")

    filled.backup("copy")

    assert files("copy") == own | {"gfmrag.unswept"}
    assert any(name.startswith("pictures") for name in own)
    assert Path("copy/.keys.jsonl").stat().st_mode == Path("index/.keys.jsonl").stat().st_mode
    assert Path("copy/.uploaded/.for-a/b.txt").read_text() == "{}"
    with closing(ReplyStore(Path("copy"))) as replies:
        assert replies.get(b"k" * 16) == "A reply."


def test_an_upload_that_is_being_replaced_is_copied_as_it_was_indexed(filled, write, upload):
    upload(filled, "index", "a.txt", "Old text.")
    Path("index/uploads/a.txt").rename("index/uploads/.earlier")
    write("index/uploads/a.txt", "New text.")
    filled.backup("copy")
    assert [path.read_text() for path in Path("copy/uploads").iterdir()] == ["Old text."]


@pytest.mark.parametrize("restored", ["backups/monday", "project/.gfmrag"])
def test_a_restored_index_keeps_its_sources_and_takes_its_uploads(
    restored, tmp_path, encoder, write, upload
):
    source = write("project/a.txt", "Our text.")
    with Index("project/.gfmrag", encoder=encoder) as index:
        index.add("project")
        upload(index, "project/.gfmrag", "red.png", png())
        index.backup("backups/monday")
    shutil.rmtree("project/.gfmrag")
    if not Path(restored).exists():
        shutil.copytree("backups/monday", restored)

    with Index(restored, encoder=encoder) as index:
        assert index.roots() == [source.parent]
        index.add(f"{restored}/uploads")
        assert {*index.sources().values()} == {source, tmp_path / restored / "uploads/red.png"}
        assert index.picture(index.search("red", where=Filter(kind="image")).hits[0].id)
        index.remove(f"{restored}/uploads/red.png")
    assert not files(f"{restored}/uploads")


@pytest.mark.parametrize("exists", [False, True])
def test_a_failed_backup_leaves_nothing(exists, filled, monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    if exists:
        Path("copy").mkdir()
    monkeypatch.setattr(backup, "_copy_uploads", fill_disk)
    with pytest.raises(StoreError, match=r"Cannot back up to .*No space left"):
        filled.backup("copy")
    assert (Path("copy").exists(), [*Path("copy").glob("*")]) == (exists, [])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_backup_is_no_index(filled, encoder, monkeypatch):
    filled.close()
    monkeypatch.setattr(backup, "_flush", lambda _: os._exit(9))
    child = multiprocessing.get_context("fork").Process(target=filled.backup, args=["copy"])
    child.start()
    child.join()
    assert child.exitcode == 9
    with pytest.raises(StoreError, match="not a gfmrag index"):
        texts(Index("copy", encoder=encoder))
    filled.upsert(Record("2", "More text."))
    assert texts(filled) == ["More text.", "Some text."]


def test_what_cannot_be_backed_up_is_refused(index, write):
    with pytest.raises(NoIndexError):
        index.backup("copy")
    index.add(write("docs/a.txt", "Some text.").parent)
    Path("link").symlink_to("index")
    causes = {"docs": "not empty", "docs/a.txt": "is a file", "": "missing", None: "missing"}
    causes |= dict.fromkeys(["index", "index/copy", "link/copy"], "inside the index")
    causes["docs/copy"] = "would be indexed"
    for destination, cause in causes.items():
        with pytest.raises(UsageError, match=cause):
            index.backup(destination)
    with pytest.raises(ForbiddenError, match="back up"):
        index.restricted(Filter(metadata={"customer": "a"}), writable=True).backup("copy")
    assert not Path("copy").exists()
    index.backup("docs/.copy")


def test_the_command_backs_up(filled, run):
    assert run("backup", "copy", "--index", "index") == (0, "", "Backed up the index to copy.\n")
    assert run("info", "--index", "copy") == run("info", "--index", "index")
