"""GRPO for a planner: whole trajectories are sampled against the index, and rewarded as wholes."""

import warnings
from collections.abc import Sequence
from typing import Any

from datasets import Dataset, Features, Image, List, Value
from trl import GRPOConfig, GRPOTrainer

from gfmrag.answer.planner.episode import Episode
from gfmrag.plan_records import ReinforcedRun
from gfmrag.train.planner.policy import Policy, Tail
from gfmrag.train.planner.run import Run
from gfmrag.train.planner.teacher import Course, reward

STEPS, BATCH = 90, 1
_RATE, _CLIP, _KL_WEIGHT = 1e-6, 0.2, 0.01


def reinforce(run: Run, course: Course, group: int) -> ReinforcedRun:
    """Sample `group` trajectories for each question, and favour those that beat their group."""
    settings, policy, gold_units = run.settings, run.policy, course.gold_units()
    rewards: list[tuple[float, ...]] = []

    def start(number: int) -> Episode:
        return course.episode(course.lessons[number], run.picture_side)

    def row(number: int) -> dict[str, list[Any]]:
        """TRL gives a rollout only the prompts, so each carries the number of its question."""
        episode = start(number)
        policy.opening(episode.shown, episode.picture)  # so as to fail early
        return {
            "prompt": [{"role": "user", "content": episode.shown, "number": number}],
            "images": [{"bytes": episode.picture.data, "path": None}] if episode.picture else [],
        }

    def rollout(prompts: list[Any], trainer: Any) -> dict[str, Any]:
        (number,) = {prompt[0]["number"] for prompt in prompts}
        episodes = [start(number) for _ in prompts]
        opening, tails = roll_out(policy, episodes)
        lesson = course.lessons[number]
        rewards.append(tuple(reward(each, lesson, gold_units[number]) for each in episodes))
        return {
            "prompt_ids": [opening] * len(tails),
            "completion_ids": [tail.ids for tail in tails],
            "env_mask": [tail.own for tail in tails],
            "logprobs": None,
            "earned": list(rewards[-1]),
        }

    def earned_reward(earned: list[float], **_: Any) -> list[float]:
        return earned

    steps = settings.steps or STEPS
    config = GRPOConfig(
        **run.arguments(steps, _RATE, group * (settings.batch or BATCH)),
        num_generations=group,
        steps_per_generation=group,
        epsilon=_CLIP,
        beta=_KL_WEIGHT,
        loss_type="grpo",
        scale_rewards="group",
        lr_scheduler_type="constant",
    )
    message = {"role": Value("string"), "content": Value("string"), "number": Value("int64")}
    columns = Features({"prompt": List(message), "images": List(Image())})
    rows = Dataset.from_list([row(number) for number in range(len(course.lessons))], columns)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*rollout_func")  # the reason for the pin on TRL
        trainer = GRPOTrainer(
            **run.parts(),
            args=config,
            reward_funcs=earned_reward,
            rollout_func=rollout,
            train_dataset=rows,
        )
    run.quiet(trainer).train()
    report = ReinforcedRun(trainer.state.global_step, tuple(rewards))
    run.save(trainer, report)
    return report


def roll_out(policy: Policy, episodes: Sequence[Episode]) -> tuple[list[int], list[Tail]]:
    """Play episodes of one question side by side. Return the tokens of the opening, and theirs.

    A malformed move ends its episode at once: a second try would hide it from the reward.
    """
    opening = policy.opening(episodes[0].shown, episodes[0].picture)
    tails = [Tail() for _ in episodes]
    while going := [(e, tail) for e, tail in zip(episodes, tails, strict=True) if not e.outcome]:
        replies = policy.sample(opening, [tail for _, tail in going])
        for (episode, tail), reply in zip(going, replies, strict=True):
            tail.add(reply, own=True)
            try:
                if reply[-1] != policy.end:
                    raise ValueError("the reply was cut off")
                move = episode.task().read(policy.tokenizer.decode(reply, skip_special_tokens=True))
            except ValueError as error:
                episode.give_up(str(error))
                continue
            episode.play(move)
            if not episode.outcome:
                tail.add(policy.bridge(episode.shown), own=False)
    return opening["input_ids"][0].tolist(), tails
