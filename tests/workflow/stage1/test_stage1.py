from hashlib import md5
from pathlib import Path

from workflow.isles import RETRIEVAL, S1, SET, STAGE1, STAGE3, load, rows


def test_stage_1_exports_the_index_in_the_original_form(stage, isles):
    status, log, _ = stage(
        STAGE1, *SET, "kg_constructor.force=true", "kg_constructor.threshold=0.8"
    )
    assert (status, log.count("embedded defaults")) == (0, 1)
    kg = [line.split(",") for line in (S1 / "kg.txt").read_text().splitlines()]
    names = {name for head, _, tail in kg for name in (head, tail)}
    assert {"c++", "c#", "zürich", "st  anne", "skerrow light"} <= names
    assert ["skerrow light", "keeper", "ilse varn"] in kg
    assert "keeper" not in (S1 / "macro_kg.txt").read_text()
    texts, images = (load(S1 / f"{name}document2entities.json") for name in ("", "mm_"))
    assert (set(texts), images) == (
        {"firm", "person", "other", "table"},
        {"photo": ["gannet rock", "skerrow light"]},
    )
    assert names.issuperset(name for held in texts.values() for name in held)

    cell = next(row for row in rows(S1 / "micro_kg.jsonl") if row["modality"] == "table")
    id_ = md5(b"table|table|skerrow light|keeper|ilse varn|t1#row0").hexdigest()
    assert (cell["triple_id"], cell["source_ref"], cell["confidence"]) == (id_, "t1#row0", 0.8)
    assert load(S1 / "cross_tier_index.json")[id_] == ["ilse varn", "skerrow light"]
    assert id_ in load(S1 / "entity2micro.json")["ilse varn"]
    first = load(S1 / "test.json")[0]
    assert (first["own"], first["question_entities"]) == (0, ["sable works"])
    assert first["supporting_entities"] == texts["firm"] + texts["person"]

    log = stage("stage1_mmkg_validate", *SET, "thresholds.cross_tier_coverage_warn=1.5")[1]
    assert "micro_docs: 2" in log
    assert log.count("WARNING") == 1
    assert (
        stage("stage1_build_micro_matcher_index", *SET, "micro_matcher.vector_backend=milvus")[0]
        == 0
    )
    count = load(S1 / "micro_matcher_index_summary.json")["num_micro_triples"]
    assert count == load(S1 / "mmkg_stats.json")["num_micro_triples"] > 1


def test_the_micro_graph_can_be_switched_off_and_stays_so(stage, isles):
    assert stage(STAGE1, *SET, "kg_constructor.modalities=[image]")[0] == 0
    assert {row["modality"] for row in rows(S1 / "micro_kg.jsonl")} == {"image"}
    assert "keeper" not in (S1 / "kg.txt").read_text()
    assert stage(STAGE1, *SET, "kg_constructor.enable_micro_kg=false")[0] == 0
    assert stage(STAGE3, *RETRIEVAL, "hydra.run.dir=out")[0] == 0
    assert not any(
        d["micro_score"] for row in rows("out/prediction.jsonl") for d in row["retrieved_docs"]
    )
    assert (load(S1 / "mmkg_stats.json"), rows(S1 / "micro_kg.jsonl")) == ({}, [])
    assert "missing or empty" in stage("stage1_build_micro_matcher_index", *SET)[2]


def test_stage_1_uses_the_models_that_are_named(stage, isles, server, vision, checkpoint):
    named = [
        "openie_model.model_name",
        "ner_model.model_name",
        "multimodal_extractor.image_model_name_or_path",
    ]
    keys = [*SET, vision[0], *(f"{key}=eye" for key in named)]
    server.faults = [None, 400]
    status, log, error = stage(STAGE1, *keys)
    assert (status, "Missing passages" in log, "Run the same command" in error) == (1, True, True)
    server.requests.clear()
    assert stage(STAGE1, *keys, "multimodal_extractor.require_vlm_triples=true")[0] == 0
    assert len(server.requests) == 2  # the check, and the call that had failed
    assert "bob,is fond of,old maren" in (S1 / "kg.txt").read_text()
    assert any(row["tail"] == "green" for row in rows(S1 / "micro_kg.jsonl"))

    ranker = "doc_ranker.top_k=99"
    assert (
        stage(STAGE3, *SET, checkpoint, ranker, "path_relation.enable=true", "hydra.run.dir=out")[0]
        == 0
    )
    assert rows("out/prediction.jsonl")[0]["paths"][0]["steps"][0]["from"] == "Orin Market"
    assert load("out/report.json")["models"]["passages"] == "eye"

    assert stage(STAGE1, *SET)[0] == 0
    assert "fond" not in (S1 / "kg.txt").read_text()
    assert "green" not in (S1 / "micro_kg.jsonl").read_text()
    Path("data/isles/pictures/p.png").write_bytes(b"spoilt")
    server.requests.clear()
    status, log, _ = stage(STAGE1, *keys, "kg_constructor.force=true")
    assert (status, "Missing captions for photo" in log, len(server.requests)) == (0, True, 7)


def test_a_key_with_no_effect_is_named_by_one_name(stage, isles):
    log = stage(STAGE1, *SET, "el_model.force=true")[1]
    assert log.count("These keys have no effect here: el_model.force.") == 1
