"""The visual budget: how many pictures a question may bring into the prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from gfmrag.models.calls import Task
from gfmrag.models.chat import Prompt
from gfmrag.models.replies import without_reasoning
from gfmrag.records import Hit, SearchResult
from gfmrag.text.words import split_words

NONE, SOME, MOST = 0, 2, 5
_DIGIT = regex.compile(r"(?<![\d.])\d(?!\d)")
_VISUAL_WORDS = split_words(
    "colour color shape picture photo image logo poster visible depicted shown wearing look "
    "background left top front red blue green white figure chart diagram slide"
)


@dataclass(frozen=True, slots=True)
class BudgetGuide:
    """What a model is told, and questions with their budgets. Its reply must be one of `labels`."""

    instructions: str
    examples: Sequence[tuple[str, int]]
    labels: Sequence[int]
    max_tokens: int = 32

    def task(self, question: str) -> Task[tuple[int, str]]:
        """The outcome is the budget and the reply that gave it."""
        shown = "".join(f"{text} {label}\n" for text, label in self.examples)
        text = f"{self.instructions.strip()}\n\n{shown}{' '.join(question.split())}"
        return Task(Prompt((text,), self.max_tokens), self._read, may_be_cut=True)

    def _read(self, text: str) -> tuple[int, str]:
        labels = set(map(int, _DIGIT.findall(without_reasoning(text)))) & set(self.labels)
        if len(labels) != 1:
            raise ValueError("the reply did not give one label")
        return labels.pop(), text


GUIDE = BudgetGuide(
    """\
Decide what evidence a question needs, and reply with one digit.
0: text or tables alone.
2: a picture, together with text or a table that says which picture.
5: pictures alone.""",
    [
        ("When did Kell Bridge open?", NONE),
        ("Which rider won the most stages in 1998?", NONE),
        ("What colour is the flag of the town where Ana Roe was born?", SOME),
        ("Which of the club's sponsors has a bird on its logo?", SOME),
        ("How many arches does Kell Bridge have on its left side?", MOST),
        ("Is the statue at Corin Square holding a sword?", MOST),
    ],
    (NONE, SOME, MOST),
)


def budget_by_rule(result: SearchResult) -> int:
    """Most if a picture ranks first; some if one is second or on the path, or looks are asked."""
    pictures = {hit.id for hit in result.hits if hit.kind == "image" or hit.pictures}
    if result.hits and result.hits[0].id in pictures:
        return MOST
    leading = {hit.id for hit in result.hits[:2]}.union(*(p.documents for p in result.paths[:1]))
    asked = {word.term for word in split_words(result.question)}
    return SOME if pictures & leading or asked & {word.term for word in _VISUAL_WORDS} else NONE


def select(hits: Sequence[Hit], k: int, budget: int) -> tuple[Hit, ...]:
    """Take the k best, passing over pictures beyond the budget unless places are left."""
    surplus = [hit for hit in hits if hit.kind == "image"][budget:]
    return tuple([*(hit for hit in hits if hit not in surplus), *surplus][:k])
