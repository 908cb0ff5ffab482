import json

import pytest

from gfmrag import InputError
from gfmrag.readers.tabular.triples import read_triples

TRIPLES = [
    ("sable_works", "founded_by", "Varn, Ilse"),
    ("Varn, Ilse", "born_in", "port_corin"),
    ("Varn, Ilse", "born", "1861"),
    ("?", "is", "!"),
]
TABBED = "".join("\t".join(triple) + "\n" for triple in TRIPLES)
QUOTED = "".join(",".join(f'"{part}"' for part in triple) + "\n" for triple in TRIPLES)


@pytest.mark.parametrize(
    "text",
    [
        TABBED,
        QUOTED,
        "\tsource\ttarget\trelation\tweight\n"
        + "".join(f"0\t{h}\t{t}\t{r}\t1\n" for h, r, t in TRIPLES),
        "head_entity,relation,tail_entity\n" + QUOTED,
        "\ufeffSubject;Predicate;Object\r\n" + TABBED.replace("\t", ";").replace("\n", "\r\n"),
        "\n" + TABBED.replace("\n", "\t\t\n\n") + TABBED,
    ],
)
def test_files_as_people_save_them(write, text):
    assert list(read_triples(write("kg.txt", text))) == TRIPLES


def test_quotation_marks_in_a_tabbed_file_are_text(write):
    triples = [('"Weird Al" Yankovic', "plays", '12" bass'), ('"Heroes', "by", "Bowie")]
    assert list(read_triples(write("kg.txt", "\n".join(map("\t".join, triples))))) == triples


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\nd,e\n", "Line 2 .* has 2 parts"),
        ("a,b,c\nd,e,f,g", "4 parts"),
        ("\n", "no triples"),
    ],
)
def test_a_bad_line_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_triples(write("kg.txt", text))


def test_a_graph_is_indexed_as_its_triples_and_no_others(index, write):
    index.add(triples=write("kg.txt", TABBED))
    facts = [fact for n in (1, 2, 3) for fact in index.facts_in(f"kg.txt#{n}")]
    assert [(fact.head, fact.relation, fact.tail) for fact in facts] == TRIPLES
    assert index.info().facts == len(TRIPLES)
    steps = index.search("In which place was the founder of Sable Works born?").paths[0].steps
    assert [(step.relation, step.to, step.origin) for step in steps] == [
        ("founded_by", "Varn, Ilse", "imported"),
        ("born_in", "port_corin", "imported"),
    ]


@pytest.mark.parametrize("name", ["docs/kg.tsv", "docs/kg.triples"])
def test_a_graph_stays_one_when_its_folder_is_indexed(index, write, name):
    index.add(triples=write(name, TABBED))
    assert [report.status for report in index.add("docs")] == ["unchanged"]
    path = write(name, "a\tb\tc\n")
    assert [report.status for report in index.add("docs")] == ["updated"]
    assert [fact.relation for fact in index.facts_in(f"{name}#1")] == ["b"]
    path.unlink()
    write("docs/note.txt", "So that the folder is not empty.")
    assert [report.status for report in index.add("docs")] == ["removed", "added"]


def test_the_command(run, write):
    many = "".join(f"hub\tknows\tperson number {n}\n" for n in range(100))
    status, out, _ = run("index", "--triples", write("kg.txt", many), "--json")
    assert (status, json.loads(out)["facts"], json.loads(out)["documents"]) == (0, 100, 3)
    assert run("index")[0] == 2
    assert "is not a file" in run("index", "--triples", "absent.txt")[2]
