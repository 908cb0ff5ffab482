"""GRASP: keep the facts that are grounded in the query's media, and then the useful ones."""

from collections.abc import Sequence

import numpy as np

from gfmrag.errors import UsageError
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.models.detector import Detector, PictureDetector
from gfmrag.models.media_encoders import SoundMatcher
from gfmrag.models.owners import quoting
from gfmrag.models.replies import list_schema, object_schema, read_json
from gfmrag.readers.media.query import Media
from gfmrag.records import SHOWS, SOUNDS, FoundFact
from gfmrag.retrieve.media.facts import keep
from gfmrag.text.words import terms_of

_SOUND_THRESHOLD = 0.2
_JOINT_SHARE = 1.2 / (0.8 + 0.5)
"""The paper's threshold for both streams is a little under the sum of the two."""

_PRUNE = """\
Here are numbered facts.
{facts}
Someone asks this about a picture or a recording: {question}
Which facts help to answer it? If in doubt about a fact, list it. Reply with JSON only: an object \
whose "keep" is the list of their numbers."""
"""It asks what to keep, since a model that cannot judge tends to list everything."""


def ground(
    facts: Sequence[FoundFact],
    media: Media,
    detector: Detector | PictureDetector | None,
    matcher: SoundMatcher | None,
    threshold: float | None,
) -> list[FoundFact]:
    """A fact scores the presence of its head and its tail, plus the match of its sentence."""
    if (detector and not media.frames) or (matcher and media.sound is None):
        raise UsageError(
            "A detector needs a picture or a video, and a sound matcher needs sound. Leave out "
            "the one that has nothing to work on."
        )
    if not facts or not (detector or matcher):
        return list(facts)
    scores, least = np.zeros(len(facts)), 0.0
    if detector:
        things = list(dict.fromkeys(end for fact in facts for end in _ends(fact)))
        seen = dict(zip(things, detector.presence(media.frames, things), strict=True))
        scores += [2 * np.mean([seen[end] for end in _ends(fact)]) for fact in facts]
        least += detector.threshold
    if matcher and media.sound is not None:
        scores += matcher.presence(media.sound, [*map(_sentence, facts)])
        least += _SOUND_THRESHOLD
    least *= _JOINT_SHARE if detector and matcher else 1
    return keep(facts, (scores >= (least if threshold is None else threshold)).tolist())


def prune(
    facts: Sequence[FoundFact], question: str, caller: Caller, notes: list[str]
) -> list[FoundFact]:
    """Keep what the model finds useful, and whatever it says, what is nearest the question."""

    def read(text: str) -> list[int]:
        reply = read_json(text, "keep")
        numbers = reply["keep"] if isinstance(reply, dict) else reply
        if not isinstance(numbers, list) or not all(n in valid for n in numbers):
            raise ValueError("the reply did not list the facts' numbers")
        return numbers

    if not (valid := list(range(1, len(facts) + 1))):
        return []
    listed = "\n".join(f"{n}. {f.head} | {f.relation} | {f.tail}" for n, f in enumerate(facts, 1))
    schema = object_schema(keep=list_schema({"type": "integer", "enum": valid}, len(valid)))
    prompt = Prompt((_PRUNE.format(question=question, facts=listed),), 32 + 6 * len(valid), schema)
    task = Task(prompt, read, owners=quoting(fact.document for fact in facts))
    if isinstance(useful := caller.one(task), CallError):
        notes.append(f"The model did not prune the facts ({useful}), so all were kept.")
        return list(facts)
    asked = terms_of(question)
    shared = [len(asked & terms_of(f"{f.head} {f.relation} {f.tail}")) for f in facts]
    most = max(1, *shared)
    return keep(facts, [n in useful or count == most for n, count in enumerate(shared, 1)])


def _ends(fact: FoundFact) -> tuple[str, ...]:
    """The head of a caption's fact is its file's title, which is not a thing to look for."""
    return (fact.tail,) if fact.relation in (SHOWS, SOUNDS) else (fact.head, fact.tail)


def _sentence(fact: FoundFact) -> str:
    return f" {fact.relation} ".join(_ends(fact))
