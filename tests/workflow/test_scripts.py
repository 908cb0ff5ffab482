"""The benchmarks' scripts, on releases that are written here in the official formats."""

import base64
import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from scripted import pictures, said

CHAIN = "run_scienceqa_qwen3vl_eval"


def load(path):
    return json.loads(Path(path).read_text())


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def jpeg(colour):
    Image.new("RGB", (8, 8), colour).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


@pytest.fixture
def benchmark(root):
    def run_benchmark(name, release, **settings):
        settings |= {"PYTHON": sys.executable, "PYTHONPATH": str(root), "IDS": "all"}
        settings |= {"DATA_ROOT": "my data, v1", "OUT": "the results"}
        command = [root / "scripts" / f"benchmark_{name}.sh", release]
        subprocess.run(command, env=os.environ | settings, check=True)
        return load("the results/report.json")

    return run_benchmark


@pytest.fixture
def mmqa(write):
    def cells(key, *texts):
        return [{key: text, "links": []} for text in texts]

    context = {"text_doc_ids": ["x1"], "image_doc_ids": ["i1", "lost"], "table_id": "t1"}
    grid = {"table_name": "Keepers", "header": cells("column_name", "Name", "Name")}
    files = {
        "dev": [
            {
                "qid": "a",
                "question": "Which keepers served Skerrow Light?",
                "answers": [{"answer": "Ilse Varn"}, {"answer": 7}],
                "metadata": context,
                "supporting_context": [{"doc_id": "t1"}, {"doc_id": "t1"}],
            },
            {
                "qid": "b",
                "question": "Is it red?",
                "answers": [{"answer": "no"}],
                "metadata": {"text_doc_ids": ["x2"]},
            },
        ],
        "texts": [{"id": f"x{n}", "title": f"Pier {n}", "text": "A pier."} for n in (1, 2, 3)],
        "tables": [
            {
                "id": "t1",
                "title": "Skerrow Light",
                "table": grid | {"table_rows": [cells("text", "Ilse Varn", "7", "more")]},
            }
        ],
        "images": [{"id": "i1", "title": "Gannet Rock", "path": "Gannet.JPG"}],
    }
    for part, records in files.items():
        write(
            f"release/MMQA_{part}.jsonl.gz",
            gzip.compress("\n".join(map(json.dumps, records)).encode()),
        )
    with zipfile.ZipFile("release/final_dataset_images.zip", "w") as archive:
        for name in ("Gannet.JPG", "unwanted.jpg"):
            archive.writestr(f"final_dataset_images/{name}", jpeg("red"))


@pytest.fixture
def webqa(write):
    def image(line):
        return {
            "image_id": 30_000_000 + line,
            "title": f"Tower {line}",
            "caption": f"Tower number {line}",
        }

    snippet = {"snippet_id": "s1", "title": "Towers", "fact": "Towers are tall."}
    record = {"Q": '"What colour is "Tower 2"?"', "A": ['"It is green."', '"Green."'], "Guid": "g1"}
    facts = {
        "img_posFacts": [image(2)],
        "img_negFacts": [image(0)],
        "txt_posFacts": [snippet],
        "txt_negFacts": [],
    }
    other = record | {"split": "train", "img_posFacts": [image(1)]}
    write("release/WebQA_train_val.json", {"g1": record | facts | {"split": "val"}, "g2": other})
    encoded = [base64.b64encode(jpeg("red")), b"never read!", base64.b64encode(jpeg("green"))]
    lines = [b"%d\t%b\n" % (30_000_000 + n, data) for n, data in enumerate(encoded)]
    write("release/imgs.tsv", b"".join(lines))
    write("release/imgs.lineidx", "".join(f"{sum(map(len, lines[:n]))}\n" for n in range(3)))


@pytest.fixture
def scienceqa(write):
    def problem(split, topic, answer, **more):
        return {
            "question": f"Which of these is true of {topic}?",
            "choices": ["ice", "steam", "rock"],
            "answer": answer,
            "split": split,
            "hint": "",
            "image": None,
            "grade": "grade3",
            "subject": "natural science",
            "skill": topic,
            "lecture": "",
            "solution": f"All about {topic}.",
        } | more

    def write_release(answers=(0, 1, 2, 0)):
        problems = {
            str(n): problem("train", topic, 1)
            for n, topic in enumerate(["magnets", "maps", "verbs"])
        }
        problems["3"] = problem("val", "maps", 0)
        problems["4"] = problem("test", "magnets", answers[0], image="image.png")
        problems["5"] = problem(
            "test", "maps", answers[1], hint="A secret.", subject="social science"
        )
        problems["6"] = problem(
            "test", "verbs", answers[2], grade="grade9", subject="language science"
        )
        problems["7"] = problem("test", "tides", answers[3])
        write("release/problems.json", problems)

    write_release()
    write("release/captions.json", {"model": "some", "captions": {"4": "A horseshoe magnet"}})
    write("release/train.json", {"0": {"qwen3vl_caption": "Two magnets"}})
    for name in ("test/4/image.png", "test/4/choice_0.png", "train/0/image.png"):
        write(f"release/images/{name}", jpeg("blue"))
    return write_release


def pupil(request):
    """Say A unaided. With a document: A on magnets, nothing on tides, and else B."""
    text = said(request)
    if text.startswith("Two students"):
        return {"maps": "A map, so\nFinal Decision: (B)", "verbs": "C", "tides": "A hard one."}[
            text.split("true of ")[1].split("?")[0]
        ]
    asked = text.rpartition("Question:")[2]
    return (
        "A"
        if "solved problem" not in text or "magnets" in asked
        else "Hmm"
        if "tides" in asked
        else "b."
    )


def test_mmqa_is_prepared_from_its_release(script, mmqa, write, caplog):
    summary = script("prepare_mmqa_stage1", "--release", "release", "--ids", write("ids", "a\nz\n"))
    assert (summary["dataset_corpus"], summary["dataset_multimodal"]) == (2, 3)
    assert "only 1 of the 2 questions" in caplog.text
    assert "lacks 1 of" in caplog.text
    table = "Skerrow Light\nTable: Keepers\nColumns: Name | Name\nRow: Ilse Varn | 7 | more"
    assert load("data/MMQA/raw/dataset_corpus.json") == {"x1": "Pier 1\nA pier.", "t1": table}
    (row,) = load("data/MMQA/raw/test.json")
    assert (row["answer"], row["answer_aliases"], row["supporting_facts"]) == (
        "Ilse Varn",
        ["7"],
        ["t1"],
    )
    (picture,) = Path("data/MMQA/pictures").iterdir()
    assert load("data/MMQA/raw/dataset_multimodal.json")[2]["images"][0]["path_or_url"] == str(
        picture.resolve()
    )
    assert (
        script("render_tables_to_images", "--input", "data/MMQA/dataset_corpus_table.json")["drawn"]
        == 1
    )
    assert Image.open("tables/t1.png").width > 100

    sampling = "sample_mmqa1000", "--input", "release/MMQA_dev.jsonl.gz", "--seed", 1
    assert "has 2 questions" in script(*sampling)
    script(*sampling, "--num", 2, "--output", "data/MMQA/two.json")
    assert (
        script("prepare_mmqa_stage1", "--qa-file", "two.json", "--relative-media-path")["test"] == 2
    )
    write("release/MMQA_texts.jsonl.gz", Path("release/MMQA_texts.jsonl.gz").read_bytes()[:-9])
    assert "download it again" in script("prepare_mmqa_stage1", "--release", "release")


def test_webqa_is_prepared_in_one_step_or_three(script, webqa):
    script("prepare_webqa_stage1", "--release", "release", "--relative-media-path")
    found = {path.name: path.read_bytes() for path in Path("data/WebQA/web1000picture").iterdir()}
    assert found == {"30000000.jpg": jpeg("red"), "30000002.jpg": jpeg("green")}
    assert load("data/WebQA/raw/test.json") == [
        {
            "id": "g1",
            "question": 'What colour is "Tower 2"?',
            "answer": "It is green.",
            "answer_aliases": ["Green."],
            "supporting_facts": ["s1", "30000002"],
        }
    ]
    script("sample_webqa1000", "-i", "release/WebQA_train_val.json", "-n", 1)
    script("build_webqa_txt_dataset")
    script("prepare_webqa_stage1", "--base-dir", ".", "--relative-media-path")
    for path in Path("data/WebQA/raw").iterdir():
        assert load(path) == load(Path("raw", path.name))


@pytest.mark.parametrize(
    ("offsets", "message"), [("0\n0\n0\n", "is that of 30000000"), ("0\n", "ends before picture")]
)
def test_a_picture_table_that_does_not_fit_is_named(script, webqa, write, offsets, message):
    write("release/imgs.lineidx", offsets)
    assert message in script("prepare_webqa_stage1", "--release", "release")


def test_the_scienceqa_chain_never_reads_the_gold(script, stage, scienceqa, server):
    server.reply, asked = pupil, []
    for name, gold in (("scienceqa", (0, 1, 2, 0)), ("shuffled", (1, 0, 1, 2))):
        scienceqa(gold)
        script(
            "prepare_scienceqa_dataset",
            "--scienceqa-dir",
            "release",
            "--output-root",
            "data",
            "--data-name",
            name,
        )
        export = "test.scienceqa_export_macro_only=true"
        assert (
            stage(
                "stage3_qa_inference", f"dataset.data_name={name}", export, f"hydra.run.dir={name}"
            )[0]
            == 0
        )
        server.requests.clear()
        macro = f"{name}/scienceqa_macro_scores.jsonl"
        script(
            CHAIN,
            "evaluate",
            "--data-name",
            name,
            "--macro-jsonl",
            macro,
            "--output-dir",
            name,
            "--base-url",
            server.url,
        )
        asked.append(sorted(map(json.dumps, server.requests)))
    assert asked[0] == asked[1]
    assert not any("A secret" in request for request in asked[0])
    assert max(len(pictures(request)) for request in server.requests) == 2

    corpus = load("data/scienceqa/raw/dataset_corpus.json")
    assert (len(corpus), corpus["1"].split("\n")[-2:]) == (
        3,
        ["Answer: (B) steam", "Solution: All about maps."],
    )
    verdicts = rows("scienceqa/scienceqa_judge.jsonl")
    assert [(row["final_source"], row["final_is_correct"]) for row in verdicts] == [
        ("auto_both_correct", True),
        ("judge_matches_rag", True),
        ("judge_new_letter", True),
        ("judge_unparsed", False),
    ]
    results = load("scienceqa/report.json")["results"]
    assert (results["gfmrag"]["same_skill@1"], results["flat search"]) == (
        0.75,
        {"same_skill@1": 0.75},
    )
    assert results["no retrieval"] == {
        **{"accuracy": 0.5, "NAT": 1, "Soc": 0, "LAN": 0},
        **{"IMG": 1, "TXT": 0, "NO": 0.5, "G1-6": 2 / 3, "G7-12": 0},
    }

    files = [
        f"--{name}-file=scienceqa/scienceqa_{name}_answers.jsonl" for name in ("direct", "rag")
    ]
    judging = CHAIN, "judge", *files, "--base-url", server.url
    assert script(*judging, "--max-judged", 1)["total"] == 2
    summary = script(*judging)
    assert [
        summary[key] for key in ("resume_skipped_count", "judge_processed_now", "final_accuracy")
    ] == [2, 2, 0.75]
    answering = "--input-jsonl", "scienceqa/scienceqa_merged.jsonl", "--output-jsonl", "again.jsonl"
    assert script(CHAIN, *answering, "--zeroshot", "--base-url", server.url)["correct"] == 2
    assert "--image-root" in script(
        CHAIN, *answering, "--image-root", "typo", "--base-url", server.url
    )
    assert "another zeroshot" in script(CHAIN, *answering, "--base-url", server.url)


def test_micro_scores_count_only_for_questions_with_a_picture(script, scienceqa, write):
    script(
        "prepare_scienceqa_dataset",
        "--scienceqa-dir",
        "release",
        "--output-root",
        "data",
        "--data-name",
        "scienceqa",
    )
    media = load(path := "data/scienceqa/raw/dataset_multimodal.json")
    assert [id_ for id_, record in media.items() if record["images"]] == ["0"]
    media["2"]["tables"] = [{"schema": ["Thing", "Pole"], "rows": [["Horseshoe magnet", "north"]]}]
    write(path, media)
    assert script(CHAIN, "micro-score")["with_micro_scores"] == 1
    micro = rows("scienceqa_micro_scores.jsonl")
    micro[1]["micro_ranking"] = micro[0]["micro_ranking"]
    write("micro.jsonl", "\n".join(map(json.dumps, micro)))
    ranking = [{"doc_id": "1", "score": 0.5}, {"doc_id": "0", "score": 0.5}]
    write("macro.jsonl", "\n".join(json.dumps(row | {"macro_ranking": ranking}) for row in micro))
    script(
        CHAIN,
        "merge",
        "--macro-jsonl",
        "macro.jsonl",
        "--micro-jsonl",
        "micro.jsonl",
        "--output-jsonl",
        "out.jsonl",
    )
    assert [row["top1_doc_id"] for row in rows("out.jsonl")] == ["2", "0", "0", "0"]


@pytest.mark.parametrize(
    ("name", "split", "metric"),
    [
        ("mmqa", "dev", "recall@5"),
        pytest.param("webqa", "val", "recall@5", marks=pytest.mark.long),
        pytest.param("scienceqa", "test", "same_skill@1", marks=pytest.mark.long),
    ],
)
def test_a_benchmark_goes_from_its_release_to_a_table(benchmark, request, name, split, metric):
    request.getfixturevalue(name)
    report = benchmark(name, "release")
    assert (report["dataset"], report["split"]) == (name, split)
    assert min(report["results"][system][metric] for system in ("gfmrag", "flat search")) >= 0.75


@pytest.mark.long
def test_a_benchmark_answers_where_a_model_is_named(benchmark, mmqa, server):
    server.reply = lambda request: "seven; Ilse-Varn" if "keepers served" in said(request) else "0"
    results = benchmark("mmqa", "release", MODEL="eye", BASE_URL=server.url)["results"]
    assert [(each["em"], each["list_em"]) for each in results.values()] == [(0, 0.5)] * 2
    assert max(len(pictures(request)) for request in server.requests) == 2
