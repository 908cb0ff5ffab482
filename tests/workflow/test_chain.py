"""The three stages in order, from a release that is written here in MultiModalQA's format."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from workflow.isles import STAGE3, load, rows

PIERS = ("Orin", "Kell", "Sable", "Corin", "Gannet", "Maren")
PREPARE = "prepare_stage_sets", "release", "--ids", "ids"
PRETRAIN = (
    *("hydra.run.dir=pre", "model.entity_model.hidden_dims=[8,8]"),
    *("train.num_epoch=1", "train.batch_per_epoch=2", "train.fast_test=2"),
)
FINETUNE = "hydra.run.dir=fine", "train.checkpoint=pre/model_best.pth", "train.num_epoch=1"
INFER = "hydra.run.dir=out", "graph_retriever.model_path=fine", "test.retrieval_only=true"


def question(id_, pier):
    return {
        "qid": id_,
        "question": f"Who built {PIERS[pier]} Pier?",
        "answers": [{"answer": f"Ilse {PIERS[pier]}son"}],
        "metadata": {"text_doc_ids": [f"x{pier}", "x5"]},
        "supporting_context": [{"doc_id": f"x{pier}"}],
    }


@pytest.fixture
def release(write):
    """`twin` and `copy` need the gold document of a test question."""
    texts = [
        {"id": f"x{n}", "title": f"{name} Pier", "text": f"It was built by Ilse {name}son."}
        for n, name in enumerate(PIERS)
    ]
    parts = {
        "dev": [question(*each) for each in (("a", 0), ("b", 1), ("twin", 0), ("spare", 2))],
        "train": [question(*each) for each in (("c", 2), ("d", 3), ("e", 4), ("copy", 1))],
        "texts": texts,
        "tables": [],
        "images": [],
    }
    for part, records in parts.items():
        write(f"release/MMQA_{part}.jsonl", "\n".join(map(json.dumps, records)))
    write("ids", "a\nb\n")


def ids(path):
    return sorted(row["id"] for row in load(path))


def check_results():
    report = load("out/report.json")
    assert [report[key] for key in ("dataset", "split", "questions")] == ["mmqa_test", "dev", 2]
    assert report["models"]["scorer"] == "fine"
    assert list(report["results"]["gfmrag"]) == ["recall@1", "recall@2", "recall@5"]
    measured = {(row["split"], row.get("dataset")) for row in rows("fine/metrics.jsonl")}
    assert measured >= {("valid", "mmqa_train_example"), ("test", "mmqa_test")}


def test_training_shares_no_gold_document_with_the_test(script, release, caplog):
    assert script(*PREPARE)["mmqa_train_example"]["split"] == "train"
    assert ids("data/mmqa_test/raw/test.json") == ids("data/mmqa/raw/test.json") == ["a", "b"]
    assert ids("data/mmqa_train_example/raw/train.json") == ["c", "d", "e"]
    assert script(*PREPARE, "--train-questions", 2)["mmqa_train_example"]["train"] == 2

    Path("release/MMQA_train.jsonl").unlink()
    script(*PREPARE)
    assert ids("data/mmqa_train_example/raw/train.json") == ["spare"]
    assert "no train split" in caplog.text
    Path("ids").write_text("a b spare")
    assert "shares a gold document" in script(*PREPARE)


def test_a_users_own_test_set_is_kept(script, release, write):
    write("data/mmqa_test/raw/test.json", "mine")
    assert "already exists" in script(*PREPARE)
    assert not Path("data/mmqa").exists()


def test_the_stages_run_in_order_on_their_default_datasets(script, stage, release):
    pytest.importorskip("torch")
    script(*PREPARE)
    for command in (
        ("stage1_index_dataset",),
        ("stage2_kg_pretrain", *PRETRAIN),
        ("stage2_qa_finetune", *FINETUNE),
        (STAGE3, *INFER),
    ):
        status, _, errors = stage(*command)
        assert status == 0, errors
    check_results()

    script("prepare_mmqa_stage1", "--base-dir", "data/mmqa")  # with no word of the split
    stage(STAGE3, "hydra.run.dir=again", "test.retrieval_only=true")
    assert load("again/report.json")["split"] == "test.json"


@pytest.mark.long
def test_the_scripts_run_in_order(root, release):
    pytest.importorskip("torch")
    settings = {"PYTHON": sys.executable, "PYTHONPATH": str(root), "DATA_ROOT": "my data"}
    scripts = root / "scripts"
    for command in (
        (sys.executable, scripts / "prepare_stage_sets.py", *PREPARE[1:]),
        (scripts / "stage1_data_index.sh",),
        (scripts / "stage2_pretrain.sh", *PRETRAIN),
        (scripts / "stage2_finetune.sh", *FINETUNE),
        (scripts / "stage3_qa_inference.sh", *INFER),
    ):
        subprocess.run(command, env=os.environ | settings | {"RANKS": "1"}, check=True)
    check_results()
