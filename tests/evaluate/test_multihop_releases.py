"""The multi-hop sets, from releases that are invented here in the official formats."""

import json
import runpy
import sys
from pathlib import Path

import pytest

from gfmrag import InputError
from gfmrag.evaluate.releases import files
from gfmrag.evaluate.releases.multihop import PLANS, prepare
from gfmrag.evaluate.sets import find_set
from gfmrag.readers.datasets.raw import read_dataset
from gfmrag.readers.source import Source

DATA, RELEASE = Path("sets"), Path("release")
FILES = {
    "hotpotqa": ("hotpot_dev_distractor_v1.json", "hotpot_train_v1.1.json"),
    "2wiki": ("data/dev.json", "data/train.json"),
    "musique": ("data/musique_ans_v1.0_dev.jsonl", "data/musique_ans_v1.0_train.jsonl"),
    "ottqa": ("released_data/dev.traced.json", "released_data/train.traced.json"),
}


def hotpotqa(n, space=" "):
    return {
        "_id": f"q{n}",
        "question": f"Who founded the town beside Lake Orin{n}?",
        "answer": f"Mara{n}",
        "supporting_facts": [[f"Lake Orin{n}", 0], [f"Lake Orin{n}", 1], [f"Veldor{n}", 0]],
        "context": [
            ["Quillon", ["Quillon is a hill."]],
            [f"Veldor{n}", [f"Veldor{n} was founded by Mara{n}."]],
            [f"Lake Orin{n}", [f"Lake Orin{n} is deep.", f"{space}It lies by Veldor{n}."]],
        ],
        "type": "bridge",
        "level": "hard",
    }


def two_wiki(n):
    row = hotpotqa(n, space="") | {"type": "compositional", "evidences": []}
    del row["level"]
    return row


def musique(n):
    texts = ["It freezes.", f"Lake Orin{n} lies by Veldor{n}.", f"Mara{n} founded Veldor{n}."]
    return {
        "id": f"3hop1__{n}_7_8",
        "paragraphs": [
            {"idx": i, "title": "Lakes", "paragraph_text": text, "is_supporting": i > 0}
            for i, text in enumerate(texts)
        ],
        "question": f"Who founded the town beside Lake Orin{n}?",
        "question_decomposition": [],
        "answer": f"Mara{n}",
        "answer_aliases": ["Mara"],
        "answerable": True,
    }


def ottqa(n):
    """Two questions for each table: one answered by a passage, the other by a cell."""
    t = n // 2
    place = ["40", [0, 1], None, "table"]
    return {
        "question_id": f"q{n}",
        "question": f"How deep is Orin{t} ?" if n % 2 else f"Who named Orin{t} ?",
        "table_id": f"Lakes_{t}",
        "answer-text": "40" if n % 2 else "Mara",
        "answer-node": [place if n % 2 else ["Orin", [0, 0], f"/wiki/Lake_Orin{t}", "passage"]] * 2,
    }


def table(t):
    return {
        "uid": f"Lakes_{t}",
        "title": "Lakes",
        "section_title": "By depth",
        "header": [["Lake", []], ["Depth", []]],
        "data": [[[f"Orin{t}", [f"/wiki/Lake_Orin{t}", "/wiki/Gone"]], ["40", ["/wiki/Metre"]]]],
    }


def passages(t):
    return {f"/wiki/Lake_Orin{t}": f"Mara named Orin{t} .", "/wiki/Metre": "A metre is a length ."}


ROWS = {"hotpotqa": hotpotqa, "2wiki": two_wiki, "musique": musique, "ottqa": ottqa}


@pytest.fixture
def release(write):
    def write_release(name, dev=None, train=None):
        dev = [ROWS[name](n) for n in range(12)] if dev is None else dev
        train = [ROWS[name](n) for n in range(12, 20)] if train is None else train
        for file, rows in zip(FILES[name], (dev, train), strict=True):
            write(RELEASE / file, "\n".join(map(json.dumps, rows)) if name == "musique" else rows)
        for t in range(40 if name == "ottqa" else 0):
            write(RELEASE / f"data/traindev_tables_tok/Lakes_{t}.json", table(t))
            write(RELEASE / f"data/traindev_request_tok/Lakes_{t}.json", passages(t))

    return write_release


@pytest.fixture
def script(root, monkeypatch, capsys):
    """Run the script, and return its summary or its error."""

    def run_script(name, *flags):
        arguments = [name, RELEASE, "--data", DATA, *flags]
        monkeypatch.setattr(sys, "argv", ["prepare", *map(str, arguments)])
        try:
            runpy.run_path(str(root / "scripts/prepare_multihop_sets.py"), run_name="__main__")
        except SystemExit:
            return capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run_script


def build(name, questions=3, train_questions=0, data=DATA, **options):
    prepare(name, RELEASE, data, questions=questions, train_questions=train_questions, **options)
    return {p.relative_to(data): p.read_bytes() for p in data.rglob("*.json")}


def load(name, file="test"):
    return json.loads((DATA / name / "raw" / f"{file}.json").read_bytes())


def gold_texts(name, split="test"):
    corpus = load(name, "dataset_corpus")
    return {
        row["id"]: [corpus[id_] for id_ in row["supporting_facts"]] for row in load(name, split)
    }


@pytest.mark.parametrize(
    ("name", "others"),
    [("2wiki", []), ("hotpotqa", ["_untitled"]), ("musique", []), ("ottqa", ["_large"])],
)
def test_a_built_set_is_indexed_and_evaluated(name, others, release, script, index):
    release(name)
    summary = script(name, "--questions", 3, "--train-questions", 4)
    assert set(summary) == {name + end for end in ("", "_train", *others)}
    assert set(summary) == {path.name for path in DATA.iterdir()}
    assert (summary[name]["test"], summary[f"{name}_train"]["train"]) == (3, 4)
    assert not (DATA / name / "raw/train.json").exists()

    dataset = find_set(name, DATA, Path("cache"))
    assert all(report.status != "failed" for report in index.add(dataset))
    recall = index.evaluate(dataset, scorer="flat")
    assert (recall.questions, recall.unlabelled, recall.missing_gold) == (3, 0, 0)
    assert recall.at[10] >= 50  # the flat scorer finds at least the first hop


@pytest.mark.parametrize("name", ["hotpotqa", "2wiki"])
def test_paragraphs_are_whole_and_named_by_title(name, release):
    release(name, [ROWS[name](0)])
    build(name, 1)
    assert load(name, "dataset_corpus") == {
        "Lake Orin0": "Lake Orin0\nLake Orin0 is deep. It lies by Veldor0.",
        "Veldor0": "Veldor0\nVeldor0 was founded by Mara0.",
        "Quillon": "Quillon\nQuillon is a hill.",
    }
    (row,) = load(name)
    assert (row["answer"], row["type"]) == ("Mara0", ROWS[name](0)["type"])
    assert row["supporting_facts"] == ["Lake Orin0", "Veldor0"]
    assert not (DATA / name / "raw/dataset_multimodal.json").exists()


def test_2wiki_pools_the_documents_of_twice_its_questions(release):
    release("2wiki")
    build("2wiki", 3, 6)
    corpus, training = load("2wiki", "dataset_corpus"), load("2wiki_train", "dataset_corpus")
    assert len(corpus) == 2 * 6 + 1
    assert corpus.keys() & training.keys() == {"Quillon"}


def test_untitled_documents_show_no_title_even_in_their_ids(release):
    release("hotpotqa")
    build("hotpotqa")
    assert gold_texts("hotpotqa_untitled") == {
        id_: [text[text.index("\n") :] for text in texts]
        for id_, texts in gold_texts("hotpotqa").items()
    }
    folder = DATA / "hotpotqa_untitled"
    documents = read_dataset(Source(folder, folder.name, folder))
    assert [(d.title, len(d.id), d.id.isalnum()) for d in documents] == [("", 12, True)] * 7


def test_musique_keeps_passages_of_one_title_apart(release):
    release("musique", [musique(0), musique(1), musique(2) | {"answerable": False}])
    build("musique", 2)
    assert len(load("musique", "dataset_corpus")) == 5
    assert gold_texts("musique")["3hop1__1_7_8"] == [
        "Lakes\nLake Orin1 lies by Veldor1.",
        "Lakes\nMara1 founded Veldor1.",
    ]
    assert [(r["type"], r["answer_aliases"]) for r in load("musique")] == [("3hop", ["Mara"])] * 2


def test_one_title_is_two_documents_only_if_its_words_differ(release):
    rows = [hotpotqa(0) | {"_id": id_} for id_ in "abc"]
    rows[1]["context"][1][1] = ["Veldor0 is a ship."]
    rows[2]["context"][0][1] = ["Quillon  is a hill ."]
    release("hotpotqa", rows)
    build("hotpotqa")
    assert len(load("hotpotqa", "dataset_corpus")) == 4
    gold = gold_texts("hotpotqa")
    assert gold["a"] == gold["c"]
    assert gold["b"][1] == "Veldor0\nVeldor0 is a ship."


def test_ottqa_gives_tables_and_the_passages_that_they_link(release):
    release("ottqa", [ottqa(0), ottqa(1)])
    build("ottqa", 2)
    assert load("ottqa", "dataset_corpus") == {
        "Lakes_0": "Lakes\nTable: By depth\nColumns: Lake | Depth\nRow: Orin0 | 40",
        "/wiki/Lake_Orin0": "Lake Orin0\nMara named Orin0 .",
        "/wiki/Metre": "Metre\nA metre is a length .",
    }
    cells = {"name": "By depth", "schema": ["Lake", "Depth"], "rows": [["Orin0", "40"]]}
    record = {"doc_id": "Lakes_0", "title": "Lakes", "text": "", "images": []}
    assert load("ottqa", "dataset_multimodal") == [
        record | {"tables": [{"table_id": "Lakes_0"} | cells]}
    ]
    assert [(row["type"], row["supporting_facts"]) for row in load("ottqa")] == [
        ("table+passage", ["Lakes_0", "/wiki/Lake_Orin0"]),
        ("table", ["Lakes_0"]),
    ]
    assert load("ottqa_large") == load("ottqa")
    large = load("ottqa_large", "dataset_corpus")
    assert len(large) == 14 * 3 + 1  # a table comes with its passage
    assert large.items() > load("ottqa", "dataset_corpus").items()


def test_ottqa_is_the_same_from_folders_and_from_single_files(release, write):
    release("ottqa")
    from_folders = build("ottqa", 3, 4, data=Path("first"))
    (RELEASE / "data").rename("folders")
    write(RELEASE / "data/traindev_tables.json", {f"Lakes_{t}": table(t) for t in range(40)})
    with pytest.raises(InputError, match=r"no traindev_request_tok or all_passages\.json"):
        build("ottqa")
    everything = {link: text for t in range(50) for link, text in passages(t).items()}
    write(RELEASE / "data/all_passages.json", everything)
    assert build("ottqa", 3, 4) == from_folders


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("hotpotqa", {"context": hotpotqa(0)["context"][:2]}),
        ("2wiki", {"context": [*two_wiki(0)["context"], ["Veldor0", ["A ship."]]]}),
        ("ottqa", {"answer-node": []}),
        ("ottqa", {"answer-node": ottqa(0)["answer-node"] + ottqa(1)["answer-node"]}),
        ("ottqa", {"answer-node": [["Gone", [0, 0], "/wiki/Gone", "passage"]]}),
        ("ottqa", {"table_id": "Rivers_0"}),
    ],
)
def test_questions_with_unsettled_gold_are_left_out(name, change, release, caplog):
    release(name, [ROWS[name](0) | change, ROWS[name](2)])
    build(name, 1)
    assert [row["id"] for row in load(name)] == ["q2"]
    assert "Left out 1 of the 2 dev questions" in caplog.text


@pytest.mark.parametrize("split", ["dev", "train"])
@pytest.mark.parametrize("name", PLANS)
def test_training_shares_no_question_with_the_test_set(name, split, release):
    rows = [ROWS[name](n) for n in range(12)]
    copies = [
        ROWS[name](n + 12) | {"question": row["question"].upper()} for n, row in enumerate(rows)
    ]
    release(name, rows + copies, copies)
    build(name, 3, 6, train_split=split)
    test, train = load(name), load(f"{name}_train", "train")
    for key in (lambda row: row["question"].lower(), lambda row: row["supporting_facts"][0]):
        assert not set(map(key, test)) & set(map(key, train))
    assert all(gold_texts(f"{name}_train", "train").values())
    if split == "train":
        assert all(row["question"].isupper() for row in train)


@pytest.mark.parametrize("name", PLANS)
def test_the_seed_alone_decides_the_test_set(name, release):
    release(name)
    first = build(name, 3, 4, Path("first"))
    assert build(name, 3, 4, Path("again")) == first
    assert build(name, 3, 0, Path("untrained")).items() < first.items()
    assert build(name, 3, 4, Path("other"), seed=1) != first


def without(row, *keys):
    return {key: value for key, value in row.items() if key not in keys}


@pytest.mark.parametrize(
    ("name", "rows", "flags", "message"),
    [
        ("hotpotqa", [without(hotpotqa(0), "answer", "supporting_facts")], [], "test split"),
        ("musique", [without(musique(0), "answer")], [], "test split"),
        ("ottqa", [without(ottqa(0), "answer-node")], [], "test split"),
        ("2wiki", [two_wiki(0) | {"supporting_facts": []}], [], "No question of the dev split"),
        ("2wiki", [], [], "No question of the dev split"),
        ("2wiki", [hotpotqa(0)], [], "questions of 2WikiMultihopQA's dev split"),
        ("hotpotqa", [two_wiki(0)], [], "questions of HotpotQA's dev split"),
        ("hotpotqa", '[{"_id": ', [], "not valid JSON"),
        ("hotpotqa", None, [], "--questions is 300, but the release has only 12"),
        ("hotpotqa", None, ["--questions", 3], "--train-questions is 1,330, but the release has"),
        ("hotpotqa", None, ["--questions", 0], "--questions 1 or more"),
        ("hotpotqa", None, ["--train-questions", -1], "--train-questions 0 or more"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(name, rows, flags, message, release, script):
    release(name, rows)
    assert message in script(name, *flags)
    assert not DATA.exists()


def test_a_missing_release_is_named(release, script):
    assert "release is not a folder" in script("musique")
    release("hotpotqa")
    assert "has no musique_ans_v1.0_dev.jsonl" in script("musique")


@pytest.mark.parametrize("existing", ["hotpotqa_train/raw/train.json", "hotpotqa.tar.xz"])
def test_an_existing_set_is_kept(existing, release, script, write):
    release("hotpotqa")
    path = write(DATA / existing, "mine")
    assert "already exists" in script("hotpotqa", "--questions", 3, "--train-questions", 4)
    assert path.read_text() == "mine"
    assert len(list(DATA.iterdir())) == 1


def test_a_failed_write_leaves_no_set(release, script, monkeypatch):
    def write_json(path, value, write=files.write_json):
        if path.name == "train.json":
            raise OSError("No space left on device")
        write(path, value)

    release("hotpotqa")
    monkeypatch.setattr(files, "write_json", write_json)
    assert "No space left" in script("hotpotqa", "--questions", 3, "--train-questions", 4)
    assert not list(DATA.iterdir())


def listing(write, **lists):
    for name, ids in lists.items():
        write(f"ids/{name}.txt", "".join(f"{id_}\n" for id_ in ids))
    return "--ids", "ids"


def test_listed_questions_keep_their_order_and_come_from_either_split(
    release, script, write, caplog
):
    release("hotpotqa")
    flags = listing(write, hotpotqa=["q7", "q2", "q5"], hotpotqa_train=["q15", "gone", "q1"])
    script("hotpotqa", *flags)
    assert [row["id"] for row in load("hotpotqa")] == ["q7", "q2", "q5"]
    assert [row["id"] for row in load("hotpotqa_untitled")] == ["q7", "q2", "q5"]
    assert [row["id"] for row in load("hotpotqa_train", "train")] == ["q15", "q1"]
    pooled = {f"{name}{n}" for name in ("Veldor", "Lake Orin") for n in (2, 5, 7)}
    assert load("hotpotqa", "dataset_corpus").keys() == {"Quillon", *pooled}
    assert "Only 2 of the 3 questions" in caplog.text


def test_2wiki_is_listed_by_place_in_hipporags_sample(release, script, write):
    release("2wiki")
    (RELEASE / "data/train.json").unlink()  # no listed question needs it
    flags = listing(write, **{"2wiki": ["2wiki-0", "2wiki-2"], "2wiki_train": ["q3"]})
    assert "2wikimultihopqa.json is missing" in script("2wiki", *flags)
    write(RELEASE / "2wikimultihopqa.json", [two_wiki(n) for n in (9, 4, 6, 1)])
    summary = script("2wiki", *flags)
    assert [row["answer"] for row in load("2wiki")] == ["Mara9", "Mara6"]
    assert (summary["2wiki"]["dataset_corpus"], summary["2wiki_train"]["train"]) == (2 * 4 + 1, 1)


def test_ottqa_large_adds_the_listed_tables(release, script, write):
    release("ottqa")
    flags = listing(write, ottqa=["q0"], ottqa_large_tables=["Lakes_31"])
    script("ottqa", *flags, "--train-questions", 0)
    added = load("ottqa_large", "dataset_corpus").keys() - load("ottqa", "dataset_corpus").keys()
    assert added == {"Lakes_31", "/wiki/Lake_Orin31"}


@pytest.mark.parametrize(
    ("flags", "message"), [([], "none of the questions in"), (["--seed", 1], "Leave out")]
)
def test_lists_that_cannot_be_followed_write_nothing(flags, message, release, script, write):
    release("musique")
    assert message in script("musique", *listing(write, musique=["gone"]), *flags)
    assert not DATA.exists()
