"""Find the text that no drawing may take for its labels: prose, captions and tables."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import regex

from gfmrag.readers.pdf.calls import Flags, Floats
from gfmrag.readers.pdf.page import Line, Run, lines_of
from gfmrag.text.labels import caption_label

NUMBER = regex.compile(r"[-−–+(]?\p{Sc}? ?\d[\d.,:/ ]*(?:\^[-−]?\d+)?(?:%|[kKMBmx×]|bn)?\)?")
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{2}|\p{Thai}{4}|\p{L}{2,}")
_LINE_WORDS, _LONG_WORDS, _SENTENCE_WORDS = 5, 13, 4
_LINE_EMS = 18
_MAX_CELLS = 40


def prose_in(runs: Sequence[Run]) -> Flags:
    """Prose is a sentence, a long line, a caption, or wordy lines that follow each other."""
    lines: list[Run] = []
    places = []
    for run in runs:
        if lines and _is_stretched(lines[-1], run):
            lines[-1] = lines[-1].joined(run)
        else:
            lines.append(run)
        places.append(len(lines) - 1)
    found: Flags = _prose_lines(lines)[np.array(places, int)]
    return found


def _is_stretched(before: Run, run: Run) -> bool:
    """Justified text may have gaps that end a run, but not between single words all along."""
    is_level = abs(before.box.middle - run.box.middle) < 0.2 * run.size
    is_near = 0 < run.box.left - before.box.right < 1.6 * run.size
    return is_level and is_near and (run.text[0].islower() or before.text[-1] in ",.")


def _prose_lines(runs: Sequence[Run]) -> Flags:
    words = np.array([len(_WORD.findall(run.text)) for run in runs], int)
    is_own = [
        run.is_field
        or bool(caption_label(run.text))
        or (count >= _SENTENCE_WORDS and run.text[-1] in ".:。")
        or (count >= 2 and run.text[0] in "•▪◦")
        for run, count in zip(runs, words, strict=True)
    ]
    found: Flags = np.array(is_own, bool) | (words >= _LONG_WORDS)
    follows = [at for at, pair in enumerate(pairwise(runs)) if _is_next_line(*pair)]
    for at in follows:
        is_wide = all(run.box.width > _LINE_EMS * run.size for run in runs[at : at + 2])
        if is_wide or min(words[at : at + 2]) >= _LINE_WORDS:
            found[at : at + 2] = True
        is_flush = abs(runs[at].box.left - runs[at + 1].box.left) < 3 * runs[at].size
        found[at + 1] |= found[at] and is_flush
    for at in reversed(follows):
        found[at] |= found[at + 1] and words[at] >= _SENTENCE_WORDS - 1
    return found


def _is_next_line(above: Run, run: Run) -> bool:
    is_like = abs(above.size - run.size) < 0.1 * run.size and above.bold == run.bold
    step = run.box.middle - above.box.middle
    return is_like and 0.5 * run.size < step < 1.8 * run.size and above.box.across(run.box) > 0


def cells_in(runs: Sequence[Run], rules: Floats) -> Flags:
    """Cells stand in columns over three close rows, or over two that have many numbers."""
    lines = [line for line in lines_of(runs) if 1 < len(line.runs) <= _MAX_CELLS]
    level = rules[rules[:, 2] - rules[:, 0] > rules[:, 3] - rules[:, 1]]
    uppers, lowers, found = set[int](), set[int](), set[int]()
    steps = [(a, b, pairs) for a, b in pairwise(lines) if (pairs := _under(a, b, level))]
    for above, below, _ in steps:
        uppers.add(id(above))
        lowers.add(id(below))
    for above, below, pairs in steps:
        is_wide = sum(_are_numbers(pair) for pair in pairs) >= 3
        if is_wide or id(above) in lowers or id(below) in uppers:
            span = pairs[0][0].box._replace(right=pairs[-1][0].box.right)
            found |= {id(r) for r in (*above.runs, *below.runs) if r.box.across(span) > 0}
            found |= _header(lines, above, pairs) if id(above) not in lowers else set()
    return np.array([id(run) in found for run in runs], bool)


def _header(lines: Sequence[Line], first: Line, pairs: Sequence[tuple[Run, Run]]) -> set[int]:
    over = (line for line in lines if 0 < first.box.middle - line.box.middle < 1.9 * first.size)
    runs = (run for line in over for run in line.runs)
    return {id(run) for run in runs if any(run.box.across(cell.box) > 0 for cell, _ in pairs)}


def _under(above: Line, below: Line, rules: Floats) -> list[tuple[Run, Run]]:
    """Return the cells of one row with those under them, if both are rows of a table."""
    if below.box.middle - above.box.middle > 3 * below.size:
        return []
    pairs = list(_aligned(above.runs, below.runs))
    numbers = list(filter(_are_numbers, pairs))
    if len(numbers) >= 2 and below.box.middle - above.box.middle < 1.45 * below.size:
        return [(above.runs[0], below.runs[0]), *pairs]  # the numbers of axes stand further apart
    starts = above.runs[0], below.runs[0]
    if numbers and all(_WORD.search(run.text) for run in starts) and starts not in pairs:
        pairs.insert(0, starts)  # one of them may be indented
    while pairs and not all(_WORD.search(run.text) for run in pairs[0]):
        pairs.pop(0)
    if len(pairs) < 2:
        return []
    first, second = pairs[0][0].box, pairs[1][0].box
    is_between = (above.box.middle < rules[:, 1]) & (rules[:, 3] < below.box.middle)
    is_ruled = (is_between & (rules[:, 0] < first.left + 1) & (rules[:, 2] > first.right)).any()
    is_ruled &= (is_between & (rules[:, 0] < second.left + 1) & (rules[:, 2] > second.left)).any()
    return pairs if is_ruled or any(map(_are_numbers, pairs)) else []


def _aligned(above: Sequence[Run], below: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    for upper in above:
        for lower in below:
            a, b = upper.box, lower.box
            slack = 1 + 0.5 * upper.size * (upper.text[-1] in ")%" or lower.text[-1] in ")%")
            if min(abs(a.left - b.left), abs(a.right - b.right), abs(a.centre - b.centre)) < slack:
                yield upper, lower
                break


def _are_numbers(pair: tuple[Run, Run]) -> bool:
    return all(NUMBER.fullmatch(run.text) or run.text in ("-", "–", "—") for run in pair)
