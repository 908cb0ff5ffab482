import json
import shutil
import time
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from gfmrag import Checkpoint, Index

PRETRAIN, FINETUNE = "stage2_kg_pretrain", "stage2_qa_finetune"
SMALL = ["model.entity_model.hidden_dims=[16,16]", "optimizer.lr=0.01"]
SYLLABLES = ["ba", "ke", "mi", "no", "ru", "sa", "ti", "vo"]
NAMES = [(a + b + "n").title() for a in SYLLABLES for b in SYLLABLES]


@pytest.fixture(autouse=True)
def _one_thread():
    """Other processes' weights are compared with this one's, and threads change the rounding."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def metrics(folder, split):
    rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
    return [row for row in rows if row["split"] == split]


def weights(folder):
    return torch.load(Path(folder, "model_last.pth"))["model"]


@pytest.fixture
def families(write):
    """Two graphs with no name in common, in which a parent's parent is a grandparent."""
    for name in ("seen", "unseen"):
        train, test = [], []
        for n in range(15):
            a, b, c, d = (f"{name}{n}{generation}" for generation in "abcd")
            train += [f"{a}\tparent\t{b}", f"{b}\tparent\t{c}", f"{a}\tfriend\t{d}"]
            (test if name == "unseen" and n % 2 else train).append(f"{a}\tgrandparent\t{c}")
        write(f"data/{name}/train.txt", "\n".join(train))
    write("data/unseen/test.txt", "\n".join(test))
    return ["datasets.train_names=[seen]", "task.num_negative=16", *SMALL]


@pytest.fixture
def linked(write):
    """A stage-1 folder as DualG-MRAG writes it, with no raw files."""
    kg = [f"firm {n},founded by,person {n}\nperson {n},born in,town {n % 5}" for n in range(21)]
    write("data/linked/processed/stage1/kg.txt", "\n".join([*kg, "a line,without"]) + "\n")
    held = {f"f{n}": [f"firm {n}", f"person {n}"] for n in range(21)}
    held |= {f"p{n}": [f"person {n}", f"town {n % 5}", "not in the graph"] for n in range(21)}
    write("data/linked/processed/stage1/document2entities.json", held)
    rows = [
        {
            "question": f"Where was the founder of firm {n} born?",
            "question_entities": [f"firm {n}"] * 2 if n else ["unknown"],
            "supporting_facts": [f"f{n}", f"p{n}"],
            "supporting_entities": held[f"f{n}"] + held[f"p{n}"],
        }
        for n in range(21)
    ]
    write("data/linked/processed/stage1/train.json", rows[:16])
    write("data/linked/processed/stage1/test.json", rows[16:])
    return ["datasets.train_names=[linked]", "datasets.valid_names=[linked]", *SMALL]


def test_pretraining_learns_a_rule_that_holds_on_an_unseen_graph(stage, families):
    keys = [*families, "datasets.test_names=[unseen]", "task.metric=[hits@1,mrr-tail,hits@1_5]"]
    assert stage(PRETRAIN, *keys, "train.num_epoch=0", "hydra.run.dir=before")[0] == 0
    status, log, _ = stage(PRETRAIN, *keys, "train.num_epoch=12", "hydra.run.dir=after")
    assert (status, "split: test, dataset: unseen" in log) == (0, True)
    assert (
        metrics("before", "test")[0]["hits@1"] < 0.6 < 0.9 < metrics("after", "test")[0]["hits@1"]
    )
    scores = [row["mrr"] for row in metrics("after", "valid")]
    assert metrics("after", "best")[0]["mrr"] == max(scores)
    assert torch.load("after/model_best.pth")["epoch"] == 1 + scores.index(max(scores))
    assert {"model_epoch_12.pth", f"{PRETRAIN}.log", ".hydra"} <= {
        p.name for p in Path("after").iterdir()
    }


def test_fine_tuning_learns_from_a_stage_1_folder_and_starts_from_pretraining(stage, linked):
    assert stage(PRETRAIN, *linked, "train.num_epoch=1", "hydra.run.dir=pre")[0] == 0
    keys = [*linked[:2], "optimizer.lr=0.01", "task.metric=[recall@3]"]
    start = "train.checkpoint=pre/model_best.pth"
    assert stage(FINETUNE, *keys, start, "train.num_epoch=0", "hydra.run.dir=before")[0] == 0
    given, begun = (
        torch.load(p)["model"] for p in ("pre/model_best.pth", "before/pretrained/model.pth")
    )
    torch.testing.assert_close({name: begun[name] for name in given}, given)

    assert stage(FINETUNE, *keys, start, "train.num_epoch=25", "hydra.run.dir=after")[0] == 0
    assert metrics("before", "test")[0]["ent_mrr"] < 0.9 < metrics("after", "test")[0]["ent_mrr"]
    again = "train.checkpoint=after/pretrained", "train.num_epoch=0", "hydra.run.dir=again"
    assert stage(FINETUNE, *keys, *again)[0] == 0
    assert metrics("again", "test")[0]["ent_mrr"] == metrics("after", "test")[0]["ent_mrr"]


@pytest.mark.parametrize("named", ["linked", "apart"])
def test_test_questions_have_no_say_in_the_best_epoch(stage, linked, write, named):
    shutil.copytree("data/linked", "data/apart", ignore=shutil.ignore_patterns("train.json"))
    keys = [*linked, f"datasets.valid_names=[{named}]", "train.num_epoch=3"]
    assert stage(FINETUNE, *keys, "hydra.run.dir=one")[0] == 0
    rows = json.loads((test := Path(f"data/{named}/processed/stage1/test.json")).read_text())
    write(test, [row | {"supporting_entities": ["town 0"]} for row in rows])
    assert stage(FINETUNE, *keys, "hydra.run.dir=other")[0] == 0
    assert len(metrics("one", "valid")) == 3
    assert metrics("one", "valid") == metrics("other", "valid")
    (one,), (other,) = metrics("one", "test"), metrics("other", "test")
    assert (one["dataset"], one["ent_mrr"] != other["ent_mrr"]) == (named, True)


def test_a_raw_dataset_is_indexed_trained_on_and_searched(stage, dataset, write):
    corpus, rows = {}, []
    for firm, person, town in zip(NAMES[:20], NAMES[20:], NAMES[40:], strict=False):
        corpus[firm] = f"{firm} Works\nIt was founded by Ana {person}."
        corpus[person] = f"Ana {person}\nShe was born in Port {town}."
        question = f"Where was the founder of {firm} Works born?"
        rows.append({"question": question, "supporting_facts": [firm, person]})
    dataset(corpus, name="data/firms")
    write("data/firms/raw/train.json", rows[1:])
    on_documents = "task.losses.1.cfg.is_doc_loss=true"
    keys = ["datasets.train_names=[firms]", "datasets.valid_names=null", on_documents, *SMALL]
    assert (
        stage(FINETUNE, *keys, "train.num_epoch=15", "doc_ranker=idf_ranker", "hydra.run.dir=out")[
            0
        ]
        == 0
    )
    with Index("data/firms/processed/index") as index:
        result = index.search(rows[0]["question"], 2, scorer=Checkpoint("out", top_entities=3))
    assert {hit.id for hit in result.hits} == set(rows[0]["supporting_facts"])
    assert [step.relation for step in result.paths[0].steps] == ["was founded by", "was born in"]


@pytest.mark.long
@pytest.mark.parametrize(("name", "nodes"), [(PRETRAIN, 1), (FINETUNE, 2)])
def test_two_ranks_equal_one_with_the_joint_batch(
    stage, spawn, ranks, families, linked, name, nodes
):
    """The last batch of the 13 questions has one, so a rank goes without."""
    both = ["datasets.train_names=[seen,linked]", *families[1:]]
    keys = [*(both if name == PRETRAIN else linked), "train.num_epoch=2", "optimizer.lr=0.001"]
    teams = [ranks(2 // nodes, nodes, node) for node in range(nodes)]
    running = [spawn(name, *keys, "train.batch_size=3", torchrun=team) for team in teams]
    assert [process.wait(60) for process in running] == [0] * nodes
    (two,) = Path("outputs").glob("*/*/*")
    assert stage(name, *keys, "train.batch_size=6", "hydra.run.dir=one")[0] == 0
    torch.testing.assert_close(weights(two), weights("one"), atol=2e-5, rtol=0)
    losses = [[row["loss"] for row in metrics(each, "train")] for each in (two, "one")]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)

    assert stage(name, *keys, "train.batch_size=3", "hydra.run.dir=half")[0] == 0
    with pytest.raises(AssertionError):
        torch.testing.assert_close(weights(two), weights("half"), atol=1e-3, rtol=0)


@pytest.mark.long
def test_a_killed_run_resumes_to_the_same_weights(stage, spawn, families):
    keys = [*families, "train.batch_size=1", "train.num_epoch=3", "train.log_interval=7"]
    process = spawn(PRETRAIN, *keys, "hydra.run.dir=cut")
    while not Path("cut/model_last.pth").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    assert process.wait() != 0
    elsewhere = stage(PRETRAIN, *keys, "train.checkpoint=cut/model_last.pth", "hydra.run.dir=moved")
    in_place = stage(PRETRAIN, *keys, "hydra.run.dir=cut")
    assert all("Resuming after" in log for _, log, _ in (elsewhere, in_place))
    assert stage(PRETRAIN, *keys, "hydra.run.dir=whole")[0] == 0
    for folder in ("cut", "moved"):
        torch.testing.assert_close(weights(folder), weights("whole"), atol=1e-4, rtol=0)
        steps = [[row["step"] for row in metrics(each, "train")] for each in (folder, "whole")]
        assert steps[0] == steps[1]

    for change in ("seed=1", "optimizer.lr=0.5", "train.checkpoint=whole/model_best.pth"):
        status, _, error = stage(PRETRAIN, *keys, change, "hydra.run.dir=cut")
        assert (status, "holds a run with other" in error) == (2, True)
    finished = "train.checkpoint=whole/model_last.pth"
    assert stage(PRETRAIN, *keys, finished, "hydra.run.dir=copy")[0] == 0
    best = (torch.load(f"{folder}/model_best.pth")["model"] for folder in ("copy", "whole"))
    torch.testing.assert_close(*best)
    assert "leaves none to train" in stage(PRETRAIN, *keys, finished, "seed=1")[2]


@pytest.mark.parametrize(
    ("key", "status", "message"),
    [
        ("train.num_epochs=1", 2, "no key train.num_epochs. Did you mean train.num_epoch?"),
        ("+train.warm_up=1", 2, "no key train.warm_up"),
        ("train.batch_size=0", 2, "train.batch_size is 0"),
        ("text_emb_model=glove", 2, "mpnet"),
        ("model.entity_model.aggregate_func=pna", 2, "aggregate_func cannot be changed from sum"),
        ("model.entity_model.input_dim=8", 2, "must be equal"),
        ("optimizer._target_=os.system", 2, "os.system is not provided"),
        ("task.metric=[auc]", 2, "no metric 'auc'"),
        ("datasets.valid_names=[absent]", 1, "Check datasets.cfgs.root and datasets.valid_names"),
        ("train.checkpoint=no/such/folder", 1, "no checkpoint at no/such/folder"),
    ],
)
def test_a_wrong_key_is_reported_before_any_work(stage, linked, key, status, message):
    found, _, error = stage(FINETUNE, *linked, key)
    assert (found, message in error, "Traceback" in error) == (status, True, False), error
    assert not Path("data/linked/processed/stage2").exists()
