"""Eight clients search a server for a minute, while another process keeps changing its index."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import psutil

from benchmarks.sets import datasets, indexed, parse_arguments
from gfmrag import Index
from gfmrag.readers.datasets.questions import read_questions

CLIENTS, SECONDS = 8, 60
WITNESS = "Zorvath Quill"


def publish(folder: Path, edition: int) -> None:
    """Change three files at once. A reply from one whole state has the same edition of each."""
    (notes := folder / "notes").mkdir(exist_ok=True)
    for name in "abc":
        (notes / f"{name}.txt").write_text(f"{WITNESS} signed part {name} of edition{edition}.")
    with Index(folder / "index") as index:
        index.add(notes)


def keep_publishing(folder: Path, until: float) -> None:
    for edition in count(1):
        if time.time() > until:
            return
        publish(folder, edition)


def client(url: str, questions: Sequence[str], until: float) -> list[tuple[float, bool, str]]:
    """Return each request's seconds, whether its reply was right, and the edition that it saw."""
    outcomes: list[tuple[float, bool, str]] = []
    with httpx.Client(base_url=url, timeout=30, trust_env=False) as session:
        while (start := time.time()) < until:
            is_check = len(outcomes) % 2
            question = WITNESS if is_check else questions[len(outcomes) // 2 % len(questions)]
            reply = session.post("/api/search", json={"question": question})
            editions = re.findall(r"edition\d+", reply.text) if is_check else []
            whole = not is_check or (len(editions) >= 3 and len(set(editions)) == 1)
            outcomes.append(
                (time.time() - start, reply.is_success and whole, "".join(editions[:1]))
            )
    return outcomes


def measure(folder: Path, questions: Sequence[str]) -> None:
    command = [sys.executable, "-m", "gfmrag", "serve", "--port", "0", f"--index={folder}/index"]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ProcessPoolExecutor(1, get_context("spawn")) as writer,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        try:
            said = server.stderr.readline() if server.stderr else ""
            (url,), until = re.findall(r"http://\S+", said), time.time() + SECONDS
            syncing = writer.submit(keep_publishing, folder, until)
            clients = [
                pool.submit(client, url, questions[n::CLIENTS], until) for n in range(CLIENTS)
            ]
            memory = []
            for _ in range(6):
                time.sleep(SECONDS / 6)
                memory.append(psutil.Process(server.pid).memory_info().rss // 10**6)
            times, right, editions = zip(*(o for c in clients for o in c.result()), strict=True)
            syncing.result()
        finally:
            server.terminate()
    median, worst = 1000 * np.percentile(times, [50, 99])
    print(f"Requests: {len(times):,}, or {len(times) / SECONDS:.1f} a second")
    print(f"Median {median:.0f} ms, 99th percentile {worst:.0f} ms")
    print(f"Errors or mixed states: {right.count(False)}. States seen: {len({*editions} - {''})}")
    print(f"The server's memory every ten seconds, in MB: {memory}")


def main() -> None:
    arguments = parse_arguments(__doc__, ["ottqa"])
    for dataset in datasets(arguments):
        with indexed(dataset, arguments.cache / "indexes"), TemporaryDirectory() as scratch:
            shutil.copytree(arguments.cache / "indexes" / dataset.name, Path(scratch, "index"))
            publish(Path(scratch), 0)
            measure(Path(scratch), [question.text for question in read_questions(dataset)])


if __name__ == "__main__":
    main()
