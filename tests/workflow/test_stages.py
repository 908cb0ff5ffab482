"""Stages 1 and 3, from their commands to their files."""

import json
import shutil
import sys
from hashlib import md5
from pathlib import Path

import pytest
from hydra import compose, initialize_config_module
from PIL import Image

from gfmrag import GFMRetriever, Index, KGIndexer
from gfmrag.kg_construction import KGConstructor, QAConstructor
from scripted import good_reply, pictures, said

STAGE1, STAGE3 = "stage1_index_dataset", "stage3_qa_inference"
SET = ["dataset.data_name=isles"]
RETRIEVAL = [
    *SET,
    "pattern_activation.enable=true",
    "path_relation.enable=true",
    "test.retrieval_only=true",
]
S1 = Path("data/isles/processed/stage1")
QUESTIONS = [
    ("Where was the founder of Sable Works born?", "Port Corin", ["firm", "person"]),
    ("Who is the keeper of Skerrow Light?", "Ilse Varn", ["table"]),
    ("What colour is the tower of Skerrow Light?", "green", ["photo"]),
]


def rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def load(path):
    return json.loads(Path(path).read_text())


@pytest.fixture
def isles(dataset, write):
    corpus = {
        "firm": "Sable Works\nIt was founded by Ilse Varn, who wrote {question} in C++ and C#.",
        "person": "Ilse Varn\nShe was born in Port Corin, near St. Anne's and Zürich.",
        "other": "Orin Market\nFish is sold here. Bob likes Old Maren.",
        "table": "Lighthouses\nTable: Keepers\nColumns: Lighthouse | Keeper\n"
        "Row: Skerrow Light | Ilse Varn",
    }
    table = {"table_id": "t1", "name": "Keepers", "schema": ["Lighthouse", "Keeper"]}
    media = [
        {"doc_id": "table", "tables": [table | {"rows": [["Skerrow Light", "Ilse Varn"]]}]},
        {
            "doc_id": "photo",
            "title": "Skerrow Light",
            "images": [{"path": "/far/p.png", "caption": "A tower on Gannet Rock"}],
        },
    ]
    folder = dataset(corpus, media, "data/isles")
    for name, colour in (("pictures/p.png", "green"), ("tables/t1.png", "blue")):
        (folder / name).parent.mkdir()
        Image.new("RGB", (32, 32), colour).save(folder / name)
    asked = [
        {"id": f"q{n}", "question": text, "answer": answer, "supporting_facts": gold, "own": n}
        for n, (text, answer, gold) in enumerate(QUESTIONS)
    ]
    write("data/isles/raw/test.json", asked)


@pytest.fixture
def checkpoint():
    torch = pytest.importorskip("torch")
    from gfmrag.gnn.checkpoint import save_checkpoint
    from gfmrag.gnn.foundation import FoundationNetwork, Shape
    from gfmrag.models.embedder import EmbedderSettings

    torch.manual_seed(0)
    save_checkpoint(FoundationNetwork(Shape(384, 8, 3)), EmbedderSettings(), Path("net"))
    return "graph_retriever.model_path=net"


@pytest.fixture
def original(isles, write):
    """A stage-1 folder in DualG-MRAG's form, with a link and a fact that no rule would find."""
    kg = [
        "sable works,founded by,ilse varn",
        "ilse varn,born near,st  anne s",
        "st  anne s,lies by,orin market",
        "st anne,equivalent,st  anne s",
        "skerrow light,keeper,ilse varn",
    ]
    held = {
        "firm": ["ilse varn", "sable works"],
        "person": ["ilse varn", "st  anne s"],
        "other": ["orin market", "st  anne s"],
        "table": ["ilse varn", "skerrow light"],
    }
    seen = {"head": "skerrow light", "relation": "has", "tail": "copper dome", "modality": "image"}
    write(S1 / "kg.txt", "\n".join(kg) + "\n")
    write(S1 / "document2entities.json", held)
    write(S1 / "mm_document2entities.json", {"photo": ["skerrow light"]})
    write(S1 / "micro_kg.jsonl", seen | {"triple_id": "9f", "doc_id": "photo", "confidence": 0.7})
    write(S1 / "cross_tier_index.json", {"9f": ["skerrow light"]})
    row = {
        "id": 7,
        "question": "What lies by the saint's?",
        "answer": "x",
        "supporting_facts": ["other"],
    }
    write(
        S1 / "test.json", [row | {"question_entities": ["st  anne s"], "supporting_entities": []}]
    )
    return {path: path.read_bytes() for path in S1.iterdir()}


def reply(request):
    text = said(request)
    if text == "Hello":
        return "Hi"
    if text.startswith("Each line is a question"):
        return (
            "5"
            if text.endswith("tower of Skerrow Light?")
            else "0"
            if "founder" in text[-40:]
            else "?"
        )
    if text.startswith("List the people"):
        return '{"names": ["Orin Market"]}'
    if "Answer A:" in text:
        return '{"choice": "B"}'
    if text.startswith(("Answer from", "Read the documents")):
        answer = next(
            answer for question, answer, _ in QUESTIONS if f"Question: {question}" in text
        )
        return "Answer: astray" if "joined:\n- " in text else f"So.\nAnswer: The {answer}.\nMore"
    return good_reply(request)


@pytest.fixture
def vision(server):
    server.reply = reply
    return [f"serving.base_url={server.url}", "final_generation.qwen_vl.model_name_or_path=eye"]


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


def test_stage_3_ranks_as_search_does_and_reports_beside_flat_search(stage, isles):
    status, log, _ = stage(STAGE3, *RETRIEVAL, "test.top_k=2", "hydra.run.dir=out")
    found, report = rows("out/prediction.jsonl"), load("out/report.json")
    with Index("data/isles/processed/index") as index:
        for row in found:
            hits = index.search(row["question"], 2).hits
            assert [(d["title"], d["norm_score"]) for d in row["retrieved_docs"]] == [
                (h.id, h.score) for h in hits
            ]
        for system, scorer in (("gfmrag", "compact"), ("flat search", "flat")):
            expected = index.evaluate("data/isles", scorer=scorer).at[2] / 100
            assert report["results"][system]["recall@2"] == pytest.approx(expected)
    assert (status, "recall@2: " in log) == (0, True)
    assert (report["split"], report["documents"], report["models"]["scorer"]) == (
        "test",
        5,
        "compact",
    )
    first = found[0]["retrieved_docs"][0]
    assert (first["content"][:15], found[0]["response"]) == ("Sable Works\nIt ", "")
    (link,) = first["path_relation_global_links"]
    assert (link["doc_a"], link["doc_b"], first["path_relation_neighbors"][0]["doc_id"]) == (
        "firm",
        "person",
        "person",
    )
    assert link["evidence"][0]["match_type"] == "direct_hop"


def test_with_no_model_answers_are_quotations(stage, isles):
    keys = ["final_eval.enable=true", "final_generation.visual_budget.enable=true"]
    assert stage(STAGE3, *SET, *keys, "hydra.run.dir=out")[0] == 0
    assert rows("out/final_answers.jsonl")[0]["pred_answer"].startswith(
        "She was born in Port Corin"
    )
    assert rows("out/final_answers.jsonl")[1]["pred_answer"] == "Ilse Varn"
    assert load("out/report.json")["models"]["final answers"] == "embedded"


def test_two_ranks_write_one_row_a_question(stage, spawn, ranks, isles):
    pytest.importorskip("torch")
    assert (
        spawn(STAGE3, *RETRIEVAL, "test.retrieval_batch_size=1", torchrun=ranks(2)).wait(300) == 0
    )
    (two,) = Path("outputs/qa_inference/isles").glob("*/*")
    assert stage(STAGE3, *RETRIEVAL, "hydra.run.dir=one")[0] == 0
    found = [
        [
            (r["id"], [d["title"] for d in r["retrieved_docs"]])
            for r in rows(f"{f}/prediction.jsonl")
        ]
        for f in (two, "one")
    ]
    assert found[0] == found[1]
    assert [id_ for id_, _ in found[0]] == ["q0", "q1", "q2"]


def test_a_cut_run_resumes_and_is_not_mixed_with_another(stage, isles):
    assert stage(STAGE3, *RETRIEVAL, "hydra.run.dir=out")[0] == 0
    path = Path("out/prediction.jsonl")
    whole = path.read_text()
    lines = whole.splitlines(keepends=True)
    path.write_text(lines[2] + lines[0][:50])
    assert "2 of 3 questions are left" in stage(STAGE3, *RETRIEVAL, "hydra.run.dir=out")[1]
    assert path.read_text() == whole
    status, _, error = stage(STAGE3, *RETRIEVAL, "test.top_k=1", "hydra.run.dir=out")
    assert (status, "made with another test" in error, path.read_text()) == (2, True, whole)
    asked = Path("data/isles/raw/test.json")
    asked.write_text(asked.read_text().replace('["table"]', '["other"]'))
    assert "another file of questions" in stage(STAGE3, *RETRIEVAL, "hydra.run.dir=out")[2]


def test_final_answers_with_a_budget_and_path_selection(stage, isles, server, vision):
    keys = [*RETRIEVAL, *vision, "test.top_k=4", "final_generation.visual_budget.enable=true"]
    keys += [f"final_eval.{key}=true" for key in ("enable", "path_select", "compare_flat")]
    status, log, _ = stage(STAGE3, *keys, "hydra.run.dir=out")
    assert (status, "No visual budget for q1" in log) == (0, True)
    assert {row["qid"]: row["score"] for row in rows("out/visual_budget_scores.jsonl")} == {
        "q0": "0",
        "q2": "5",
    }
    answers = rows("out/final_answers.jsonl")
    assert [Path(p).name for p in answers[0]["final_context_images"]] == ["t1.png"]
    assert [Path(p).name for p in answers[2]["final_context_images"]] == ["p.png", "t1.png"]
    assert answers[0]["path_variant"] == {"pred_answer": "astray"}
    assert (answers[0]["judge_choice"], answers[0]["pred_answer"]) == ("B", "The Port Corin.")
    assert load("out/final_answers.metrics.json")["selected_no_path_count"] == 3
    results = load("out/report.json")["results"]
    assert [results[name]["em"] for name in ("gfmrag", "flat search")] == [1, 1]
    prompts = [said(r) for r in server.requests if QUESTIONS[0][0] in said(r) and pictures(r)]
    assert all("wrote {question} in" in prompt for prompt in prompts)
    assert any('Sable Works | was founded by | Ilse Varn (doc1): "It was' in p for p in prompts)


def test_failed_answers_are_left_out_and_asked_again(stage, isles, server, vision):
    server.reply = lambda request: 400 if "keeper of" in said(request) else reply(request)
    keys = [
        *SET,
        "llm.model_name_or_path=chat",
        f"llm.base_url={server.url}",
        "qa_prompt=zero_shot",
    ]
    status, _, error = stage(STAGE3, *keys, "hydra.run.dir=out")
    assert (status, "failed on 1 questions" in error, len(rows("out/prediction.jsonl"))) == (
        1,
        True,
        2,
    )
    server.reply = reply
    assert stage(STAGE3, *keys, "hydra.run.dir=out")[0] == 0
    assert load("out/report.json")["results"]["gfmrag"]["recall"] == 1


def test_a_prediction_file_of_the_original_is_answered(stage, isles, write, server, vision):
    link = {"doc_a": "firm", "doc_b": "person", "score": 0.2, "hop_count": 1, "evidence": []}
    documents = [
        {"title": id_, "score": 1, "path_relation_global_links": [link]}
        for id_ in ("photo", "firm", "person")
    ]
    row = {
        "id": "q0",
        "question": QUESTIONS[0][0],
        "answer": "Port Corin",
        "retrieved_docs": documents,
    }
    given = f"test.prediction_result_path={write('theirs.jsonl', row)}"
    slots = "{title_2}/{caption1}/{title_5}/{viterbi_path_string} Question: {question}"
    template = f"qa_prompt.user_prompt='{slots}'"
    keys = [*SET, *vision, given, template, "final_eval.enable=true", "final_eval.max_images=0"]
    assert stage(STAGE3, *keys, "hydra.run.dir=out")[0] == 0
    (answer,) = rows("out/final_answers.jsonl")
    assert (answer["path_links_used"], answer["final_context_images"]) == ([link], [])
    told = "Sable Works/A tower on Gannet Rock//Sable Works (doc2) is linked to Ilse Varn (doc3)"
    assert told in said(server.requests[-1])
    write("theirs.jsonl", row | {"retrieved_docs": documents[1:]})
    assert stage(STAGE3, *keys, "hydra.run.dir=out")[0] == 0
    assert [len(each["retrieved_docs_topk"]) for each in rows("out/final_answers.jsonl")] == [2]
    assert (
        "not a file that this stage began"
        in stage(STAGE3, *keys, "final_eval.output_file=theirs.jsonl")[2]
    )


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


def test_a_refused_key_and_a_missing_file_stop_stage_3_before_indexing(
    stage, isles, server, vision
):
    server.faults = [401]
    assert "refused the key" in stage(STAGE3, *SET, *vision, "final_eval.enable=true")[2]
    shutil.move("data/isles/raw/test.json", "moved.json")
    assert "test.json: No such file" in stage(STAGE3, *SET)[2]
    assert not Path("data/isles/processed/index").exists()
