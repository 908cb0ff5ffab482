"""Several long reports with the same row labels, on the real encoder and the shipped weights."""

from pathlib import Path

import numpy as np
import pytest

from gfmrag import Index
from gfmrag.retrieve.searcher import Request

REVENUES = {"tarnwell_2022": 410, "tarnwell_2023": 455, "Oster-Mills-2023": 7210, "vk_group": 98}
TOPICS = ["leases", "pensions", "taxes", "claims", "stores", "suppliers", "staff", "debt"]


def report(name, revenue):
    """Only the cover names the firm, and one report has no telling file name."""
    cover = "Annual report of Brisco." if name == "vk_group" else "Annual report."
    notes = [
        f"## {topic.title()} {n}\n\n"
        + f"The Company reviews its {topic} each quarter, and found {revenue + n} open cases. " * 3
        + "Brisco audits them. " * (name == "vk_group" and n == 0)
        for topic in TOPICS
        for n in range(4)
    ]
    notes += ["## Suits\n\nIn May we sued Oster Mills for late delivery."] * (name == "vk_group")
    notes += ["## Trips\n\nA group may book a coach."] * (name == "tarnwell_2022")
    table = f"| Item | Amount |\n|---|--:|\n| Total revenue | {revenue} |\n| Net income | 12 |"
    return "\n\n".join([cover * 15, *notes, f"## Results\n\n{table}"])


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    (folder / "in").mkdir()
    for name, revenue in REVENUES.items():
        (folder / "in" / f"{name}.md").write_text(report(name, revenue))
    (folder / "in" / "memo.md").write_text("Our buyer at Tarnwell is Ida Crane.")
    with Index(folder / "index") as index:
        index.add(folder / "in")
        yield index


def files(result):
    return [Path(hit.source).stem for hit in result.hits]


@pytest.mark.parametrize(
    ("question", "file"),
    [
        ("What was the total revenue of Oster Mills?", "Oster-Mills-2023"),
        ("total revenue of oster mills", "Oster-Mills-2023"),
        ("What was Brisco's total revenue?", "vk_group"),
    ],
)
def test_a_question_stays_with_the_owner_that_it_names(reports, question, file):
    result = reports.search(question)
    assert files(result)[0] == file
    assert {Path(h.source).stem for h in result.hits if "sued" not in h.text} - {"memo"} == {file}
    assert result.notes[0].startswith("Left out the long files that are not about")
    assert str(REVENUES[file]) in reports.ask(question).answer


@pytest.mark.parametrize("year", [2022, 2023])
def test_the_report_of_the_year_that_is_named_comes_first(reports, year):
    hit = reports.search(f"What was Tarnwell's total revenue in FY{year}?").hits[0]
    assert f"{REVENUES[f'tarnwell_{year}']}" in hit.text


def test_a_comparison_gets_each_owners_figure(reports):
    hits = reports.search("Compare the total revenue of Oster Mills and Tarnwell", 4).hits
    tables = {Path(hit.source).stem[:5] for hit in hits if "Total revenue" in hit.text}
    assert tables == {"Oster", "tarnw"}


def test_short_files_belong_to_every_owner(reports):
    assert files(reports.search("Who is our buyer at Tarnwell?"))[0] == "memo"


def test_no_path_joins_two_files_by_a_row_label(reports):
    result = reports.search("Which total revenue and net income were the highest?")
    assert len(set(files(result))) > 2
    assert {len({id_.partition("#")[0] for id_ in path.documents}) for path in result.paths} == {1}


def test_another_wording_brings_its_hits_after_the_questions_best(reports):
    question, wording = "How many pension cases has Oster Mills?", "Oster Mills total revenue"
    with reports._engine.searcher() as searcher:
        plain, both = (
            searcher.find(Request(question, wordings=own), 2, "compact").hits
            for own in ([], [wording])
        )
    assert [hit.kind for hit in plain] == ["text", "text"]
    assert (both[0].id, both[1].kind) == (plain[0].id, "table")


def test_a_step_to_a_figure_names_its_row(index, write):
    rows = "Item,2023\nCash and restricted funds,2253\nCash lent,17\nStock,40\n"
    index.add(write("in/balances.csv", rows), write("in/cash.md", "# Cash\n\nIt is kept safe."))
    step = index.search("How much cash and funds were there in 2023?").paths[0].steps[-1]
    assert "Cash and restricted funds" in f"{step.from_} {step.relation} {step.to}"


def test_a_part_of_the_index_has_its_own_long_files(reports):
    question = "What was the total revenue of Oster Mills?"
    reports.search(question)
    with reports._engine.searcher() as searcher:
        view = searcher.view
        kept = np.flatnonzero(["tarnwell_2022" not in source for source in view.sources()])
        (found,) = searcher.within(view.part(kept)).search([question], 1, "compact")
    assert "7210" in found.hits[0].text


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("Who sued Oster Mills?", "we sued"),
        ("May a group book a coach?", "book a coach"),
        ("What is the latest total revenue of Tarnwell?", "455"),
    ],
)
def test_a_scope_does_not_hide_the_answer(reports, question, words):
    assert words in reports.search(question).hits[0].text
