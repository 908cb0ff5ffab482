"""Apply those of a page's own style rules that change what its text says."""

from collections.abc import Iterator
from contextlib import suppress

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_HIDES = regex.compile(
    r"display:none|visibility:hidden|mso-hide:(?:all|screen)|(?:^|;)opacity:0(?:;|!|$)"
)
_NO_SIZE = regex.compile(r"(?:^|;)font-size:0(?:p[xt]|em)?(?:;|!|$)")
_MEANS = regex.compile(r"""line-through|vertical-align:su[pb]|font-family:["']?(?:symbol|wingd)""")
_SHOWS = regex.compile(r"(?:^|;)(?:display:(?!none)|visibility:visible|opacity:1)")
_COMMENT = regex.compile(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->")
_PLAIN = regex.compile(r"(?=.*[.#])(?:[\w.#-]++[ >]*+){1,3}")
_MAX_RULES, _MAX_SELECTOR = 200, 100


def style_of(node: LexborNode) -> str:
    return "".join((node.attributes.get("style") or "").lower().split())


def is_hidden(node: LexborNode) -> bool:
    style = style_of(node)
    # Mail sets a size of 0 on a wrapper, and a real one on what is inside.
    is_tiny = _NO_SIZE.search(style) and not any(
        each.attributes.get("style") or each.attributes.get("class") or each.css_first("[style]")
        for each in node.iter()
        if each.is_element_node
    )
    return bool(is_tiny or _HIDES.search(style)) or "hidden" in node.attributes


def apply_sheets(tree: LexborHTMLParser) -> None:
    """Write rules into the elements' own styles, unless a stronger rule shows what they hide."""
    rules = list(_rules(" ".join(node.text() for node in tree.css("style"))))
    telling = [r for r in rules if any(p.search(r[1]) for p in (_HIDES, _NO_SIZE, _MEANS))]
    showing = [rule for rule in rules if telling and _SHOWS.search(rule[1])]
    chosen = {*telling[:_MAX_RULES], *showing[:_MAX_RULES]}
    shown: set[int] = set()
    for rule in sorted(filter(chosen.__contains__, rules), key=_specificity)[::-1]:
        selector, style = rule
        is_hiding = _HIDES.search(style)
        with suppress(SelectolaxError):
            for node in tree.css(selector):
                own = style_of(node)
                if is_hiding and (node.mem_id in shown or _SHOWS.search(own)):
                    continue
                if not is_hiding and _SHOWS.search(style):
                    shown.add(node.mem_id)
                if is_hiding or _NO_SIZE.search(style) or _MEANS.search(style):
                    node.attrs["style"] = f"{own};{style}"


def _rules(sheet: str) -> Iterator[tuple[str, str]]:
    """Yield plain selectors with their styles. What is inside an at-rule may not hold."""
    depth, selectors = 0, ""
    for text, brace in regex.findall(r"([^{}]*+)([{}]|\Z)", _COMMENT.sub(" ", sheet)):
        if brace == "{" and not depth:
            selectors = text.rpartition(";")[2]
        elif brace == "}" and depth == 1 and "@" not in selectors:
            style = "".join(text.lower().split())
            for selector in map(str.strip, selectors.split(",")):
                if len(selector) <= _MAX_SELECTOR and _PLAIN.fullmatch(selector):
                    yield selector, style
        depth = max(depth + (1 if brace == "{" else -1), 0)


def _specificity(rule: tuple[str, str]) -> tuple[int, int]:
    return rule[0].count("#"), rule[0].count(".")
