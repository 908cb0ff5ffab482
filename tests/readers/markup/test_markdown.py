import pytest

from gfmrag.records import Link, Table
from readers.samples import COLUMNS, ROWS

MARKDOWN = """---
draft: true
---
# Lake Orin

It lies in **Veldor**, near [Quillon](http://example.com).

## Depths

| Lake | Depth |
|---|--:|
| Orin | 40 |
| Ettrey | *12* |

- a <cold> lake
- with `pike`

![The old pier](my%20pier.png) ![A lost map](map.png) ![Not ours](../secret.png)
"""


def test_markdown_gives_passages_tables_and_pictures(write, read):
    pier = write("notes/my pier.png", "")
    write("secret.png", "")
    documents, warnings = read(write("notes/lake.md", MARKDOWN))
    assert [(d.kind, d.title, d.place, d.pictures) for d in documents] == [
        ("text", "Lake Orin", "line 6", ()),
        ("table", "Lake Orin (Depths)", "lines 12-13", ()),
        ("text", "Lake Orin (Depths)", "line 15", ()),
        ("image", "Lake Orin (Depths)", "line 18", (str(pier),)),
        ("image", "Lake Orin (Depths)", "line 18", ()),
        ("image", "Lake Orin (Depths)", "line 18", ()),
    ]
    assert documents[0].metadata == (("draft", "true"),)
    assert documents[0].text == "It lies in Veldor, near Quillon."
    assert documents[1].tables == (Table("", COLUMNS, ROWS),)
    assert documents[2].text == "- a <cold> lake\n- with pike"
    assert documents[3].text == "The old pier"
    assert ["map.png" in warnings[0], "secret.png" in warnings[1]] == [True, True]


def test_no_markdown_heading_is_lost(write, read):
    text = "---\ntitle: 'Team'\n---\n## Ada\n### Role\nLeads.\n## Bob\n### Role\nCounts.\n## Hiring"
    assert [(d.title, d.text) for d in read(write("t.md", text))[0]] == [
        ("Team (Ada, Role)", "Leads."),
        ("Team (Bob, Role)", "Counts."),
        ("Team (Hiring)", "Hiring"),
    ]


@pytest.mark.parametrize(
    ("written", "items"),
    [
        (r'["\ud83d\ude00 fun", b]', {"😀 fun", "b"}),
        (r'["\U99999999"]', {r'["\u99999999"]'}),
        ("\n- a\n# a comment\n- b", {"a", "b"}),
        ("[a, b] # a comment", {"a", "b"}),
        ("[draft] first: try", {"[draft] first: try"}),
    ],
)
def test_front_matter_as_people_write_it(index, store, write, written, items):
    index.add(write("a.md", f"---\ntags: {written}\nyear: 2024\n---\nText."))
    with store.read() as view:
        assert view.document(0).labels == {"tags": items, "year": {"2024"}}


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("Ask [[Who does what|the rota]] or [[Lab]].", "Ask the rota or Lab."),
        ("See [[Lab#Keys]] and [[Lab#^a1]].", "See Lab > Keys and Lab."),
        ("Not `[[a|b]]`, [[1, 2]] or [[ -f x ]].", "Not [[a|b]], [[1, 2]] or [[ -f x ]]."),
        ("It holds 10<sup>6</sup> l of H<sub>2</sub>O.", "It holds 10^6 l of H2O."),
        ("It is 2*3*4 m, on the 1<sup>st</sup>.", "It is 2*3*4 m, on the 1st."),
        ("3. Rent\n1. Keys\n   1) Spare", "3. Rent\n4. Keys\n1) Spare"),
        ("A <b>b</b><br>c<!-- d --> <name>.", "A b c <name>."),
        ("<details><summary>Why</summary>Tides.</details>", "Why\n\nTides."),
        ("---\nOnly a rule.\n\n---\nMore.", "Only a rule.\n\nMore."),
        ('+++\ntags = ["a"]\n+++\nText.', "Text."),
    ],
)
def test_markdown_reads_as_it_is_shown(written, seen, write, read):
    (document,), warnings = read(write("a.md", written))
    assert (document.text, warnings) == (seen, [])


@pytest.mark.parametrize("struck", ["~~90~~", "<del>90</del>", "<s>9<b>0</b></s>"])
def test_a_struck_figure_is_left_out_and_reported(struck, write, read):
    (document,), warnings = read(write("a.md", f"It costs {struck}80."))
    assert (document.text, warnings) == ("It costs 80.", ["Left out: struck-out text."])


def test_a_passage_keeps_its_headings_links_speakers_and_date(write, read):
    text = """---
date: 2024-03-01
attendees:
  - Ada
  - Bo
---
# Harbour
## Quay
### Minutes of 5 May 2024
Ada: I saw [[Lab|the lab]].

Bo: Did you read [the plan](plans/a%20b.md)?
## Pier
| Who | Where |
|---|---|
| Ada | [[Lab|the lab]] |
"""
    talk, table = read(write("a.md", text))[0]
    assert talk.headings == ("Harbour", "Quay", "Minutes of 5 May 2024")
    assert talk.links == (Link("the lab", "Lab"), Link("the plan", "plans/a b.md"))
    assert (talk.speakers, talk.date, talk.place) == (("Ada", "Bo"), "2024-05-05", "line 10")
    assert (table.tables[0].rows, table.links) == ((("Ada", "the lab"),), talk.links[:1])
    assert (table.date, dict(table.lists)) == ("2024-03-01", {"attendees": ("Ada", "Bo")})


@pytest.mark.parametrize("written", ["![](img/p.png)", "![[p.png|300]]", '<img src="img/p.png">'])
def test_a_picture_with_no_alt_text_is_known_by_the_words_around_it(written, write, read):
    path = write("img/p.png", "")
    documents, _ = read(write("a.md", f"The pier at dusk:\n\n{written}\n\nIt is iron."))
    (picture,) = (each for each in documents if each.kind == "image")
    assert (picture.text, picture.pictures) == ("The pier at dusk: It is iron.", (str(path),))
