import random
from pathlib import Path

import pytest

from gfmrag.models.encoder import MAX_TOKENS, count_tokens
from gfmrag.readers.blocks import Figure, Grid, Heading, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.source import Source
from gfmrag.records import Table
from gfmrag.text.dates import find_date


def cut(blocks, title="Book", join=False):
    return compose(Source(Path("a.txt"), "a.txt", Path()), title, blocks, join)


def sentences(name, count):
    return " ".join(f"The {name} of pier number {n} was mended in spring." for n in range(count))


@pytest.mark.parametrize("join", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_no_word_is_lost_or_put_on_another_page(seed, join):
    rng, blocks, pages, page = random.Random(seed), [], {}, 1

    def words(count):
        own = [f"W{len(pages) + n}x" for n in range(count)]
        pages.update(dict.fromkeys(own, page))
        return own

    for _ in range(30):
        page += rng.random() < 0.15
        match rng.choice("hhhpppptf"):
            case "h":
                text = " ".join(words(rng.choice([1, 2, 40])))
                blocks.append(Heading(text, rng.randint(1, 6), page=page))
            case "p":
                text = rng.choice([" ", ". ", "\n"]).join(words(rng.choice([2, 10, 150])))
                blocks.append(Paragraph(text, is_verbatim=rng.random() < 0.3, page=page))
            case "t":
                width = rng.choice([2, 70])
                rows = [tuple(words(width)) for _ in range(3)]
                blocks.append(Grid(Table("", rows[0], tuple(rows[1:])), page=page))
            case "f":
                blocks.append(Figure("p.png", " ".join(words(2)), page=page))
    documents = cut(blocks, join=join)
    plain = str.maketrans(".,()", "    ")
    assert {word for d in documents for word in d.content.translate(plain).split()} >= pages.keys()
    for d in documents:
        if d.kind == "text":
            assert {pages[word] for word in d.text.translate(plain).split()} == {d.page}
            assert count_tokens(d.text) <= MAX_TOKENS


def test_short_sections_of_a_page_are_joined_with_their_headings():
    blocks = [Heading("Ropes", 1), Paragraph(sentences("rope", 6)), Heading("Tar", 1)]
    blocks += [Paragraph("It is black."), Heading("Sails", 1), Paragraph(sentences("sail", 6))]
    ropes, sails = cut(blocks, join=True)
    assert (ropes.title, sails.title) == ("Book (Ropes)", "Book (Sails)")
    assert ropes.text.endswith("spring.\n\nTar\n\nIt is black.")
    assert [d.headings for d in cut(blocks)] == [("Ropes",), ("Tar",), ("Sails",)]


@pytest.mark.parametrize("count", range(15, 45, 3))
def test_a_section_never_ends_in_a_scrap(count):
    documents = cut([Paragraph(text := sentences("rope", count))])
    assert min(len(d.text) for d in documents) >= 200
    assert " ".join(d.text for d in documents) == text


def test_lines_and_pages_are_cited():
    code = "\n".join(f"    value_{n} = compute({n})" for n in range(100))
    for document in cut([Paragraph(code, is_verbatim=True, line=11)]):
        first, last = map(int, document.place.removeprefix("lines ").split("-"))
        assert document.text.split("\n") == code.split("\n")[first - 11 : last - 10]
    assert cut([Paragraph("It goes on.", page=3, last_page=4)])[0].place == "pages 3-4"


def test_a_wide_table_is_cut_into_columns_that_keep_their_key():
    columns = ("Firm", *(f"Sales in region {n}" for n in range(90)))
    row = ("Sable", *map(str, range(90)))
    tables = [d.tables[0] for d in cut([Grid(Table("", columns, (row,)))])]
    assert len(tables) > 1
    assert {(t.columns[0], t.rows[0][0]) for t in tables} == {("Firm", "Sable")}
    assert {p for t in tables for p in zip(t.columns, *t.rows, strict=True)} == {
        *zip(columns, row, strict=True)
    }


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("ops-2025-04-24-weekly", "2025-04-24"),
        ("Wed, 21 May 2025 16:48", "2025-05-21"),
        ("Sept. 3rd, 2021", "2021-09-03"),
        ("am 09.11.1989", "1989-11-09"),
        ("Review, March 2024", "2024-03"),
        ("01/02/2024", ""),
        ("2024-13-45 and Omar 2024", ""),
    ],
)
def test_only_plain_dates_are_found(text, date):
    assert find_date(text) == date


def test_rows_that_fill_only_the_first_of_many_columns_are_not_padded(write, read):
    text = "|" + "name|" * 100 + "\n|" + "-|" * 100 + "\n" + "x\n" * 100
    assert sum(len(each.text) for each in read(write("a.md", text))[0]) < 3 * len(text)
