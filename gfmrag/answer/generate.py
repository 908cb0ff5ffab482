"""Answer with a vision-language model, from the evidence and the path."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import regex

from gfmrag.answer.budget import GUIDE, budget_by_rule, select
from gfmrag.answer.checking import Checker, is_answer
from gfmrag.answer.citations import CITATION as CITATION
from gfmrag.answer.citations import read_citations as read_citations
from gfmrag.answer.context import NO_ANSWER, Context
from gfmrag.answer.declining import cautions, declined, reasons_to_decline
from gfmrag.answer.sql.answering import answer_by_query
from gfmrag.answer.sql.gathering import WholeTable
from gfmrag.errors import ModelCallError, ModelError
from gfmrag.models.calls import Caller, LimitError, Task
from gfmrag.models.chat import (
    CallError,
    ContentRefusedError,
    Picture,
    PictureRefusedError,
    Prompt,
    PromptCutError,
    Reply,
    Sound,
)
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.models.owners import quoting
from gfmrag.models.replies import object_schema, read_text, without_reasoning
from gfmrag.records import Answer, Chain, Claim, Document, Hit, SearchResult
from gfmrag.retrieve.query.description import asks_for_picture
from gfmrag.retrieve.rerank import knows_language
from gfmrag.settings import MAX_QUESTION_CHARACTERS, AnswerOptions

OnText = Callable[[str], None]

_OVERFLOW = regex.compile(r"(?i)context[ _](?:size|length|window)|model length|prompt is too long")
"""Servers have no common code for a prompt that does not fit."""
_CHOICE = regex.compile(r"""choice["']?\s*:\s*["']?([AB])\b|^\W*([AB])\W*$""")
_JUDGE = """\
Question: {}
Answer A: {}
Answer B: {}
Which answers the question more directly and specifically? \
Reply with JSON only: {{"choice": "A"}} or {{"choice": "B"}}."""
_DESCRIBE = "Name the main thing in this picture, and any writing in it, in one short sentence."


def with_picture(question: str, picture: Picture | None, caller: Caller) -> tuple[str, list[str]]:
    """Return what to search for, which includes the picture put into words, and a note on that."""
    if not picture:
        return question, []
    said = caller.one(Task(Prompt((picture, _DESCRIBE), 100), read_text))
    if isinstance(said, CallError):
        return question, [f"The model did not describe the picture ({said}), so search ignored it."]
    query = f"{question} {said}"[:MAX_QUESTION_CHARACTERS]
    return query, [f"The picture was searched for as: {said}"]


def generate_answer(
    result: SearchResult,
    documents: Mapping[str, Document],
    k: int,
    image: Picture | None,
    caller: Caller,
    options: AnswerOptions | None,
    on_text: OnText | None,
    *,
    tables: Sequence[WholeTable] = (),
    reader: PairScorer | None = None,
    sound: Sound | None = None,
) -> Answer:
    """Answer by a query over `tables`, or else from k hits chosen under the visual budget.

    The `reader` checks the answer. An error of the model carries the k best hits.
    """
    options, on_text = options or AnswerOptions(), on_text or (lambda text: None)
    if names := reasons_to_decline(result, has_model=True):
        on_text((answer := declined(result, names, k)).answer)
        return answer
    notes = [*cautions(result), *result.notes]
    best = _keeping(result, result.hits[:k])
    try:
        if room := caller.prompt_room(options.answer_tokens):
            options = replace(options, context_tokens=min(options.context_tokens, room))
        if tables and (exact := answer_by_query(best, tables, caller, options, notes)):
            on_text(exact.answer)
            return exact
        budget = _budget(result, caller, options, notes)
        found = _keeping(result, select(result.hits, k, budget))
        given = [documents[hit.id] for hit in found.hits]
        side = caller.model.picture_side
        context = Context(result.question, image, given, budget, options, side, notes, sound=sound)
        reply = _reply(found, context, caller, on_text)
    except ModelError as error:
        error.result = best
        raise
    return _answer(found, reply, context, reader)


def _keeping(result: SearchResult, hits: tuple[Hit, ...]) -> SearchResult:
    ids = {hit.id for hit in hits}
    paths = tuple(path for path in result.paths if set(path.documents) <= ids)
    return replace(result, hits=hits, paths=paths)


def _reply(found: SearchResult, context: Context, caller: Caller, on_text: OnText) -> Reply:
    if not (found.hits or context.image or context.sound):
        on_text(NO_ANSWER)
        return Reply(NO_ANSWER, whole=True)
    path = found.paths[0] if found.paths and context.options.path != "omit" else None
    try:
        if path and context.options.path == "select":
            on_text((reply := _better_reply(context, path, caller)).text)
            return reply
        return caller.stream(
            context.prompt(path), on_text, quoting(d.id for d in context.documents)
        )
    except CallError as error:
        if context.leave_out(error):
            return _reply(found, context, caller, on_text)
        raise ModelCallError(f"The model gave no answer: {error}.{_advice(error)}") from error


def _advice(error: CallError) -> str:
    if isinstance(error, PromptCutError | PictureRefusedError | ContentRefusedError):
        return ""  # these name their own remedy, or have none
    if isinstance(error, LimitError):
        return " Ask again with higher limits."
    if _OVERFLOW.search(str(error)):
        return " Lower --context-tokens, or give the model a larger context."
    return " Try again, and check the model's server if it goes on."


def _answer(
    found: SearchResult, reply: Reply, context: Context, reader: PairScorer | None
) -> Answer:
    question, notes = found.question, context.notes
    documents = {document.id: document for document in context.documents}
    if not reply.whole:
        notes.append("The answer was cut off. Allow it more tokens, or ask again.")
    if (sound := context.sound) and sound.is_cut:
        notes.append(f"The model was given only the first {sound.seconds:g} seconds of the sound.")
    cited = read_citations(reply.text, list(documents), notes)
    answered = is_answer(reply.text, question)
    if answered and not cited and found.hits:
        notes.append("The model cited none of the evidence, so the answer has no citations.")
    claims: tuple[Claim, ...] = ()
    if context.options.check:
        reader = reader if reader and knows_language(reader, question, found.hits) else None
        checker = Checker(
            question, context.documents, context.pictured, bool(context.image), reader, bool(sound)
        )
        claims = checker.claims(reply.text)
    pictured = (id_ for id_ in cited if documents[id_].pictures and asks_for_picture(question))
    return Answer(
        question,
        found.hits,
        found.paths,
        reply.text,
        cited,
        quotation=False,
        answered=answered,
        picture=next(pictured, None),
        claims=claims,
        pattern=found.pattern,
        facts=found.facts,
        unknown_names=found.unknown_names,
        notes=tuple(dict.fromkeys(notes)),
    )


def _budget(result: SearchResult, caller: Caller, options: AnswerOptions, notes: list[str]) -> int:
    if isinstance(options.visual_budget, int):
        return options.visual_budget
    if options.visual_budget == "model" and any(
        h.kind == "image" or h.pictures for h in result.hits
    ):
        label = caller.one(GUIDE.task(result.question))
        if not isinstance(label, CallError):
            return label[0]
        notes.append(f"The model gave no usable visual budget ({label}), so the rule set it.")
    return budget_by_rule(result)


def _better_reply(context: Context, path: Chain, caller: Caller) -> Reply:
    """Path selection: answer with the path (A) and without it (B), and let the model choose."""
    owners = quoting(document.id for document in context.documents)
    guided = caller.stream(context.prompt(path), lambda _: None, owners)
    try:
        plain = caller.stream(context.prompt(None), lambda _: None, owners)
    except CallError as error:
        context.notes.append(f"There was no answer without the path to compare with ({error}).")
        return guided
    if guided.text == plain.text:
        return guided
    prompt = selection_prompt(context.question, guided.text, plain.text)
    choice = caller.one(Task(prompt, read_choice, owners=owners))
    if isinstance(choice, CallError):
        context.notes.append(f"Path selection gave no verdict ({choice}), so the path was used.")
        return guided
    context.notes.append(
        f"Path selection chose the answer {'with' + 'out' * (choice == 'B')} the path."
    )
    return guided if choice == "A" else plain


def selection_prompt(question: str, guided: str, plain: str, max_tokens: int = 32) -> Prompt:
    schema = object_schema(choice={"type": "string", "enum": ["A", "B"]})
    return Prompt((_JUDGE.format(question, guided, plain),), max_tokens, schema)


def read_choice(text: str) -> str:
    if not (found := _CHOICE.search(without_reasoning(text))):
        raise ValueError("the reply chose neither answer")
    return found[1] or found[2]
