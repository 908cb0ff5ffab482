"""A planner's network, and its dialogues as tokens in which its own are marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from gfmrag.answer.planner.moves import MOVE_TOKENS
from gfmrag.errors import UsageError
from gfmrag.models.chat import Part, Picture, Prompt
from gfmrag.models.chat_transformers import load_chat_network

_REPLY = "\ue000"  # no template has this character of its own
_BY_TOKEN = {"attention_mask": 1, "token_type_ids": 0, "mm_token_type_ids": 0}


@dataclass(slots=True)
class Tail:
    """The tokens after a dialogue's first turn. `own` is 1 for the policy's and 0 for the rest."""

    ids: list[int] = field(default_factory=list)
    own: list[int] = field(default_factory=list)

    def add(self, ids: Sequence[int], own: bool) -> None:
        self.ids += ids
        self.own += [int(own)] * len(ids)


class Policy:
    """Takes the marks between turns from the model's chat template, as `ask --plan` will."""

    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        self.name = name
        self.model, self.processor, self.sees = load_chat_network(name, options)
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)
        if not self.processor.chat_template:
            raise UsageError(f"{name} has no chat template. Name an instruction-tuned model.")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        # Out of place, these would be taken for pictures that are not there.
        marks = (
            getattr(self.model.config, f"{kind}_token_id", None) for kind in ("image", "video")
        )
        self._picture_marks = [mark for mark in marks if mark is not None]
        before, after = self._around_reply("?")
        asked = self._rendered(Prompt(("?",), 1))
        self._lead = before[len(asked) :] if before.startswith(asked) else ""
        self.end = self._ids(after)[0]

    def opening(self, shown: str, picture: Picture | None) -> dict[str, Any]:
        """Return the network's inputs for a first turn, as a batch of one."""
        if picture and not self.sees:
            raise UsageError(
                f"{self.name} takes no pictures. Name a vision-language model, or leave out the "
                "questions that have one."
            )
        parts: tuple[Part, ...] = (picture, shown) if picture else (shown,)
        as_tensors = {"tokenize": True, "return_dict": True, "return_tensors": "pt"}
        return dict(self._rendered(Prompt(parts, 1), **as_tensors))

    def reply(self, written: str) -> list[int]:
        return [*self._ids(self._lead + written), self.end]

    def bridge(self, shown: str) -> list[int]:
        """Return all that comes between the end of one reply and the start of the next."""
        return self._ids(self._around_reply(shown)[1])[1:]

    def batch(self, opening: Mapping[str, Any], tails: Sequence[Tail]) -> dict[str, Any]:
        """Join one opening to each tail, and pad on the left."""

        def rows(name: str, ends: Sequence[list[int]], filler: int) -> torch.Tensor:
            whole = [torch.tensor(opening[name][0].tolist() + end) for end in ends]
            return torch.nn.utils.rnn.pad_sequence(whole, True, filler, "left")

        joined = {
            "input_ids": rows("input_ids", [t.ids for t in tails], self.tokenizer.pad_token_id)
        }
        for name, value in opening.items():
            if name in _BY_TOKEN:
                joined[name] = rows(name, [[_BY_TOKEN[name]] * len(t.ids) for t in tails], 0)
            elif name not in joined:
                joined[name] = torch.cat([value] * len(tails))
        return joined

    def sample(self, opening: Mapping[str, Any], tails: Sequence[Tail]) -> list[list[int]]:
        """Draw the next reply of each dialogue. One that lacks the end token was cut off."""
        inputs = {name: x.to(self.model.device) for name, x in self.batch(opening, tails).items()}
        was_training = self.model.training
        self.model.eval()
        # GRPO's gradient holds only for draws from the network's own, unshaped distribution.
        output = self.model.generate(
            **inputs,
            max_new_tokens=MOVE_TOKENS,
            do_sample=True,
            temperature=1.0,
            top_k=0,
            top_p=1.0,
            repetition_penalty=1.0,
            suppress_tokens=self._picture_marks or None,
            eos_token_id=self.end,
            pad_token_id=self.tokenizer.pad_token_id,
            use_cache=True,
        )
        self.model.train(was_training)
        replies = output[:, inputs["input_ids"].shape[1] :].tolist()
        return [ids[: ids.index(self.end) + 1] if self.end in ids else ids for ids in replies]

    def _around_reply(self, shown: str) -> tuple[str, str]:
        text = self._rendered(Prompt((shown,), 1, earlier=((("?",), _REPLY),)))
        before, _, after = text.partition(_REPLY)
        if not after:
            raise UsageError(f"The chat template of {self.name} takes only one turn. Name another.")
        return before, after

    def _rendered(self, prompt: Prompt, **options: Any) -> Any:
        messages = prompt.messages(lambda p: {"type": "image", "image": p.image()}, self.sees)
        options = {"tokenize": False, "add_generation_prompt": True} | options
        return self.processor.apply_chat_template(messages, **options)

    def _ids(self, text: str) -> list[int]:
        ids = self.tokenizer.encode(text, add_special_tokens=False)
        return [each for each in ids if each not in self._picture_marks]
