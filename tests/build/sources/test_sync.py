import os
import shutil
from pathlib import Path
from random import Random

import pytest
from PIL import Image

from gfmrag import Index
from gfmrag.build import pipeline
from gfmrag.build.sources import reading, stamps

NAMES = ["Orin Pier", "salt pans", "Marit Halvek", "Quillon", "北京", "Bureau of Piers (BP)", "BP"]


def statuses(reports):
    return {report.source: report.status for report in reports}


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_changes_equals_a_fresh_build(seed, index, encoder, write):
    random = Random(seed)
    write("docs/start.txt", "Quillon is a town.")
    for _ in range(14):
        files = sorted(Path("docs").iterdir())
        a, b, c = random.sample(NAMES, 3)
        action, name = random.randrange(8), f"docs/{random.randrange(5)}"
        if action == 0 and len(files) > 1:
            random.choice(files).unlink()
        elif action == 1:
            (moved := random.choice(files)).rename(name + moved.suffix)
        elif action == 2:
            index.add(write(f"{name}.csv", f"Name,Near\n{a},{b}\n{c},{a}\n"))
        elif action == 3:
            index.add("docs")
            index.remove(random.choice(files))
        elif action == 4:
            write(f"{name}.jsonl", {"title": a, "text": f"It faces {b}.", "near": c})
        elif action == 5:
            table = f"<p>Table 1: {c}<table><tr><th>Name<th>Near<tr><td>{a}<td>{b}</table>"
            write(f"{name}.html", f"<h1>{a}</h1><p>See Table 1 for {b}.{table}")
        else:
            write(f"{name}.md", f"# {a}\n\nIt lies near {b}. Few know of {c}.")
        if random.random() < 0.5:
            index.add("docs")
    index.add("docs")

    with Index("fresh", encoder=encoder) as fresh:
        fresh.add("docs")
        assert index.info() == fresh.info()
        for name in NAMES:
            assert index.search(f"What is near {name}?") == fresh.search(f"What is near {name}?")


def test_each_source_gets_a_status_and_only_new_text_is_embedded(index, encoder, write):
    for name in "abcd":
        write(f"docs/{name}.md", f"# Title\n\nText {name}.")
    index.add("docs")
    encoder.seen.clear()
    write("docs/a.md", "# Title\n\nNew text.")
    Path("docs/b.md").rename("docs/e.md")
    write("docs/c.md", b"\0\xff")
    assert statuses(index.add("docs")) == {
        "docs/a.md": "updated",
        "docs/b.md": "removed",
        "docs/c.md": "failed",
        "docs/d.md": "unchanged",
        "docs/e.md": "added",
    }
    assert encoder.seen == ["Title\nNew text."]
    texts = {hit.text for hit in index.search("text").hits}
    assert texts == {"New text.", "Text b.", "Text c.", "Text d."}  # c keeps its last good version


def test_unchanged_files_are_not_read_but_no_change_is_missed(index, write, monkeypatch):
    note = write("docs/a.md", "![A pier](pier.png) One.")
    write("docs/b.txt", "Two.")
    index.add("docs")
    read, original = [], reading.read_source
    monkeypatch.setattr(
        reading, "read_source", lambda *given: read.append(given[0].name) or original(*given)
    )
    monkeypatch.setattr(stamps, "_SETTLING_NANOSECONDS", 0)
    note.touch()
    assert set(statuses(index.add("docs")).values()) == {"unchanged"}
    with monkeypatch.context() as patch:
        patch.setattr("hashlib.file_digest", None)
        assert "pier.png" in index.add("docs")[0].message
    assert read == []

    before = note.stat()
    note.write_text("![A pier](pier.png) Six.")
    os.utime(note, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert statuses(index.add("docs"))["docs/a.md"] == "updated"
    Image.new("RGB", (2, 2)).save("docs/pier.png")
    assert statuses(index.add("docs"))["docs/a.md"] == "updated"
    write("docs/pier.txt", "An iron pier")
    assert statuses(index.add("docs"))["docs/pier.png"] == "updated"
    Image.new("RGB", (2, 2), "red").save("docs/pier.png")
    assert statuses(index.add("docs"))["docs/pier.png"] == "updated"
    assert "docs/b.txt" not in read


def test_another_encoder_embeds_again_without_reading_or_extracting(
    index, encoder, write, monkeypatch
):
    index.add(write("a.txt", "Some text."))
    other = type(encoder)()
    other.name = "other"
    monkeypatch.setattr(reading, "read_source", None)
    monkeypatch.setattr(pipeline, "extract", None)
    with Index("index", encoder=other) as changed:
        with monkeypatch.context() as patch:
            patch.setattr(pipeline.Deriver, "whole", None)
            with pytest.raises(TypeError):
                changed.add("a.txt")
        assert index.search("text").hits  # the old vectors serve until the new are all there
        changed.add()
        assert (other.seen, changed.info().spaces) == (["a\nSome text."], {"passages": "other"})
        assert changed.search("text").hits


def test_files_of_one_name_from_two_working_directories_stay_apart(index, write, monkeypatch):
    for folder in ("one", "two"):
        monkeypatch.chdir(write(f"{folder}/a.txt", f"Text {folder}.").parent)
        index.add("a.txt")
    assert len({hit.id for hit in index.search("text").hits}) == 2


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_project_that_goes_with_its_index_is_not_indexed_twice(
    carry, encoder, write, tmp_path, monkeypatch
):
    monkeypatch.chdir(write("old/docs/a.txt", "Kept.").parents[1])
    write("old/docs/b.txt", "Deleted after the move.")
    with Index(encoder=encoder) as index:
        index.add("docs")
    monkeypatch.chdir(carry(tmp_path / "old", tmp_path / "new"))
    Path("docs/b.txt").unlink()
    with Index(encoder=encoder) as index:
        assert statuses(index.add("docs")) == {"docs/a.txt": "unchanged", "docs/b.txt": "removed"}
        assert index.info().documents == 1


def test_an_index_moved_alone_still_knows_its_sources(index, encoder, write):
    index.add(write("docs/a.txt", "Kept."))
    index.close()
    with Index(shutil.move("index", write("away/x", "").parent), encoder=encoder) as moved:
        assert statuses(moved.add("docs")) == {"docs/a.txt": "unchanged"}


def test_a_caption_file_belongs_to_its_picture_in_any_order(index, write):
    index.add(write("pier.txt", "An iron pier."))
    Image.new("RGB", (2, 2)).save("pier.png")
    assert statuses(index.add("pier.png")) == {"pier.png": "added", "pier.txt": "removed"}
    assert statuses(index.add("pier.txt")) == {"pier.png": "unchanged"}


def test_indexing_a_part_or_the_whole_again_changes_nothing(index, write):
    write("d/p.bin", "")
    index.add(
        write("d/docs/a.md", "![A pier](../p.bin)").parents[1], write("d/.notes/~b.txt", "Hidden.")
    )
    assert statuses(index.add("d/docs/a.md")) == {"d/docs/a.md": "unchanged"}
    assert "removed" not in statuses(index.add("d")).values()


def test_an_id_may_move_from_one_dataset_to_another(index, dataset):
    index.add(dataset({"x": "One."}, name="p/a"), dataset({"d": "Two."}, name="p/b"))
    index.add(dataset({"x": "One.", "d": "Two."}, name="p/a"), dataset({}, name="p/b"))
    assert {hit.id: hit.source for hit in index.search("two").hits} == {"x": "p/a", "d": "p/a"}


def test_two_datasets_cannot_share_an_id(index, dataset):
    index.add(dataset({"d": "First."}, name="one"))
    (report,) = index.add(dataset({"d": "Second."}, name="two"))
    assert report.status == "failed"
    assert "'d' is also used by" in report.message
    assert [hit.text for hit in index.search("second").hits] == ["First."]


def test_a_file_with_no_text_is_skipped_or_takes_its_old_text_away(index, write):
    write("docs/other.txt", "A gull nests on the quay.")
    seen = []
    for text in ("", "", "The pier is long.", " \n", " \n"):
        write("docs/note.txt", text)
        (report,) = (each for each in index.add("docs") if each.source == "docs/note.txt")
        seen.append((report.status, "no text" in report.message, index.count()))
    skipped = "skipped", True, 1
    assert seen == [skipped, skipped, ("updated", False, 2), ("updated", True, 1), skipped]
