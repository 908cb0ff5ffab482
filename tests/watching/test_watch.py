import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from filelock import FileLock

from gfmrag import Index, InputError, ModelUnavailableError, StoreError, UsageError
from gfmrag.readers.exclusions import Exclusions
from gfmrag.store.database import LOCK
from gfmrag.watching import changes, mounts, watcher
from gfmrag.watching.scope import Plan, Scope


@pytest.fixture
def watch(index, monkeypatch):
    """Start watching. The result waits for the next sync that has something to tell."""
    for name in ("QUIET_SECONDS", "BUSY_SECONDS", "FIRST_RETRY_SECONDS", "SCOPE_SECONDS"):
        monkeypatch.setattr(watcher, name, 0.02)
    monkeypatch.setattr(changes, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(changes, "POLL_SECONDS", 0.02)
    stop = threading.Event()
    (giving_up := threading.Timer(60, stop.set)).start()

    def start(*sources, **options):
        syncs = index.watch(*sources, stop=stop, **options)

        def news():
            sync = next(syncs)
            return sync.error or {report.source: report.status for report in sync.reports}

        return news

    yield start
    giving_up.cancel()


@pytest.fixture
def added(index, monkeypatch):
    """The names of what each sync was given."""
    calls, add = [], index.add

    def noting(*sources, **options):
        calls.append([Path(each).name for each in sources])
        return add(*sources, **options)

    monkeypatch.setattr(index, "add", noting)
    return calls


@pytest.mark.parametrize("poll", [False, True])
def test_a_folder_is_followed_and_noise_sets_nothing_off(watch, write, index, added, poll):
    write("docs/a.md", "A quay."), write("docs/drafts/x.md", "A draft.")
    news = watch(".", exclude="drafts/", poll=poll)
    assert news() == {"docs/a.md": "added", "docs/drafts": "skipped"}
    for name in (".a.md.swp", "a.md~", "~$a.docx", "b.pdf.part", ".git/x.md", "drafts/y.md"):
        write(f"docs/{name}", "Noise.")
    write("docs/a.md.tmp", "A longer pier.").replace("docs/a.md")
    assert (news(), added[1:]) == ({"docs/a.md": "updated"}, [["a.md"]])
    for name in ("a.md~", "b.pdf.part"):
        Path("docs", name).unlink()
    Path("docs/a.md").rename("docs/b.md")
    assert news() == {"docs/a.md": "removed", "docs/b.md": "added"}
    assert [hit.text for hit in index.search("pier").hits] == ["A longer pier."]
    assert index.roots() == [Path.cwd()]


def test_a_folder_that_goes_is_kept_and_is_watched_when_it_is_back(watch, write, index):
    write("docs/a.md", "A quay."), write("docs/skipped.zip", "")
    news = watch("docs")
    news()
    shutil.rmtree("docs")
    assert (news(), index.count()) == ({"docs": "missing"}, 1)
    write("docs/a.md", "A pier."), write("docs/skipped.zip", "")
    assert news() == {"docs/a.md": "updated"}
    shutil.rmtree("docs")  # and made again at once
    write("docs/a.md", "A mole.")
    assert news() == {"docs/a.md": "updated"}
    write("docs/new/b.md", "A slip.")
    assert news() == {"docs/new/b.md": "added"}


def test_a_failure_is_told_once_and_is_tried_again_on_a_change(watch, write):
    write("docs/a.md", "A quay."), write("docs/b.txt", b"\0\xff")
    news = watch("docs")
    assert news() == {"docs/a.md": "added", "docs/b.txt": "failed"}
    write("docs/c.md", "A pier.")
    assert news() == {"docs/c.md": "added"}
    write("docs/b.txt", "A mole.")
    assert news() == {"docs/b.txt": "added"}


def test_the_indexs_own_roots_are_watched_from_anywhere(watch, write, index, monkeypatch):
    home, graph = Path.cwd(), write("home/facts.triples", "Ada\tbuilt\tWrack Quay\n")
    write("docs/a.md", "A quay.")
    index.add("docs", write("home/b.md", "A pier."), triples=graph)
    monkeypatch.chdir(write("elsewhere/.keep", "").parent)
    news = watch()
    assert set(news().values()) == {"unchanged"}
    write("home/diary.md", "Private."), write("home/b.md", "A mole."), write("docs/a.md", "A slip.")
    graph.write_text("Ivo\tbuilt\tWrack Quay\n")
    seen = news()
    while len(seen) < 3:
        seen |= news()
    assert seen == dict.fromkeys(["docs/a.md", "home/b.md", "home/facts.triples"], "updated")
    index.remove(home / "docs")
    write("docs/a.md", "Removed for good."), write("home/b.md", "A hard.")
    assert news() == {"home/b.md": "updated"}


def test_a_busy_index_a_failing_model_and_a_change_during_a_sync(watch, write, encoder):
    def failing(texts):
        encoder.encode = changing
        raise ModelUnavailableError("The server is down.")

    def changing(texts):
        del encoder.encode
        write("docs/b.md", "A mole.")
        return encoder.encode(texts)

    write("docs/a.md", "A quay.")
    news = watch("docs")
    news()
    with FileLock(Path("index", LOCK)):
        write("docs/a.md", "A pier.")
        assert "Another run is writing" in news()
    encoder.encode = failing
    assert news() == "The server is down."
    assert [news(), news()] == [{"docs/a.md": "updated"}, {"docs/b.md": "added"}]


def test_what_a_model_left_out_is_asked_for_again(watch, write, model, server):
    write("docs/a.md", "Ada likes Wrack Quay.")
    usual, server.reply = server.reply, lambda request: 400
    news = watch("docs", model=model, extract=["passages"])
    news()
    server.reply = usual
    assert news() == {"docs/a.md": "updated"}
    calls = len(server.requests)
    write("docs/a.md", "Ivo likes Wrack Quay.")
    assert (news(), len(server.requests) > calls) == ({"docs/a.md": "updated"}, True)


def test_a_folder_is_polled_if_the_system_refuses_to_watch_it(watch, write, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached.")
        yield

    monkeypatch.setattr(changes.watchfiles, "watch", refuse)
    write("docs/a.md", "A quay.")
    news = watch("docs")
    news()
    write("docs/a.md", "A longer pier.")
    assert news() == {"docs/a.md": "updated"}


def test_only_a_file_that_stands_alone_is_synced_without_a_walk(write, tmp_path):
    scope = Scope(frozenset([tmp_path]), tmp_path / "index", Exclusions())
    names = "pier.png", "pier.txt", "mail.eml", "tokens.json", "gone.md", "sub/a.md"
    known = {write(name, "Text.") for name in names}
    (tmp_path / "gone.md").unlink()
    for name in (*names[:-1], "new.md", ".gitignore", "sub"):
        assert scope.plan([tmp_path / name], known) == Plan((tmp_path,), is_walk=True)
    assert scope.plan([alone := tmp_path / "sub/a.md"], known) == Plan((alone,), is_walk=False)
    assert not scope.may_matter(tmp_path / "index/pictures/a.png")


def test_network_drives_are_known_by_their_mounts(write, monkeypatch):
    table = write("mounts", "a / ext4 rw 0 0\nb /mnt/our\\040share cifs rw 0 0\n")
    monkeypatch.setattr(mounts, "_TABLE", table)
    folders = "/home", "/mnt", "/mnt/our share/docs"
    found = mounts.read_mounts()
    assert [mounts.is_remote(Path(each), found) for each in folders] == [False, True, True]


def test_what_cannot_be_watched_is_refused(watch, run):
    with pytest.raises(InputError, match="does not exist"):
        watch("absent")()
    with pytest.raises(StoreError, match="no index"):
        watch()
    with pytest.raises(UsageError, match="belongs to a source"):
        watch(exclude="drafts/")
    with pytest.raises(TypeError, match="exclud"):
        watch(".", exclud="drafts/")
    assert "Give --watch" in run("index", ".", "--poll")[2]
    assert "cannot watch" in run("index", ".", "--watch", "--dry-run")[2]


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C")
def test_the_command_prints_a_line_for_each_sync_and_ends_on_ctrl_c(write):
    write("a.md", "A quay.")
    command = [sys.executable, "-m", "gfmrag", "index", ".", "--watch", "--json"]
    with (
        write("log.txt", "Log.\n").open("a") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as watching,
    ):
        try:
            assert json.loads(watching.stdout.readline())["documents"] == 2
            write("a.md", "A pier.")
            (report,) = json.loads(watching.stdout.readline())["reports"]
            assert (report["source"], report["status"]) == ("a.md", "updated")
            watching.send_signal(signal.SIGINT)
            assert (watching.wait(60), watching.stdout.read()) == (0, "")
        finally:
            watching.kill()
    with Index() as index:
        assert index.search("pier").hits[0].text == "A pier."
