import os
from pathlib import Path

from gfmrag import Filter, Index


def listed(index, **asked):
    return {file.source: file.status for file in index.files(**asked).files}


def traces(text):
    return [p.name for p in Path("index").rglob("*") if p.is_file() and text in p.read_bytes()]


def test_what_was_not_read_is_listed_until_it_is_mended_gone_or_removed(index, encoder, write):
    for name, text in {"a.txt": "A quay.", "blank.txt": "", "rows.jsonl": "{"}.items():
        write(f"docs/{name}", text)
    for name in ("zorvath.doc", "quillam.zip", ".hidden.doc", "out.txt", "yarn.lock"):
        write(f"docs/{name}", "Text.")
    index.add("docs", exclude="out.txt")
    before = index.version()
    index.add("docs")
    index.add("docs/a.txt")
    with Index("index", encoder=encoder) as other:
        assert (other.version(), other.files().problems) == (before, 4)
        assert listed(other, problems=True) == {
            "docs/blank.txt": "skipped",
            "docs/quillam.zip": "skipped",
            "docs/rows.jsonl": "failed",
            "docs/zorvath.doc": "skipped",
        }
    assert index.files(find="rows").files[0].message.startswith("docs/rows.jsonl is not valid")
    assert listed(index.restricted(Filter(kind="text"))) == {"docs/a.txt": "indexed"}

    assert traces(b"zorvath")
    assert [each.status for each in index.remove("docs/zorvath.doc")] == ["removed"]
    assert (traces(b"zorvath"), index.version() != before) == ([], True)
    for name in ("zorvath.doc", "quillam.zip", "blank.txt"):
        Path("docs", name).unlink()
    write("docs/rows.jsonl", '{"text": "Mended."}')
    index.add("docs")
    assert listed(index) == {"docs/a.txt": "indexed", "docs/rows.jsonl": "indexed"}
    assert (index.files().problems, traces(b"quillam")) == (0, [])


def test_a_file_that_breaks_keeps_its_documents_and_says_why(index, write):
    index.add(write("rows.jsonl", '{"text": "A quay."}'))
    index.add(write("rows.jsonl", "{"))
    (file,) = index.files().files
    assert (file.status, file.documents, file.outdated) == ("failed", 1, True)
    index.add(write("rows.jsonl", '{"text": "A quay."}'))
    assert index.files().problems == 0


def test_what_a_model_left_out_is_listed_until_it_is_done(index, write, model, server):
    server.reply = lambda *_: "Not what was asked for."
    (report,) = index.add(write("a.txt", "Ada Brook built Orin Pier."), model=model)
    index.add("a.txt")
    assert index.files().files[0].omissions == report.omissions != ()
    index.add(write("a.txt", "Ada Brook built Tern Point."))
    assert index.files().problems == 0


def test_files_and_folders_are_found_by_words_in_any_case(index, write):
    write("docs/Café/2024/a.md", "---\ntitle: Harbour Dues\n---\nText.")
    write("docs/Café/b.txt", "Text.")
    write("docs/c.txt", "Text.")
    index.add("docs")
    assert [*listed(index, find="dues 2024")] == ["docs/Café/2024/a.md"]
    found = index.files(1, 1, find="CAFE\N{COMBINING ACUTE ACCENT}")
    assert ([file.source for file in found.files], found.total) == (["docs/Café/b.txt"], 2)
    folders = [(each.name, each.files) for each in found.folders]
    assert folders == [("docs/Café/", 2), ("docs/Café/2024/", 1)]


def test_what_is_removed_for_good_stays_out_until_it_is_named(index, write):
    write("docs/a.txt", "A quay."), write("docs/b [1].txt", "A pier.")
    write("docs/set [1]/dataset_corpus.json", {"d": "A dataset."})
    unnamed = write(os.fsdecode(b"docs/\xff.txt"), "Text.")
    index.add("docs")
    for path in ("docs/b [1].txt", "docs/set [1]", unnamed):
        index.remove(path, exclude=True)
    index.add("docs")
    assert [*listed(index)] == ["docs/a.txt"]
    assert index.add("docs/b [1].txt")[0].status == "added"


def test_a_folder_that_holds_only_another_is_not_listed(index, write):
    write("a/b/c/one.md", "One.")
    write("a/b/two.md", "Two.")
    index.add("a")
    assert [each.name for each in index.files().folders] == ["a/b/", "a/b/c/"]
