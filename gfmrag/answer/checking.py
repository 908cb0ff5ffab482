"""Check each sentence of a model's answer against what it cites."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import regex

from gfmrag.answer.citations import CITATION, read_citations
from gfmrag.answer.figures import SPELT, unknown_figures
from gfmrag.models.cross_encoder import PairScorer
from gfmrag.records import Claim, Document
from gfmrag.text.sentences import split_sentences
from gfmrag.text.words import ROOT_SHIFT, split_words, terms_of

LEAST_SCORE = 0.0
"""The reader's logit below which a passage is taken to be about something else."""

_STATEMENT_TERMS = 4
_SCORED_PASSAGES = 3
_LATE_CITATIONS = regex.compile(rf"([.!?。])((?: *{CITATION.pattern})+)\.?")
_LIST_MARK = regex.compile(r"^(?:[-*•]|\d+[.)])\s+")
_FRAME = terms_of("yes answer evidence according based document documents source I")
"""Words with which a model presents an answer, and which no document need have."""
_COURTESY = _FRAME | terms_of(
    "sorry I'm am afraid apologize unfortunately however although though while provided given"
)
_ABSTENTION = regex.compile(
    r"""(?ix)(?:(?P<conceding>\b(?:although|though|while))\ )?(?:\bthe\ (?:\w+\ )?)?
    \bevidence\ (?:\w+\ )?(?:does\ not|doesn['’]t|is\ not|is\ insufficient)
    .*?(?=[.!?](?:\s|$)|[;:)—\n]|$|,?\ (?:but|though|although|however|yet)\b
    |,\ (?(conceding)|(?:so|only|it|and\ (?:the|it))\b))"""
)
"""A clause that says what the evidence lacks."""
_REFUSAL = regex.compile(r"(?i)not (?:answer|enough|sufficient)|n['’]t answer|insufficient")


def is_answer(reply: str, question: str) -> bool:
    """Tell a reply that declines from one that answers, and also says what the evidence lacks."""
    if not (clauses := list(_ABSTENTION.finditer(reply))):
        return True
    if not (stated := _stated(rest := _ABSTENTION.sub("", reply))):
        return False
    answers_first = bool(_stated(reply[: clauses[0].start()]))
    if answers_first and CITATION.search(rest):
        return True
    asked, lacking = terms_of(question), " ".join(clause[0] for clause in clauses)
    lead = len(asked & stated) - len(asked & terms_of(lacking))
    return not _REFUSAL.search(lacking) and (lead >= 0 if answers_first else lead > 0)


def _stated(text: str) -> frozenset[int]:
    return terms_of(CITATION.sub("", text)) - _COURTESY


@dataclass(frozen=True, slots=True)
class Checker:
    """Document n of `documents` is cited as [n + 1].

    Attributes:
        pictured: the ids of those whose pictures the model saw.
        has_picture: whether the question came with one.
        reader: without it, only numbers and names are checked.
        has_sound: whether the model heard a sound that came with the question.
    """

    question: str
    documents: Sequence[Document]
    pictured: Collection[str]
    has_picture: bool
    reader: PairScorer | None
    has_sound: bool = False

    def claims(self, answer: str) -> tuple[Claim, ...]:
        """A sentence with no citation takes its line's next, or else may rest on any evidence.

        What a sentence says the evidence lacks is not checked, but the rest of it is.
        """
        ids, claims = [document.id for document in self.documents], []
        abstains = bool(_ABSTENTION.search(answer))
        for line in answer.splitlines():
            sentences = list(_sentences(line))
            cited = [read_citations(sentence, ids, []) for sentence in sentences]
            for at, sentence in enumerate(sentences):
                if not abstains or _stated(_ABSTENTION.sub("", _LIST_MARK.sub("", sentence))):
                    claims.append(self._claim(sentence, next(filter(None, cited[at:]), ())))
        return tuple(claims)

    def _claim(self, sentence: str, cited: tuple[str, ...]) -> Claim:
        sources = [each for each in self.documents if each.id in cited or not cited]
        has_pictures = self.has_picture or any(each.id in self.pictured for each in sources)
        if has_pictures and cited:
            return Claim(sentence, cited, None, "It rests on a picture.")
        said = CITATION.sub("", _ABSTENTION.sub("", _LIST_MARK.sub("", sentence)))
        said = " ".join(said.split())
        where = "what it cites" if cited else "the evidence"
        if missing := self._missing(said, sources):
            fault = f"Not in {where}: {', '.join(missing)}."
        elif said.endswith(":") or not (terms_of(said) - _FRAME):
            return Claim(sentence, cited, None, "It states nothing that can be looked up.")
        elif not self.reader:
            return Claim(sentence, cited, None, "Only its numbers and names were checked.")
        elif self.score(said, sources, self.reader) < LEAST_SCORE:
            fault = f"No passage of {where} seems to say this."
        else:
            return Claim(sentence, cited, True)
        if has_pictures:
            return Claim(sentence, cited, None, "It may rest on a picture.")
        if self.has_sound:
            return Claim(sentence, cited, None, "It may rest on the sound.")
        return Claim(sentence, cited, False, fault)

    def _missing(self, said: str, sources: Sequence[Document]) -> list[str]:
        """Return the numbers and names that are in neither the sources nor the question."""
        known = "\n".join([self.question, *(f"{each.content}\n{each.date}" for each in sources)])
        words = split_words(known)
        terms, own = {word.term for word in words} | _FRAME | {0}, split_words(said)
        # Any sentence starts with a capital, so that word is a name only beside another, or alone.
        first = 0 if len(own) == 1 or all(word.capital for word in own[:2]) else 1
        names = (w for w in own[first:] if w.capital and w.folded not in SPELT)
        return [
            *unknown_figures(said, known),
            *dict.fromkeys(said[w.start : w.end] for w in names if w.term not in terms),
        ]

    def score(self, said: str, sources: Sequence[Document], reader: PairScorer) -> float:
        """Return the reader's best logit, over the passages that share most words with a sentence.

        A few words say nothing alone, so they are read after the question, against the passages
        that have them. The best passages are also read together, for a sentence that joins them.
        """
        own = _roots(said) - {term >> ROOT_SHIFT for term in _FRAME}
        asked = _roots(self.question)
        is_bare = len(own) < _STATEMENT_TERMS
        roots = {passage: _roots(passage) for each in sources for passage in _passages(each)}
        ranked = sorted(roots, key=lambda p: (-len(own & roots[p]), -len(asked & roots[p]), len(p)))
        best = [passage for passage in ranked[:_SCORED_PASSAGES] if own & roots[passage]]
        queries = [said, f"{self.question} {said}"] if is_bare else [said]
        texts = [*best, "\n".join(best)] if len(best) > 1 else best
        scores = reader.score([(query, text) for query in queries for text in texts])
        return float(scores.max(initial=-float("inf")))


def _sentences(line: str) -> Iterator[str]:
    """A citation after a full stop belongs to the sentence before it."""
    # The stop moves to the end of the citations, and the offsets stay as they are.
    moved = _LATE_CITATIONS.sub(lambda found: "x" * (len(found[0]) - 1) + found[1], line)
    moved = _LIST_MARK.sub(lambda found: "x" * len(found[0]), moved)
    for start, end in split_sentences(moved):
        if split_words(CITATION.sub("", line[start:end])):
            yield line[start:end]


def _passages(document: Document) -> Iterator[str]:
    """Yield each row, and each sentence after the one before it, under the document's title."""
    prose = document.prose
    spans = list(split_sentences(prose))
    for at, (_, end) in enumerate(spans):
        yield f"{document.title}\n{prose[spans[max(at - 1, 0)][0] : end]}"
    for table in document.tables:
        yield from (f"{document.title}\n{table.in_words(row)}" for row in table.rows)


def _roots(text: str) -> set[int]:
    return {term >> ROOT_SHIFT for term in terms_of(text)}
