"""Index and search generated corpora of growing size, each step in a process of its own."""

import argparse
import resource
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import psutil

from benchmarks.changes import NOTE, in_process, next_search
from benchmarks.generated import Corpus, HashedWords
from benchmarks.timing import seconds as timed
from gfmrag import Index

T = TypeVar("T")

QUESTIONS = 300
COLUMNS = (
    "Documents | Indexing | Its peak memory | Disk | Opening | First search | Median search | "
    "99th percentile | Its peak memory | Adding, editing, removing one file | The next search | "
    "Adding one in a new process"
)


def apart(step: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(step, *arguments).result()


def own_peak() -> int:
    """Return the most bytes that were ever resident, mapped files included."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def build(folder: Path) -> tuple[int, float, int]:
    """Return the documents, the seconds, and the sum of the peaks of the writer and its workers."""
    peaks: dict[int, int] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            for child in psutil.Process().children(recursive=True):
                try:
                    peaks[child.pid] = max(peaks.get(child.pid, 0), child.memory_info().rss)
                except psutil.NoSuchProcess:
                    continue

    threading.Thread(target=watch, daemon=True).start()
    with Index(folder / "index", encoder=HashedWords()) as index:
        start = time.perf_counter()
        index.add(folder / "files")
        seconds = time.perf_counter() - start
        done.set()
        return index.info().documents, seconds, own_peak() + sum(peaks.values())


def search(folder: Path, questions: Sequence[str]) -> tuple[float, list[float], int]:
    """Return the milliseconds to open the index and of each search, and the peak memory."""
    encoder, times = HashedWords(), []
    start = time.perf_counter()
    with Index(folder / "index", encoder=encoder) as index:
        index.reset_training()  # does nothing here but open the store and map its arrays
        opening = 1000 * (time.perf_counter() - start)
        for question in questions:
            start = time.perf_counter()
            index.search(question)
            times.append(1000 * (time.perf_counter() - start))
    return opening, times, own_peak()


def change(folder: Path, question: str) -> list[float]:
    with Index(folder / "index", encoder=HashedWords()) as index:
        note = folder / "note.md"
        return [*in_process(index, note), next_search(index, note, question)]


def add_note(folder: Path) -> None:
    (note := folder / "other.md").write_text(NOTE.format(time.time_ns(), 1887))
    with Index(folder / "index", encoder=HashedWords()) as index:
        index.add(note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[3_500, 49_000, 500_000])
    parser.add_argument("--keep", type=Path, help="a new folder to leave the files and indexes in")
    arguments = parser.parse_args()
    print(f"| {COLUMNS} |\n" + "|--:" * 12 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.sizes:
            folder = (arguments.keep or Path(scratch)) / str(size)
            questions = Corpus(size).write(folder / "files", QUESTIONS)
            documents, seconds, built = apart(build, folder)
            disk = sum(f.stat().st_size for f in (folder / "index").rglob("*") if f.is_file())
            opening, (first, *times), searched = apart(search, folder, questions)
            median, worst = np.percentile(times, [50, 99])
            *changes, after = (f"{1000 * t:.0f}" for t in apart(change, folder, questions[0]))
            anew = np.median([timed(partial(apart, add_note, folder)) for _ in range(3)])
            print(
                f"| {documents:,} | {seconds:.1f} s | {built / 1e9:.2f} GB | {disk / 1e9:.2f} GB | "
                f"{opening:.0f} ms | {first / 1000:.1f} s | {median:.1f} ms | {worst:.1f} ms | "
                f"{searched / 1e9:.2f} GB | {', '.join(changes)} ms | {after} ms | {anew:.2f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
