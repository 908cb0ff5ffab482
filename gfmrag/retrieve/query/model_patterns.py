"""Have a language model turn a question into triples, or list its names."""

from functools import partial

from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Prompt
from gfmrag.models.owners import NOBODY
from gfmrag.models.replies import (
    TERM_SCHEMA,
    TRIPLE_SCHEMA,
    list_schema,
    object_schema,
    read_json,
    read_term,
    read_triples,
)
from gfmrag.records import Triple
from gfmrag.retrieve.query.made_up import is_made_up
from gfmrag.retrieve.query.patterns import is_wildcard

_MAX_TRIPLES = 6
_KEYS = ("condition_triples", "target_triples", "graph")
_PROMPT = """\
Rewrite the question as [head, relation, tail] triples. "condition_triples" are what the evidence \
must show. "target_triples" are what is asked. Write each thing that the question does not name \
as UNKNOWN, its type and a number, and use the same term wherever it recurs. Reply with JSON only.

Question: Where was the architect of Kell Bridge born?
JSON: {"condition_triples": [["Kell Bridge", "architect", "UNKNOWN person 1"]], \
"target_triples": [["UNKNOWN person 1", "born in", "UNKNOWN place 1"]]}

Question: """
_MAX_NAMES = 8
_NAMES_PROMPT = """\
List the people, places, works and other named things in the question. Reply with JSON only.

Question: Did Ana Roe design Kell Bridge?
JSON: {"names": ["Ana Roe", "Kell Bridge"]}

Question: """
_SCHEMA = object_schema(
    condition_triples=list_schema(TRIPLE_SCHEMA, _MAX_TRIPLES),
    target_triples=list_schema(TRIPLE_SCHEMA, _MAX_TRIPLES),
)


def pattern_task(question: str) -> Task[tuple[Triple, ...]]:
    return Task(
        Prompt((f"{_PROMPT}{question}\nJSON:",), 400, _SCHEMA), partial(_read_own, question)
    )


def names_task(question: str) -> Task[tuple[str, ...]]:
    schema = object_schema(names=list_schema(TERM_SCHEMA, _MAX_NAMES))
    prompt = Prompt((f"{_NAMES_PROMPT}{question}\nJSON:",), 300, schema)
    return Task(prompt, partial(_read_names, question), owners=NOBODY)


def _read_names(question: str, text: str) -> tuple[str, ...]:
    reply = read_json(text, "names")
    if not isinstance(names := reply.get("names") if isinstance(reply, dict) else reply, list):
        raise ValueError("the reply had no list of names")
    own = (name for name in map(read_term, names) if name and not is_made_up(name, question))
    return tuple(dict.fromkeys(own))[:_MAX_NAMES]


def parse_with_model(question: str, caller: Caller) -> tuple[tuple[Triple, ...], tuple[str, ...]]:
    """Return the pattern, or no pattern and a note that the rules take over."""
    parsed = caller.one(pattern_task(question))
    if isinstance(parsed, CallError) or not parsed:
        why = parsed or "it named what the question does not"
        return (), (f"The model gave no usable pattern ({why}), so rules parsed the question.",)
    return parsed, ()


def _read_own(question: str, text: str) -> tuple[Triple, ...]:
    """A pattern that is all made up is no error, since asking again would give the same."""
    own = tuple(each for each in read_pattern(text) if not is_made_up(" ".join(each), question))
    return own if _names_anything(own) else ()


def _names_anything(triples: tuple[Triple, ...]) -> bool:
    return not all(is_wildcard(head) and is_wildcard(tail) for head, _, tail in triples)


def read_pattern(text: str) -> tuple[Triple, ...]:
    """Return the triples to match: the conditions, or the targets of a question that has none."""
    reply = read_json(text, *_KEYS)
    parts = [reply]
    if isinstance(reply, dict):
        parts = [reply.get(key) or [] for key in _KEYS]
    for triples in map(read_triples, parts):
        if _names_anything(triples):
            return triples[:_MAX_TRIPLES]
    raise ValueError("no triple named anything")
