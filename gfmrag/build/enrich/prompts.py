"""What a model is asked about a passage or a picture, and how its replies are read."""

from functools import partial

from gfmrag.build.enrich.vetting import Source, distinct, stated
from gfmrag.models.calls import Task
from gfmrag.models.chat import Picture, Prompt
from gfmrag.models.replies import (
    TERM_SCHEMA,
    TRIPLE_SCHEMA,
    list_schema,
    object_schema,
    read_json,
    read_term,
    read_text,
    read_triples,
)
from gfmrag.records import Reading, Triple

_PASSAGE = """\
List the named entities in the passage, then state its facts as [head, relation, tail] triples.
Use the passage's own language and spelling. Replace pronouns by the names they stand for, and \
give each triple at least one named entity. Reply with JSON only.

Passage: Kell Bridge
It was designed by Ana Roe and opened in 1931.
JSON: {"entities": ["Kell Bridge", "Ana Roe", "1931"], "triples": \
[["Kell Bridge", "designed by", "Ana Roe"], ["Kell Bridge", "opened in", "1931"]]}

Passage: """
_CAPTION = """\
Describe this picture in one or two short sentences: its main objects, their colours, and any \
writing."""
_PICTURE = """\
State what can be seen in this picture as [head, relation, tail] triples: objects, colours, \
shapes, numbers, positions and legible writing. Leave out what you cannot see. Reply with JSON \
only, in the form {"triples": [["the object", "has colour", "its colour"]]}."""
_PLACEHOLDERS = {"the object", "its colour"}

_RUN_ON = 6
_CONTEXT_CHARACTERS = 300
_CAPTION_CHARACTERS = 600


def passage_task(title: str, text: str) -> Task[Reading]:
    """One call gives both entities and triples, where DualG-MRAG makes two."""
    most = 4 + len(text.encode()) // 30  # a bound also stops a small model that repeats itself
    schema = object_schema(
        entities=list_schema(TERM_SCHEMA, most), triples=list_schema(TRIPLE_SCHEMA, most)
    )
    prompt = Prompt((f"{_PASSAGE}{title}\n{text}\nJSON:",), 200 + 30 * most, schema)
    return Task(prompt, partial(_read_passage, f"{title}\n{text}"))


def caption_task(picture: Picture) -> Task[Reading]:
    """The model is not told the title, so that it describes the pixels and does not echo words."""
    return Task(Prompt((picture, _CAPTION), 200), _read_caption)


def picture_facts_task(picture: Picture, about: str) -> Task[Reading]:
    schema = object_schema(triples=list_schema(TRIPLE_SCHEMA, 12))
    context = f"The picture comes with these words: {about[:_CONTEXT_CHARACTERS]}"
    prompt = Prompt((picture, f"{context}\n{_PICTURE}"), 512, schema)
    return Task(prompt, _read_picture_facts)


def _triples(reply: object) -> tuple[Triple, ...]:
    return read_triples(reply.get("triples") if isinstance(reply, dict) else reply)


def _read_passage(passage: str, text: str) -> Reading:
    reply, source = read_json(text, "triples"), Source(passage)
    names = reply.get("entities", reply.get("named_entities")) if isinstance(reply, dict) else []
    names = map(read_term, names) if isinstance(names, list) else ()
    own = tuple(filter(source.mentions, dict.fromkeys(names)))
    return Reading(names=own, triples=stated(_triples(reply), source))


def _read_picture_facts(text: str) -> Reading:
    """A small model copies the form, or runs on through all the colours that it knows."""
    triples = distinct(_triples(read_json(text, "triples")))
    if len(triples) >= _RUN_ON and len({triple[:2] for triple in triples}) == 1:
        return Reading()
    return Reading(seen=tuple(t for t in triples if _PLACEHOLDERS.isdisjoint(map(str.lower, t))))


def _read_caption(text: str) -> Reading:
    caption = " ".join(read_text(text).split())
    if len(caption) > _CAPTION_CHARACTERS:
        kept = caption[:_CAPTION_CHARACTERS]
        caption = kept[: kept.rfind(". ") + 1] or kept
    return Reading(caption=caption)
