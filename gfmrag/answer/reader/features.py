"""Describe each candidate by numbers that name no word, so that they hold for any corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from gfmrag.answer.reader.asked import WANTS
from gfmrag.answer.reader.candidates import Candidate
from gfmrag.answer.reader.head import MODEL_SCORE, SHORT_AND_NAMED
from gfmrag.answer.reader.passages import Passages, strength
from gfmrag.graph.dual import Mark
from gfmrag.graph.ragged import Array
from gfmrag.records import Chain
from gfmrag.retrieve.evidence import KIN
from gfmrag.text.discourse import FIRST_PERSON, LIST_ITEM, SECOND_PERSON

Features = dict[str, Array]
Column = tuple[str, Array | Sequence[float] | float | np.bool]

_FOR_ANY_LANGUAGE = (
    *(
        "covers: own words",
        "covers: in all",
        "covers: below best",
        "covers: with",
        "covers: phrases",
    ),
    *("covers: beyond hops", "covers: hops beyond", "covers: singles", "question: absent"),
    *("entities", "hit", "hops", "path", "cell", "sentence: length", "sentence: opens"),
)
_LOGITS = 10.0
_FAINT = 0.3
_HEADING_CHARACTERS = 60
DATE = regex.compile(
    r"\b(?:1\d{3}|20\d\d|\d\d?:\d\d|\d+ ?[ap]m|January|February|March|April|May|June|July|August"
    r"|September|October|November|December|(?i:\w+day|tomorrow|ago|century|noon|midnight"
    r"|(?:last|next|this) (?:week|month|year|night|spring|summer|autumn|winter)\w*))\b"
)
NUMBER = regex.compile(
    r"(?<![\w.,-])(?!(?:1\d{3}|20\d\d)\b)\d[\d,.]*|\b(?:(?<!-)one(?!-)|two|three|four|five|six"
    r"|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty|seventy"
    r"|eighty|ninety|hundred|thousand|million|billion|dozen|half|once|twice)\b",
    regex.IGNORECASE,
)
_PLACE = regex.compile(r"\b(?:in|at|on|near|from|to|of) (?:the )?(?:[\p{Ll}]+ of )?(\p{Lu}\w+)")
_DESCRIPTION = regex.compile(
    r"\b(?:the|a|an|our) (?:[\p{Ll}-]+ ){1,2}(?:that|which|who|whose|where|with|\w+(?:ed|t|n) by"
    r"|of (?=(?:the )?\p{Lu}))|\w['’]s \p{Ll}"
)
_ENDS = regex.compile(r"""[.!?。！？:]["'”’)\]*]*$""")


@dataclass(frozen=True, slots=True)
class Retrieved:
    """What the search made of the documents, by owner.

    `chances` are the compact scorer's, and zeros for any other. `logits` are the model's.
    """

    scores: Array
    chances: Array
    logits: Array
    paths: Sequence[Chain]
    unknown_names: int


def word_features(
    candidates: Sequence[Candidate], passages: Passages, found: Retrieved
) -> Features:
    """Return the features that the shortlist is drawn up by, each of shape (candidates,)."""
    ends = [(c.approach.span, c.approach.first_span) for c in candidates]
    owners, firsts = passages.evidence.span_owner[np.array(ends).T]
    columns = (
        *_question(passages, found),
        *_coverage(candidates, passages, owners),
        *_names(candidates, passages, owners),
        *_form(candidates, passages, owners),
        *_cells(candidates, passages),
        *_times(passages, owners),
        *_ranks(candidates, passages, owners, firsts, found),
    )
    return {name: np.broadcast_to(np.asarray(own, "f4"), len(owners)) for name, own in columns}


def is_for_any_language(feature: str) -> bool:
    """Tell the features that rest on no English word list, and on no telling of names by case."""
    return feature.startswith(_FOR_ANY_LANGUAGE)


def with_model(features: Features, logits: Array) -> Features:
    """Add the model's logits for the candidates themselves."""
    best_alone = logits[features["hops: any"] == 0].max(initial=-_LOGITS)
    return features | {
        MODEL_SCORE: logits / _LOGITS,
        "model: statement below best": (logits - logits.max()) / _LOGITS,
        "model: statement above best alone": (logits - best_alone) / _LOGITS,
        "model: statement is sure": (logits / _LOGITS).clip(0.3),
        "model: statement above passage": logits / _LOGITS - features["model: passage"],
    }


def _question(passages: Passages, found: Retrieved) -> Iterator[Column]:
    asked = passages.asked
    absent = asked.weights * (asked.parsed.terms < 0) * ~passages.seen[[*passages.colours]].any(0)
    yield "question: terms", np.log1p(np.count_nonzero(asked.weights))
    yield "question: relation terms", np.log1p(asked.is_relation.sum())
    yield "question: has names", asked.is_name.any()
    yield SHORT_AND_NAMED, asked.is_name.any() and asked.is_relation.sum() <= 2
    yield "question: absent from index", absent.sum()
    yield "question: name absent from index", absent[asked.is_name].any() or found.unknown_names > 0
    yield "question: yes or no", asked.parsed.intent.yes_or_no
    yield "question: counts", asked.counts
    yield "question: descriptions", min(len(_DESCRIPTION.findall(asked.parsed.text)), 3)
    for name in WANTS:
        yield f"question: wants {name}", name in asked.wants


def _coverage(
    candidates: Sequence[Candidate], passages: Passages, owners: Array
) -> Iterator[Column]:
    """How much of the question is accounted for, and by which part of the candidate."""
    asked, weights = passages.asked, passages.asked.weights
    exact = np.array([each.statement.own for each in candidates])
    own, hops = strength(exact), np.array([each.approach.covered for each in candidates])
    frame = strength(np.array([each.statement.frame for each in candidates]))
    near = strength(np.array([each.statement.near for each in candidates]))
    stated = np.maximum(own, frame)
    whole = np.maximum(stated, hops)
    around = np.maximum(whole, near)
    widest = np.maximum(around, strength(passages.anywhere)[owners])

    def share(matched: Array, terms: Array, otherwise: float = 1.0) -> Array:
        total = float((weights * terms).sum())
        return matched @ (weights * terms) / total if total else np.full(len(matched), otherwise)

    yield "covers: own words", own @ weights
    yield "covers: own words exactly", (exact >= KIN) @ weights
    yield "covers: in all", whole @ weights
    yield "covers: below best", whole @ weights - (whole @ weights).max()
    yield "covers: with words before", around @ weights
    yield "covers: with document", widest @ weights
    yield "covers: beyond hops", (stated - hops).clip(0) @ weights
    yield "covers: hops beyond it", (hops - stated).clip(0) @ weights
    yield "covers: own beyond rest", (own - np.maximum(frame, hops)).clip(0) @ weights
    yield "covers: terms missed", np.log1p((1 - around) @ (weights > 0))
    yield "covers: missed but in index", (1 - around) @ (weights * (asked.parsed.terms >= 0))
    yield "covers: left after hops", hops.any(1) * ((1 - hops) @ weights)
    yield "covers: nothing left after hops", (hops > 0.99) @ weights > 0.999
    yield "covers: relations", share(whole, asked.is_relation)
    yield "covers: relations by own words", share(own, asked.is_relation)
    yield "covers: relations with words before", share(around, asked.is_relation)
    yield "covers: no relation", share(around, asked.is_relation) < _FAINT
    yield "covers: weakest relation", np.where(asked.is_relation, around, 1).min(1, initial=1)
    yield (
        "covers: relations in other documents",
        share((strength(passages.anywhere).max(0) - widest).clip(0), asked.is_relation, 0),
    )
    for name, terms in ("focus", asked.focus), ("tail", asked.tail):
        yield f"covers: {name} by own words", share(own, terms)
        yield f"covers: {name} by hops alone", share((hops - own).clip(0), terms, 0)
    for name, terms in ("names", asked.is_name), ("numbers", asked.is_number):
        yield f"covers: {name}", share(whole > 0.99, terms)
        yield f"covers: {name} with words before", share(around > 0.99, terms)
        yield f"covers: {name} with document", share(widest > 0.99, terms)
    yield "covers: names by hops alone", share(hops > np.maximum(stated, 0.99), asked.is_name, 0)
    for name, terms in (
        ("extreme", asked.extremes | asked.neighbours),
        ("aggregate", asked.aggregates),
    ):
        yield f"unstated {name}", (terms & (exact < KIN) & (np.maximum(frame, hops) < 1)).any(1)
    spans = [each.statement.spans for each in candidates]
    yield "covers: phrases", [passages.evidence.phrases[u.start : u.stop].max() for u in spans]
    yield "covers: singles out", [passages.evidence.singles[u.start : u.stop].max() for u in spans]


def _names(candidates: Sequence[Candidate], passages: Passages, owners: Array) -> Iterator[Column]:
    """Whether it is about the very things that the question names, and not their like."""
    asked = passages.asked
    shares = np.array([name.share for name in asked.names]) + 1e-6
    named = passages.mentioned | passages.subject_asked[passages.evidence.span_owner]
    chains = [[*c.statement.spans, *(hop.span for hop in c.approach.hops)] for c in candidates]
    held = np.array([named[spans].any(0) for spans in chains])
    yield "entities: held", held @ shares / shares.sum() if len(shares) else 1.0
    is_elsewhere = passages.subject_asked.any(0) & ~held
    yield "entities: one with its own document is missing", is_elsewhere.any(1)
    yield "entities: about one", passages.subject_asked[owners].any(1)
    yield (
        "entities: another is about one",
        passages.subject_asked.any() & ~passages.subject_asked[owners].any(1),
    )

    speakers = [s.subject if s.column is None else "" for s in (c.statement for c in candidates)]
    is_asked = np.array(
        [((passages.matches(name) >= 1) & asked.is_name).any() for name in speakers]
    )
    is_turn = np.array([bool(name) for name in speakers])
    first, second = (
        np.array([len(person.findall(each.statement.text)) for each in candidates])
        for person in (FIRST_PERSON, SECOND_PERSON)
    )
    is_other = is_turn & ~is_asked & is_asked.any()
    yield "turn", is_turn
    yield "turn: speaker is asked about", is_asked
    yield "turn: another speaker is asked about", is_other
    yield "turn: about the speaker", is_turn * (first - second) / np.maximum(first + second, 1)


def _form(candidates: Sequence[Candidate], passages: Passages, owners: Array) -> Iterator[Column]:
    """What it is, and whether it offers the kind of value that is asked for."""
    asked, evidence = passages.asked, passages.evidence
    texts = [each.statement.text for each in candidates]
    is_prose = np.array([each.statement.column is None for each in candidates])
    is_name = evidence.mentions["marks"] & (Mark.NAME | Mark.VALUE | Mark.DOUBTFUL | Mark.NESTED)
    fresh = (is_name == Mark.NAME) & (evidence.said == 0)
    fresh &= evidence.mentions["end"] > evidence.mentions["start"]

    def offers(pattern: "regex.Pattern[str]") -> Array:
        found = {text: pattern.findall(text) for text in set(texts)}
        return np.array([any(v not in asked.parsed.text for v in found[text]) for text in texts])

    names, fits = np.zeros((2, len(texts)))
    for at, each in enumerate(candidates):
        if each.statement.column is not None:
            names[at] = texts[at][:1].isupper()
            continue
        own = slice(
            *passages.mention_starts[[each.statement.spans.start, each.statement.spans.stop]]
        )
        passed = [hop.entity for hop in each.approach.hops]
        new = (
            fresh[own] & [e not in passed for e in evidence.mentions["entity"][own].tolist()]
            if own.stop > own.start
            else fresh[own]
        )
        names[at], fits[at] = new.any(), evidence.fit[own][new].max(initial=0)
    offered = {"date": offers(DATE), "number": offers(NUMBER), "person": names > 0}
    offered["place"] = np.where(is_prose, offers(_PLACE), names > 0)
    wanted = [own for name, own in offered.items() if name in asked.wants]
    yield "offers: what is wanted", np.any(wanted, 0)
    yield "offers: not what is wanted", bool(wanted) & ~np.any(wanted, 0)
    # A sentence with no name in it still offers its subject, unless the question gave that.
    is_reached = np.array([bool(c.approach.hops) and c.approach.entry is None for c in candidates])
    is_given = passages.subject_asked[owners].any(1) | is_reached
    yield "offers: no one, for who", ("person" in asked.wants) & ~offered["person"] & is_given
    yield "offers: date", offered["date"]
    yield "offers: number", offered["number"]
    yield "offers: name", names
    yield "offers: name by the relation asked", fits

    is_picture = np.array([document.kind == "image" for document in passages.documents])[owners]
    places = [c.statement.spans.start for c in candidates] - evidence.span_starts[owners]
    yield "picture", is_picture
    yield "picture: looks are asked", (2 * is_picture - 1) * max(asked.parsed.intent.looks[0], 0)
    yield "sentence: length", is_prose * np.log([max(len(text), 30) / 100 for text in texts])
    yield "sentence: opens document", is_prose & (places == 1)
    yield "sentence: is a question", [text.endswith("?") for text in texts]
    yield "sentence: is a heading", [_is_heading(each, passages) for each in candidates]
    yield "sentence: leans back", is_prose & [bool(each.statement.context) for each in candidates]


def _is_heading(candidate: Candidate, passages: Passages) -> bool:
    """Notes, list items and captions lack a full stop too, so that alone does not tell."""
    statement, span = candidate.statement, candidate.statement.spans.start
    document, (start, end) = passages.documents[passages.owner(span)], passages.offsets(span)
    if statement.column is not None or statement.subject or document.depiction(start):
        return False
    is_bare = not (_ENDS.search(statement.text) or LIST_ITEM.match(statement.text))
    return is_bare and len(statement.text) < _HEADING_CHARACTERS and end < len(document.text)


def _cells(candidates: Sequence[Candidate], passages: Passages) -> Iterator[Column]:
    asked, evidence = passages.asked, passages.evidence
    rows = np.zeros((5, len(candidates)))
    exact = (passages.own >= KIN) & passages.is_row[:, None] & (asked.weights > 0)
    for at, each in enumerate(candidates):
        if (column := each.statement.column) is None:
            continue
        label, span, entry = (
            strength(passages.matches(column)),
            each.approach.span,
            each.approach.entry,
        )
        is_entry = entry is not None and passages.name_is(entry, each.statement.text)
        rivals = exact[:, exact[span]].all(1) & (evidence.span_owner == passages.owner(span))
        rows[:, at] = (
            1,
            label @ asked.weights,
            (label * asked.focus).max(initial=0),
            is_entry or asked.repeats(each.statement.text),
            0 if entry is not None else np.log(max((rivals & passages.is_row).sum(), 1)),
        )
    names = ("", ": column is asked", ": column is the focus", ": is given", ": rows as fitting")
    yield from ((f"cell{name}", own) for name, own in zip(names, rows, strict=True))


def _times(passages: Passages, owners: Array) -> Iterator[Column]:
    """Whether its document is of the time that is asked about."""
    time, days = passages.asked.parsed.time, passages.places["day"]
    replaced = np.append(passages.view.graph.tree.replaced, False)[passages.places["file"]]
    cover = strength(passages.anywhere) @ passages.asked.weights
    rivals = (days > 0) * (days[:, None] > 0) * cover / max(cover.max(), 1e-9)
    newer, older = ((rivals * m).max(1) for m in (days > days[:, None], days < days[:, None]))
    yield "time: in the period", time.closeness(days)[owners]
    yield "time: replaced", replaced[owners] * (1 - 2 * time.earlier)
    yield "time: a newer rival", newer[owners]
    yield "time: a rival of the time asked", (time.latest * newer + time.earlier * older)[owners]
    yield "time: a rival of another time", (time.latest * older + time.earlier * newer)[owners]


def _ranks(
    candidates: Sequence[Candidate],
    passages: Passages,
    owners: Array,
    firsts: Array,
    found: Retrieved,
) -> Iterator[Column]:
    approaches = [each.approach for each in candidates]
    hops = np.array([len(each.hops) for each in approaches])
    last = [path.steps[-1] for path in found.paths[:1]]
    ids = [document.id for document in passages.documents]
    yield "hit: rank", 1 / (1 + owners)
    yield "hit: rank of first hop", 1 / (1 + firsts)
    yield "hit: score", found.scores[owners] / max(found.scores.max(), 1e-9)
    yield "hit: has chances", found.chances.any()
    yield "hit: chance", found.chances[owners]
    yield "hit: chance of first hop", found.chances[firsts]
    for name, at in ("passage", owners), ("first passage", firsts):
        yield f"model: {name}", found.logits[at] / _LOGITS
        yield f"model: {name} below best", (found.logits[at] - found.logits.max()) / _LOGITS
    yield "path: ends in document", [any(s.document == ids[o] for s in last) for o in owners]
    yield (
        "path: ends here",
        [
            any(s.quote == passages.text(span) for s in last for span in each.statement.spans)
            for each in candidates
        ],
    )
    yield "hops: any", hops > 0
    yield "hops: several", hops > 1
    yield "hops: on path", [each.on_path for each in approaches]
    yield "hops: relations fit", (hops > 0) * np.array([each.fit for each in approaches])
    yield "hops: by part of a name", [each.is_partial for each in approaches]
    yield "hops: reach its subject", (hops > 0) & [each.entry is None for each in approaches]
