import csv
import json
from datetime import date
from pathlib import Path

import networkx
import pytest

from gfmrag import Filter, Index, UsageError
from scripted import said

QUESTION = "Where was the founder of Sable Works born, and what is the BP?"


@pytest.fixture
def folder(index, write):
    write(
        "docs/open/firm.md",
        "---\nYear: 2024\ntags: [a, B]\n---\n"
        "# Sable Works\n\nIt was founded by Ilse Varn of the BP.",
    )
    write("docs/open/bureau.txt", "Bureau of Piers\n\nIt is in Quillon.")
    write("docs/open/lights [old].csv", "Light,Keeper\nSkerrow,Ilse Varn\n")
    write(
        "docs/closed/firm.md",
        "# Ilse Varn\n\nShe was born in Port Secret, by the Bureau of Piers (BP).",
    )
    index.add("docs")
    return index


def test_a_filter_finds_what_an_index_of_those_documents_alone_would(folder, encoder):
    assert "Secret" in str(folder.search(QUESTION).paths)
    with Index("alone", encoder=encoder) as alone:
        alone.add("docs/open")
        for scorer in ("compact", "flat", "compact"):
            found = folder.search(QUESTION, 9, scorer=scorer, where=Filter(source="open"))
            expected = alone.search(QUESTION, 9, scorer=scorer)
            assert {hit.id for hit in found.hits} == {hit.id for hit in expected.hits}
            assert found.hits[0].id == expected.hits[0].id
            assert found == expected or (scorer == "compact" and "Secret" not in str(found))


@pytest.mark.parametrize(
    ("where", "sources"),
    [
        (Filter(source="firm.md"), {"open/firm.md", "closed/firm.md"}),
        (Filter(source=["*.TXT", "./docs/closed/"]), {"open/bureau.txt", "closed/firm.md"}),
        (Filter(source="lights [old].csv"), {"open/lights [old].csv"}),
        (Filter(kind="table"), {"open/lights [old].csv"}),
        (Filter(source="open", metadata={"year": ["2023", "2024"]}), {"open/firm.md"}),
        (Filter(source=["pen", "./open"]), set()),
        (Filter(source=".", metadata={"tags": "b"}), {"open/firm.md"}),
        (Filter(metadata={"year": 2024}), {"open/firm.md"}),
        (Filter(source=[]), set()),
        (Filter(kind=()), set()),
        (Filter(metadata={"year": []}), set()),
        (Filter(metadata={"year": ""}), set()),
        (Filter(metadata={"Year": "2023", "year": "2024"}), set()),
        (Filter(source=(name for name in ["bureau.txt"])), {"open/bureau.txt"}),
    ],
)
def test_what_passes(folder, where, sources):
    result = folder.search(QUESTION, 9, where=where)
    assert {hit.source.removeprefix("docs/") for hit in result.hits} == sources
    assert bool(result.notes) == (not sources)


@pytest.mark.parametrize(
    ("value", "sources"),
    [
        ("sales", {"list.jsonl", "flow.md", "block.md", "page.html"}),
        ("Sales, EMEA", {"value.jsonl", "item.jsonl", "value.md", "item.md"}),
        ("[Sales]", {"quoted.md", "bracket.jsonl"}),
        ("7", {"numbers.jsonl"}),
    ],
)
def test_a_value_is_a_value_and_only_a_list_is_a_list(index, write, value, sources):
    records = {"value": "Sales, EMEA", "list": ["Sales", "EMEA"], "item": ["Sales, EMEA", "HR"]}
    for name, given in (records | {"bracket": "[Sales]", "numbers": [7, 8]}).items():
        write(f"docs/{name}.jsonl", {"text": "A pier.", "keywords": given})
    fields = {"value": "Sales, EMEA", "flow": "[Sales, EMEA]", "item": '["Sales, EMEA", HR]'}
    for name, given in (fields | {"quoted": '"[Sales]"', "block": "\n  - Sales\n  - HR"}).items():
        write(f"docs/{name}.md", f"---\nkeywords: {given}\nnote: a: b\n---\nA pier.")
    write("docs/page.html", '<meta name="keywords" content="Sales, EMEA"><p>A pier.')
    index.add("docs")
    hits = index.search("pier", 20, where=Filter(metadata={"keywords": value})).hits
    assert {hit.source.removeprefix("docs/") for hit in hits} == sources


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"year": {"$gte": 3}}, "no operator '.gte'"),
        ({"$gte": 3}, "no operator '.gte'"),
        ({"$or": [{"a": "b"}]}, "no operator '.or'"),
        ({"year": [{"gt": 3}]}, "no operator 'gt'"),
        ({"year": {">=": 3, "$lt": 5}}, "no operator '.lt'"),
        ({"date": {">=": "01/02/2024"}}, "needs one number, or one date"),
        ({"date": {"<": "2024-13"}}, "needs one number, or one date"),
        ({"year": {">": [1, 2]}}, "needs one number"),
        ({"year": None}, "needs text"),
        ({"year": {}}, "needs text"),
        ("year=3", "must map keys"),
    ],
)
def test_what_a_filter_cannot_mean_is_refused(metadata, message):
    with pytest.raises(UsageError, match=message):
        Filter(metadata=metadata)


@pytest.mark.parametrize("where", [{}, [], {"year": "2024"}])
def test_only_a_filter_is_taken_for_one(folder, where):
    for search in (folder.search, folder.ask, folder.facts, folder.ask_planned):
        with pytest.raises(UsageError, match="takes a Filter"):
            search(QUESTION, where=where)


def test_nothing_excluded_reaches_a_prompt_or_a_checkpoint(folder, model, server, write):
    only = Filter(source="open")
    folder.search(QUESTION, where=only)
    write("docs/open/new.txt", "Sable Works\n\nIt makes hawsers.")
    folder.add("docs")
    folder.ask(QUESTION, 9, model=model, where=only)
    assert "hawsers" in said(server.requests[-1])
    assert not any("Secret" in said(request) for request in server.requests)

    pytest.importorskip("torch")
    from gfmrag.gnn.foundation.checkpoint import save_checkpoint
    from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
    from gfmrag.models.embedder import EmbedderSettings

    save_checkpoint(FoundationNetwork(Shape(384, 8, 3)), EmbedderSettings(), Path("net"))
    assert "closed" in str(folder.search(QUESTION, 9, scorer="net"))
    assert "closed" not in str(folder.search(QUESTION, 9, scorer="net", where=only))


def test_the_options(run, root, example_folder):
    status, out, _ = run(
        "search",
        "lighthouse",
        "--index",
        example_folder,
        "--json",
        "--kind",
        "image",
        "--source",
        "pictures",
    )
    assert (status, {hit["kind"] for hit in json.loads(out)["hits"]}) == (0, {"image"})
    assert (
        "No document passes" in run("ask", "pier", "--index", example_folder, "--where", "a=b")[2]
    )
    for wrong in (["--kind", "film"], ["--where", "year"], ["--where", "year>=soon"]):
        assert run("search", "pier", "--index", example_folder, *wrong)[0] == 2


def test_comparisons_in_python_and_in_the_command(run, write):
    write("docs/a.md", "---\ndate: 5 March 2024\nprice: 9.5\n---\nA pier.")
    write("docs/b.jsonl", {"text": "A pier.", "date": "2024-05-31T09:30:00Z", "price": 1200.0})
    write("docs/2024-06-01 minutes.txt", "A pier.")
    assert run("index", "docs")[0] == 0
    for conditions, wanted in [
        (["date>=2024-04", "Date <= 2024-05"], "b"),
        (["date>2024-05"], "2"),
        (["date!=2024-03-05", "date!=2024-06"], "b"),
        (["price<10"], "a"),
        (["price!=1200"], "2a"),
    ]:
        out = run("search", "pier", "--json", *(f"--where={each}" for each in conditions))[1]
        assert sorted(Path(hit["source"]).name[0] for hit in json.loads(out)["hits"]) == [*wanted]
    where = Filter(metadata={"date": {"<": date(2024, 6, 1)}, "price": {">": 9.5}})
    with Index(".gfmrag") as index:
        assert [hit.source for hit in index.search("pier", where=where).hits] == ["docs/b.jsonl"]


def test_exports_keep_text_as_text(index, write):
    cells = ["=SUM(A1)", "@cmd", "-5", "-2+3", "a;=b", "<b>&\x0b\x01x"]
    write("t.tsv", "Name\tValue\n" + "".join(f"Row {n}x\t{cell}\n" for n, cell in enumerate(cells)))
    index.add("t.tsv", write("notes.md", "# A\n\nOne.\n\n# B\n\nTwo."))
    index.export("facts.csv")
    with Path("facts.csv").open(encoding="utf-8-sig", newline="") as file:
        tails = [row["tail"] for row in csv.DictReader(file)]
    assert tails[:5] == ["'=SUM(A1)", "'@cmd", "-5", "'-2+3", "a;'=b"]

    index.export("graph.graphml")
    graph = networkx.read_graphml("graph.graphml")
    edges = {
        (graph.nodes[a]["label"], e["relation"], graph.nodes[b]["label"])
        for a, b, e in graph.edges(data=True)
    }
    assert {("Row 5x", "Value", "<b>&  x"), ("notes.md#1", "is followed by", "notes.md#2")} <= edges
    with pytest.raises(UsageError, match="graphml"):
        index.export("graph.xml")
