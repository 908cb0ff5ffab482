"""Time work, and print it beside other work from the same run."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

HEADER = "| Work | Time | Beside | Ratio |\n|---|--:|--:|--:|"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(folder: Path, *arguments: str | Path) -> float:
    """Time the whole command, start-up included."""
    line = [sys.executable, "-m", "gfmrag", *arguments, "--index", folder]
    return seconds(partial(subprocess.run, line, check=True, stdout=subprocess.DEVNULL))


def row(work: str, time: float, beside: str, other: float, unit: str = "s") -> None:
    cells = work, f"{time:,.1f} {unit}", f"{beside}, {other:,.1f} {unit}", f"{time / other:.3g}"
    print(f"| {' | '.join(cells)} |", flush=True)


def milliseconds(search: Callable[[str], object], questions: Sequence[str]) -> float:
    return 1000 * seconds(lambda: [*map(search, questions)]) / len(questions)
