"""A cached entry goes with its owners, and leaves no byte behind."""

import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import Prompt
from gfmrag.models.owners import ANY_DOCUMENT, NOBODY, content_key, document_key, made_for, quoting
from gfmrag.store import caches
from gfmrag.store.caches import ReplyStore, VectorStore

A, B = content_key("a"), content_key("b")


@pytest.fixture
def replies():
    with closing(ReplyStore(Path())) as opened:
        yield opened


def write_format_1(entries):
    with closing(sqlite3.connect("replies.sqlite")) as connection, connection:
        connection.execute("PRAGMA secure_delete = OFF")
        connection.execute("CREATE TABLE replies (key BLOB PRIMARY KEY, reply TEXT)")
        connection.executemany("REPLACE INTO replies VALUES (?, ?)", entries)


def test_work_goes_with_its_last_owner_and_a_quotation_with_its_first(replies):
    replies.put(b"work", "", made_for(A))
    replies.get(b"work", made_for(B))
    replies.put(b"answer", "An answer", quoting(["x", "y"]))
    replies.put(b"unstated", "Anything")
    replies.put(b"no ids", "Anything", quoting([]))
    replies.put(b"question", "A pattern", NOBODY)
    left = {b"work", b"answer", b"unstated", b"no ids", b"question"}
    for owner, lost in [
        (A, set()),
        (document_key("y"), {b"answer"}),
        (ANY_DOCUMENT, {b"unstated", b"no ids"}),
        (B, {b"work"}),
    ]:
        replies.forget([owner])
        assert replies.get_many([*left]).keys() == left - lost
        left -= lost


def test_tasks_that_share_a_call_each_own_its_reply(replies, model, server):
    server.reply, caller = lambda _: "A reply", Caller(model, replies)
    prompts = Prompt(("The first call goes alone.",), 9), *[Prompt(("Hello",), 9)] * 2
    tasks = [Task(p, str, owners=made_for(k)) for p, k in zip(prompts, (A, A, B), strict=True)]
    assert (len([*caller.many(enumerate(tasks))]), len(server.requests)) == (3, 2)
    replies.forget([A])
    assert [caller.cached(task, claim=False) for task in tasks] == [None, "A reply", "A reply"]


def test_no_page_keeps_a_copy_and_freed_room_is_used_again():
    random, kept, sizes = Random(0), {}, []
    with closing(VectorStore(Path())) as store:
        for turn in range(5):
            fresh = {
                content_key(f"{turn} {n}"): b"<%d %d>" % (turn, n) * random.choice([1, 9, 60, 900])
                for n in range(300)
            }
            store.put_many(fresh, made_for)
            kept |= fresh
            gone = {key: kept.pop(key) for key in random.sample(sorted(kept), 280)}
            store.forget(gone)
            sizes.append(len(data := Path("vectors.sqlite").read_bytes()))
            assert not any(value[: value.index(b">") + 1] in data for value in gone.values())
            assert store.get_many([*kept, *gone]) == kept
        store.compact()
    assert sizes[-1] < 2.5 * sizes[0]
    assert not any(key in Path("vectors.sqlite").read_bytes() for key in gone)


def test_entries_of_format_1_stay_until_a_removal_and_after_it_if_claimed(replies, monkeypatch):
    write_format_1([(b"old", "Zorvath " * 999), (b"old", "Zorvath"), (b"claimed", "Kept")])
    assert replies.get(b"claimed", made_for(A)) == "Kept"
    replies.forget([B])
    assert replies.get(b"old") == "Zorvath"
    with monkeypatch.context() as patch:
        patch.setattr(caches._File, "vacuum", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            replies.forget([ANY_DOCUMENT])
    replies.forget([ANY_DOCUMENT])
    assert (replies.get(b"old"), replies.get(b"claimed")) == (None, "Kept")
    assert b"Zorvath" not in Path("replies.sqlite").read_bytes()


def test_a_read_only_cache_is_read_and_left_as_it_is(replies, monkeypatch):
    write_format_1([(b"old", "A reply")])
    before = Path("replies.sqlite").read_bytes()
    monkeypatch.setattr(caches.os, "access", lambda *_: False)
    replies.put(b"new", "Another")
    assert (replies.get(b"old", made_for(A)), replies.get(b"new")) == ("A reply", None)
    assert Path("replies.sqlite").read_bytes() == before
