"""Tell a word's own hyphen, at the end of a line, from one that only splits the word."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import regex

from gfmrag.models.encoder import count_tokens
from gfmrag.readers.blocks import Block, Figure, Grid, Heading, Paragraph
from gfmrag.readers.pdf.page import BREAK

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_WRAP = regex.compile(rf"(?<=[{_UNSPACED}，。])\n(?=[{_UNSPACED}])|(?<=\S[–—]|\d/)\n")
_LINE_HYPHEN = regex.compile(rf"(?<=[\w%)])[-‐{BREAK}]\n|{BREAK}\n")
_SPLIT = regex.compile(rf"{BREAK} ?(?=(\w{{0,40}})(-?))")
_LAST_WORD = regex.compile(r"\w*$")
_WORD = regex.compile(r"[\w\xad-]+")
_CONJUNCTIONS = frozenset(("and", "or", "to", "und", "oder", "bzw"))
_AFFIXES = frozenset(
    """able ably al ally ance ant ary ate ated ed en ence ent er ers es est ful ing ion ions ish
    ism ist ity ive less ly man men ment ments ness or ous ship ted ter tion ward wise ad be bi com
    con de dis em ex for fore im in inter mis out over per pre pro re sub trans un under
    auto bio electro geo hydro hyper micro mono photo poly tele thermo""".split()  # noqa: SIM905
)
_ENOUGH = 3


def unwrapped(lines: Sequence[str]) -> str:
    """Join lines. A hyphen at the end of one becomes a `BREAK` and a space."""
    if len(lines) == 1:
        return lines[0]
    return _WRAP.sub("", _LINE_HYPHEN.sub(f"{BREAK} ", "\n".join(lines))).replace("\n", " ")


def with_hyphens(blocks: Sequence[Block]) -> list[Block]:
    """Keep or drop each `BREAK`, by how the file and English write the word elsewhere."""
    texts = [b.table.text if isinstance(b, Grid) else getattr(b, "text", "") for b in blocks]
    texts = [
        b.caption + b.nearby if isinstance(b, Figure) else t
        for b, t in zip(blocks, texts, strict=True)
    ]
    if not (split := [text for text in texts if BREAK in text]):
        return list(blocks)
    spelling = _Spelling(texts, split)
    pairs = zip(blocks, texts, strict=True)
    return [spelling.mended(block) if BREAK in text else block for block, text in pairs]


class _Spelling:
    def __init__(self, texts: Sequence[str], split: Sequence[str]) -> None:
        whole = " ".join(texts).lower().replace(f"{BREAK} ", BREAK)
        self._words = {word for each in set(whole.split()) for word in _WORD.findall(each)}
        for parts in [word.split("-") for word in self._words if "-" in word]:
            self._words.update(parts, map("-".join, pairwise(parts)))
        known = [self._joint(found) for text in split for found in _SPLIT.finditer(text)]
        # Word processors and browsers split no words unless they are asked to.
        self._usual = "-" if "" not in known and known.count("-") >= _ENOUGH else ""

    def mended(self, block: Block) -> Block:
        if isinstance(block, Grid):
            table = block.table
            columns, *rows = (tuple(map(self._text, row)) for row in (table.columns, *table.rows))
            table = replace(table, name=self._text(table.name), columns=columns, rows=tuple(rows))
            return replace(block, table=table)
        if isinstance(block, Figure):
            return replace(
                block, caption=self._text(block.caption), nearby=self._text(block.nearby)
            )
        assert isinstance(block, Paragraph | Heading)
        return replace(block, text=self._text(block.text))

    def _text(self, text: str) -> str:
        def joint(found: "regex.Match[str]") -> str:
            return self._usual if (known := self._joint(found)) is None else known

        return _SPLIT.sub(joint, text) if BREAK in text else text

    def _joint(self, found: "regex.Match[str]") -> str | None:
        """Return what stands between the halves, if anything tells."""
        before = found.string[max(found.start() - 80, 0) : found.start()].rpartition(" ")[2]
        left, right = _LAST_WORD.search(before)[0], found[1]  # type: ignore[index]
        a, b = left.lower(), right.lower()
        if found[0] == BREAK:  # inside a line, some fonts give their hyphen this code
            return "-"
        if not (a[-1:].isalpha() and b[:1].isalpha()) or len(a) == 1:
            return "- " if b in _CONJUNCTIONS else "-"
        if f"{a}-{b}" in self._words:
            return "-"
        if a + b in self._words:
            return ""
        if right[0].isupper() != (left.isupper() and right.isupper()) or regex.search(
            "[/@]", before
        ):
            return "-"
        if count_tokens(a + b) == 1 and (a + b).isascii():
            return ""
        if b in _CONJUNCTIONS and (b != "or" or self._is_word(a)):
            return "- "
        is_compound = a not in _AFFIXES and b not in _AFFIXES and all(map(self._is_word, (a, b)))
        is_code = left.isupper() and (not right.isupper() or len(left + right) < 7)
        return "-" if is_compound or is_code or (found[2] and self._is_word(b)) else None

    def _is_word(self, word: str) -> bool:
        is_english = word.isascii() and count_tokens(word) == 1
        return len(word) > 2 and (word in self._words or (is_english and len(word) > 3))
