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
        (r'["\U99999999"]', {r'["\U99999999"]'}),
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


@pytest.mark.parametrize(
    ("written", "seen", "left_out"),
    [
        ("It is %%90%%80. ==Mind== it. ^ab12cd", "It is 80. Mind it.", "comments"),
        ("A\r\n\r\n%%\r\nB\r\n\r\nC\r\n%%\r\nD", "A\n\nD", "comments"),
        ("Write 5%% or 6%%, if a == b == c.", "Write 5%% or 6%%, if a == b == c.", ""),
        ("> [!warning]- Ice\n> Thin.\n\n> [!NOTE]\n> Cold.", "Ice\nThin.\n\nNote\nCold.", ""),
        ("It is 5[^1].\n\n[^1]: Roe", "It is 5[^1].\n\n[^1]: Roe", ""),
        (r"$a*b*c\,\%$ costs $5 *or* $6.", r"$a*b*c\,\%$ costs $5 or $6.", ""),
        ("$$\nx\n- 1\n=\ny\n$$", "$$\nx\n- 1\n=\ny\n$$", ""),
        ("From 2**3 to 4**5.", "From 2**3 to 4**5.", ""),
        ("5 <font face=Symbol>m</font>g, <input value=7>", "5 µg, 7", ""),
        ("<b>1</b><span style='display: none'>90</span>80", "1 80", "hidden text"),
        ("A\n\n<div hidden>\n\nB\n\n</div>\n\nC", "A\n\nC", "hidden text"),
        ("<del>\n\n90\n\n</del>\n\n80", "80", "struck-out text"),
        ("```\n| [[a|b]] |\n```", "| [[a|b]] |", ""),
        ("A\n\n" + ">" * 200 + " B", "A", "what is nested over 100 levels deep"),
    ],
)
def test_a_note_reads_as_its_wiki_shows_it(written, seen, left_out, write, read):
    (document,), warnings = read(write("a.md", written))
    assert (document.text, warnings) == (seen, [f"Left out: {left_out}."] * bool(left_out))


@pytest.mark.parametrize(
    "written",
    [
        "Lake | Depth\n--|--\n[[o|Orin]] | 40",
        "> [!info]\n>\n> | Lake | Depth |\n> |--|--|\n> | Orin | 40 |",
        "<table>\n<tr><th>Lake<th>Depth\n\n<tr><td>\n\n[[o|Orin]]\n\n<td>40\n</table>",
    ],
)
def test_a_table_keeps_its_shape_wherever_it_stands(written, write, read):
    documents, warnings = read(write("a.md", written))
    assert (documents[-1].tables, warnings) == ((Table("", COLUMNS, (("Orin", "40"),)),), [])


def test_a_cell_with_no_column_is_reported(write, read):
    assert "no column" in read(write("a.md", "| a |\n|--|\n| 1 | 2 |"))[1][0]


def test_deep_emphasis_is_read(write, read):
    assert read(write("a.md", "**a " * 1_000 + "b" + "** c" * 1_000))[0]


@pytest.mark.parametrize(
    ("fields", "metadata"),
    [
        ('"my key": a\nmade (utc): b\n$ref: c', {"my key": "a", "made (utc)": "b", "$ref": "c"}),
        ("  a: 1\n  b: 2", {"a": "1", "b": "2"}),
        ('{"a": 1.50, "b": "x"}', {"a": "1.50", "b": "x"}),
        ("size: 5\"\nsaid: 'It''s'", {"size": '5"', "said": "It's"}),
        ("a: one\ntwo\nb:\n\t- [[x]]\n\t- y", {"a": "one two", "b": "[[x]], y"}),
        ("title: Other", {"title": "Other"}),
    ],
)
def test_front_matter_is_never_prose_and_never_lost(fields, metadata, write, read):
    (document,), _ = read(write("a.md", f"\ufeff---\n{fields}\n---\t\n# Top\nText."))
    assert (document.title, document.text, dict(document.metadata)) == ("Top", "Text.", metadata)


def test_a_wiki_finds_a_picture_by_its_name_alone(write, index):
    path = write("vault/Files/2024/Pasted image.png", "")
    index.add(write("vault/notes/a.md", "![[Pasted image.png|A pier|300]]").parents[1])
    hits = [hit for hit in index.search("pier").hits if hit.source.endswith("a.md")]
    assert [(hit.text, hit.pictures) for hit in hits] == [("A pier", (str(path),))]
