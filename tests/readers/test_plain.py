from gfmrag.readers.chunker.passages import PASSAGE_CHARACTERS


def test_text_is_cut_between_sentences_and_cites_its_lines(write, read):
    lines = [f"Sentence number {n} is here." for n in range(1, 200)]
    documents, _ = read(write("lake_notes.txt", "\n".join(lines)))
    assert [line for document in documents for line in document.text.split("\n")] == lines
    assert max(len(document.text) for document in documents) <= PASSAGE_CHARACTERS
    assert all(d.place == f"line {d.text.split()[2]}" for d in documents)
    assert {document.title for document in documents} == {"lake notes"}


def test_a_heading_line_titles_plain_text(write, read):
    (document,), _ = read(write("n.txt", "Lake Orin\n\nIt is deep.\n"))
    assert (document.title, document.text, document.place) == ("Lake Orin", "It is deep.", "line 3")


def test_unicode_text_from_excel_is_a_table(write, read):
    (document,), _ = read(write("a.txt", "Name\tTown\r\nCafé Müller\tZürich\r\n".encode("utf-16")))
    assert document.tables[0].rows == (("Café Müller", "Zürich"),)
