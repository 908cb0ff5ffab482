"""Teaching, supervised training and GRPO, on tiny networks with random weights."""

import json
import sys
from dataclasses import replace

import pytest

from gfmrag import (
    ChatModel,
    InputError,
    ModelCallError,
    ModelUnavailableError,
    PlannerTraining,
    UsageError,
)
from gfmrag.readers.datasets.plans import append_trajectories, read_trajectories

pytest.importorskip("trl")

import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

from gfmrag.answer.planner.moves import Finish, Search
from gfmrag.engine.plans import open_router
from gfmrag.plan_records import IntentState, Lesson
from gfmrag.train.planner import policy as planner_policy
from gfmrag.train.planner.grpo import roll_out
from gfmrag.train.planner.policy import Policy
from gfmrag.train.planner.supervised import labelled
from gfmrag.train.planner.teacher import Course, reward
from tiny_qwen import save_tiny_qwen

PIER = "data/example/places/orin-pier.md"
LESSONS = [
    {"question": "Which firm built Orin Pier?", "answer": "Halvek & Daughters"},
    {"question": "When was Orin Pier built?", "answer": 1887, "supporting_facts": [PIER]},
    {"question": "Who founded Sable Ropeworks?", "answer": ["Varn", "Ilse Varn"]},
]
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}<end>{% endfor %}"
    "{{ '<assistant>' if add_generation_prompt }}"
)
SEEING_TEMPLATE = (
    "{% for m in messages %}{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else '<|vision_start|><|image_pad|><|vision_end|>' }}"
    "{% endfor %} w0 {% endfor %}"
)


@pytest.fixture(scope="module")
def work(tmp_path_factory, example):
    """Lessons, the rules' trajectories for them, and a network whose tokens are whole lines."""
    folder = tmp_path_factory.mktemp("planner")
    (folder / "lessons.json").write_text(json.dumps(LESSONS))
    assert example.teach_planner(folder / "taught", folder / "lessons.json", k=2).kept == 3
    turns = [turn for each in read_trajectories(folder / "taught") for turn in each.turns]
    lines = [line for turn in turns for line in (*turn.shown.split("\n"), turn.written)]
    marks = ["<unk>", "<end>", "<user>", "<assistant>"]
    words = {word: n for n, word in enumerate(dict.fromkeys([*marks, "\n", *lines]))}
    plain = Tokenizer(models.WordLevel(words, unk_token="<unk>"))
    plain.pre_tokenizer = pre_tokenizers.Split(Regex("\n"), "isolated")
    plain.decoder = decoders.Fuse()
    plain.add_special_tokens(marks)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=plain, chat_template=TEMPLATE, eos_token="<end>"
    ).save_pretrained(folder / "base")
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        eos_token_id=1,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder / "base")
    return folder


@pytest.fixture(scope="module")
def supervised(work, example):
    training = PlannerTraining(steps=80, batch=2, learning_rate=0.01)
    base = ChatModel(str(work / "base"))
    return example.train_planner(work / "taught", work / "sft", model=base, training=training)


@pytest.fixture(autouse=True)
def _short_moves(monkeypatch):
    monkeypatch.setattr(planner_policy, "MOVE_TOKENS", 6)


def differ(one, other):
    old, new = (load_file(folder / "model.safetensors") for folder in (one, other))
    assert old.keys() == new.keys()
    return any(not torch.equal(old[name], new[name]) for name in old)


def test_the_rules_teach_on_generated_questions_from_what_was_shown(example, tmp_path):
    report = example.teach_planner("taught", count=12, k=2)
    taught = read_trajectories(tmp_path / "taught")
    assert (report.generated, report.kept + report.wrong) == (True, 12)
    assert len(taught) == report.kept > 3
    for each in taught:
        assert each.answer.rpartition(" [")[0] in "".join(turn.shown for turn in each.turns)


def test_only_a_teachers_right_plans_are_kept(example, work, model, server, tmp_path):
    moves = {"need": "a year"}, {"unit": 0, "query": "Orin Pier"}, {"answer": "1887 [1]"}
    server.reply = lambda request: (
        "Pardon?"
        if "Sable" in request["messages"][0]["content"]
        else json.dumps(moves[len(request["messages"]) // 2])
    )
    report = example.teach_planner("taught", work / "lessons.json", model=model)
    assert (report.kept, report.wrong, report.malformed) == (1, 1, 1)
    assert [each.answer for each in read_trajectories(tmp_path / "taught")] == ["1887 [1]"]
    server.reply = lambda request: "Pardon?"
    with pytest.raises(ModelCallError, match="none of its first 8 plans"):
        example.teach_planner("taught", model=model, count=20)


@pytest.mark.parametrize(
    ("answers", "on_gold", "answer", "earned"),
    [
        (("1887",), True, "1887 [1]", 1.3),
        (("1887",), False, "1887", 1.1),
        (("1887",), True, "1886, 1887 or 1888 [1]", 0.3),
        (("1887",), True, None, 0.2),
        ((), True, "in 1887 [1]", 1.3),
        ((), True, "in 1999 [1]", 0.3),
        ((), True, "Orin Pier [1]", 0.3),
    ],
)
def test_the_reward_adds_answer_unit_and_format(example, answers, on_gold, answer, earned):
    lesson = Lesson("When was Orin Pier built?", (PIER,), answers)
    course = Course.of([lesson], 1, 0, open_router(example._engine), 1, 3)
    (gold,) = course.gold_units()
    episode = course.episode(lesson)
    episode.play(IntentState("a year", "Orin Pier", ""))
    episode.play(Search(None, min(gold) if on_gold else 0, "Orin Pier built"))
    episode.play(Finish("", answer)) if answer else episode.give_up("nonsense")
    assert reward(episode, lesson, gold) == pytest.approx(earned)


def test_labels_cover_just_the_planners_words_in_the_dialogue_that_ask_sends(work):
    policy, taught = Policy(str(work / "base"), {}), read_trajectories(work / "taught")[0]
    batch = labelled(policy, taught, 64)
    (ids,), (labels,) = batch["input_ids"], batch["labels"]
    assert policy.tokenizer.decode(ids) == "".join(
        f"<user>{turn.shown}<end><assistant>{turn.written}<end>" for turn in taught.turns
    )
    own = policy.tokenizer.decode(labels[labels >= 0])
    assert own == "".join(f"{turn.written}<end>" for turn in taught.turns)


def test_the_trained_folder_plans_as_it_was_taught(supervised, work, run, example_folder):
    assert (supervised.trained_on, supervised.held_out) == (2, 1)
    assert supervised.losses[-1] < supervised.losses[0] / 5
    ask = "ask", "--questions", work / "lessons.json", "--index", example_folder, "-k", 2
    _, out, _ = run(*ask, "--plan", "--model", work / "sft", "--json")
    plans = [json.loads(line)["trajectory"] for line in out.splitlines()]
    taught = {each.question: each.answer for each in read_trajectories(work / "taught")}
    assert any(plan["answer"] == taught[plan["question"]] for plan in plans if not plan["fallback"])


def test_a_rollout_marks_only_sampled_tokens(supervised, work, example):
    policy, lesson = Policy(str(work / "sft"), {}), Lesson(LESSONS[0]["question"])
    episodes = [
        Course([], False, open_router(example._engine), 2, 3).episode(lesson) for _ in range(6)
    ]
    torch.manual_seed(0)
    _, tails = roll_out(policy, episodes)
    finished = [(e, tail) for e, tail in zip(episodes, tails, strict=True) if not e.fallback]
    assert finished
    for episode, tail in finished:
        own = policy.tokenizer.decode([i for i, o in zip(tail.ids, tail.own, strict=True) if o])
        assert own == "".join(f"{turn.written}<end>" for turn in episode.turns)
        assert "Evidence, to be read" in policy.tokenizer.decode(tail.ids)


@pytest.mark.parametrize("rank", [pytest.param(0, marks=pytest.mark.long), 2])
def test_grpo_moves_the_weights(supervised, work, run, example_folder, tmp_path, rank):
    status, out, _ = run(
        *("planner", "reinforce", work / "lessons.json", "--index", example_folder, "--json"),
        *("--model", work / "sft", "--output", "grpo", "--lora-rank", rank, "-k", 2),
        *("--steps", 3, "--group", 4, "--learning-rate", 1e-3),
    )
    report = json.loads(out)
    assert (status, report["steps"], [*map(len, report["rewards"])]) == (0, 3, [4, 4, 4])
    assert any(len(set(group)) > 1 for group in report["rewards"])
    assert differ(work / "sft", tmp_path / "grpo")
    assert [path.name for path in tmp_path.iterdir()] == ["grpo"]


def test_a_vision_language_model_trains_on_the_pixels(work, example, root, tmp_path, write):
    base = ChatModel(str(save_tiny_qwen(tmp_path / "qwen", SEEING_TEMPLATE)), picture_side=64)
    first, second, _ = read_trajectories(work / "taught")
    one_step, losses = PlannerTraining(steps=1, batch=1, learning_rate=1e-3), []
    for name in ("Skerrow_Light", "Gannet_Rock_Light"):
        image = str(root / f"data/example/pictures/{name}.png")
        append_trajectories(tmp_path / name, *(replace(t, image=image) for t in (first, second)))
        losses.append(example.train_planner(name, f"{name}-out", model=base, training=one_step))
    assert losses[0].before != losses[1].before
    assert differ(tmp_path / "qwen", tmp_path / f"{name}-out")

    lessons = write("lessons.json", [LESSONS[0] | {"image": image}, LESSONS[1]])
    trained, two_steps = replace(base, name=f"{name}-out"), PlannerTraining(steps=2, lora_rank=2)
    report = example.reinforce_planner("grpo", lessons, model=trained, training=two_steps, group=2)
    assert (report.steps, report.varied) == (2, 0)
    with pytest.raises(UsageError, match="takes no pictures"):
        example.train_planner(name, "blind", model=ChatModel(str(work / "base")))


def test_a_folder_that_is_trained_anew_gets_no_old_replies(work, example, tmp_path):
    identities = set()
    for aside in ("first", "second"):
        base, training = ChatModel(str(work / "base")), PlannerTraining(steps=1, batch=1)
        example.train_planner(work / "taught", "out", model=base, training=training)
        identities.add(ChatModel("out").identity)
        (tmp_path / "out").rename(tmp_path / aside)
    assert len(identities) == 2


def test_mistakes_are_named_and_leave_nothing(work, example, write, tmp_path, monkeypatch):
    base, taught = ChatModel(str(work / "base")), work / "taught"
    with pytest.raises(InputError, match="already exists"):
        example.train_planner(taught, work, model=base)
    with pytest.raises(InputError, match="It must hold trajectories"):
        example.train_planner(work / "lessons.json", "out", model=base)
    with pytest.raises(ModelUnavailableError, match="Cannot load the model"):
        example.train_planner(taught, "out", model=ChatModel(str(work)))
    with pytest.raises(UsageError, match="loads the weights itself"):
        example.reinforce_planner("out", model=ChatModel(base_url="http://127.0.0.1:9"))
    with pytest.raises(InputError, match="cannot be judged"):
        example.teach_planner("out", write("q.json", [{"question": "Why?"}]))
    monkeypatch.setitem(sys.modules, "trl", None)
    with pytest.raises(ModelUnavailableError, match=r'planning extra.*pip install .*"trl[<>]'):
        example.train_planner(taught, "out", model=base)
    assert [path.name for path in tmp_path.iterdir()] == ["q.json"]
