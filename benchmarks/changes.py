"""Time changes, first filtered searches and unmerged segments, as ratios. See docs/scale.md."""

import json
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.sets import datasets, indexed, parse_arguments
from benchmarks.timing import HEADER, command, milliseconds, row, seconds
from gfmrag import Filter, Index
from gfmrag.readers.datasets.questions import read_questions

ROUNDS, SEGMENTS, PER_SEGMENT = 5, 20, 10
CHANGES = ("Adding", "Editing", "Removing")
NOTE = "# Orin Pier {0}\n\nIt was built in {1} by Marit Halvek, who came from New York."


def changes(
    note: Path, add: Callable[[Path], float], remove: Callable[[Path], float]
) -> list[float]:
    """Return the median seconds of each of the `CHANGES` to one file."""

    def once(turn: int) -> Iterator[float]:
        for year in (1887, 1901):
            note.write_text(NOTE.format(turn, year))
            yield add(note)
        yield remove(note)

    rounds = [list(once(turn)) for turn in range(ROUNDS)]
    return [*map(median, zip(*rounds, strict=True))]


def in_process(index: Index, note: Path) -> list[float]:
    return changes(
        note, lambda p: seconds(partial(index.add, p)), lambda p: seconds(partial(index.remove, p))
    )


def next_search(index: Index, note: Path, question: str) -> float:
    """Time the first search after a change, which has to count and number the documents anew."""

    def after(change: Callable[[Path], object], path: Path) -> float:
        change(path)
        return seconds(partial(index.search, question))

    return median(changes(note, partial(after, index.add), partial(after, index.remove)))


def changing(small: Path, large: Path, note: Path, question: str) -> None:
    def timed(folder: Path) -> list[float]:
        whole = changes(note, partial(command, folder, "index"), partial(command, folder, "remove"))
        with Index(folder) as index:
            return [*whole, *in_process(index, note), next_search(index, note, question)]

    ways = ("by the command", "in Python")
    works = [*(f"{change} one file {way}" for way in ways for change in CHANGES), "The next search"]
    for work, one, other in zip(works, timed(large), timed(small), strict=True):
        row(f"{work}, on `{large.name}`", 1000 * one, f"On `{small.name}`", 1000 * other, "ms")


def filtering(folder: Path, questions: Sequence[str]) -> None:
    """No document has the key, so each filter is a new one that lets the same documents pass."""
    for kind in ("table", "text"):
        work = f"A first search of the {kind}s of `{folder.name}`".replace("texts", "passages")
        plain, first = (
            median(command(folder, "search", each, *more) for each in questions[:ROUNDS])
            for more in ((), ("--kind", kind))
        )
        row(f"{work}, by the command", 1000 * first, "Unfiltered", 1000 * plain, "ms")
        with Index(folder) as index:
            index.search(questions[0])
            plain = milliseconds(index.search, questions)
            first = milliseconds(partial(newly_filtered, index, kind), questions)
        row(f"{work}, in Python", first, "Unfiltered", plain, "ms")


def newly_filtered(index: Index, kind: str, question: str) -> object:
    return index.search(question, where=Filter(kind=kind, metadata={"run": {"!=": question}}))


def unmerged(dataset: Path, folder: Path, questions: Sequence[str]) -> None:
    """Each segment has copies of some of the set's own passages, which searches do find."""
    texts = list(json.loads((dataset / "raw" / "dataset_corpus.json").read_bytes()).values())
    chosen = texts[:: len(texts) // (SEGMENTS * PER_SEGMENT)]
    with Index(folder) as index, Index(folder.with_name("merged")) as merged:
        index.merge()
        for number in range(SEGMENTS):
            parts = (text.partition("\n") for text in chosen[number::SEGMENTS][:PER_SEGMENT])
            lines = (json.dumps({"title": title, "text": text[:600]}) for title, _, text in parts)
            (path := folder.with_name(f"{number}.jsonl")).write_text("\n".join(lines))
            index.add(path)
        count = len(list(folder.glob("arrays/*.segment")))
        shutil.copytree(folder, folder.with_name("merged"))
        merged.merge()
        searches = index.search, merged.search
        rounds = [[milliseconds(each, questions) for each in searches] for _ in range(3)]
    one, other = map(median, zip(*rounds, strict=True))
    row(f"A search of `{dataset.name}` in {count} segments", one, "Merged", other, "ms")


def main() -> None:
    arguments = parse_arguments(__doc__, ["ottqa", "ottqa_large"])
    if len(found := list(datasets(arguments))) != 2:
        sys.exit("Error: Give two sets, a small one and a large one.")
    questions = [question.text for question in read_questions(found[0])][:100]
    with TemporaryDirectory() as scratch:
        for dataset in found:
            with indexed(dataset, arguments.cache / "indexes"):
                shutil.copytree(
                    arguments.cache / "indexes" / dataset.name, Path(scratch, dataset.name)
                )
        small, large = (Path(scratch, dataset.name) for dataset in found)
        print(HEADER)
        changing(small, large, Path(scratch, "note.md"), questions[0])
        filtering(large, questions)
        unmerged(found[0], small, questions)


if __name__ == "__main__":
    main()
