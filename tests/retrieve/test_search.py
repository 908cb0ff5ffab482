from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from random import Random

import pytest

from gfmrag import UsageError

PIER = "Who founded the firm that built Orin Pier?"
LIGHT = "What colour is the tower of the lighthouse kept by the founder of Sable Ropeworks?"


def names(hits):
    return [hit.source.rpartition("/")[2] for hit in hits]


def check_contract(index, question):
    everything = index.search(question, k=1000)
    texts = {hit.id: hit.text for hit in everything.hits}
    assert len(texts) == len(everything.hits) == index.info().documents
    assert all(1 >= a.score >= b.score >= 0 for a, b in pairwise(everything.hits))
    result = index.search(question)
    assert result.hits == everything.hits[:5]
    assert result.paths
    assert all(1 >= a.score >= b.score > 0 for a, b in pairwise(result.paths))
    for path in result.paths:
        assert path.steps
        assert all(a.to == b.from_ for a, b in pairwise(path.steps))
        for step in path.steps:
            assert all((step.from_, step.relation, step.to))
            assert step.quote or step.origin not in ("text", "cell")
            assert (step.quote or "") in texts[step.document]


def test_the_graph_finds_the_second_hop_that_flat_search_misses(example):
    assert "halvek.md" not in names(example.search(PIER, scorer="flat").hits)
    result = example.search(PIER)
    assert set(names(result.hits[:2])) == {"orin-pier.md", "halvek.md"}
    assert [(step.from_, step.to) for step in result.paths[0].steps] == [
        ("Orin Pier", "Halvek & Daughters"),
        ("Halvek & Daughters", "Marit Halvek"),
    ]
    assert example.ask(PIER).answer == "Marit Halvek started it in 1871 with a single forge."


def test_a_path_joins_a_passage_a_table_and_a_picture(example):
    assert "Skerrow_Light.png" not in names(example.search(LIGHT, scorer="flat").hits)
    answer = example.ask(LIGHT)
    kinds = {hit.id: hit.kind for hit in answer.hits}
    assert [kinds[id_] for id_ in answer.paths[0].documents] == ["text", "table", "image"]
    assert "green" in answer.answer
    assert answer.quotation
    assert answer.citations[0].endswith("Skerrow_Light.png#1")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who is the keeper of Cape Ninian Light?", "Runa Oake"),
        ("What is the height of Gannet Rock Light?", "24"),
        ("When did the ballroom of Tessaly Pier burn?", "Its ballroom burnt down in 1931."),
    ],
)
def test_one_hop_questions_are_answered_by_their_cell_or_sentence(question, answer, example):
    assert example.ask(question).answer == answer


@pytest.mark.parametrize(
    ("question", "source"),
    [
        ("where is seafood auctioned?", "orin-market.md"),
        ("a tall black tower with yellow stripes", "Cape_Ninian_Light.png"),
    ],
)
def test_a_question_that_names_nothing_gets_the_right_hit(question, source, example):
    assert names(example.search(question).hits)[0] == source


@pytest.mark.parametrize(
    "question",
    [PIER, LIGHT, "the", "???", "🙂", "北京", "Orin " * 1500, "'; DROP TABLE live; --", "UNKNOWN"],
    ids=lambda question: question[:12],
)
def test_results_keep_the_contract(question, example):
    check_contract(example, question)


@pytest.mark.parametrize("seed", range(12))
def test_results_keep_the_contract_on_odd_corpora(seed, index, dataset, write):
    random = Random(seed)
    pieces = [
        "Orin Pier",
        "Veldor",
        "the",
        "1887",
        "北京",
        "(",
        ".",
        "\n",
        "|",
        "built by",
        "",
        "BP",
    ]

    def text(most):
        return " ".join(random.choices(pieces, k=random.randint(0, most)))

    def table():
        rows = [[text(2) for _ in range(random.randint(0, 3))] for _ in range(random.randint(0, 3))]
        return {
            "name": text(2),
            "schema": [text(1) for _ in range(random.randint(0, 3))],
            "rows": rows,
        }

    corpus = {f"d{n}": f"{text(2)}\n{text(12)}" for n in range(random.randint(1, 6))}
    media = [{"doc_id": f"d{n}", "tables": [table(), table()]} for n in range(random.randint(0, 2))]
    media += [
        {"title": text(2), "doc_id": f"p{n}", "images": [{"caption": text(5)}]}
        for n in range(seed % 3)
    ]
    given = {
        id_: {
            "entities": [text(2)],
            "triples": [["x", "y", "z"], *([text(3), text(2), text(3)] for _ in range(6))],
        }
        for id_ in corpus
    }
    index.add(dataset(corpus, media), openie=write("given.json", given) if seed % 2 else None)
    for _ in range(12):
        check_contract(index, f"{text(4)}?")


def test_one_sentence_is_enough(index, write):
    index.add(write("note.txt", "the kettle is in the shed."))
    assert index.ask("Where is the kettle?").answer == "the kettle is in the shed."


def test_no_documents_give_no_hits(index, tmp_path):
    (tmp_path / "empty").mkdir()
    assert index.add("empty") == []
    answer = index.ask("Anything?")
    assert (answer.hits, answer.paths, answer.answered, answer.citations) == ((), (), False, ())


@pytest.mark.parametrize(
    ("title", "other", "text", "question"),
    [
        ("Орин", "Марит Халвек", "Его построила {}.", "Где родилась строительница Орин?"),
        ("奥林码头", "哈尔维克", "它由{}建造。", "奥林码头的建造者出生在哪里？"),
    ],
)
def test_names_in_other_scripts_join_documents(title, other, text, question, index, dataset):
    index.add(dataset({"a": f"{title}\n{text.format(other)}", "b": f"{other}\n1839.", "c": "X\ny"}))
    steps = [step for path in index.search(question).paths for step in path.steps]
    assert (title, other, "a") in [(step.from_, step.to, step.document) for step in steps]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"question": " \n"}, "empty"),
        ({"question": "x" * 10_001}, "over 10,000 characters"),
        ({"question": "\udcff"}, "not valid Unicode"),
        ({"question": "x", "k": 0}, "at least 1"),
        ({"question": "x", "scorer": "best"}, "compact or flat"),
    ],
)
def test_senseless_requests_are_refused(request_, message, example):
    with pytest.raises(UsageError, match=message):
        example.search(**request_)


def test_threads_may_share_an_index(example):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(example.search, [PIER] * 8)) == [example.search(PIER)] * 8
