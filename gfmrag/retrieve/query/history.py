"""Make a follow-up stand alone, by adding the subject of the earlier turns. For English."""

from collections.abc import Mapping, Sequence

import regex

from gfmrag.errors import UsageError
from gfmrag.settings import MAX_QUESTION_CHARACTERS
from gfmrag.text.names import capitalised_runs
from gfmrag.text.words import split_words, terms_of

History = Sequence[Mapping[str, str]]
"""Earlier turns, oldest first, each with a `role` and its `content`."""

_VERB = r"(?:is|are|was|were|do|does|did|has|have|will|would|can|could|should)(?:n['’]t)?"
_AT_HAND = (
    "days|year|quarter|month|week|morning|who|project|repo|repository|codebase|folder|office"
    "|building|company|firm|team|organi[sz]ation"
)
"""After "this", these mean the asker's own surroundings."""
_PRONOUN = regex.compile(
    r"\b(?:[Ii]ts?|[Tt]he(?:y|m|ir)|[Hh](?:e|im|is|er)|[Ss]he)\b"  # but not IT
    rf"|(?i:\b(?:this|these|those)\b(?! (?:{_AT_HAND})\b)"
    rf"|(?<=^|[.?!] |\b(?:{_VERB}|about|for|of|to|in|with|['’]s) )that\b"
    r"|(?<=\bthe (?:\w+ )?|\banother )ones?\b(?![- ]\w+ [^?]*\?)"
    r"|\b(?:that|then|(?<!which )ones?)(?=\s*(?:[?.!]|$))"
    rf"|(?<!^|\b(?:{_VERB}|hi|hello) )\bthere\b(?!['’]| (?:{_VERB}|be|seems?|must|may)\b))"
)
_EMPTY_IT = regex.compile(
    r"(?i)\b(?:(?:is|was) it|it(?:['’]s| is| was| be)) (?:not )?"
    r"(?:possible|true|safe|ok|okay|legal|necessary|better|best|normal|worth|a good idea)"
    r"(?= (?:to|that|if|\w+ing) )|\bit (?:takes?|costs?|makes? sense)(?= (?:in order )?to \w)"
    r"|\btime is it\b|\b(?:is|was) it(?: \w+){0,2} that(?= \w+ \w)"
)
"""An "it" that stands for nothing, as in "Is it possible to pay by card?"."""
_PERSON = regex.compile(r"(?i)\b(?:he|him|his|she|her)\b")
_POSSESSIVES = ("its", "their", "his")
_CLAUSE_END = regex.compile(r"(?i)[,;:?!]|\. |\b(?:and|but|if|when|because|before|after)\b")
_ELLIPSIS = regex.compile(r"(?i)\W*(?:and|but|or|what about|how about|same for)\b")
_WHOLE_QUESTION = regex.compile(rf"(?i)\W*\w+,? (?:wh\w+|how|{_VERB})\b(?! about)")
_NEW_SUBJECT = regex.compile(
    r"(?i)\b(?:by the way|btw|unrelated|(?:new|another|different) (?:topic|subject|question))\b"
)
_DEFINITION = regex.compile(r"(?i)\W*what(?:['’]s| is| are) (?!the |my |our )")
_TOKEN = regex.compile(r"\w+(?:[-./:'’@]\w+)*(?:\+\+|#)?")
"""A word or an identifier as it was typed, such as max_retries, v3.2 or AB-1200-Y."""
_CONTRACTION = regex.compile(r"(?i)\b\w+n['’]t\b|(?<=\w)['’](?:m|re|ve|ll|d)\b")
_FILLER = terms_of(
    "I me my we our you your can could should may might must need want know tell please about "
    "any some get many much more mean like thanks ok okay yes so just way hi hello sure sorry "
    "think heard great other else"
)
_ASPECTS = terms_of(
    "price cost fee pay free trial long take start step requirement prerequisite eligible qualify "
    "apply deadline limit maximum minimum benefit advantage disadvantage pros cons risk example "
    "option alternative difference exception feature detail install configure set up work"
)
"""What can be asked of any subject. A question with no other term has no subject of its own."""
_SELF_CONTAINED = 6
"""A question with more terms than this says enough by itself."""
_MOST_REPEATED = 2
_MOST_WORDS, _MOST_TURNS, _TURN_CHARACTERS = 6, 8, 1_000


def in_context(question: str, history: History | None) -> tuple[str, tuple[str, ...]]:
    """Return what to search for, and a note if that is more than the question."""
    turns = _checked(history or ())
    if not (turns and question.strip() and (words := _subject(question, turns))):
        return question, ()
    whole = f"{question.rstrip()} ({words})"[:MAX_QUESTION_CHARACTERS]
    return whole, (f'Read as a follow-up about "{words}".',)


def _checked(history: History) -> list[tuple[str, str]]:
    turns = list(history) if isinstance(history, Sequence) else [history]
    for turn in turns:
        if not isinstance(turn, Mapping) or not all(
            isinstance(turn.get(key), str) for key in ("role", "content")
        ):
            raise UsageError('The history must be a list of turns, each with "role" and "content".')
    said = [(turn["role"].lower(), turn["content"][:_TURN_CHARACTERS]) for turn in turns]
    spoken = [
        ("user" if role == "human" else role, text) for role, text in said if role != "system"
    ]
    return spoken[-_MOST_TURNS:]


def _subject(question: str, turns: Sequence[tuple[str, str]]) -> str:
    """Return the earlier words that a question needs, or "" if it stands alone."""
    asked = [text for role, text in turns if role == "user"]
    own, names = _terms(question), _names(question)
    if not asked or len(own) > _SELF_CONTAINED or _NEW_SUBJECT.search(question):
        return ""
    reply = turns[-1][1] if turns[-1][0] != "user" else ""
    if _refers_back(question):
        is_of_person = _PERSON.search(question) and not names
        return (is_of_person and _person(asked[-1], reply)) or _topic(asked, own)
    if _ELLIPSIS.match(question) and not _WHOLE_QUESTION.match(question):
        if names:  # the same question, of something else
            return _content(asked[-1], own | terms_of(" ".join(_names(asked[-1]))))
        if regex.search(r"\d", question):  # or for another value
            return _content(regex.sub(r"(?<!\S)\P{L}*\d\S*", " ", asked[-1]), own)
    return _topic(asked, own) if _lacks_subject(question, f"{asked[-1]} {reply}") else ""


def _refers_back(text: str) -> bool:
    """Tell whether its first pronoun has nothing to stand for in the text itself."""
    text = _EMPTY_IT.sub(" ", text.lower() if text.isupper() else text)
    if not (pronoun := _PRONOUN.search(text)):
        return False
    clauses = _CLAUSE_END.split(text[: pronoun.start()])
    # "Does Acme own it?" means something else than Acme, but "Did Acme sell its mill?" does not.
    earlier = clauses if pronoun[0] in _POSSESSIVES else clauses[:-1]
    return not any(_names(each) or len(_terms(each) - _ASPECTS) > 1 for each in earlier)


def _lacks_subject(text: str, exchange: str = "") -> bool:
    """As "What does a trial cost?" and "And on Sundays?" do, or a word or two from `exchange`."""
    own = _terms(text) - _ASPECTS
    is_bare = len(own) <= _MOST_REPEATED and own <= terms_of(exchange)
    continues = _ELLIPSIS.match(text) or (is_bare and not _DEFINITION.match(text))
    return bool(continues) and not _names(text)


def _person(question: str, reply: str) -> str:
    """Return the name that answered "Who founded it?". "Who is Ana Roe?" has its own."""
    if not regex.search(r"\b[Ww]ho\b(?!(?: is| was|['’]s) \p{Lu})", question):
        return ""
    return next((name for name in _names(reply) if not terms_of(name) <= terms_of(question)), "")


def _topic(asked: Sequence[str], own: frozenset[int]) -> str:
    """Take the names, or else the words, of the last question that is no follow-up itself."""
    since: list[str] = []
    for text in reversed(asked):
        if len(_terms(text)) <= _SELF_CONTAINED and (_refers_back(text) or _lacks_subject(text)):
            since = since or _names(text)
            continue
        since = [*(_names(text) or [_content(text, own)]), *since]
        break
    return ", ".join(each for each in dict.fromkeys(since) if not terms_of(each) <= own)


def _terms(text: str) -> frozenset[int]:
    return terms_of(_CONTRACTION.sub("", text)) - _FILLER


def _names(text: str) -> list[str]:
    """Return names with the whole of any code in them. A sentence's first word alone is none."""
    words, tokens = split_words(text), list(_TOKEN.finditer(text))
    names = []
    for first, stop in capitalised_runs(text, words):
        start, end = words[first].start, words[stop - 1].end
        if held := [token for token in tokens if token.start() < end and start < token.end()]:
            name = regex.sub(r"['’]s$", "", text[held[0].start() : held[-1].end()])
            opens = text[: held[0].start()].rstrip()[-1:] in ("", ".", "?", "!")
            if _terms(name) and not (opens and name[1:].islower()):
                names.append(name)
    return list(dict.fromkeys(names))


def _content(text: str, known: frozenset[int]) -> str:
    """Return its last few words that add something, as they were typed."""
    return " ".join([each for each in _TOKEN.findall(text) if _terms(each) - known][-_MOST_WORDS:])
