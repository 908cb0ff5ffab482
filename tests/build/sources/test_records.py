import multiprocessing
import pickle
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from gfmrag import Filter, Index, NotFoundError, Record, StoreError, UsageError
from gfmrag.store import turns

LONG = " ".join(f"The crane at pier {n} was checked and found to be sound." for n in range(120))


def found(index, question="crane", **metadata):
    return sorted(
        hit.id for hit in index.search(question, 50, where=Filter(metadata=metadata)).hits
    )


def test_a_record_comes_back_as_it_went_in_and_is_replaced_and_deleted(index, encoder):
    metadata = {"Team": "Quay", "tags": ["a", "b"], "day": date(2024, 5, 1), "fee": Decimal("1.5")}
    (report,) = index.upsert({"id": 7, "text": "The crane is stuck.", "metadata": metadata})
    assert (report.source, report.status, report.documents) == ("7", "added", 1)
    stored = metadata | {"day": "2024-05-01", "fee": "1.5"}
    assert index.get(7) == Record("7", "The crane is stuck.", "", stored)
    (hit,) = index.search("crane").hits
    assert (hit.id, hit.record, hit.metadata["team"]) == ("7#1", "7", "Quay")
    assert found(index, tags="b", fee={">": 1}) == ["7#1"]
    encoder.seen.clear()
    assert [r.status for r in index.upsert([index.get(7)])] == ["unchanged"]
    assert [r.status for r in index.upsert(Record("7", "The crane is stuck."))] == ["updated"]
    assert (encoder.seen, found(index, tags="b")) == ([], [])
    assert [(r.source, r.status) for r in index.delete("nobody", 7)] == [("7", "removed")]
    assert index.count() == 0
    assert not any(b"stuck" in p.read_bytes() for p in Path("index").rglob("*") if p.is_file())
    with pytest.raises(NotFoundError, match="no record '7'"):
        index.get(7)


def test_a_long_record_is_cut_unless_it_is_whole(index):
    reports = index.upsert([Record("cut", LONG, "Checks"), Record("whole", LONG, whole=True)])
    assert (reports[0].documents > 3, reports[1].documents) == (True, 1)
    assert index.document("whole#1").document.text == index.get("cut").text == LONG


def test_records_and_files_are_linked_and_leave_each_other_alone(index, write):
    index.upsert(Record("t/1#a", "It was built by Sable Works.", "Orin Pier"))
    reports = index.add(
        write("docs/firm.md", "# Sable Works\n\nIt was founded by Ilse Varn.").parent
    )
    assert [report.status for report in reports] == ["added"]
    path = index.search("Who founded the builder of Orin Pier?").paths[0]
    assert path.documents == ("t/1#a#1", "docs/firm.md#1")
    assert index.roots() == [Path("docs").resolve()]
    with pytest.raises(UsageError, match="taken by a file"):
        index.upsert([Record("new", "Text."), Record("docs/firm.md", "Text.")])
    assert (index.delete("docs/firm.md"), index.count()) == ([], 2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"id": "a"}, "needs the field 'text'"),
        ({"id": "a", "text": "T", "team": "A"}, "has no field 'team'"),
        ({"id": None, "text": "T"}, "cannot be a record's id"),
        ({"id": "a\nb", "text": "T"}, "cannot be a record's id"),
        ({"id": "a", "text": " "}, "no text"),
        ({"id": "a", "text": b"T"}, "no text"),
        ({"id": "a", "text": "\ud800"}, "not valid Unicode"),
        ({"id": "a", "text": "T" * 100_001, "whole": True}, "Leave out whole"),
        ({"id": "a", "text": "T", "metadata": {"a": object()}}, "it has a object"),
        ({"id": "a", "text": "T", "metadata": {"a": 1, "A": 2}}, "differ only in case"),
        ("a text", "as a Record"),
    ],
)
def test_a_bad_record_is_refused_with_its_whole_batch(given, message, index):
    with pytest.raises(UsageError, match=message):
        index.upsert([Record("good", "Text."), given])
    assert index.count() == 0


def test_add_points_to_upsert(index):
    with pytest.raises(UsageError, match="Give records to upsert"):
        index.add({"id": "a", "text": "Text."})


def test_an_index_with_nothing_in_it_finds_nothing(index, encoder):
    result = index.search("crane")
    assert (result.hits, result.notes) == ((), ("The index has no documents yet.",))
    assert not index.ask("Who built it?").answered
    assert (index.facts("crane").facts, index.map().units, index.delete("a")) == ((), (), [])
    assert (index.count(), index.info().sources, index.sources()) == (0, 0, {})
    assert not Path("index").exists()
    with pytest.raises(StoreError, match="There is no index"):
        pickle.loads(pickle.dumps(Index("index", must_exist=True))).count()


def test_threads_wait_their_turn(index, encoder, write):
    def work(n):
        with Index("index", encoder=encoder) as own:
            chosen = own if n % 2 else index
            return (
                chosen.upsert(Record(n, "A crane."))
                if n % 3
                else chosen.add(write(f"{n}.txt", "A."))
            )

    with ThreadPoolExecutor(6) as pool:
        assert {reports[0].status for reports in pool.map(work, range(12))} == {"added"}
    assert index.count() == 12


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_process_waits_a_while_for_another(index, store, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 60)
    index.upsert(Record("a", "A crane."))
    context = multiprocessing.get_context("fork")

    def hold():
        with store.write():
            held.set()
            time.sleep(0.3)

    held, child = context.Event(), context.Process(target=hold)
    child.start()
    held.wait()
    assert index.upsert(Record("b", "A crane."))[0].status == "added"
    child.join()


def test_rows_of_a_database_can_be_streamed_in(index):
    rows = sqlite3.connect(":memory:").execute(
        "SELECT 1, 'A crane.', NULL UNION SELECT 2, 'B', 'C'"
    )
    assert len(index.upsert(Record(*row) for row in rows)) == 2


def test_a_json_lines_record_keeps_its_ids_when_others_change(index, write):
    lines = [
        '{"id": "T-1", "text": "A crane."}',
        '{"text": "Some crane."}',
        '{"_id": 2, "text": "Crane."}',
    ]
    index.add(write("t.jsonl", "\n".join(lines)))
    assert found(index) == ["t.jsonl#1", "t.jsonl#2#1", "t.jsonl#T-1#1"]
    index.add(write("t.jsonl", "\n".join([f'{{"id": "T-0", "text": "{LONG}"}}', *lines])))
    hit = index.document("t.jsonl#T-1#1").document
    assert (hit.text, hit.record, hit.metadata) == ("A crane.", "T-1", {"id": "T-1"})


def test_a_folder_keeps_its_metadata_through_edits_and_a_rename(index, write):
    write("docs/acme/a.md", "---\ncustomer: other\nteam: quay\n---\nA crane.")
    index.add("docs/acme", metadata={"Customer": "acme"})
    write("docs/acme/b.txt", "Another crane.")
    write("docs/c.txt", "A third crane.")
    index.add("docs")
    assert found(index, customer="acme") == ["docs/acme/a.md#1", "docs/acme/b.txt#1"]
    assert (found(index, team="quay"), found(index, customer="other")) == (["docs/acme/a.md#1"], [])
    assert {report.status for report in index.add("docs")} == {"unchanged"}
    Path("docs/acme").rename("docs/old")
    index.add("docs")
    assert len(found(index, customer="acme")) == 2
    index.add("docs/old", metadata={})
    assert (found(index, customer="acme"), len(found(index, customer="other"))) == ([], 1)
