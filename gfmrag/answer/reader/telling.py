"""Show a chosen candidate: its quotation in context, and the path that ends there."""

from dataclasses import replace

from gfmrag.answer.reader.candidates import exit_name
from gfmrag.answer.reader.chains import Hop
from gfmrag.answer.reader.choice import Choice
from gfmrag.answer.reader.passages import Passages
from gfmrag.answer.reader.statements import MAX_QUOTATION, Statement, heading, spanning
from gfmrag.graph.dual import Mark
from gfmrag.records import Chain, Document, Quotation, Step, Table
from gfmrag.retrieve.paths.endpoint import answering_mention
from gfmrag.retrieve.paths.step_writer import differ, opening
from gfmrag.text.discourse import LIST_ITEM, is_lead_in, leans_back
from gfmrag.text.names import without_qualifier
from gfmrag.text.sentences import group_sentences

_GAP = " — "


def quotation(choice: Choice) -> Quotation:
    passages, statement = choice.passages, _quoted(choice)
    document = passages.documents[passages.owner(statement.spans.start)]
    title, context = heading(document), statement.context
    if statement.column is None and title and context.startswith(without_qualifier(title)):
        context = context * (title != without_qualifier(title))  # the title says whom it is about
    parts = title * (title not in statement.text), context, _what_follows(statement, passages)
    return Quotation(statement.text, _GAP.join(filter(None, parts)), document.id)


def _subject_mention(choice: Choice) -> int | None:
    """If the answer is what the sentence is about, return the mention that leads there.

    So it is for "Which pier did Halvek build?" and "It was built by Halvek".
    """
    passages, statement, approach = (
        choice.passages,
        choice.candidate.statement,
        choice.candidate.approach,
    )
    if len(statement.spans) > 1 or statement.subject or statement.column is not None:
        return None
    entry = approach.entry if approach.hops else _start(approach.span, passages)[1]
    owner = passages.owner(approach.span)
    subject = passages.writer.subject(owner)
    is_about_it = statement.text.startswith(subject) or leans_back(statement.text)
    if entry is None or not is_about_it or passages.asked.wants & {"date", "number"}:
        return None
    return entry if differ(passages.writer.name(owner, entry), subject) else None


def _quoted(choice: Choice) -> Statement:
    """Where a pronoun's referent is the very answer, quote from the sentence that names it."""
    passages, statement = choice.passages, choice.candidate.statement
    if statement.antecedent is None or _subject_mention(choice) is None:
        return statement
    whole = spanning(statement, range(statement.antecedent, statement.spans.stop), passages)
    return replace(whole, context="") if len(whole.text) <= MAX_QUOTATION else statement


def _what_follows(statement: Statement, passages: Passages) -> str:
    """Return what a lead-in brings, where that is a table or lies in the next document."""
    last = statement.spans[-1]
    document = passages.documents[passages.owner(last)]
    is_last = not document.prose[passages.offsets(last)[1] :].strip()
    if not (is_last and is_lead_in(passages.text(statement.spans.start))):
        return ""
    number = passages.view.number(document.next)
    following = document if document.tables or number is None else passages.fetch(number)
    text = _in_words(following, with_prose=following is not document)
    if not text or (len(statement.spans) > 1 and not LIST_ITEM.match(text)):
        return ""
    ((start, end), *rest) = group_sentences(text, MAX_QUOTATION)
    return f"followed by: {text[start:end]}{' …' * bool(rest)}"


def _in_words(document: Document, with_prose: bool) -> str:
    def rows(table: Table) -> list[str]:
        return [f"{table.in_words(row)}." for row in table.rows]

    lines = (line for table in document.tables for line in rows(table))
    return "\n".join([document.prose * with_prose, *lines]).strip()


def path(choice: Choice) -> Chain:
    """Each hop is one step, and so is the statement itself."""
    passages, approach = choice.passages, choice.candidate.approach
    steps: list[Step] = []
    for hop in approach.hops:
        steps.append(_hop(hop, steps[-1].to if steps else None, passages))
    return Chain(choice.confidence, (*steps, _last(choice, steps[-1].to if steps else None)))


def _start(span: int, passages: Passages) -> tuple[str, int | None]:
    """Return where a path begins: at a name of the question in this span, or at its subject."""
    owner, evidence = passages.owner(span), passages.evidence
    asked = [
        mention
        for mention in passages.mentions(span)
        if evidence.said[mention] and evidence.mentions["marks"][mention] & (Mark.NAME | Mark.CELL)
    ]
    if not asked or (passages.subject_asked[owner].any() and not passages.is_row[span]):
        return passages.writer.subject(owner), None
    entry = max(asked, key=evidence.said.__getitem__)
    return passages.writer.name(owner, entry), entry


def _hop(hop: Hop, head: str | None, passages: Passages) -> Step:
    writer, owner, tail = passages.writer, passages.owner(hop.span), exit_name(hop, passages)
    head, entry = (head, hop.entry) if head else _start(hop.span, passages)
    if hop.exit is not None:
        return writer.step(owner, head, hop.exit, tail, after=entry)
    if entry is not None:
        return writer.step(owner, head, entry, tail, reverse=True)
    said = writer.excerpt(owner, tail, hop.span)
    return replace(said, from_=said.to, to=tail, reverse=True)


def _last(choice: Choice, reached: str | None) -> Step:
    passages, statement = choice.passages, choice.candidate.statement
    approach, writer, span = choice.candidate.approach, passages.writer, statement.spans.start
    owner, subject = passages.owner(span), writer.subject(passages.owner(span))
    head, entry = (reached, approach.entry) if reached else _start(span, passages)
    if statement.look:
        return writer.likeness(owner, reached, statement.look)
    whole = writer.excerpt(owner, head, span)
    if statement.column is not None:
        start = head if reached or entry is not None else statement.subject or subject
        return replace(whole, from_=start, relation=statement.column or "lists", to=statement.text)
    whole = replace(whole, quote=statement.text, to=opening(statement.text))
    if statement.subject and not reached:
        return replace(whole, from_=statement.subject)
    if (mention := _subject_mention(choice)) is not None:
        return replace(
            writer.step(owner, head, mention, subject, reverse=True), quote=_quoted(choice).text
        )
    marked = statement.text[choice.span.start : choice.span.end] if choice.span else ""
    if marked and not reached and not differ(marked, subject):
        named = (_start(each, passages) for each in statement.spans[1:])
        for name, at in ((n, at) for n, at in named if at is not None and differ(n, subject)):
            return replace(writer.step(owner, name, at, subject, reverse=True), quote=whole.quote)
    if len(statement.spans) == 1:
        passed, graph = {hop.entity for hop in approach.hops}, passages.view.graph
        answer = answering_mention(passages.evidence, span, passed, passages.asked.parsed, graph)
        if answer is not None:
            return writer.step(owner, head, answer, writer.name(owner, answer), after=entry)
    return replace(whole, relation="is mentioned in") if entry is not None else whole
