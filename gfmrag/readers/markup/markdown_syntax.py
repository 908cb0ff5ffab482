"""Parse Markdown with what wikis add to it: links, comments, formulas and footnotes."""

from html import escape

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

MAX_NESTING = 100
_WIKI_LINK = regex.compile(r"(!?)\[\[([^\[\]|\n]{1,300}?)(?:\\?\|([^\[\]\n]{0,300}))?\]\](?!\()")
_NUMBERS = regex.compile(r"[\d\s.,+-]*,[\d\s.,+-]*|\s.*\s")
_BAR = "\ufdd0"
"""Stands for the bar in a link while tables are split into cells. It is no character."""
_SPANS = regex.compile(
    r"(?s)(?<![\d%])%%.{0,5000}?%%"
    r"|(?P<formula>\$\$[^$`]{1,5000}\$\$|\$(?=[^\s$\d]|[^$\n]{0,500}\\)[^$`\n]{1,500}(?<!\s)\$(?!\w))"
)
_HIGHLIGHT = regex.compile(r"(?<![\w=])==([^\s=][^=\n]{0,500})(?<!\s)==(?![\w=])")
_CALLOUT = regex.compile(r"\A\[!([\w-]+)\][+-]? *(.*)")
_BLOCK_ID = regex.compile(r"(?m)(?:^| )\^(?=\d*[a-z])[a-z\d-]{5,}$")
_HEADING_ID = regex.compile(r" +\{: ?#[^{}]*\}$| +\{#[^{}]*\}$")


def parse(text: str) -> list[Token]:
    return _PARSER.parse(_WIKI_LINK.sub(lambda link: link[0].replace("|", _BAR), text))


def as_html(tokens: list[Token]) -> str:
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def wiki_label(token: Token) -> str:
    parts = regex.split(r"#\^.*|#", token.meta["target"])
    return token.content.strip() or " > ".join(filter(None, parts))


def _wiki_link(state: StateInline, silent: bool) -> bool:
    """`[[1, 2]]` and a shell's `[[ -f x ]]` are no links."""
    found = _WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not found or _NUMBERS.fullmatch(found[2]):
        return False
    if not silent:
        token = state.push("wiki_link", "", 0)
        token.content, token.meta = found[3] or "", {"target": found[2].strip(), "embed": found[1]}
    state.pos = found.end()
    return True


def _span(state: StateInline, silent: bool) -> bool:
    """Take a comment or a formula whole, since its signs are not Markdown's."""
    found = _SPANS.match(state.src, state.pos, state.posMax)
    if found and not silent:
        token = state.push("text" if found["formula"] else "comment", "", 0)
        token.content = found["formula"] or ""
    state.pos = found.end() if found else state.pos
    return bool(found)


def _span_of_lines(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """The same, where it starts one line and ends a later one."""
    start = state.bMarks[first] + state.tShift[first]
    if (mark := state.src[start : start + 2]) not in ("%%", "$$"):
        return False
    end = state.src.find(mark, start + 2, state.eMarks[stop - 1])
    last = first + state.src.count("\n", start, max(end, start))
    if last == first or state.src[end + 2 : state.eMarks[last]].strip():
        return False
    if not silent:
        token = state.push("comment" if mark == "%%" else "code_block", "", 0)
        token.map, state.line = [first, last + 1], last + 1
        token.content = state.getLines(first, last + 1, state.blkIndent, False) * (mark == "$$")
    return True


def _reference(state: StateBlock, first: int, stop: int, silent: bool) -> bool:
    """A footnote of one word looks like the definition of a link, which is not shown."""
    is_footnote = state.src.startswith("[^", state.bMarks[first] + state.tShift[first])
    return not is_footnote and reference(state, first, stop, silent)


def _without_marks(state: StateCore) -> None:
    before = ["", ""]
    for token in state.tokens:
        text = token.content.replace(_BAR, "|")
        if token.type == "inline":
            if before[0] == "blockquote_open":
                text = _CALLOUT.sub(lambda found: found[2] or found[1].capitalize(), text)
            text = (_HEADING_ID if before[1] == "heading_open" else _BLOCK_ID).sub("", text)
            text = text if "`" in text else _HIGHLIGHT.sub(r"\1", text)
        token.content, before = text, [before[1], token.type]


_PARSER = MarkdownIt("js-default", {"html": True, "maxNesting": MAX_NESTING})
_PARSER.core.ruler.after("block", "without_marks", _without_marks)
_PARSER.block.ruler.at("reference", _reference)
_PARSER.block.ruler.after("fence", "span_of_lines", _span_of_lines, {"alt": ["paragraph"]})
_PARSER.inline.ruler.before("link", "wiki_link", _wiki_link)
_PARSER.inline.ruler.before("escape", "span", _span)
_PARSER.add_render_rule("comment", lambda *_: " ")
_PARSER.add_render_rule("wiki_link", lambda _, tokens, at, *__: escape(wiki_label(tokens[at])))
