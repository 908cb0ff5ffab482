"""Print how many quotations from real PDFs get marks, and how many are marked in the right words.

The words under the marks are read back by PDFium's own call for the text in a rectangle, placed by
its own mapping from pixels to the page. That cannot tell two copies of the same words apart, so
where two documents of one page have the same quotation, it also checks that each gets its own.
"""

import ctypes
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import pypdfium2

from benchmarks.pdfs import letters
from benchmarks.sets import datasets, make_parser
from gfmrag import Index
from gfmrag.browse.originals import page_file
from gfmrag.browse.pages import draw_page, find_marks
from gfmrag.readers.pdf.marks import Marked, mark
from gfmrag.records import Document, Table
from gfmrag.terminal import progress_bars
from gfmrag.text.sentences import split_sentences

PIXELS, TIMED = 100_000, 20
KINDS = ("sentence", "row", "header", "cell")


class Case(NamedTuple):
    kind: str
    document: Document
    quote: str
    expected: str
    words: str = ""
    column: str = ""


def cases_in(document: Document) -> Iterator[Case]:
    for start, end in split_sentences(document.prose) if document.kind == "text" else ():
        yield Case("sentence", document, *[document.prose[start:end]] * 2)
    for table in document.tables:
        yield Case("header", document, replace(table, rows=()).text, " ".join(table.columns))
        for row in table.rows:
            quote = Table.ROW_MARK + Table.CELL_GAP.join(row)
            yield Case("row", document, quote, " ".join(row))
            for cell, column in zip(row, table.columns, strict=False):
                yield Case("cell", document, quote, cell, cell, column)


def text_under(pdf: Any, marked: Marked) -> str:
    """Read a strip just inside the box, since the call takes each character that it touches."""
    page, box, corners = pdf[marked.page - 1], marked.box, []
    inset = min(box.height / 4, 0.004)
    for x, y in (box.left + 0.001, box.top + inset), (box.right - 0.001, box.bottom - inset):
        point = ctypes.c_double(), ctypes.c_double()
        at = round(x * PIXELS), round(y * PIXELS)
        pypdfium2.raw.FPDF_DeviceToPage(page, 0, 0, PIXELS, PIXELS, 0, *at, *point)
        corners.append([each.value for each in point])
    (left, right), (bottom, top) = map(sorted, zip(*corners, strict=True))
    return str(page.get_textpage().get_text_bounded(left, bottom, right, top))


def marks_of(pdf: Any, case: Case) -> list[Marked]:
    marks = mark(pdf, case.document, case.quote, case.words, case.column)
    return [each for each in marks if each.is_strong == bool(case.words)]


def agreement(read: str, expected: str) -> tuple[float, float]:
    """Return the precision and the recall of the letters that were read."""
    got, wanted = (Counter(letters(text).casefold()) for text in (read, expected))
    return (got & wanted).total() / max(got.total(), 1), (got & wanted).total() / wanted.total()


def sampled(documents: Sequence[Document], size: int, seed: int) -> list[Case]:
    cases = [case for each in documents for case in cases_in(each) if letters(case.expected)]
    kinds = [[case for case in cases if case.kind == kind] for kind in KINDS]
    return [case for own in kinds for case in random.Random(seed).sample(own, min(size, len(own)))]


def print_shares(cases: Sequence[Case], paths: dict[str, Path]) -> None:
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in KINDS}
    for case in cases:
        with closing(pypdfium2.PdfDocument(paths[case.document.source])) as pdf:
            marks = marks_of(pdf, case)
            read = " ".join(text_under(pdf, each) for each in marks)
        own, found = agreement(read, case.expected)
        verdicts = {"exact": own == found == 1, "part": own == 1 > found, "other": own < 0.9}
        counts[case.kind].update(
            ["all", *(["marked", *filter(verdicts.get, verdicts)] * bool(marks))]
        )
    print(
        "| Quotation | Sample | Marked | Of those: exactly | In part | With over 10% other text |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for kind, n in counts.items():
        shares = (f"{n[key] / max(n['marked'], 1):.1%}" for key in ("exact", "part", "other"))
        marked = n["marked"] / max(n["all"], 1)
        print(f"| {kind} | {n['all']} | {marked:.1%} | {' | '.join(shares)} |")


def print_copies(documents: Sequence[Document], paths: dict[str, Path], size: int) -> None:
    """A repeated header is left out: the parts of one table share theirs."""
    alike: dict[object, dict[str, Case]] = defaultdict(dict)
    for case in (case for each in documents for case in cases_in(each)):
        if case.kind in ("sentence", "row") and letters(case.expected):
            alike[case.document.source, case.document.page, case.quote][case.document.id] = case
    groups = [[*own.values()] for own in alike.values() if len(own) > 1]
    groups, places = random.Random(0).sample(groups, min(size, len(groups))), Counter[object]()
    for number, group in enumerate(groups):
        with closing(pypdfium2.PdfDocument(paths[group[0].document.source])) as pdf:
            places.update((number, marks[0]) for case in group if (marks := marks_of(pdf, case)))
    print(
        f"Of {sum(map(len, groups))} quotations that their page repeats, {places.total()} are "
        f"marked, {places.total() - len(places)} of them where another copy is."
    )


def print_times(cases: Sequence[Case], paths: dict[str, Path]) -> None:
    calls: dict[str, Callable[[Path, Case], object]] = {
        "Marks": lambda path, case: find_marks(path, case.document, case.quote, case.words),
        "1,600 pixels": lambda path, case: draw_page(path, case.document.page or 1),
        "3,200 pixels": lambda path, case: draw_page(path, case.document.page or 1, 3_200),
    }
    for name, call in calls.items():
        times = []
        for case in cases[:: max(len(cases) // TIMED, 1)]:
            start = time.perf_counter()
            call(paths[case.document.source], case)
            times.append(1_000 * (time.perf_counter() - start))
        print(f"{name}: {median(times):.0f} ms at the median, {max(times):.0f} ms at most.")


def paged(index: Index) -> tuple[list[Document], dict[str, Path]]:
    """Return the documents of PDFs, and the files by their names."""
    with index._engine.view() as view:
        documents = [view.document_with(id_) for id_ in view.ids()]
        documents = [each for each in documents if each.source.lower().endswith(".pdf")]
        ids = {each.source: each.id for each in documents}
        return documents, {source: page_file(view, id_)[0] for source, id_ in ids.items()}


def main() -> None:
    parser = make_parser(__doc__, ["pdfs"])
    parser.add_argument("--index", type=Path, help="an index of PDFs, in place of the sets")
    parser.add_argument("--size", type=int, default=400, help="quotations of each kind")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for dataset in [None] if arguments.index else datasets(arguments):
        folder = arguments.cache / "indexes" / dataset.name if dataset else arguments.index
        with Index(folder, progress=progress_bars) as index:
            if dataset:
                index.add(dataset / "files", pictures="none")
            documents, paths = paged(index)
        print_shares(cases := sampled(documents, arguments.size, arguments.seed), paths)
        print_copies(documents, paths, arguments.size)
        print_times(cases, paths)


if __name__ == "__main__":
    main()
