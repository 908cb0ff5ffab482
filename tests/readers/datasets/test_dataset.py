import pytest

from gfmrag import InputError
from gfmrag.readers.datasets.questions import read_questions
from gfmrag.records import Question, Table

TABLE = Table("", ("lake", "depth"), (("Orin", "40"),))


def test_the_first_line_is_the_title_unless_it_is_all_there_is(dataset, read):
    documents, _ = read(dataset({"a": "Orin\nA lake.", "b": "\nNo title.", "c": "One line."}))
    assert [(d.id, d.title, d.text) for d in documents] == [
        ("a", "Orin", "A lake."),
        ("b", "", "No title."),
        ("c", "", "One line."),
    ]


@pytest.mark.parametrize(
    "table",
    [
        {"schema": ["lake", "depth"], "rows": [["Orin", "40"]]},
        {"headers": ["lake", "depth"], "rows": [{"depth": 40, "lake": "Orin"}]},
        {"rows": [{"lake": "Orin", "depth": "40"}]},
    ],
)
@pytest.mark.parametrize("prose", ["", "Sounded in May."])
def test_each_form_of_table_reads_alike_and_is_written_once(table, prose, dataset, read):
    corpus = {"t": f"Lakes\n{prose or TABLE.text}"}
    (document,), _ = read(dataset(corpus, [{"doc_id": "t", "tables": [table], "images": None}]))
    assert (document.kind, document.tables) == ("table", (TABLE,))
    assert document.text == f"{prose}\n{TABLE.text}".lstrip()


def test_records_without_ids_and_records_by_id(dataset, read):
    listed, _ = read(dataset({}, [{"title": "Pier", "text": "A"}, {"text": "B"}, {"doc_id": 7}]))
    assert [document.id for document in listed] == ["Pier", "doc_1", "7"]
    keyed, _ = read(dataset({}, {"p": {"images": [{"caption": "A pier"}]}}))
    assert [(d.id, d.kind, d.text) for d in keyed] == [("p", "image", "A pier")]


def test_text_in_both_files_is_kept_once(dataset, read):
    media = [{"doc_id": "a", "text": "Deep."}, {"doc_id": "b", "text": "Cold."}]
    documents, _ = read(dataset({"a": "A\nDeep.", "b": "B\nDeep."}, media))
    assert [document.text for document in documents] == ["Deep.", "Deep.\nCold."]


def test_pictures_are_sought_in_the_dataset_and_missing_ones_reported(dataset, write, read):
    pier, outside = write("set/pictures/p.jpg", ""), write("outside.jpg", "")
    paths = ["C:\\old\\p.jpg", "gone.jpg", str(outside), "https://example.com/u.jpg"]
    media = [{"images": [{"path": path, "caption": "A pier"}]} for path in paths]
    documents, (warning,) = read(dataset({}, media))
    assert [document.pictures for document in documents] == [(str(pier),), (), (), ()]
    assert "2, such as gone.jpg" in warning


@pytest.mark.parametrize(
    ("corpus", "media", "message"),
    [
        ('{"a": "x",\n oops}', None, "dataset_corpus.json is not valid JSON at line 2"),
        ('{"a": "x", "a": "y"}', None, "the key 'a' occurs twice"),
        ("", None, "not valid JSON"),
        ("[" * 100_000, None, "cannot be read"),
        ('{"a": "\\ud800"}', None, "cannot be read"),
        (["a"], None, "an object from document id to text"),
        ({"a": None}, None, "at a: "),
        ({}, [{"tables": [{"rows": 3}]}], "at 0 > tables > 0 > rows"),
        ({}, [{"doc_id": "a"}, {"doc_id": "a", "text": "x"}], "two records with the id 'a'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_datasets_say_where(corpus, media, message, dataset, read):
    with pytest.raises(InputError, match=message):
        read(dataset(corpus, media))


@pytest.mark.parametrize(
    "saved",
    [
        '\ufeff [{"question": "A?", "supporting_facts": ["d", 7, "d"]}, {"question": "B?"}]',
        '{"question": "A?", "supporting_facts": ["d", "7"]}\r\n\r\n{"question": "B?", "id": 1}',
    ],
)
def test_questions_as_a_list_or_as_lines(saved, write):
    assert read_questions(write("q", saved)) == [Question("A?", ("d", "7")), Question("B?")]


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ('{"question": "A?"}\n{oops', "line 2"),
        ('[{"query": "A?"}]', "0 > question"),
        ('[{"question": "A?"}, {"question": " "}]', "Question 2"),
        ("[]", "has no questions"),
    ],
)
def test_malformed_questions_say_where(saved, message, write):
    with pytest.raises(InputError, match=message):
        read_questions(write("q", saved))
