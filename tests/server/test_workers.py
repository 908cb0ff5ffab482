import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from operator import methodcaller

import psutil
import pytest

from gfmrag import Filter, Index, NotFoundError, SearchResult, WorkerError

pytest.importorskip("fastapi")
from gfmrag.server import lanes
from gfmrag.server.lanes import Lane, OverloadedError
from gfmrag.server.requests import Search
from gfmrag.server.service import Service
from gfmrag.server.sizing import workers_for
from gfmrag.server.worker import Worker

COUNT = methodcaller("count")
QUEUE = 45
"""More than the threads that the other routes share."""


def wait_until(condition):
    for _ in range(6_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never came about.")


def crowd(lane):
    """Keep the server's own thread busy until a worker has taken a job."""
    began, release = threading.Event(), threading.Event()
    held = lane.submit(lambda _: (began.set(), release.wait(60)))
    began.wait(60)
    lane.submit(COUNT).result(60)
    release.set()
    held.result(60)


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_worker_starts_on_overlap_answers_alike_and_is_replaced(write, question, monkeypatch):
    write("docs/a.txt", "Ada Brook founded Sable Ropeworks."), write("docs/b.txt", "A red tower.")
    with Index("index") as index, closing(Lane(index, queue=4, workers=1)) as lane:
        index.add("docs")
        assert [lane.submit(COUNT).result(60) for _ in range(3)] == [2, 2, 2]
        assert lane.worker_ids == []
        crowd(lane)
        (first,) = lane.worker_ids
        search = methodcaller("search", question, where=Filter(source="docs"))
        assert lane.submit(search).result(60) == search(index)
        with pytest.raises(NotFoundError) as here:
            index.document("absent")
        failure = lane.submit(methodcaller("document", "absent")).exception(60)
        assert (type(failure), str(failure)) == (NotFoundError, str(here.value))
        with pytest.raises(RuntimeError, match="no attribute 'absent'"):
            lane.submit(methodcaller("absent")).result(60)

        assert index.remove("docs/b.txt")[0].message == ""  # so no reader was waited for in vain
        assert lane.submit(COUNT).result(60) == 1

        with pytest.raises(WorkerError, match=r"status 9.*again"):
            lane.submit(Fatal()).result(60)
        assert lane.submit(COUNT).result(60) == 1
        wait_until(lambda: lane.worker_ids not in ([], [first]))
        (second,) = lane.worker_ids
        monkeypatch.setattr(lanes, "_IDLE_SECONDS", 0)
        assert lane.submit(COUNT).result(60) == 1
        wait_until(lambda: not psutil.pid_exists(second))
        assert (lane.submit(COUNT).result(60), lane.lost) == (1, 1)


def test_jobs_are_run_though_no_worker_can_start(example, monkeypatch, caplog):
    monkeypatch.setattr(sys, "executable", "absent")
    release = threading.Event()
    with closing(Lane(example, queue=4, workers=2)) as lane:
        jobs = [lane.submit(lambda _: release.wait(60)) for _ in range(2)]
        wait_until(lambda: lane.lost)
        jobs.append(lane.submit(COUNT))
        release.set()
        assert all(job.result(60) for job in jobs)
    assert caplog.text.count("could not start") == 1
    with pytest.raises(OverloadedError, match="stopping"):
        lane.submit(COUNT)


def test_a_full_queue_is_refused_and_quick_routes_still_answer(serve, monkeypatch):
    monkeypatch.setattr("gfmrag.server.service.cores", lambda: 1)
    client, release, asked = serve(queue=QUEUE), threading.Event(), {"question": "pier"}
    nothing = SearchResult("pier", (), ())
    monkeypatch.setattr(Index, "search", lambda *_, **__: release.wait(60) and nothing)
    with ThreadPoolExecutor(QUEUE + 1) as pool:
        try:
            sent = [pool.submit(client.post, "/api/search", json=asked) for _ in range(QUEUE + 1)]
            wait_until(lambda: f'waiting{{lane="search"}} {QUEUE}' in client.get("/metrics").text)
            for route in ("search", "ask", "ask/stream", "facts"):
                refused = client.post(f"/api/{route}", json=asked)
                assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
                assert f"queue of {QUEUE} requests is full" in refused.json()["detail"]
            for route in ("/health", "/", "/api/entity?name=Orin+Pier"):
                assert client.get(route).is_success
        finally:
            release.set()
        assert all(each.result().is_success for each in sent)
    assert client.post("/api/search", json=asked).is_success


def test_an_encoder_object_is_searched_by_threads(index, write, monkeypatch):
    monkeypatch.delattr(Worker, "__init__")
    index.add(write("a.txt", "A quay."))
    with pytest.raises(TypeError, match="encoder object"):
        pickle.dumps(index)
    with closing(Service(index, workers=2)) as service:
        service.start()
        found = [service.search(Search(question="quay")) for _ in range(6)]
        assert all(each.result(60).hits for each in found)
        assert service.lanes["search"].lost == 0


def test_the_default_is_a_worker_for_each_core_that_memory_allows():
    machines = (1, 16), (2, 16), (64, 256), (8, 4), (8, 1)
    assert [workers_for(cores, gb * 2**30) for cores, gb in machines] == [0, 2, 8, 2, 0]


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_watching_server_follows_files_and_takes_its_workers_with_it(write, ending):
    httpx = pytest.importorskip("httpx")
    with Index() as index:
        index.add(write("docs/a.txt", "A quay.").parent)

    def texts(_=None):
        return [h["text"] for h in client.post("/api/search", json=asked).json()["hits"]]

    def has_workers():
        assert set(map(tuple, pool.map(texts, range(4)))) == {("A quay.",)}
        return "gfmrag_workers 2" in client.get("/metrics").text

    command = [sys.executable, "-m", "gfmrag", "serve", "--port=0", "--workers=2", "--watch"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url, asked = server.stderr.readline().split()[2], {"question": "quay"}
            with (
                httpx.Client(base_url=url, trust_env=False) as client,
                ThreadPoolExecutor() as pool,
            ):
                wait_until(has_workers)
                write("docs/a.txt", "A new quay.")
                wait_until(lambda: texts() == ["A new quay."])
            children = psutil.Process(server.pid).children()
            server.send_signal(getattr(signal, ending))
            # The workers share this pipe, so it ends only when they all have.
            assert (len(children) >= 2, "Traceback" in server.stderr.read()) == (True, False)
        finally:
            server.kill()
