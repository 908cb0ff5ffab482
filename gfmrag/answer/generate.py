"""Answer with a vision-language model, from the evidence and the path."""

from collections.abc import Callable, Mapping, Sequence

import regex

from gfmrag.answer.budget import GUIDE, budget_by_rule, select
from gfmrag.answer.context import NO_ANSWER, Context
from gfmrag.answer.declining import cautions, declined, reasons_to_decline
from gfmrag.errors import ModelCallError
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import CallError, Picture, Prompt, Reply
from gfmrag.models.replies import object_schema, read_text, without_reasoning
from gfmrag.records import Answer, Chain, Document, SearchResult
from gfmrag.retrieve.query.description import asks_for_picture
from gfmrag.settings import MAX_QUESTION_CHARACTERS, AnswerOptions

OnText = Callable[[str], None]

CITATION = regex.compile(r"[\[【]\^?([\d\s,;–-]{1,40})[\]】]")
_NUMBERS = regex.compile(r"(\d{1,4})(?:\s*[-–]\s*(\d{1,2}))?")
_ABSTAINS = regex.compile(
    r"\W*(?:the )?(?:\w+ )?evidence (?:\w+ )?(?:does not|doesn't|is not|is insufficient)",
    regex.IGNORECASE,
)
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
) -> Answer:
    """Choose k of the result's hits under the visual budget, and answer from them."""
    options, on_text = options or AnswerOptions(), on_text or (lambda text: None)
    if names := reasons_to_decline(result, has_model=True):
        on_text((answer := declined(result, names, k)).answer)
        return answer
    notes = [*cautions(result), *result.notes]
    budget = _budget(result, caller, options, notes)
    hits = select(result.hits, k, budget)
    ids = [hit.id for hit in hits]
    paths = tuple(path for path in result.paths if set(path.documents) <= set(ids))
    path = paths[0] if paths and options.path != "omit" else None
    given = [documents[id_] for id_ in ids]
    context = Context(
        result.question, image, given, budget, options, caller.model.picture_side, notes
    )
    try:
        if not hits and not image:
            on_text(NO_ANSWER)
            reply = Reply(NO_ANSWER, whole=True)
        elif path and options.path == "select":
            reply = _better_reply(context, path, caller)
            on_text(reply.text)
        else:
            reply = caller.stream(context.prompt(path), on_text)
    except CallError as error:
        raise ModelCallError(
            f"The model gave no answer: {error}. Try again, or with higher limits."
        ) from error

    if not reply.whole:
        notes.append("The answer was cut off. Allow it more tokens, or ask again.")
    cited = read_citations(reply.text, ids, notes)
    answered = not (_ABSTAINS.match(reply.text) or (_ABSTAINS.search(reply.text) and not cited))
    if answered and not cited and hits:
        notes.append("The model cited none of the evidence, so the answer has no citations.")
    pictured = (
        id_ for id_ in cited if documents[id_].pictures and asks_for_picture(result.question)
    )
    return Answer(
        result.question,
        hits,
        paths,
        reply.text,
        cited,
        quotation=False,
        answered=answered,
        picture=next(pictured, None),
        pattern=result.pattern,
        facts=result.facts,
        unknown_names=result.unknown_names,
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
    guided = caller.stream(context.prompt(path), lambda _: None)
    try:
        plain = caller.stream(context.prompt(None), lambda _: None)
    except CallError as error:
        context.notes.append(f"There was no answer without the path to compare with ({error}).")
        return guided
    if guided.text == plain.text:
        return guided
    choice = caller.one(
        Task(selection_prompt(context.question, guided.text, plain.text), read_choice)
    )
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


def read_citations(text: str, ids: Sequence[str], notes: list[str]) -> tuple[str, ...]:
    numbers = [
        number
        for inside in CITATION.findall(text)
        for first, last in _NUMBERS.findall(inside)
        for number in range(int(first), int(last or first) + 1)
    ]
    for number in numbers:
        if not 0 < number <= len(ids):
            notes.append(f"The answer cites [{number}], which is not among the evidence.")
    return tuple(dict.fromkeys(ids[number - 1] for number in numbers if 0 < number <= len(ids)))
