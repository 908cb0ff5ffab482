"""Whatever runs the work, the index is the same."""

import multiprocessing
import os
import secrets
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from PIL import Image

from gfmrag import ChatModel, Index, UsageError, WorkerError
from gfmrag.build import executor
from gfmrag.build.executor import LocalExecutor
from gfmrag.graph.segments.claims import LinkedSegment
from gfmrag.store.arrays import load_arrays, named_arrays


def contents(folder):
    with closing(sqlite3.connect(Path(folder, "gfmrag.sqlite"))) as database:
        tables = ("documents", "live", "facts", "analyses", "vectors")
        rows = {name: sorted(database.execute(f"SELECT * FROM {name}")) for name in tables}
    (path,) = Path(folder, "arrays").glob("*.segment")
    stored = named_arrays(load_arrays(LinkedSegment, path))
    return rows, {name: array.tobytes() for name, array in stored}


@pytest.fixture
def files(root, write):
    shutil.copytree(root / "data/example", "docs")
    write("docs/broken.pdf", "Not a PDF.")
    write("docs/page.html", "<h1>Tern Point</h1><p>It faces Orin Pier.</p>")
    return "docs"


@pytest.fixture
def expected(files):
    with Index("expected") as index:
        return index.add(files), contents("expected")


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(executor, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr("loky.cpu_count", lambda: 2)
    with closing(LocalExecutor()) as opened:
        yield opened


def test_worker_processes_build_the_same_index(files, expected, pool, write):
    for name in ("random", "loky", "numpy"):  # a user's own files, which are not to be run
        write(f"{name}.py", "open('ran', 'w')")
    with Index("index") as index:
        assert (index.add(files), contents("index")) == expected
    assert not Path("ran").exists()


def test_results_keep_their_order_and_few_jobs_are_drawn_ahead(pool):
    drawn = []
    jobs = (drawn.append(n) or n for n in range(50))
    for n, (job, process) in enumerate(pool.map(lambda n: (n, os.getpid()), jobs)):
        assert (job, process != os.getpid()) == (n, True)
        assert len(drawn) <= n + 7


def test_a_daemon_does_the_work_itself(pool, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert list(pool.map(lambda _: os.getpid(), [0])) == [os.getpid()]


def test_a_dead_process_is_reported(pool):
    with pytest.raises(WorkerError, match="Run again"):
        list(pool.map(os._exit, [1]))


def test_workers_end_with_a_killed_writer_whose_script_has_no_guard(write):
    script = """
import loky, os, time
from gfmrag.build import executor
executor.PATIENCE_SECONDS, loky.cpu_count = 0, lambda: 2
print(*executor.LocalExecutor().map(lambda _: os.getpid(), [0]), flush=True)
time.sleep(600)"""
    with subprocess.Popen(
        [sys.executable, write("s.py", script)], stdout=subprocess.PIPE
    ) as writer:
        worker = psutil.Process(int(writer.stdout.readline()))
        writer.kill()
    with suppress(psutil.NoSuchProcess):
        until(lambda: worker.status() == psutil.STATUS_ZOMBIE)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE


def until(condition):
    for _ in range(1_200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("It never happened.")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def cluster(root):
    """Two nodes on loopback with a core each, joined for as long as these tests run."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as scratch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps it to loopback
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_TMPDIR", scratch)
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("PYTHONPATH", str(root))
        ray = pytest.importorskip("ray")
        from ray.cluster_utils import Cluster

        # Even with statistics off, this server asks the clouds' metadata services where it runs.
        patch.setattr("ray._private.node.Node.start_api_server", lambda *_, **__: None)
        nodes = Cluster()
        node = {"num_cpus": 1, "object_store_memory": 2 * 10**8, "node_ip_address": "127.0.0.1"}
        nodes.add_node(**node, include_dashboard=False)
        nodes.add_node(**node)
        nodes.wait_for_nodes()
        yield nodes
        ray.shutdown()
        nodes.shutdown()


def test_a_cluster_does_jobs_in_order(cluster, tmp_path):
    from gfmrag.build.cluster import RayExecutor

    with closing(RayExecutor(cluster.address, tmp_path)) as ray:
        assert list(ray.map(abs, [-3, 1])) == [3, 1]


@pytest.mark.long
def test_a_cluster_builds_the_same_index_by_the_command(cluster, files, expected):
    command = [sys.executable, "-m", "gfmrag", "index", files, "--index", "index"]
    done = subprocess.run([*command, "--ray", cluster.address], capture_output=True, text=True)
    assert contents("index") == expected[1]
    assert done.returncode == 1
    assert "broken.pdf" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.long
def test_a_worker_that_dies_while_embedding_changes_nothing(cluster, files, expected):
    killed = []

    def kill_one():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "".join(process.cmdline()).startswith("ray::Map"):
                    process.send_signal(signal.SIGKILL)
                    killed.append(process)
                    break
        return killed

    with ThreadPoolExecutor(1) as thread:

        def progress(task, done, total):
            if (task, done) == ("Embedding", 0):
                thread.submit(until, kill_one)

        with Index("index", progress=progress) as index:
            assert (index.add(files, ray=cluster.address), contents("index")) == expected
    assert len(killed) == 1


@pytest.mark.long
def test_a_lost_nodes_jobs_go_to_the_other_and_errors_keep_their_kind(cluster, tmp_path):
    from gfmrag.build.cluster import RayExecutor

    third = cluster.add_node(num_cpus=1, object_store_memory=10**8, node_ip_address="127.0.0.1")
    with closing(RayExecutor(cluster.address, tmp_path)) as ray:
        results = ray.map(time.sleep, [0.2] * 24)
        first = next(results)
        cluster.remove_node(third, allow_graceful=False)
        assert [first, *results] == [None] * 24
        with pytest.raises(FileNotFoundError):
            list(ray.map(os.stat, [tmp_path / "absent"]))
    with (
        closing(RayExecutor(cluster.address, tmp_path / "unseen")) as ray,
        pytest.raises(WorkerError, match="at the same paths"),
    ):
        list(ray.map(abs, [1]))


@pytest.mark.slow
def test_a_cluster_captions_as_this_process_does(cluster, tmp_path, encoder):
    pytest.importorskip("transformers")
    from tiny_qwen import save_tiny_qwen

    name = str(save_tiny_qwen(tmp_path / "qwen"))
    Path("docs").mkdir()
    for colour in ("red", "blue"):
        Image.new("RGB", (64, 64), colour).save(f"docs/{colour}.png")
    models, reports = [], []
    for folder, ray in (("here", None), ("there", cluster.address)):
        models.append(ChatModel(name, backend="transformers", picture_side=64))
        with Index(folder, encoder=encoder) as index:
            reports.append(index.add("docs", model=models[-1], extract=["captions"], ray=ray))
    assert (reports[0], models[0].usage, contents("here")) == (
        reports[1],
        models[1].usage,
        contents("there"),
    )
    assert models[1].usage.reply_tokens > 0
    assert models[1]._running is None


def test_an_unreachable_cluster_is_named_and_nothing_is_written(run, write, index):
    pytest.importorskip("ray")
    address = f"127.0.0.1:{free_port()}"
    status, _, said = run("index", write("a.txt", "Text."), "--index", "index", "--ray", address)
    assert (status, f"No Ray cluster answers at {address}" in said) == (1, True)
    for wrong in ("", "local", "127.0.0.1", "127.0.0.1:port", f"ray://{address}"):
        with pytest.raises(UsageError, match="HOST:PORT"):
            index.add("a.txt", ray=wrong)
    assert not Path("index").exists()
