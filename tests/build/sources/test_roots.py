import shutil
from pathlib import Path

from gfmrag import Index
from gfmrag.build.sources.relocation import WALKED


def roots(index):
    return [root.relative_to(Path.cwd()).as_posix() for root in index.roots()]


def test_a_file_that_was_given_alone_does_not_bring_its_folder(index, write, dataset):
    assert index.roots() == []
    write("docs/a.txt", "A quay."), write("home/diary.txt", "Private.")
    dataset({"d": "A dataset."}, name="sets/one")
    index.add("docs", write("home/b.txt", "A pier."), "sets")
    index.add(write("index/uploads/c.txt", "Sent."))
    assert roots(index) == ["docs", "home/b.txt", "sets", "sets/one"]
    index.remove("docs", "sets")
    index.add("docs/a.txt")
    assert roots(index) == ["docs/a.txt", "home/b.txt"]


def test_with_no_record_only_a_subfolder_proves_a_walk(index, write, store):
    write("deep/sub/a.txt", "A quay."), write("flat/b.txt", "A pier.")
    index.add("deep", "flat")
    with store.write() as publisher:
        publisher.writer.set_listed(WALKED, [])
    assert roots(index) == ["deep", "flat/b.txt"]


def test_roots_follow_a_project_that_is_copied(encoder, write):
    write("old/docs/a.txt", "A quay.")
    with Index("old/index", encoder=encoder) as index:
        index.add("old/docs")
    shutil.copytree("old", "new")
    with Index("new/index", encoder=encoder) as index:
        assert roots(index) == ["new/docs"]
        index.add(write("b.txt", "A pier."))
        assert roots(index) == ["b.txt", "new/docs"]
