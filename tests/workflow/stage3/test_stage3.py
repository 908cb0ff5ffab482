import shutil
from pathlib import Path

import pytest

from gfmrag import Index
from scripted import pictures, said
from workflow.isles import QUESTIONS, RETRIEVAL, SET, STAGE3, load, reply, rows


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
            assert list(report["results"][system]) == ["recall@1", "recall@2"]
    assert (status, "recall@2: " in log, "isles, test.json: " in log) == (0, True, True)
    assert (report["split"], report["documents"], report["models"]["scorer"]) == (
        "test.json",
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


def test_a_refused_key_and_a_missing_file_stop_stage_3_before_indexing(
    stage, isles, server, vision
):
    server.faults = [401]
    assert "refused the key" in stage(STAGE3, *SET, *vision, "final_eval.enable=true")[2]
    shutil.move("data/isles/raw/test.json", "moved.json")
    assert "test.json: No such file" in stage(STAGE3, *SET)[2]
    assert not Path("data/isles/processed/index").exists()


def test_keys_with_no_effect_are_named_once(stage, isles):
    said = "These keys have no effect here: seed, micro_matcher.vector_backend."
    assert "no effect" not in stage("stage3_qa_inference", *SET, "preset=embedded")[1]
    status, log, _ = stage("stage3_qa_inference", *SET, "micro_matcher.vector_backend=x", "seed=1")
    assert (status, log.count(said)) == (0, 1)
