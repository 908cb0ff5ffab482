"""Print how real PDFs are cut and headed, page recall, what hits cite, and the reader's speed."""

import json
import os
import re
import time
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

import pypdfium2

from benchmarks.rerank import WAYS
from benchmarks.sets import datasets, parse_arguments
from gfmrag import Filter, Hit, Index
from gfmrag.readers.chunker.passages import SHORT_CHARACTERS
from gfmrag.readers.formats import read_here, read_source
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.source import Source
from gfmrag.records import Document, Table
from gfmrag.terminal import progress_bars

PAGES, HITS, ROUNDS = 5, 60, 3
BANNER = 740
"""A bookmark that points higher than this, in points, is at the top of its page."""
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


def last_page(hit: Hit) -> int | None:
    return int(hit.place.split("-")[1]) if hit.place else hit.page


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


def bookmarked(path: Path, pages: Sequence[str]) -> list[tuple[int, int, str]]:
    """Return the page of each bookmark, its place among the page's letters, and its title.

    This shares nothing with the reader: it searches PDFium's plain text for the title, and takes
    the match that is nearest to where the bookmark points.
    """
    found = []
    with closing(pypdfium2.PdfDocument(path)) as pdf:
        for bookmark in pdf.get_toc():
            number, (_, view) = bookmark.get_dest().get_index(), bookmark.get_dest().get_view()
            text, title = pdf[number].get_textpage(), letters(bookmark.get_title())
            kept = [(n, c) for n, each in enumerate(pages[number]) for c in letters(each)]
            heights = [text.get_charbox(min(n, text.count_chars() - 1))[3] for n, _ in kept]
            plain = "".join(letter for _, letter in kept)
            places = [match.start() for match in re.finditer(re.escape(title), plain)]
            if len(view) > 1:
                at = min(places or range(len(kept)), key=lambda at: abs(heights[at] - view[1]))
            else:
                at = places[0] if places else closest(title.lower(), plain.lower())
            found.append((number + 1, at, view[1] if len(view) > 1 else 0, title))
    # A page's banner may be written after the text that it stands over.
    tops = {page: height for page, _, height, _ in sorted(found, key=lambda each: each[2])}
    return sorted(
        (page, -1 if height == tops[page] > BANNER else at, title)
        for page, at, height, title in found
    )


def closest(part: str, whole: str) -> int:
    match = SequenceMatcher(None, whole, part, autojunk=False).find_longest_match()
    return max(match.a - match.b, 0)


def share_under_bookmark(path: Path, documents: Sequence[Document]) -> tuple[int, float]:
    """A passage is right if its title and headings have the last bookmark before its middle."""
    pages = page_texts(path)
    if not (marks := bookmarked(path, pages)):
        return 0, 0
    right = []
    for document in (each for each in documents if each.kind == "text"):
        text, page = letters(document.text), document.page or 0
        middle = text[max(len(text) // 2 - 20, 0) :][:40]
        at = closest(middle, letters(pages[page - 1])) + len(middle) // 2
        if before := [title.lower() for *place, title in marks if place <= [page, at]]:
            headings = [letters(heading).lower() for heading in document.headings]
            is_titled = before[-1][:60] in letters(document.title).lower()
            right.append(is_titled and any(before[-1][:60] in heading for heading in headings))
    return len(right), fmean(right)


def print_passages(files: Sequence[Path]) -> None:
    lengths = []
    print("| File with bookmarks | Passages | Under the right one |\n|---|--:|--:|")
    for path in files:
        documents = read_here(Source(path, path.name, path.parent))
        lengths += [len(each.text) for each in documents if each.kind == "text"]
        count, share = share_under_bookmark(path, documents)
        if count:
            print(f"| {path.name} | {count} | {100 * share:.1f} |")
    short = fmean(length < SHORT_CHARACTERS for length in lengths)
    print(f"Of {len(lengths):,} passages, {short:.1%} have under {SHORT_CHARACTERS} characters.")


def main() -> None:
    arguments = parse_arguments(__doc__, ["pdfs"])
    for dataset in datasets(arguments):
        questions = json.loads((dataset / "questions.json").read_bytes())
        texts = {path: page_texts(path) for path in sorted((dataset / "files").resolve().iterdir())}
        by_name = {path.name: pages for path, pages in texts.items()}
        print_passages(list(texts))
        shares = {}
        with Index(arguments.cache / "indexes" / dataset.name, progress=progress_bars) as index:
            index.add(dataset / "files", pictures="none")
            print("| Scorer | Page recall | Development | Held out |\n|---|--:|--:|--:|")
            for scorer, rerank in WAYS:
                found = []
                for row in questions:
                    only = Filter(source=row["file"])
                    search = partial(index.search, scorer=scorer, where=only, rerank=rerank)
                    hits = search(row["question"], HITS).hits
                    found.append(100 * recall(hits, row["pages"]))
                    for hit in hits:
                        page = " ".join(by_name[row["file"]][(hit.page or 0) - 1 : last_page(hit)])
                        if is_legible(page):
                            shares[hit.id] = share_on_page(hit, page)
                halves = (f"{fmean(part):.1f}" for part in (found, found[::2], found[1::2]))
                print(f"| {scorer}{', reranked' * rerank} | {' | '.join(halves)} |")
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
