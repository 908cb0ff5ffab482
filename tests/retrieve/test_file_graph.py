"""A team's notes, on the real encoder and the shipped weights."""

from pathlib import Path

import pytest

from gfmrag import Index

MAIL = "From: {}\nSubject: {}\nDate: {} Mar 2024 09:00:00 +0000\nMessage-ID: <{}@x.test>\n{}\n{}"
FILES = {
    "decisions/003-queue.md": "# Decision 3: the job queue\n\nStatus: superseded by decision 7\n\n"
    "We use Harrow as the job queue. Harrow is the queue for all jobs.",
    "decisions/007-move.md": "# Decision 7: move to Plover\n\nStatus: accepted\n\n"
    "Background work now goes through Plover.",
    "notes/2024-01-10.md": "# Meeting, 10 January 2024\n\nThe launch date is 4 March.",
    "notes/2024-02-14.md": "# Meeting, 14 February 2024\n\nThe launch date is 18 April.",
    "notes/2024-03-20.md": "# Meeting, 20 March 2024\n\nThe launch date is 27 May.",
    "kestrel.md": "# Kestrel Cables\n\nKestrel Cables is managed by Ana Roe. It makes wire rope.",
    "linden.md": "# Linden Bakery\n\nLinden Bakery is managed by Ana Roe. It makes rye bread.",
    "a.md": "# Ana Roe (engineer)\n\nAna Roe works at Kestrel Cables. She was born in Vessby.",
    "b.md": "# Ana Roe (baker)\n\nAna Roe works at Linden Bakery. She was born in Orlund.",
    "billing.md": "---\naliases: [Moneybox]\n---\n# Billing service\n\nIt restarts on Sundays.",
    "search.md": "# Search service\n\nIt restarts daily. See [what to do](ops/r7.md) if it hangs.",
    "ops/r7.md": "Drain the node, and then clear the lock file.",
    "tor.md": "# Torvald Brekke\n\nTorvald Brekke sits in room 41.",
    "audit.md": "# Fire audit\n\nThe fire audit was signed by T. Brekke.",
    "visit.txt": "The leak in the cellar was reported by Odile Fenn on the night shift.",
    "rota.txt": "Odile Fenn can be reached on extension 5521. Piet Lamm has extension 3307.",
    "m1.eml": MAIL.format("ida@x.test", "Chairs", 4, "m1", "", "Shall we order oak or ash chairs?"),
    "m2.eml": MAIL.format("bo@x.test", "Yes", 5, "m2", "In-Reply-To: <m1@x.test>\n", "The second."),
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for name, text in FILES.items():
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "in" / name).write_text(text)
    with Index(folder / "index") as index:
        index.add(folder / "in")
        yield index


def stems(ids):
    return [Path(id_.partition("#")[0]).stem for id_ in ids]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Which job queue do we use?", "007-move"),
        ("Which job queue did we use originally?", "003-queue"),
        ("What is the latest launch date?", "2024-03-20"),
        ("What was the original launch date?", "2024-01-10"),
        ("What was the launch date in February 2024?", "2024-02-14"),
        ("When does Moneybox restart?", "billing"),
    ],
)
def test_the_first_hit(notes, question, first):
    assert stems(hit.id for hit in notes.search(question).hits)[0] == first


@pytest.mark.parametrize(
    ("question", "answer", "files"),
    [
        ("Where was the manager of Kestrel Cables born?", "Vessby", ["kestrel", "a"]),
        ("Where was the manager of Linden Bakery born?", "Orlund", ["linden", "b"]),
        ("In which room sits the person who signed the fire audit?", "41", ["audit", "tor"]),
        ("What is the extension of the person who reported the leak?", "5521", ["visit", "rota"]),
    ],
)
def test_a_hop(notes, question, answer, files):
    found = notes.ask(question)
    assert (answer in found.answer, stems(found.paths[0].documents)) == (True, files)


def test_a_written_link_brings_a_page_that_shares_no_word(notes):
    hits = notes.search("What should I do if the search service hangs?", 2).hits
    assert stems(hit.id for hit in hits) == ["search", "r7"]


def test_the_export_has_written_links_and_replies(notes, tmp_path):
    from xml.etree import ElementTree

    notes.export(tmp_path / "graph.graphml")
    graph = ElementTree.parse(tmp_path / "graph.graphml").getroot()[-1]
    nodes = {node.get("id"): "|".join(node.itertext()) for node in graph if node.get("id")}
    links = [
        (nodes[edge.get("source")], nodes[edge.get("target")])
        for edge in graph
        if "refers to" in edge.itertext()
    ]
    for one, other in (("search.md", "r7.md"), ("m2.eml", "m1.eml"), ("003-queue", "007-move")):
        assert any(one in source and other in target for source, target in links)
