import pytest

from gfmrag.records import Table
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
        ("text", "Lake Orin", "line 1", ()),
        ("text", "Lake Orin", "line 6", ()),
        ("table", "Lake Orin", "lines 12-13", ()),
        ("text", "Lake Orin (Depths)", "line 15", ()),
        ("image", "Lake Orin", "line 18", (str(pier),)),
        ("image", "Lake Orin", "line 18", ()),
        ("image", "Lake Orin", "line 18", ()),
    ]
    assert documents.pop(0).text == "draft: true"
    assert documents[0].text == "It lies in Veldor, near Quillon."
    assert documents[1].tables == (Table("Depths", COLUMNS, ROWS),)
    assert documents[2].text == "- a <cold> lake\n- with pike"
    assert documents[3].text == "The old pier"
    assert ["map.png" in warnings[0], "secret.png" in warnings[1]] == [True, True]


def test_no_markdown_heading_is_lost(write, read):
    text = "---\ntitle: 'Team'\n---\n## Ada\n### Role\nLeads.\n## Bob\n### Role\nCounts.\n## Hiring"
    assert [(d.title, d.text) for d in read(write("t.md", text))[0]][1:] == [
        ("Team (Ada, Role)", "Leads."),
        ("Team (Bob, Role)", "Counts."),
        ("Team", "Hiring"),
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
