"""Tell an amount from a share or a change, in a question and in what would answer it."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from gfmrag.answer.reader.asked import Asked
from gfmrag.answer.reader.statements import Statement
from gfmrag.text.words import TENS, UNDER_TWENTY

_PERCENT = r"%|\bper ?cent(?:age)?\b|\bbasis points?\b|\bbps\b"
_MOVES = (
    r"(?:in|de)creas(?:e[ds]?|ing)|declin(?:e[ds]?|ing)|grow(?:th|s|n|ing)?|grew|r[io]se[ns]?"
    r"|f[ae]ll(?:en|s)?|drop(?:ped|s)?|chang(?:e[ds]?|ing)|improve(?:d|ment)?|reduc(?:ed?|tion)"
)
_SAYS_PERCENT = regex.compile(rf"(?i){_PERCENT}")
_SAYS_CHANGE = regex.compile(
    rf"(?i)\b(?:{_MOVES}|(?:go|gone|went) (?:up|down)|differ\w*|variance|vs|versus"
    r"|compar(?:ed?|ison)|more|less|fewer|higher|lower|impact|effect|yoy|delta)\b|[Δ∆]"
)
_CHANGE_LABEL = regex.compile(
    r"(?i)\b(?:growth|change|(?:in|de)crease|variance|yoy)\b(?! (?:fund|fee|request|order))|[Δ∆]"
)
_SAYS_SHARE = regex.compile(
    rf"(?i){_PERCENT}|(?<!per (?:\w+ )?)\bshare\b"
    r"|\b(?:rates?|ratios?|margins?|proportion|fraction|portion|part|yield|return)\b"
)
_AMOUNTS = (
    "revenues?|sales|turnover",
    r"income|profits?|earnings|loss(?:es)?|ebit\w*|eps",
    "expenses?|expenditures?|spend(?:ing)?|spent|capex",
    "assets",
    "debts?|liabilities|borrowings",
    "cash(?: flows?)?",
    "budget",
    "population|inhabitants|residents",
    "headcount|employees|staff",
)
"""Nouns for amounts. Those in one group may stand for each other."""
_RESTATED = regex.compile(r"(?i)\b(?:pro[- ]?forma|adjusted|(?<!GAAP (?:and|to) )non-GAAP)\b")
_VARIANT = regex.compile(
    rf"{_RESTATED.pattern}|\b(?:organic|core|underlying|deferred|unearned|accrued|prepaid)\b"
)
_PREPOSITION = r"(?:of|on|in|for|to|from|at|by|with|during|as)"
_OPENING = rf"(?:\bwhat(?:['’]s| is| are| was| were)|^) ?(?:(?!{_PREPOSITION} )\S+ ){{0,7}}?"
_ASKS_AMOUNT = regex.compile(
    rf"(?i)(?:{_OPENING}|\bhow much (?:\w+ ){{0,2}})"
    rf"(?P<noun>{'|'.join(_AMOUNTS)})"
    rf"(?= (?:{_PREPOSITION}|did|does|was|were|per|last|this|attributable|[\dQ]\w+)\b|\W*$)"
    r"|\bhow much (?:money )?(?:did|does|do) .*\b(?:spend|earn|make|invest|borrow|owe)\b"
)
_ASKS_PERCENT = regex.compile(
    r"(?i)\bwhat (?:(?:is|was) the )?(?:percent(?:age)?\b|%|(?:share|proportion) of\b)"
    r"|\bas a (?:percent|%|share)|\bin percent|\b(?:growth|tax|interest) rate(?= (?:in|for)\b|\W*$)"
)
_ASKS_CHANGE = regex.compile(
    rf"(?i)^(?:by )?(?:how much|what percent\w*) (?:did|has|have) .*\b(?:{_MOVES})\b"
    rf"|{_OPENING}(?:growth(?: rate)?|(?:in|de)crease|change)(?= (?:in|of|for|from)\b|\W*$)"
)
_ASKS_NO_FIGURE = regex.compile(r"(?i)\b(?:why|who|when|where|which|how(?! much| many))\b|^is\b")
_FIGURE = regex.compile(
    r"(?i)(?<![\w.,/^-])(?:(?P<money>\p{Sc}) ?)?"
    r"(?P<open>\((?=[\d.,]+\)))?(?P<digits>\d+(?:[.,]\d+)*)(?(open)\))"
    r"(?: ?(?P<percent>%|per ?cent(?:age points?)?\b|basis points?\b|bps\b)"
    r"|(?P<scale> (?:thousand|[mb]illion|trillion)\b|(?:k|m|bn)\b))?"
)
_HEDGE = r"(?:(?:about|approximately|nearly|over|some) )?"
_AFTER_CHANGE = regex.compile(
    rf"(?i)\b(?:(?:{_MOVES}|up|down)(?: by| of)?|(?:{_MOVES}) .{{0,60}}\bby) {_HEDGE}$"
)
_BEFORE_CHANGE = regex.compile(rf"(?i) (?:{_MOVES}|higher|lower|more|less)\b(?! to\b)")
_RESTATING = regex.compile(r",? (?:or |\()")
_SMALL_NUMBER = regex.compile(
    rf"(?i)\b(?:{'|'.join([*UNDER_TWENTY, *TENS])}|hundred|thousand|[mb]illion|half|thirds?"
    r"|a quarter|double\w*|nil|none|nothing|flat|unchanged|(?:is|was|were|of|to) \d\d?)\b"
)
_NUMBER = regex.compile(r"[^\p{L}]*\d[^\p{L}]*(?:\p{L}{1,7}\W*)?")


@dataclass(frozen=True, slots=True)
class Measure:
    """What kind of number something is. None is either, or not known."""

    is_percent: bool | None
    is_change: bool | None

    def admits(self, other: "Measure") -> bool:
        pairs = (self.is_percent, other.is_percent), (self.is_change, other.is_change)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


@dataclass(frozen=True, slots=True)
class Figure:
    """A sum, count or percentage, from `start` to `end` in a sentence."""

    start: int
    end: int
    measure: Measure


def wanted_measure(question: str) -> Measure | None:
    """Return None unless the question plainly asks for an amount, a percentage or a change."""
    if _ASKS_NO_FIGURE.search(question):
        return None
    is_percent = True if _ASKS_PERCENT.search(question) else None
    if _ASKS_CHANGE.search(question):
        return Measure(is_percent, True)
    is_change = None if _SAYS_CHANGE.search(question) else False
    if is_percent:
        return Measure(True, is_change)
    if _ASKS_AMOUNT.search(question) and is_change is False and not _SAYS_SHARE.search(question):
        return Measure(False, False)
    return None


def is_numeric_cell(statement: Statement) -> bool:
    return statement.column is not None and bool(_NUMBER.fullmatch(statement.text))


def is_unasked_change(asked: Asked, cell: Statement) -> bool:
    """Tell "Volume change" and its percentages from the volume, whatever the thing is."""
    if _SAYS_CHANGE.search(asked.parsed.text) or _SAYS_PERCENT.search(asked.parsed.text):
        return False
    if is_numeric_cell(cell):
        return _of_cell(cell) == Measure(is_percent=True, is_change=True)
    rest = _CHANGE_LABEL.sub("", cell.text)
    return rest != cell.text and asked.repeats(rest)


def is_other_amount(question: str, statement: Statement, titles: str) -> bool:
    """Tell debt from revenue. A sentence may put it in other words, so it must name another."""
    if not ((found := _ASKS_AMOUNT.search(question)) and (asked := _amounts(found["noun"] or ""))):
        return False
    named = _amounts(f"{titles}; {statement.context}; {statement.text}")
    return asked.isdisjoint(named) and bool(is_numeric_cell(statement) or _amounts(statement.text))


def is_variant(question: str, statement: Statement, heading: str) -> bool:
    """Tell "pro forma sales" or "deferred fees" from the sales and fees that were asked for."""
    if _VARIANT.search(question):
        return False
    if statement.column is None:
        return bool(_VARIANT.match(statement.text.lstrip("•*- ")))
    labels = f"{statement.subject}; {statement.column}"
    return bool(_VARIANT.search(labels) or _RESTATED.search(heading))


def gives(wanted: Measure, statement: Statement, needs_figure: bool) -> bool:
    """Tell whether a statement may hold such a number."""
    if is_numeric_cell(statement):
        return wanted.admits(_of_cell(statement))
    if found := [*figures(statement.text)]:
        return any(wanted.admits(each.measure) for each in found)
    return not needs_figure or bool(_SMALL_NUMBER.search(statement.text))


def pointed_at(wanted: Measure, text: str, words: str) -> str | None:
    """Return the words that were marked, or the one figure that fits if theirs does not."""
    start, found = text.find(words), [*figures(text)]
    fit = [each for each in found if wanted.admits(each.measure)]
    marked = [each for each in found if each.start < start + len(words) and start < each.end]
    if not fit or {*fit} & {*marked}:
        return words
    return text[fit[0].start : fit[0].end] if len(fit) == 1 else None


def figures(text: str) -> Iterator[Figure]:
    """In "rose $2 million, or 5%, to $42 million", the first two are changes."""
    end, is_change = 0, False
    for found in _FIGURE.finditer(text):
        is_bare = not (found["money"] or found["percent"] or found["scale"])
        if is_bare and (len(found["digits"]) <= 2 or regex.fullmatch(r"[12]\d{3}", found[0])):
            continue  # as likely a day, a year or a note's number
        is_change = bool(
            (is_change and _RESTATING.fullmatch(text, end, found.start()))
            or _AFTER_CHANGE.search(text[end : found.start()])
            or _BEFORE_CHANGE.match(text, found.end())
        )
        end = found.end()
        # "Growth was 5%" is a change, and "grew, and the margin was 5%" is not.
        is_unclear = found["percent"] and not is_change and _SAYS_CHANGE.search(text)
        yield Figure(
            found.start(), end, Measure(bool(found["percent"]), None if is_unclear else is_change)
        )


def _of_cell(cell: Statement) -> Measure:
    """A bare number is what the names of its row and column say."""
    labels = f"{cell.subject}; {cell.column}"
    is_change = bool(_CHANGE_LABEL.search(labels))
    if _SAYS_PERCENT.search(cell.text):
        return Measure(True, is_change or (None if _SAYS_CHANGE.search(cell.context) else False))
    if regex.search(r"\p{Sc}|\d,\d{3}", cell.text):
        return Measure(False, is_change)
    return Measure(True if _SAYS_PERCENT.search(labels) else None, is_change)


def _amounts(text: str) -> set[str]:
    return {group for group in _AMOUNTS if regex.search(rf"(?i)\b(?:{group})\b", text)}
