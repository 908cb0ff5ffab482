import json

import pytest

from gfmrag import ChangedError, Filter, NotFoundError, Record, UsageError

STEPS = "\n\n".join(f"## Step {n}\n\nTurn valve {n}." for n in range(1, 13))
TABLE = "| Pump | Flow |\n|---|---|\n| Kelom | 12 |\n| Varn | 30 |"


def texts(found):
    return [hit.text for hit in (*found.before, found.document, *found.after)]


@pytest.fixture
def manual(index, write):
    write("docs/pumps.csv", "Pump,Flow\n" + "".join(f"P{n},{n}\n" for n in range(90)))
    write("docs/mixed.md", f"## One\n\nFirst.\n\n## Two\n\n{TABLE}\n\n## Three\n\nLast.")
    index.add(write("docs/steps.md", STEPS).parent)
    return index


def test_neighbours_come_in_reading_order_and_stop_at_the_ends(manual):
    for at, before, after in [(10, 2, 1), (1, 3, 0), (12, 0, 5), (5, 99, 99)]:
        found = manual.around(f"docs/steps.md#{at}", before, after)
        wanted = [n for n in range(1, 13) if at - before <= n <= at + after]
        assert texts(found) == [f"Turn valve {n}." for n in wanted]
        assert (found.more_before, found.more_after) == (1 not in wanted, 12 not in wanted)
    assert [hit.id for hit in manual.around("docs/pumps.csv#1").after] == ["docs/pumps.csv#2"]


def test_an_outline_joins_the_documents_of_a_section_and_is_paged(manual):
    whole = manual.outline("docs/steps.md")
    assert [each.headings[-1] for each in whole.sections] == [f"Step {n}" for n in range(1, 13)]
    pages = [manual.outline("docs/steps.md#3", offset, 6) for offset in (0, 6)]
    assert pages[0].sections + pages[1].sections == whole.sections
    assert [page.more for page in pages] == [True, False]
    (table,) = (found := manual.outline("docs/pumps.csv")).sections
    assert (table.columns, table.documents) == (("Pump", "Flow"), found.documents)
    assert found.documents > 1


def test_files_are_paged_and_filtered(manual):
    (second,) = (found := manual.files(1, 1)).files
    assert (second.source, second.first, found.total) == ("docs/pumps.csv", "docs/pumps.csv#1", 3)
    found = manual.files(where=Filter(source="*.md", kind="text"))
    assert [(each.source, each.documents) for each in found.files] == [
        ("docs/mixed.md", 2),
        ("docs/steps.md", 12),
    ]


def test_a_reference_follows_its_text(manual, write):
    saved = manual.document("docs/steps.md#2").document.reference
    manual.add(write("docs/steps.md", f"## Step 0\n\nWait.\n\n{STEPS}"))
    assert texts(manual.around(saved)) == [f"Turn valve {n}." for n in (1, 2, 3)]
    assert manual.outline(saved).documents == 13
    manual.add(write("docs/steps.md", "Nothing."))
    for call in (manual.around, manual.outline):
        with pytest.raises(ChangedError):
            call(saved)


def test_other_records_and_a_datasets_documents_are_no_neighbours(index, write, dataset):
    lines = [json.dumps({"id": id_, "text": f"Ticket {id_}."}) for id_ in ("T-1", "T-2")]
    index.add(
        write("t.jsonl", "\n".join(lines)), dataset({"a#1": "Quay\nOne.", "a#2": "Quay\nTwo."})
    )
    index.upsert(Record("long", "The crane is stuck again. " * 200))
    for id_ in ("t.jsonl#T-1#1", "a#1"):
        assert (index.around(id_).after, index.around(id_).more_after) == ((), False)
        assert len(index.outline(id_).sections) == 2
    assert [hit.id for hit in index.around("long#1").after] == ["long#2"]


def test_a_view_passes_over_what_is_hidden(manual):
    prose, tables = (manual.restricted(Filter(kind=kind)) for kind in ("text", "table"))
    assert texts(prose.around("docs/mixed.md#1")) == ["First.", "Last."]
    alone = tables.around("docs/mixed.md#2", 0, 0)
    assert (alone.more_before, alone.more_after) == (False, False)
    assert (tables.outline("docs/mixed.md").documents, tables.files().total) == (1, 2)
    for call in (tables.around, tables.outline):
        for hidden in ("docs/steps.md", "docs/steps.md#1", "docs/mixed.md#1"):
            with pytest.raises(NotFoundError, match=r"has no (source or )?document"):
                call(hidden)


def test_no_page_is_drawn_of_a_file_that_is_partly_hidden(index):
    from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

    rows = [["Pump", "Flow"], ["Kelom", "12"], ["Varn", "30"]]
    table = Table(rows, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    SimpleDocTemplate("a.pdf").build([Paragraph("The door code is 1111."), table])
    index.add("a.pdf")
    view = index.restricted(Filter(kind="table"))
    (file,) = view.files().files
    whole = index.restricted(Filter(source="a.pdf"))
    assert [each.document(file.first).has_page for each in (view, whole)] == [False, True]
    with pytest.raises(NotFoundError, match="no page to draw"):
        view.page(file.first)


def test_an_empty_index_has_no_files_and_a_count_cannot_be_negative(index):
    assert index.files().total == 0
    for call in (
        lambda: index.files(-1),
        lambda: index.outline("a", k=0),
        lambda: index.around("a", after=-1),
    ):
        with pytest.raises(UsageError, match="must be at least"):
            call()
