"""Print page recall on real PDFs, check what hits cite, and time the reader beside bare PDFium."""

import json
import os
import time
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import pypdfium2

from benchmarks.sets import datasets, parse_arguments
from gfmrag import Filter, Hit, Index
from gfmrag.readers.formats import read_source
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.source import Source
from gfmrag.records import Table
from gfmrag.terminal import progress_bars

PAGES, HITS, ROUNDS = 5, 60, 3
SCAN_LETTERS = 100
"""A page with no more letters than this is a scan: there is nothing to check its hits against."""


def page_texts(path: Path) -> list[str]:
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text)))


def is_legible(page: str) -> bool:
    """Tell a text layer from none, and from one whose fonts map to no letters."""
    return len(letters(page)) > max(SCAN_LETTERS, len("".join(page.split())) / 2)


def share_on_page(hit: Hit, page: str) -> float:
    """Return the share of the hit's words that PDFium finds on the page which it cites.

    A table's caption is left out, since it is carried over from the page where the table begins.
    """
    lines = (line for line in hit.text.split("\n") if not line.startswith(Table.NAME_MARK))
    text = " ".join(lines).replace(Table.HEADER_MARK, "").replace(Table.ROW_MARK, "")
    whole = letters(page)
    return fmean([word in whole for word in map(letters, text.split()) if word] or [True])


def recall(hits: Sequence[Hit], gold: Sequence[int]) -> float:
    pages = list(dict.fromkeys(hit.page for hit in hits))[:PAGES]
    return fmean(page in pages for page in gold)


def time_reading(files: Sequence[Path]) -> tuple[float, float]:
    """Return the seconds of PDFium's text extraction, and of the reader from a cold start."""
    start = time.perf_counter()
    for path in files:
        page_texts(path)
    middle = time.perf_counter()
    with closing(ReaderProcess()) as process, TemporaryDirectory() as assets:
        for path in files:
            read_source(Source(path, path.name, path.parent, Path(assets)), process)
    return middle - start, time.perf_counter() - middle


def main() -> None:
    arguments = parse_arguments(__doc__, ["pdfs"])
    for dataset in datasets(arguments):
        questions = json.loads((dataset / "questions.json").read_bytes())
        texts = {path: page_texts(path) for path in sorted((dataset / "files").resolve().iterdir())}
        by_name = {path.name: pages for path, pages in texts.items()}
        shares = {}
        with Index(arguments.cache / "indexes" / dataset.name, progress=progress_bars) as index:
            index.add(dataset / "files")
            print("| Scorer | Page recall | Development | Held out |\n|---|--:|--:|--:|")
            for scorer in ("flat", "compact"):
                found = []
                for row in questions:
                    only = Filter(source=row["file"])
                    hits = index.search(row["question"], HITS, scorer=scorer, where=only).hits
                    found.append(100 * recall(hits, row["pages"]))
                    for hit in hits:
                        page = by_name[row["file"]][(hit.page or 0) - 1]
                        if is_legible(page):
                            shares[hit.id] = share_on_page(hit, page)
                halves = (f"{fmean(part):.1f}" for part in (found, found[::2], found[1::2]))
                print(f"| {scorer} | {' | '.join(halves)} |")
        elsewhere = {id_: round(share, 2) for id_, share in shares.items() if share < 1}
        print(f"Hits with a word that is not on their page: {len(elsewhere)} of {len(shares):,}.")
        print(*elsewhere.items(), sep="\n")
        os.environ["GFMRAG_OCR"] = "off"  # PDFium reads no scans either
        pages = sum(map(len, texts.values()))
        rounds = zip(*(time_reading(list(texts)) for _ in range(ROUNDS)), strict=True)
        plain, ours = (pages / median(seconds) for seconds in rounds)
        print(f"{pages} pages. Pages a second: PDFium's text alone {plain:.0f}, gfmrag {ours:.0f}.")


if __name__ == "__main__":
    main()
