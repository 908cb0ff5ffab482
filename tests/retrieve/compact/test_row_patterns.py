"""Patterns of unknown rows, matched in a table that search found."""

from contextlib import closing

import numpy as np
import pytest

from gfmrag import Index
from gfmrag.engine.core import Engine
from gfmrag.records import Table
from gfmrag.retrieve.compact.candidates import choose_documents
from gfmrag.retrieve.compact.local_graph import build_local_graph
from gfmrag.retrieve.compact.row_order import ordered_rows
from gfmrag.retrieve.compact.row_patterns import WEIGHTS, row_matches, with_row_patterns
from gfmrag.retrieve.searcher import Request
from gfmrag.settings import SearchSettings

CREWS = {
    "Ansa Kroll": ("Tolvik", "1990", "12", "plays the accordion"),
    "Bede Marlo": ("Quarn", "2004", "95", "keeps bees"),
    "Cato Irwin": ("Dresk", "1987", "40", "paints murals"),
    "Dara Fenn": ("Ulmo", "1999", "7", "restores clocks"),
}


@pytest.fixture(scope="module")
def searcher(tmp_path_factory):
    root = tmp_path_factory.mktemp("regatta")
    rows = "".join(f"{name},{','.join(own[:3])}\n" for name, own in CREWS.items())
    (root / "in").mkdir()
    (root / "in" / "Orin Regatta.csv").write_text(f"Skipper,Town,Joined,Points\n{rows}")
    for name, (town, _, _, hobby) in CREWS.items():
        (root / "in" / f"{name}.md").write_text(f"# {name}\n\n{name} is a sailor who {hobby}.")
        (root / "in" / f"{town}.md").write_text(f"# {town} Harbour\n\nIt has a population of 900.")
    with Index(root / "index") as index:
        index.add(root / "in")
    with closing(Engine(root / "index")) as engine, engine.searcher() as opened:
        yield opened


def surroundings(searcher, question):
    graph, settings = searcher.view.graph, SearchSettings()
    query = searcher.prepare(Request(question))
    local = build_local_graph(choose_documents(query, graph, settings), query, graph, settings)
    return local, query, graph, graph.documents["table"][local.documents]


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("What is the hobby of the Orin Regatta skipper with the most points?", "Bede Marlo"),
        ("What is the hobby of the third skipper in the Orin Regatta?", "Cato Irwin"),
        ("What is the hobby of the Orin Regatta skipper from Ulmo?", "Dara Fenn"),
        ("What is the population of the town of Orin Regatta's Cato Irwin?", "Dresk Harbour"),
    ],
)
def test_the_unknown_row_leads_to_its_document(searcher, question, title):
    local, query, graph, is_table = surroundings(searcher, question)
    before = np.where(is_table, 0.9, 0.01)
    after = with_row_patterns(local, before, query, graph, searcher.view.document)
    best = local.documents[(after * ~is_table).argmax()]
    assert searcher.view.document(int(best)).title == title
    assert (after >= before).all()
    assert after[is_table] == pytest.approx(0.9)


def test_an_unlikely_table_changes_nothing(searcher):
    local, query, graph, is_table = surroundings(searcher, "Which skipper has the most points?")
    before = np.full(len(is_table), 0.05)
    assert (with_row_patterns(local, before, query, graph, searcher.view.document) == before).all()


def test_each_part_of_the_pattern_has_a_weight(searcher):
    local, query, graph, is_table = surroundings(searcher, "Which skipper has the most points?")
    found = row_matches(int(is_table.argmax()), local, query, graph, searcher.view.document)
    assert list(found.nearness) == list(WEIGHTS)


def test_a_faint_match_raises_little_though_it_is_the_only_one(searcher, monkeypatch):
    local, query, graph, is_table = surroundings(searcher, "What does the Orin Regatta cost?")
    monkeypatch.setattr("gfmrag.retrieve.compact.row_patterns._MOST_MATCHES", 1)
    before = np.where(is_table, 0.9, 0.01)
    after = with_row_patterns(local, before, query, graph, searcher.view.document)
    assert 0.01 < after[~is_table].max() < 0.15


@pytest.mark.parametrize(
    ("asked", "cells", "expected"),
    [
        ("highest", ("120", "-950", "300"), [2]),
        ("highest", ("$900k", "$2.5 million", "$40k"), [1]),
        ("second highest", ("12", "7", "95"), [0]),
        ("lowest", ("12", "", "7"), [2]),
        ("highest", ("5 kg", "9 lb", "2 oz"), [0]),  # only as the first row
    ],
)
def test_rows_are_ordered_by_their_values_and_a_total_is_no_row(searcher, asked, cells, expected):
    question = searcher.prepare(Request(f"Who has the {asked} profit?")).question
    rows = (*zip("ABC", cells, strict=True), ("Total", "99999999"))
    marks = ordered_rows(
        np.zeros(4), question, Table(name="", columns=("Who", "Profit"), rows=rows)
    )
    assert np.flatnonzero(marks.any(0)).tolist() == expected
