"""Nothing leaves the index but what was meant, and what stays behind says that it has."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from gfmrag import InputError


def statuses(reports):
    return {report.source: report.status for report in reports}


@pytest.fixture
def docs(index, write):
    for name in ("a", "share/b", "share/c", "sub/d"):
        write(f"docs/{name}.txt", f"Text {name}.")
    index.add("docs")


def test_removal_takes_a_folder_but_not_one_whose_name_starts_alike(index, write):
    index.add(write("docs/a.txt", "One."), write("docs2/a.txt", "Two."))
    shutil.rmtree("docs")
    assert statuses(index.remove("docs")) == {"docs/a.txt": "removed"}
    with pytest.raises(InputError, match="nothing was removed"):
        index.remove("docs2", "docs")
    assert [hit.text for hit in index.search("one").hits] == ["Two."]


def test_a_namesake_is_never_taken_for_a_source(index, write, monkeypatch):
    first = write("one/a.txt", "First.")
    monkeypatch.chdir(first.parent)
    index.add("a.txt")
    first.unlink()
    monkeypatch.chdir(write("two/a.txt", "Second.").parent)
    with pytest.raises(InputError, match="holds nothing from"):
        index.remove("a.txt")
    index.add("a.txt")
    assert index.info().documents == 2


@pytest.mark.parametrize("given", ["docs", "docs/a.txt"])
def test_removing_twice_takes_no_namesake(given, index, write, monkeypatch, tmp_path):
    for project in ("one", "two"):
        monkeypatch.chdir(write(f"{project}/docs/a.txt", f"Text {project}.").parents[1])
        index.add("docs")
    shutil.rmtree("docs")
    index.remove(given)
    with pytest.raises(InputError, match=f"gfmrag remove {tmp_path / 'one' / given}$"):
        index.remove(given)
    monkeypatch.chdir(tmp_path)
    assert statuses(index.remove("docs/a.txt")) == {"docs/a.txt": "removed"}  # a hit's source


def test_a_part_does_not_take_more_with_it(index, write, dataset):
    Image.new("RGB", (2, 2)).save("pier.png")
    index.add(write("pier.txt", "An iron pier."), dataset({"d": "Text."}), write("set/a.txt", "A."))
    assert statuses(index.remove("pier.txt")) == {"pier.txt": "removed"}
    assert statuses(index.remove("set/raw/dataset_corpus.json")) == {"set": "removed"}
    assert list(index.sources()) == ["pier.png", "set/a.txt"]


@pytest.mark.parametrize("share", ["docs", "docs/share"])
def test_an_unmounted_share_stays(share, docs, index):
    Path(share).rename("away")
    Path(share).mkdir()
    (failed,) = (report for report in index.add("docs") if report.status != "unchanged")
    assert (failed.source, failed.status) == (share, "failed")
    assert failed.message.endswith(f"gfmrag remove {share}")
    assert (index.count(), index.search("share/b").hits[0].outdated) == (4, True)
    Path("away").replace(share)
    assert set(statuses(index.add("docs")).values()) == {"unchanged"}
    assert not any(hit.outdated for hit in index.search("text").hits)


def test_what_was_deleted_goes(docs, index):
    shutil.rmtree("docs/share")
    Path("docs/sub/d.txt").unlink()
    assert list(statuses(index.add("docs")).values()) == ["unchanged", *["removed"] * 3]


def test_a_renamed_folder_is_not_indexed_twice(docs, index, write):
    Path("docs").rename("papers")
    for name in ("a", "share/b", "share/c"):
        write(f"papers/{name}.txt", "Edited on the way.")
    reports = index.add("papers")
    assert reports[0].message == "It has moved to papers/a.txt."
    assert [report.status for report in reports] == ["removed"] * 4 + ["added"] * 4
    assert all(name.startswith("papers/") for name in index.sources())


def test_a_renamed_dataset_keeps_its_ids(index, dataset):
    index.add(old := dataset({"d": "Text."}))
    assert statuses(index.add(old.rename("new"))) == {"new": "added", "set": "removed"}


def test_a_file_that_cannot_be_read_in_its_new_place_keeps_its_old(docs, index, write):
    Path("docs").rename("papers")
    write("papers/a.txt", b"\0\xff")
    index.add("papers")
    assert "docs/a.txt" in index.sources()


def test_shared_boilerplate_is_not_a_move(docs, index, write):
    shutil.copytree("docs", "client")
    write("client/a.txt", "Another contract.")
    Path("docs").rename(".unmounted")
    assert "removed" not in statuses(index.add("client")).values()


def test_a_whole_copy_is_a_move_unless_a_client_sent_it(index, write):
    index.add(write("docs/a.txt", "Text."))
    Path("docs").rename(".unmounted")
    assert "removed" not in statuses(index.add(write("index/uploads/a.txt", "Text."))).values()
    assert statuses(index.add(write("disk/a.txt", "Text.")))["docs/a.txt"] == "removed"


def test_one_copy_is_not_a_move(docs, index, write):
    shutil.rmtree("docs")
    reports = index.add(write("local/a.txt", "Text a."))
    assert [(r.source, r.status) for r in reports] == [
        ("local/a.txt", "added"),
        ("docs", "missing"),
    ]
    assert index.count() == 5


def test_the_command_names_what_left_and_how_to_remove_what_has_gone(run, write):
    run("index", write("my docs/a.txt", "One.").parent)
    shutil.rmtree("my docs")
    status, _, said = run("index", write("b.txt", "Two."))
    assert (status, said.startswith("Missing my docs: It has gone")) == (0, True)
    status, out, _ = run(*shlex.split(said.rpartition("gfmrag ")[2]))
    assert (status, out.splitlines()[0]) == (0, "Removed my docs/a.txt")


def test_text_that_could_not_be_read_again_says_so_until_it_is(run, write, server):
    text = "Orin Pier was built by Halvek Works."
    run("index", write("docs/pier.txt", text).parent, write("docs/other.txt", "A door."))
    assert run("index", write("docs/pier.txt", b"Not by the caf\0\xe9.").parent)[0] == 1
    server.reply = lambda _: "Halvek Works [1]."
    served = ["--model", "m", "--base-url", server.url]
    for command in (["search"], ["ask"], ["facts"], ["ask", "--plan"], ["ask", *served]):
        _, out, said = run(*command, "Who built Orin Pier?")
        assert "docs/pier.txt, line 1, out of date" in out
        assert said.count("docs/pier.txt has changed") == 1
    hits = json.loads(run("search", "Orin Pier", "--json")[1])["hits"]
    assert [hit["outdated"] for hit in hits] == [True, False]
    for mended in (text, "Orin Pier was built by Corvane Marine."):
        run("index", write("docs/pier.txt", b"\0\xff"))
        run("index", write("docs/pier.txt", mended))
        assert json.loads(run("ask", "Who built Orin Pier?", "--json")[1])["notes"] == []
