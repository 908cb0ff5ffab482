"""Print the size of the index beside that of awkward files, and how time and memory grow.

Each file is indexed in a process of its own, with random vectors in place of the encoder's.
"""

import argparse
import json
import resource
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from gfmrag import Index

_RANDOM = Random(0)
_WIDE = ",".join(f"How content were you with part {n} of the course?" for n in range(300))


def _name() -> str:
    return "".join(_RANDOM.choice("bdgklmnprst") + _RANDOM.choice("aeiou") for _ in "123").title()


def _sentence(n: int) -> str:
    return f"The old pier at {_name()} was mended in {1700 + n % 300}, after a long, wet winter. "


FILES: dict[str, tuple[str, Callable[[int], str]]] = {
    "prose.md": ("", _sentence),
    "long heading.md": ("# ", _sentence),
    "open heading.html": ("<h1>", lambda n: f"<p>{_sentence(n)}"),
    "many headings.md": ("", lambda n: f"## Part {n}\nDone.\n"),
    "long front matter.md": (f"---\nnote: {'word ' * 5_000}\n---\n", _sentence),
    "code.py": ("", lambda n: f"def step_{n}(value):\n    return value + {n}\n\n"),
    "wide header.csv": (f"{_WIDE}\n", lambda n: f"{_name()},{_sentence(n).replace(',', '')}\n"),
    "orders.csv": ("Order,Buyer,Units,Price\n", lambda n: f"{n},{_name()},{n % 50},{n % 97}.50\n"),
    "digits.csv": ("Key,A,B,C,D,E,F,G,H\n", lambda n: f"K{n},{','.join(f'{n * 7919:08}'[-8:])}\n"),
    "short records.jsonl": ("", lambda n: json.dumps({"id": n, "text": f"Done {n}."}) + "\n"),
}


class RandomEncoder:
    name = "random"

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.random.default_rng(0).normal(0, 0.05, (len(texts), 384)).astype(np.float32)


def write_file(folder: Path, name: str, size: int) -> Path:
    text, more = FILES[name]
    parts, length = [text], len(text)
    while length < size:
        parts.append(more(len(parts)))
        length += len(parts[-1])
    (path := folder / name).write_text("".join(parts))
    return path


def index_ratio(path: Path, folder: Path) -> float:
    """Return the bytes of a file's index for each byte of the file."""
    with Index(folder, encoder=RandomEncoder()) as index:
        (report,) = index.add(path)
    if report.status != "added":
        raise RuntimeError(report.message)
    return sum(each.stat().st_size for each in folder.rglob("*")) / path.stat().st_size


def _measured(name: str, size: int) -> list[float]:
    with TemporaryDirectory() as folder:
        ratio = index_ratio(write_file(Path(folder), name, size), Path(folder, "index"))
    usage = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    seconds = sum(each.ru_utime + each.ru_stime for each in usage)
    return [ratio, seconds, max(each.ru_maxrss for each in usage)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200_000, help="bytes of the smaller file")
    parser.add_argument("--one", choices=FILES, help="measure one file, and print JSON")
    given = parser.parse_args()
    if given.one:
        return print(json.dumps(_measured(given.one, given.size)))
    print("| File | Index / file | Time, for ten times the file | Memory |\n|---|--:|--:|--:|")
    for name in FILES:
        command = [sys.executable, "-m", "benchmarks.growth", "--one", name, "--size"]
        small, large = (
            np.array(json.loads(subprocess.check_output([*command, str(given.size * times)])))
            for times in (1, 10)
        )
        print(
            f"| {name} | {large[0]:.0f} | {large[1] / small[1]:.1f} | {large[2] / small[2]:.1f} |"
        )


if __name__ == "__main__":
    main()
