from workflow.isles import QUESTIONS, RETRIEVAL, S1, SET, STAGE1, STAGE3, rows

"""Stages 1 and 3, from their commands to their files."""

import sys
from pathlib import Path

import pytest
from hydra import compose, initialize_config_module

from gfmrag import GFMRetriever, Index, KGIndexer
from gfmrag.kg_construction import KGConstructor, QAConstructor


def test_a_stage_1_folder_of_the_original_is_used_and_left_alone(stage, original, checkpoint):
    assert stage(STAGE1, *SET)[0] == 0
    assert stage(STAGE3, *RETRIEVAL, "hydra.run.dir=compact")[0] == 0
    with Index("data/isles/processed/index") as index:
        assert ("lies by", "imported") in {(f.relation, f.origin) for f in index.facts_in("other")}
        assert "copper dome" in {fact.tail for fact in index.facts_in("photo")}
    assert stage(STAGE3, *RETRIEVAL, checkpoint, "hydra.run.dir=out")[0] == 0
    (row,) = rows("out/prediction.jsonl")
    kg = {
        name for line in (S1 / "kg.txt").read_text().splitlines() for name in line.split(",")[::2]
    }
    assert (row["id"], set(row["retrieved_ent"])) == (7, kg)
    assert {path["steps"][0]["from"] for path in row["paths"]} == {"st  anne s"}
    assert {path: path.read_bytes() for path in S1.iterdir()} == original


def test_the_python_classes(isles, checkpoint):
    with initialize_config_module("gfmrag.workflow.config", version_base="1.3"):
        first, third, foundation = (
            compose(STAGE1, SET),
            compose(STAGE3, SET),
            compose(STAGE3, [*SET, checkpoint]),
        )
    graph, questions = (
        KGConstructor.from_config(first.kg_constructor),
        QAConstructor.from_config(first.qa_constructor),
    )
    KGIndexer(graph, questions).index_data(first.dataset)
    assert (S1 / "kg.txt").read_text().split("\n")[0].count(KGIndexer.DELIMITER) == 2

    retriever = GFMRetriever.from_config(third)
    assert retriever.retrieve(QUESTIONS[2][0], 1)[0]["title"] == "photo"
    assert retriever.retrieve(QUESTIONS[2][0], 1, max_image_docs=0)[0]["title"] != "photo"
    retriever = GFMRetriever.from_config(foundation)
    fused = retriever.retrieve(
        "Sable Works?", 5, doc_micro_scores={"other": 0.4}, apply_image_fusion=True
    )
    assert {d["title"]: d["image_norm_score"] for d in fused if d["micro_score"]} == {"other": 1}
    inputs = retriever.prepare_input_for_graph_retriever("Sable Works?", ["ilse varn"])
    assert (inputs["question_embeddings"].shape, inputs["question_entities_masks"].sum()) == (
        (1, 384),
        2,
    )


@pytest.mark.parametrize(
    ("name", "keys", "status", "message"),
    [
        (STAGE1, "dataset.dataname=isles", 2, "Did you mean dataset.data_name?"),
        (STAGE1, "dataset.data_name=absent", 1, "dataset_corpus.json is missing"),
        (STAGE1, "kg_constructor.threshold=0.5", 2, "threshold cannot be changed from 0.8"),
        (STAGE1, "el_model=dpr_el_model", 2, "colbert_el_model"),
        (STAGE1, "openie_model.llm_api=openai", 2, "Give its model_name"),
        (
            STAGE1,
            "openie_model.llm_api=together openie_model.model_name=m",
            1,
            "Set TOGETHER_API_KEY",
        ),
        (STAGE1, "preset=paper", 1, "vllm"),
        (STAGE3, "preset=paper", 1, "vllm"),
        (STAGE3, "+final_eval.enabled=true", 2, "no key final_eval.enabled"),
        (STAGE3, "llm.model_name_or_path=gpt-4o-mini", 1, "OPENAI_API_KEY is not set"),
        (STAGE3, "text_emb_model=mpnet", 2, "text_emb_model is for a checkpoint"),
        (STAGE1, "openie_model._target_=my.Own", 2, "my.Own is not provided"),
        (STAGE3, "serving.backend=transformers", 2, "but no model"),
        (STAGE3, "graph_retriever.model_path=no/such/folder", 1, "no checkpoint at"),
        (STAGE3, "doc_ranker=simple_ranker", 2, "doc_ranker is for a checkpoint"),
        (
            STAGE3,
            "final_generation.max_images_score_file=absent.jsonl",
            1,
            "Cannot read absent.jsonl",
        ),
        (STAGE3, "qa_prompt.user_prompt='{question}{titel_1}'", 2, "unknown slot {titel_1}"),
        (STAGE3, "test.retrieved_result_path=r.pt", 2, "test.prediction_result_path"),
    ],
)
def test_mistakes_are_reported_before_any_indexing(
    stage, isles, monkeypatch, name, keys, status, message
):
    monkeypatch.delenv("TOGETHER_API_KEY", raising=False)
    monkeypatch.setitem(sys.modules, "vllm", None)
    found, _, error = stage(name, *SET, *keys.split())
    assert (found, message in error, "Traceback" in error) == (status, True, False), error
    assert not Path("data/isles/processed/index").exists()
