import pytest

from gfmrag.build.rules.extraction import extract
from gfmrag.models.word_table import word_table
from gfmrag.records import Document, Table


def facts_of(title, text, kind="text", tables=()):
    return extract(Document("d", kind, title, text, "s", tables=tables), word_table())[1]


def triples(facts):
    return [(fact.head, fact.relation, fact.tail) for fact in facts]


def test_sentences_give_macro_facts_with_their_spans():
    text = "It was built by Halvek Works in 1887. Petra Lunde sailed to Quillon."
    facts = facts_of("Orin Pier", text)
    assert [(*t, text[slice(*f.span)]) for t, f in zip(triples(facts), facts, strict=True)] == [
        ("Orin Pier", "was built by", "Halvek Works", text[:37]),
        ("Orin Pier", "mentions", "1887", text[:37]),
        ("Petra Lunde", "sailed to", "Quillon", text[38:]),
    ]


def test_a_passage_without_a_title_is_about_its_first_name():
    facts = facts_of("", "Старая крепость Орин стоит давно. Её основал Юрий Долгорукий.")
    assert triples(facts) == [("Орин", "основал", "Юрий Долгорукий")]


def test_cells_give_micro_facts_that_know_their_cell():
    tables = (
        Table("Deep", ("Rank", "Lake", "Depth"), (("1", "Orin", "40"), ("2", "洞庭湖", "", "x"))),
        Table("", ("Town", "Mayor"), (("Quillon", "Osk"),)),
    )
    text = "\n".join(["Sounded yearly.", *(table.text for table in tables)])
    facts = facts_of("Lakes", text, "table", tables)
    assert [
        (*t, f.cell, text[slice(*f.span)]) for t, f in zip(triples(facts), facts, strict=True)
    ] == [
        ("Orin", "Rank", "1", (0, 0), "Row: 1 | Orin | 40"),
        ("Orin", "Depth", "40", (0, 2), "Row: 1 | Orin | 40"),
        ("洞庭湖", "Rank", "2", (1, 0), "Row: 2 | 洞庭湖 |  | x"),
        ("洞庭湖", "column 4", "x", (1, 3), "Row: 2 | 洞庭湖 |  | x"),
        ("Quillon", "Mayor", "Osk", (2, 1), "Row: Quillon | Osk"),
    ]
    assert {(fact.modality, fact.origin) for fact in facts} == {("table", "cell")}


def test_captions_give_micro_facts():
    facts = facts_of("Orin Pier", "A red lantern, and gulls on Lake Orin.", "image")
    assert {fact.tail for fact in facts} == {"red lantern", "gulls", "Lake Orin"}
    assert {(f.head, f.relation, f.modality) for f in facts} == {("Orin Pier", "shows", "image")}


@pytest.mark.parametrize(
    ("title", "text", "pairs"),
    [
        ("Mask (film)", "It is long.", [("Mask", "Mask (film)")]),
        ("Quillon, Veldor", "It is small.", [("Quillon, Veldor", "Quillon")]),
        ("Ilse Varn", "Ilse Maren Varn is a keeper.", [("Ilse Varn", "Ilse Maren Varn")]),
        ("", "Ilse Maren Varn (born 1850) kept it.", [("Ilse Maren Varn", "Ilse Varn")]),
        ("Orin Pier", "It is also known as Old Iron.", [("Orin Pier", "Old Iron")]),
        (
            "Law",
            "It binds the Bureau of Piers (BP), and Halvek Works (UK).",
            [("Bureau of Piers", "BP"), ("BP", "Bureau of Piers")],
        ),
    ],
)
def test_equivalences(title, text, pairs):
    assert [(f.head, f.tail) for f in facts_of(title, text) if f.origin == "alias"] == pairs
