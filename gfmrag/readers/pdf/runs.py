"""Join pieces into runs, and write out superscripts, subscripts and fractions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from gfmrag.readers.inline import Runs, fraction
from gfmrag.readers.pdf.page import RULE, Box, Run
from gfmrag.readers.pdf.pieces import CELL_GAP, Piece

_SMALLER = 0.88
_TERM_CHARACTERS = 30
_SLASHES = ("/", "⁄", "∕")


def runs_of(pieces: Sequence[Piece], rules: Sequence[Box]) -> list[Run]:
    """All the pieces are at one angle, and the rules are turned as they are."""
    groups: list[list[Piece]] = []
    main = pieces[0]
    for piece in _with_fractions(pieces, rules):
        if groups and _continues(groups[-1][-1], main, piece):
            groups[-1].append(piece)
            main = piece if piece.size >= _SMALLER * main.size else main
        else:
            groups.append([piece])
            main = piece
    return [_run(group, order) for order, group in enumerate(groups)]


def _continues(last: Piece, main: Piece, piece: Piece) -> bool:
    size = max(main.size, piece.size)
    if piece.is_walled or -last.box.across(piece.box) >= CELL_GAP * size:
        return piece.is_after_cut and abs(piece.baseline - last.baseline) < 0.1 * size
    is_small = min(main.size, piece.size) < _SMALLER * size and not piece.is_inkless
    return abs(main.box.middle - piece.box.middle) < (0.75 if is_small else 0.5) * size and (
        piece.box.right > last.box.left or is_small
    )


def _run(group: Sequence[Piece], order: int) -> Run:
    if len(group) == 1:
        return Run(group[0].text, group[0].box, group[0].size, group[0].bold, order, group[0].tag)
    largest = max(group, key=lambda piece: piece.size)
    plain = [p for p in group if len(p.text) > _TERM_CHARACTERS or not _style(p, largest)]
    is_small_capitals = all(piece.text == piece.text.upper() for piece in plain)
    main = largest if is_small_capitals else max(plain, key=lambda piece: len(piece.text))
    box = Box.around([piece.box for piece in group])._replace(
        top=main.box.top, bottom=main.box.bottom
    )
    return Run(_text(group, main), box, main.size, all(p.bold for p in plain), order, main.tag)


def _text(group: Sequence[Piece], main: Piece) -> str:
    text, base, was_styled = Runs(), main, False
    text.add(group[0].text)
    if is_mark := bool(_style(group[0], main)):  # of a footnote, which must not join a figure
        text.add(" ")
    for before, piece in pairwise(group):
        if not (was_styled or is_mark) and before.size >= _SMALLER * main.size:
            base = before
        style = _style(piece, base if base.size < main.size / _SMALLER else main)
        if piece.is_after_cut:
            text.skip()
        # PDFium takes a change of height for a new line, so only the gap tells of a space.
        is_apart = piece.box.left - before.box.right > 0.17 * base.size
        if not is_mark and (is_apart if style or was_styled else piece.is_spaced):
            text.add(" ", style * was_styled)
        text.add(piece.text, style)
        was_styled, is_mark = bool(style), False
    return text.text


def _style(piece: Piece, base: Piece) -> str:
    if piece.is_inkless:  # OCR gives each word a size and a height of its own
        return ""
    rise = (base.baseline - piece.baseline) / max(base.size, 1)
    if piece.size < _SMALLER * base.size:
        return "super" if rise > 0.18 else "sub" if rise < -0.08 else ""
    is_touching = abs(piece.box.left - base.box.right) < 0.1 * base.size
    return "super" if rise > 0.25 and is_touching and piece.size <= base.size else ""


def _with_fractions(pieces: Sequence[Piece], rules: Sequence[Box]) -> Iterator[Piece]:
    bars: dict[int, list[Box]] = {}
    for rule in rules:
        if rule.height <= RULE:
            bars.setdefault(round(rule.left / 10), []).append(rule)
    at = 0
    while at < len(pieces):
        taken, base = _slanted(pieces, at) or _stacked(pieces, at, bars) or (1, pieces[at])
        if taken == 1:
            yield base
        else:
            top, bottom = pieces[at], pieces[at + taken - 1]
            left, _, right, _ = Box.around((top.box, bottom.box))
            yield base._replace(
                text=fraction(top.text, bottom.text.lstrip("".join(_SLASHES))),
                box=base.box._replace(left=left, right=right),
                is_spaced=at > 0
                and (pieces[at - 1].text[-1].isalnum() or left - pieces[at - 1].box.right > 1.5),
                is_walled=top.is_walled,
            )
        at += taken


def _slanted(pieces: Sequence[Piece], at: int) -> tuple[int, Piece] | None:
    """Return how many pieces make a raised figure, a slash and a small figure; and the slash."""
    if at + 2 >= len(pieces) or pieces[at + 1].text not in _SLASHES:
        return None
    top, slash, bottom = pieces[at : at + 3]
    is_small = max(top.size, bottom.size) < _SMALLER * slash.size
    is_close = bottom.box.left - top.box.right < slash.size
    return (3, slash) if is_small and is_close and _style(top, slash) == "super" else None


def _stacked(
    pieces: Sequence[Piece], at: int, bars: dict[int, list[Box]]
) -> tuple[int, Piece] | None:
    """One piece stands over the next, with a bar between; and beside them, their line goes on."""
    top = pieces[at]
    if len(top.text) > _TERM_CHARACTERS or at + 1 == len(pieces) or top.is_inkless:
        return None
    bottom = pieces[at + 1]
    drop = bottom.baseline - top.baseline
    if not 0.5 * top.size < drop < 2 * top.size or top.box.across(bottom.box) <= 0:
        return None
    both = Box.around((top.box, bottom.box))
    for base in (*pieces[max(at - 1, 0) : at], *pieces[at + 2 : at + 3]):
        is_level = top.baseline + 0.15 * drop < base.baseline < bottom.baseline + 0.05 * drop
        if not is_level or not -CELL_GAP * base.size < base.box.across(both) < 1:
            continue
        is_barred = any(
            top.baseline < bar.middle < bottom.baseline - 0.4 * bottom.size
            and abs(bar.width - both.width) < base.size
            for step in (-1, 0, 1)
            for bar in bars.get(round(both.left / 10) + step, ())
        )
        is_figures = (top.text + bottom.text).isdecimal() and top.size < _SMALLER * base.size
        is_indexed = base.text[-1].isalpha() and 0 <= both.left - base.box.right + 1 < 2
        if is_barred or (is_figures and not is_indexed):
            return 2, base
    return None
