"""Prompts from a user's template, as benchmarks need them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import regex

from gfmrag.errors import UsageError
from gfmrag.models.calls import Task
from gfmrag.models.chat import Picture, Prompt
from gfmrag.models.replies import without_reasoning

_SLOT = regex.compile(r"\{\{|\}\}|\{(\w+)\}")
_NUMBERED = regex.compile(r"(title|content|caption)_?([1-9]\d?)")
_OF_DOCUMENT = ("alias", "title", "content", "caption")
_OF_QUESTION = ("question", "viterbi_path_string", "documents", "choices", "image_names")


@dataclass(frozen=True, slots=True)
class Shown:
    """A document as a template sees it."""

    alias: str
    title: str
    content: str
    caption: str = ""


@dataclass(frozen=True, slots=True)
class Template:
    """With a `user` text, that is the whole request. Otherwise it is made of the other parts.

    Slots are written {name}, and a brace that is meant as one is doubled.
    """

    system: str
    document: str
    question: str
    examples: Sequence[tuple[str, str]] = ()
    user: str | None = None

    def __post_init__(self) -> None:
        for text, known in (
            (self.document, _OF_DOCUMENT),
            (self.question, _OF_QUESTION),
            (self.user or "", _OF_QUESTION),
        ):
            for slot in filter(None, _SLOT.findall(text)):
                if slot not in known and not (known is _OF_QUESTION and _NUMBERED.fullmatch(slot)):
                    raise UsageError(
                        f"The prompt has an unknown slot {{{slot}}}. Use {', '.join(known)}."
                    )

    def task(
        self,
        slots: Mapping[str, str],
        documents: Sequence[Shown],
        pictures: Sequence[Picture],
        max_tokens: int,
    ) -> Task[str]:
        """Put the system text first, then the pictures, then the request."""
        each = [{name: getattr(shown, name) for name in _OF_DOCUMENT} for shown in documents]
        listed = "\n".join(_fill(self.document, values) for values in each)
        numbered = {
            f"{name}{gap}{number}": value
            for number, values in enumerate(each, 1)
            for name, value in values.items()
            for gap in ("", "_")
        }
        values = {**numbered, **slots, "documents": listed}
        if self.user:
            request = _fill(self.user, values)
        else:
            examples = [f"{given}\n{reply}\n" for given, reply in self.examples]
            request = "\n".join([*examples, listed, _fill(self.question, values)])
        opening = [f"{self.system.strip()}\n\n"] if self.system.strip() else []
        return Task(Prompt((*opening, *pictures, request), max_tokens), without_reasoning, True)


def _fill(text: str, values: Mapping[str, str]) -> str:
    """Fill in one pass, so that braces in a document stay text."""
    return _SLOT.sub(lambda slot: values.get(slot[1], "") if slot[1] else slot[0][0], text)


def short_answer(reply: str) -> str:
    """Return the first line after the last "Answer:", or else the reply's first line."""
    return reply.rpartition("Answer:")[2].strip().partition("\n")[0].strip()
