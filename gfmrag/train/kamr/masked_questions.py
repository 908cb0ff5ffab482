"""Questions that ask for one hidden element of a fact, written by a model or from templates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from gfmrag.errors import ModelCallError
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.models.replies import read_text
from gfmrag.records import Progress, Triple
from gfmrag.retrieve.kamr.vectors import pair_texts, worded
from gfmrag.text.words import split_words

_ROLES = ("subject", "relation", "object")
_NOUN_FORMS = (
    ("Whose {1} is {2}?", "What has {2} as its {1}?", "{2} is the {1} of whom?"),
    ("How is {0} related to {2}?", "What is {2} to {0}?", "What links {0} and {2}?"),
    ("What is the {1} of {0}?", "Who is {0}'s {1}?", "Which {1} does {0} have?"),
)
_VERB_FORMS = (
    ("What {1} {2}?", "Who {1} {2}?", "Which one {1} {2}?"),
    _NOUN_FORMS[1],
    ("{0} {1} what?", "{0} {1} whom?", "What was {0} {1}?"),
)
_REQUEST = """\
One part of a fact is hidden. Write one short question whose answer is the hidden part. \
Use both of the other parts, and reply with the question alone.

subject: Kell Bridge; relation: designer; object: (hidden)
Question: Who designed Kell Bridge?

subject: (hidden); relation: flows into; object: Lake Senn
Question: Which river flows into Lake Senn?

subject: Ana Roe; relation: (hidden); object: Corin
Question: How is Ana Roe connected with Corin?

{}
Question:"""
_REPLY_TOKENS = 64
_TASK = "Writing questions"


@dataclass(frozen=True, slots=True)
class MaskedQuestion:
    """`hidden` is 0, 1 or 2, for the head, the relation or the tail."""

    text: str
    triple: Triple
    hidden: int

    @property
    def pair(self) -> str:
        return pair_texts(self.triple)[self.hidden]

    @property
    def visible(self) -> list[str]:
        return [part for at, part in enumerate(worded(self.triple)) if at != self.hidden]

    @property
    def gives_answer(self) -> bool:
        return _spaced(worded(self.triple)[self.hidden]) in _spaced(self.text)


def masked_questions(
    triples: Sequence[Triple], caller: Caller | None, random: Random, progress: Progress
) -> list[MaskedQuestion]:
    """Hide each element in turn. Leave out failed calls, and questions that hold their answer."""
    masks = [(triple, hidden) for triple in triples for hidden in range(len(_ROLES))]
    if caller:
        texts = dict(_from_model(masks, caller, progress))
    else:
        texts = {at: _from_template(*mask, random) for at, mask in enumerate(masks)}
    questions = (MaskedQuestion(texts[at], *masks[at]) for at in sorted(texts))
    return [question for question in questions if not question.gives_answer]


def _from_template(triple: Triple, hidden: int, random: Random) -> str:
    """A relation that begins or ends with a stop word, such as "lies in", is taken for a verb."""
    parts = worded(triple)
    words = split_words(parts[1])
    is_noun = all(word.term for word in words[:1] + words[-1:])
    return random.choice((_NOUN_FORMS if is_noun else _VERB_FORMS)[hidden]).format(*parts)


def _from_model(
    masks: Sequence[tuple[Triple, int]], caller: Caller, progress: Progress
) -> Iterator[tuple[int, str]]:
    failures = []
    outcomes = caller.many((at, _task(*mask)) for at, mask in enumerate(masks))
    for done, (at, outcome) in enumerate(outcomes, 1):
        if isinstance(outcome, CallError):
            failures.append(outcome)
        else:
            yield at, outcome
        progress(_TASK, done, len(masks))
    if len(failures) > len(masks) / 2:
        raise ModelCallError(
            f"The model wrote no question for {len(failures):,} of {len(masks):,} masked facts: "
            f"{failures[0]}. Run again to go on from the replies so far, take a smaller sample, "
            "or name no model to use templates."
        )


def _task(triple: Triple, hidden: int) -> Task[str]:
    parts = ["(hidden)" if at == hidden else part for at, part in enumerate(worded(triple))]
    fact = "; ".join(f"{role}: {part}" for role, part in zip(_ROLES, parts, strict=True))
    return Task(Prompt((_REQUEST.format(fact),), _REPLY_TOKENS), _read_question, may_be_cut=True)


def _read_question(reply: str) -> str:
    for line in read_text(reply).splitlines():
        if any(mark in line for mark in "?？؟"):
            return line.rpartition("Question:")[2].strip(' *"“”')
    raise ValueError("the reply held no question")


def _spaced(text: str) -> str:
    return f" {' '.join(word.folded for word in split_words(text)) or text} "
