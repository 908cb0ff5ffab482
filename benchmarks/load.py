"""Clients search a server: one, then eight, then eight while another process keeps writing."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from itertools import count
from json import dumps
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.sets import datasets, indexed, make_parser
from gfmrag import Index
from gfmrag.readers.datasets.questions import read_questions

CLIENTS = 8
WITNESS = "Zorvath Quill"
ROUNDS = 3
"""One client and eight take turns, so that a change in the machine's speed touches both."""
WARMING_SECONDS = 6


@dataclass(frozen=True, slots=True)
class Reply:
    seconds: float
    is_right: bool
    edition: str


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


def client(address: str, questions: Sequence[str], until: float) -> list[Reply]:
    """It shares the cores with the server, so it uses the lightest HTTP client that there is."""
    replies: list[Reply] = []
    connection, headers = HTTPConnection(address, timeout=30), {"Content-Type": "application/json"}
    while (start := time.time()) < until:
        question = questions[len(replies) % len(questions)]
        connection.request("POST", "/api/search", dumps({"question": question}).encode(), headers)
        text = (reply := connection.getresponse()).read().decode()
        editions = re.findall(r"edition\d+", text) if question == WITNESS else []
        is_whole = question != WITNESS or (len(editions) >= 3 and len(set(editions)) == 1)
        is_right = reply.status == HTTPStatus.OK and is_whole
        replies.append(Reply(time.time() - start, is_right, "".join(editions[:1])))
    connection.close()
    return replies


@dataclass(slots=True)
class Load:
    """The replies to some clients, over one or more stretches of time."""

    label: str
    clients: int
    replies: tuple[Reply, ...] = ()
    seconds: float = 0.0
    megabytes: int = 0

    @property
    def rate(self) -> float:
        return len(self.replies) / self.seconds

    def run(self, address: str, questions: Sequence[str], seconds: float, server: int) -> None:
        """Each client begins at another question, and goes through them all."""
        start, done = time.time(), len(self.replies)
        firsts = [
            (done + n * len(questions) // self.clients) % len(questions)
            for n in range(self.clients)
        ]
        with ThreadPoolExecutor(self.clients) as pool:
            running = [
                pool.submit(client, address, [*questions[n:], *questions[:n]], start + seconds)
                for n in firsts
            ]
        self.seconds += time.time() - start
        self.replies += tuple(reply for each in running for reply in each.result())
        processes = [own := psutil.Process(server), *own.children()]
        self.megabytes = sum(each.memory_info().rss for each in processes) // 10**6

    def row(self) -> str:
        median, worst = 1000 * np.percentile([each.seconds for each in self.replies], [50, 99])
        wrong = sum(not each.is_right for each in self.replies)
        return (
            f"| {self.label} | {self.rate:.1f} | {median:.0f} ms | {worst:.0f} ms "
            f"| {wrong} of {len(self.replies):,} | {self.megabytes} MB |"
        )


def measure(folder: Path, questions: Sequence[str], seconds: float, workers: int | None) -> None:
    command = [sys.executable, "-m", "gfmrag", "serve", "--port", "0", f"--index={folder}/index"]
    command += ["--no-log"] + ([] if workers is None else [f"--workers={workers}"])
    one, many = Load("1", 1), Load(str(CLIENTS), CLIENTS)
    disturbed = Load(f"{CLIENTS}, during writes", CLIENTS)
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ProcessPoolExecutor(1, get_context("spawn")) as writer,
    ):
        try:
            said = server.stderr.readline() if server.stderr else ""
            (address,) = re.findall(r"http://([^/]+)", said)
            Load("", CLIENTS).run(address, questions, WARMING_SECONDS, server.pid)
            for load in (one, many) * ROUNDS:
                load.run(address, questions, seconds / ROUNDS, server.pid)
            writer.submit(publish, folder, 0).result()
            writing = writer.submit(keep_publishing, folder, time.time() + seconds)
            checked = [each for question in questions for each in (question, WITNESS)]
            disturbed.run(address, checked, seconds, server.pid)
            writing.result()
        finally:
            server.terminate()
    print("| Clients | Searches a second | Median | 99th percentile | Errors or mixed | Memory |")
    print("|---|--:|--:|--:|--:|--:|", *(each.row() for each in (one, many, disturbed)), sep="\n")
    print(f"{CLIENTS} clients against one: {many.rate / one.rate:.2f}")
    print(f"States seen during writes: {len({r.edition for r in disturbed.replies} - {''})}")


def main() -> None:
    parser = make_parser(__doc__, ["ottqa"])
    parser.add_argument("--seconds", type=float, default=30, help="for each of the three loads")
    parser.add_argument("--workers", type=int, help="the server's, in place of its default")
    arguments = parser.parse_args()
    if not arguments.seconds > 0:
        parser.error("--seconds must be above 0.")
    for dataset in datasets(arguments):
        with indexed(dataset, arguments.cache / "indexes"), TemporaryDirectory() as scratch:
            shutil.copytree(arguments.cache / "indexes" / dataset.name, Path(scratch, "index"))
            publish(Path(scratch), 0)
            questions = [question.text for question in read_questions(dataset)]
            measure(Path(scratch), questions, arguments.seconds, arguments.workers)


if __name__ == "__main__":
    main()
