"""Format 1 becomes format 2 on first use. `tests/compatibility` checks that it is then whole."""

import multiprocessing
import os
import sqlite3
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from gfmrag import Filter, Index
from gfmrag.models.encoder import OnnxEncoder
from gfmrag.store import migration

TABLES = ("documents", "live", "sources", "stamps", "facts", "vectors")
TAGGED = ["docs/quay.md#1", "docs/quay.md#2"]


def ask(statement):
    with closing(sqlite3.connect(".gfmrag/gfmrag.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def stored():
    return [sorted(ask(f"SELECT * FROM {table}"), key=repr) for table in TABLES]


def tagged():
    with Index() as index:
        return [
            hit.id for hit in index.search("quay", where=Filter(metadata={"tags": "stone"})).hits
        ]


@pytest.fixture(autouse=True)
def _released(root, tmp_path, monkeypatch, _own_folder):
    with tarfile.open(root / "tests/compatibility/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "project")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_killed_migration_leaves_format_1_and_the_next_embeds_nothing(monkeypatch):
    before = stored()

    def die_halfway():
        describe = migration.describe
        migration.describe = lambda on, row, d: describe(on, row, d) if row < 30 else os._exit(9)
        Index().count()

    child = multiprocessing.get_context("fork").Process(target=die_halfway)
    child.start()
    child.join()
    assert (child.exitcode, ask("PRAGMA user_version"), stored()) == (9, [(1,)], before)
    with monkeypatch.context() as patch, Index() as index:
        patch.setattr(OnnxEncoder, "encode", None)
        assert index.info().format == 2
        assert (ask("PRAGMA user_version"), stored()) == ([(2,)], before)
        index.merge()
    assert len(list(Path(".gfmrag/arrays").glob("*.segment"))) == 1
    assert tagged() == TAGGED


def test_readers_that_come_together_migrate_once():
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(lambda _: tagged(), range(3))] == [TAGGED] * 3


def test_text_that_format_1_left_in_free_pages_goes():
    with closing(sqlite3.connect(".gfmrag/gfmrag.sqlite", isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("INSERT INTO state VALUES ('gone', ?)", ["Zorvath Quill " * 9_000])
        connection.execute("DELETE FROM state WHERE name = 'gone'")
    assert b"Zorvath" in Path(".gfmrag/gfmrag.sqlite").read_bytes()
    with Index() as index:
        index.count()
    assert b"Zorvath" not in Path(".gfmrag/gfmrag.sqlite").read_bytes()
