"""Measure what pixels add on photos, MMQA and PDFs, and what they cost. See docs/pictures.md."""

import argparse
import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.field import Labelled, read_labelled
from benchmarks.pdfs import HITS, recall
from benchmarks.sets import parse_arguments
from gfmrag import Filter, Index
from gfmrag.engine.core import Engine
from gfmrag.evaluate.sets import find_set
from gfmrag.graph.ragged import top
from gfmrag.models.chat import open_picture
from gfmrag.models.extras import require
from gfmrag.readers.datasets.raw import CORPUS, MULTIMODAL
from gfmrag.retrieve.pixels import model_of
from gfmrag.settings import DEFAULT_PICTURES, NO_MODEL
from gfmrag.terminal import progress_bars

WAYS = {"words": NO_MODEL, "pixels": DEFAULT_PICTURES}


def _row(what: str, outcomes: Sequence[float | None]) -> None:
    """None is a question that does not count, but keeps the others in their halves."""
    halves = [[x for x in each if x is not None] for each in (outcomes, outcomes[1::2])]
    figures = (f"{100 * fmean(each):.1f}" if each else "" for each in halves)
    print(f"| {what} | {len(halves[0])} | {' | '.join(figures)} |", flush=True)


@contextmanager
def _index(cache: Path, name: str, source: Path, way: str) -> Iterator[Index]:
    """The second index is a copy of the first, which gains the vectors."""
    folder, first = (cache / "indexes" / f"{name} by {each}" for each in (way, "words"))
    if first.exists() and not folder.exists():
        shutil.copytree(first, folder)
    with Index(folder, progress=progress_bars) as index:
        index.add(source, pictures=WAYS[way])
        yield index


def photos(arguments: argparse.Namespace) -> None:
    folder = find_set("field", arguments.data, arguments.cache / "sets") / "photos"
    kinds: dict[str, list[Labelled]] = {"photo": [], "text": []}
    for each in read_labelled(folder / "questions.json"):
        kinds["text" if each.places[0].quote else "photo"].append(each)
    for way in WAYS:
        with _index(arguments.cache, "photos", folder / "files", way) as index:
            for kind, asked in kinds.items():
                found = [each.found(index.search(each.question).hits) for each in asked]
                _row(f"`photos`, {kind} questions, by {way}: found", found)
                answers = [(each, index.ask(each.question)) for each in asked]
                _row("The same: right", [each.is_right(answer) for each, answer in answers])
                given = [q.is_right(answer) if answer.answered else None for q, answer in answers]
                _row("The same: trusted", given)
            if way == "pixels":
                _row("A photo that is left out is declined", _declined(index, kinds["photo"]))


def _declined(index: Index, asked: Sequence[Labelled]) -> list[bool]:
    def without(each: Labelled) -> Filter:
        return Filter(source=[n for n in index.sources() if not n.endswith(each.places[0].file)])

    return [not index.ask(each.question, where=without(each)).answered for each in asked]


def uncaptioned(original: Path, folder: Path) -> Path:
    """Copy MMQA with only the pictures that have files, and with no captions."""
    files = {path.stem: path.name for path in (original / "pictures").iterdir()}
    records = [
        record | {"images": [{"path": files[record["doc_id"]]}]} if record["images"] else record
        for record in json.loads((original / "raw" / MULTIMODAL).read_bytes())
        if not record["images"] or record["doc_id"] in files
    ]
    if not folder.exists():
        shutil.copytree(original / "pictures", folder / "pictures", copy_function=shutil.copyfile)
        (folder / "raw").mkdir()
        shutil.copyfile(original / "raw" / CORPUS, folder / "raw" / CORPUS)
        (folder / "raw" / MULTIMODAL).write_text(json.dumps(records))
    return folder


def mmqa(arguments: argparse.Namespace) -> None:
    """Pictures are ranked among pictures, so that the model alone can compete."""
    original = find_set("mmqa", arguments.data, arguments.cache / "sets")
    source = uncaptioned(original, arguments.cache / "sets" / "mmqa uncaptioned")
    pictures = {path.stem for path in (source / "pictures").iterdir()}
    rows = json.loads((original / "raw" / "test.json").read_bytes())
    asked = [(r["question"], pictures & {*r["supporting_facts"]}) for r in rows]

    def report(what: str, rank: Callable[[str], Sequence[str]]) -> None:
        ranked = [[id_ for id_ in rank(q) if id_ in pictures] if g else [] for q, g in asked]
        for k in (1, 2, 5):
            shares = [
                len(g & {*ids[:k]}) / len(g) if g else None
                for ids, (_, g) in zip(ranked, asked, strict=True)
            ]
            _row(f"`mmqa`, {what}: pictures at {k}", shares)

    for way in WAYS:
        with _index(arguments.cache, "mmqa uncaptioned", source, way) as index:
            for scorer in ("flat", "compact"):
                where = Filter(kind="image") if scorer == "flat" else None
                report(
                    f"{scorer} by {way}",
                    lambda q, s=scorer, w=where: [  # type: ignore[misc]
                        hit.id for hit in index.search(q, 200, scorer=s, where=w).hits
                    ],
                )
            found = [{hit.id for hit in index.search(r["question"]).hits} for r in rows]
            shares = [
                fmean(g in ids for g in r["supporting_facts"])
                for r, ids in zip(rows, found, strict=True)
            ]
            _row(f"`mmqa`, compact by {way}: all evidence at 5", shares)
    folder = arguments.cache / "indexes" / "mmqa uncaptioned by pixels"
    with closing(Engine(folder)) as engine, engine.view() as view:
        ids, pixels = np.array(view.ids()), view.graph.pixels

        def alone(question: str) -> list[str]:
            cosines = pixels.directions() @ model_of(view).read([question])[0]
            return list(ids[pixels.owners[top(cosines, 5)]])

        report("SigLIP alone", alone)


def pdfs(arguments: argparse.Namespace) -> None:
    folder = find_set("pdfs", arguments.data, arguments.cache / "sets")
    rows = json.loads((folder / "questions.json").read_bytes())
    for way in WAYS:
        found: dict[str, list[float | None]] = {"a chart or figure": [], "other evidence": []}
        with _index(arguments.cache, "pdfs", folder / "files", way) as index:
            for row in rows:
                hits = index.search(row["question"], HITS, where=Filter(source=row["file"])).hits
                is_drawn = {"Chart", "Figure"} & {*row["type"]}
                kind = "a chart or figure" if is_drawn else "other evidence"
                for name, own in found.items():
                    own.append(recall(hits, row["pages"]) if name == kind else None)
        for kind, own in found.items():
            _row(f"`pdfs`, {kind}, by {way}: pages", own)


def cost(arguments: argparse.Namespace) -> None:
    """Both sides load their model, read the files, and use every core."""
    folder = find_set("mmqa", arguments.data, arguments.cache / "sets") / "pictures"
    torch, transformers = require("torch"), require("transformers")
    paths, start = sorted(folder.iterdir()), time.perf_counter()
    processor = transformers.SiglipImageProcessorPil.from_pretrained(DEFAULT_PICTURES)
    network = transformers.SiglipVisionModel.from_pretrained(DEFAULT_PICTURES)
    with torch.inference_mode():
        for at in range(0, len(paths), 16):
            images = [open_picture(path, 640) for path in paths[at : at + 16]]
            network(**processor(images=images, return_tensors="pt"))
    bare, start = time.perf_counter() - start, time.perf_counter()
    with TemporaryDirectory() as scratch, Index(scratch) as index:
        index.add(folder, pictures=DEFAULT_PICTURES)
    ours = time.perf_counter() - start
    print(f"\n{len(paths)} pictures: indexing {ours:.1f} s, the bare model {bare:.1f} s.")


def main() -> None:
    parts = {part.__name__: part for part in (photos, mmqa, pdfs, cost)}
    arguments = parse_arguments(__doc__, list(parts))
    print("| Check | Cases | Percent | Held-out half |\n|---|--:|--:|--:|")
    for name in arguments.sets:
        parts[name](arguments)


if __name__ == "__main__":
    main()
