"""Tell a cell or a sentence that is about another year or quarter than the question."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import regex

from gfmrag.answer.reader.measures import figures
from gfmrag.answer.reader.statements import Statement, titles
from gfmrag.records import Document
from gfmrag.text.dates import find_date

_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4}
_YEAR = regex.compile(
    r"(?i)(?<![\d\p{Sc}]|\d[.,])((?:19|20)\d\d)(?!\d|[.,]\d)|(?:\bFY ?|\b[1-4]Q)['’]?(\d\d)\b"
)
_SPAN_OF_YEARS = regex.compile(
    r"(?i)\d{4}\s?(?:[-–—/]|to|through)\s?(?:\d{2}|present)|\b(?:since|until|before|after) \d{4}"
)
_QUARTER = regex.compile(
    r"(?i)(?<!\p{L})Q([1-4])(?!\d)|\b([1-4])(?:Q(?!\p{L})|(?:st|nd|rd|th)[- ]quarter)"
    r"|\b(first|second|third|fourth)[- ](?:fiscal )?quarter"
)
_SOME_QUARTER = regex.compile(
    r"(?i)\b(?:(?:three|3)[- ]months|(?:1[234]|twelve|thirteen) weeks|quarters?) end"
    r"|\b(?:current|this|the) quarter\b"
)
_PART = regex.compile(r"(?i)\b(?:(?:six|nine|6|9)[- ]months|(?:first|second)[- ]half|H[12])\b")
_WHOLE = regex.compile(
    r"(?i)\b(?:full[- ]year|(?:twelve|12)[- ]months|years? end(?:ed|ing)|5[23] weeks)\b"
)
_WITHIN_YEAR = regex.compile(
    r"(?i)\b(?:quarter\w*|months?|weeks?|half|end|jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec"
    r"|(?:jan|febr)uary|march|april|june|july|august|(?:septem|octo|novem|decem)ber)\b"
)
_RELATIVE = regex.compile(r"(?i)\b(?:last|next|prior|previous|coming)[- ](?:fiscal )?year|ago\b")
_COMPARED = regex.compile(r"(?i)\b(?:compar\w+|than|versus|vs|from|against|over|unlike)\b")
_SETTING = regex.compile(
    r"(?i)\b(?:(?<!(?:ed|due|built) )(?:in|for|during) (?:fiscal )?(?:year )?"
    r"|ended \w+ \d\d?, )\d{4}\b"
)
"""When a sentence's figures hold. "Founded in 1990" does not say that."""
_NEW_YEAR = regex.compile(r"(?i)\b(?:jan|feb)")
_FISCAL = regex.compile(r"(?i)\bfiscal\b|\bFY")
_HALF_QUARTER = timedelta(days=45)


@dataclass(frozen=True, slots=True)
class Period:
    """The years and quarters that a text names, and the lengths that it speaks of, in quarters.

    Six and nine months both count as 2.
    """

    years: frozenset[int]
    quarters: frozenset[int]
    lengths: frozenset[int]


def period_in(text: str) -> Period:
    years = frozenset(int(full or f"20{short}") for full, short in _YEAR.findall(text))
    named = ("".join(groups).lower() for groups in _QUARTER.findall(text))
    quarters = frozenset(_ORDINALS.get(each) or int(each) for each in named)
    said = {
        1: quarters or _SOME_QUARTER.search(text),
        2: _PART.search(text),
        4: _WHOLE.search(text),
    }
    return Period(years, quarters, frozenset(length for length, found in said.items() if found))


def asked_period(question: str, is_amount: bool) -> Period:
    """An amount for a year is for all of it, unless a part is named. A range rules no year out."""
    own = period_in(question)
    if _SPAN_OF_YEARS.search(question):
        return replace(own, years=frozenset())
    has_part = own.lengths or _WITHIN_YEAR.search(question) or find_date(question)
    return replace(own, lengths=frozenset({4})) if is_amount and own.years and not has_part else own


def is_of_other_period(asked: Period, statement: Statement, line: str, document: Document) -> bool:
    """The statement's own words decide, and where they name no period, its document's titles.

    A cell's own words are the names of its row and column. `line` is its whole row.
    """
    if statement.column is None:
        # "Up $4 million from 2018" gives nothing of 2018, and "from $9 million in 2018" does.
        main, *compared = _COMPARED.split(statement.text, 1)
        own = line = " ".join([statement.context, main, *(c for c in compared if any(figures(c)))])
        stated = " ".join(_SETTING.findall(main))
    else:
        own = stated = f"{statement.subject}; {statement.column}"
    is_named = asked.years & period_in(f"{own}; {line}").years or _SPAN_OF_YEARS.search(own)
    if asked.years and not is_named and _is_other_year(asked.years, stated, document):
        return True
    return _is_other_part(asked, own, document)


def _is_other_year(asked: frozenset[int], stated: str, document: Document) -> bool:
    titled = period_in(titles(document)).years
    if years := period_in(stated).years:
        # Some call a fiscal year that ends in January by the year before.
        return not (_NEW_YEAR.search(stated) and asked & titled & {year - 1 for year in years})
    known = titled | period_in(f"{document.date}; {document.text}").years
    if find_date(titles(document)) or _RELATIVE.search(document.text):
        known |= {year + step for year in titled for step in (-1, 1)}
    return bool(titled) and asked.isdisjoint(known) and not _SPAN_OF_YEARS.search(titles(document))


def _is_other_part(asked: Period, own: str, document: Document) -> bool:
    said = period_in(own)
    if asked.lengths and said.lengths and asked.lengths.isdisjoint(said.lengths):
        return True
    if not asked.quarters:
        return False
    titled, ending = period_in(titles(document)).quarters, _calendar_quarter(own)
    if not titled and _FISCAL.search(document.content):  # its quarters may not be the calendar's
        ending = frozenset()
    quarters = said.quarters or titled | ending
    return bool(quarters) and asked.quarters.isdisjoint(quarters)


def _calendar_quarter(text: str) -> frozenset[int]:
    """Return the quarter of "three months ended July 2, 2023", which is the second."""
    if not (_SOME_QUARTER.search(text) and len(day := find_date(text)) == len("YYYY-MM-DD")):
        return frozenset()
    return frozenset({((date.fromisoformat(day) - _HALF_QUARTER).month + 2) // 3})
