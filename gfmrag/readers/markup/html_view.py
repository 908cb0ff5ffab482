"""Change an HTML tree so that its text is what a browser shows."""

from contextlib import suppress

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from gfmrag.readers.inline import HIDDEN, STRUCK, fraction, grouped, list_number
from gfmrag.readers.source import Source, tidy

_UNSEEN = "script, style, template, noscript, datalist, svg title, svg desc, a.headerlink"
_MENUS = "nav, [role=navigation]"
_HIDES = regex.compile(
    r"display:none|visibility:hidden|(?:^|;)(?:font-size|opacity):0(?:p[xt]|em)?(?:;|!|$)"
)
_RULE = regex.compile(r"([^{}@]{1,300})\{([^{}]*)\}")
_AT_RULE = regex.compile(r"(?s)/\*.*?\*/|@[^{};]*\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_SIMPLE = regex.compile(r"\w*[.#][\w-]+")
_MAX_RULES, _MAX_MATH_DEPTH = 200, 30
_NOT_TYPED = ("hidden", "password", "submit", "reset", "button", "image", "file", "search")
_LIST_KINDS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def as_seen(tree: LexborHTMLParser, source: Source) -> None:
    """Drop what is hidden or struck out, and write out formulas, fields and items' numbers."""
    styled = [(node, style_of(node)) for node in tree.css("[style]")] + _by_class(tree)
    for node in tree.css("math"):
        node.replace_with(f" {_math(node)} ")
    for node in tree.css(".katex-html"):  # the same formula again, drawn
        node.remove()
    _drop(tree.css(_UNSEEN))
    hidden = [node for node, style in styled if _HIDES.search(style)] + tree.css("[hidden]")
    struck = [node for node, style in styled if "line-through" in style] + tree.css(
        "s, del, strike"
    )
    for what, nodes in ((HIDDEN, hidden), (STRUCK, struck), ("menus", tree.css(_MENUS))):
        # A page that hides all of itself does so until its scripts have run.
        if _drop([node for node in nodes if node.tag not in ("html", "body")], " "):
            source.omit(what)
    for node in tree.css("input, select"):
        node.replace_with(f" {_value(node)} ")
    for listing in tree.css("ol"):
        _number(listing)
    if tree.css_first("iframe, frame, embed, object, canvas"):
        source.omit("embedded frames and objects")


def style_of(node: LexborNode) -> str:
    return "".join((node.attributes.get("style") or "").lower().split())


def _by_class(tree: LexborHTMLParser) -> list[tuple[LexborNode, str]]:
    """Apply the page's own plain rules that hide, strike out or raise, as exported files have."""
    sheet = _AT_RULE.sub("", " ".join(node.text() for node in tree.css("style")))
    rules = [
        (selector, style)
        for selectors, written in _RULE.findall(sheet)
        if _HIDES.search(style := "".join(written.lower().split()))
        or regex.search("line-through|vertical-align:su[pb]", style)
        for selector in map(str.strip, selectors.split(","))
        if _SIMPLE.fullmatch(selector)
    ]
    found = []
    for selector, style in rules[:_MAX_RULES]:
        with suppress(SelectolaxError):
            for node in tree.css(selector):
                if "display:" not in (own := style_of(node)):
                    node.attrs["style"] = f"{style};{own}"
                    found.append((node, style))
    return found


def _drop(nodes: list[LexborNode], gap: str = "") -> bool:
    """Return whether any had text. They are only unlinked, since one may be inside another."""
    had_text = any(node.text().strip() for node in nodes)
    for node in {node.mem_id: node for node in nodes}.values():
        if node.parent:
            node.insert_before(gap)
            node.decompose(recursive=False)
    return had_text


def _value(field: LexborNode) -> str:
    if field.tag == "select":
        chosen = field.css("option[selected]") or field.css("option")[:1]
        return ", ".join(tidy(option.text()) for option in chosen)
    if (kind := (field.attributes.get("type") or "").lower()) in ("checkbox", "radio"):
        return "☑" if "checked" in field.attributes else "☐"
    return "" if kind in _NOT_TYPED else field.attributes.get("value") or ""


def _number(listing: LexborNode) -> None:
    items = [item for item in listing.iter() if item.tag == "li"]
    step = -1 if "reversed" in listing.attributes else 1
    number = _integer(listing, "start", len(items) if step < 0 else 1)
    for item in items:
        number = _integer(item, "value", number)
        if item.first_child:
            kind = _LIST_KINDS.get(listing.attributes.get("type") or "", "decimal")
            item.first_child.insert_before(f"{list_number(number, kind)}. ")
        number += step


def _integer(node: LexborNode, name: str, default: int) -> int:
    given = (node.attributes.get(name) or "").strip()[:9]
    return int(given) if given.isdecimal() else default


def _math(node: LexborNode, depth: int = 0) -> str:
    """Write MathML on one line."""
    children = [each for each in node.iter() if not (each.tag or "").startswith("annotation")]
    if not children or depth > _MAX_MATH_DEPTH:
        return tidy(node.text())
    parts = [_math(each, depth + 1) for each in children]
    first, second, third = (*parts, "", "")[:3]
    match node.tag:
        case "mfrac":
            return f" {fraction(first, second)}"
        case "msup" | "mover":
            return f"{first}^{grouped(second)} "
        case "msub" | "munder":
            return f"{first}_{grouped(second)} "
        case "msubsup" | "munderover":
            return f"{first}_{grouped(second)}^{grouped(third)} "
        case "msqrt":
            return f"√{grouped(''.join(parts))} "
        case "mroot":
            return f"{grouped(first)}^(1/{grouped(second)}) "
        case "mtable" | "mtr" | "mfenced":
            return f"({('; ' if node.tag == 'mtable' else ', ').join(parts)})"
    return tidy("".join(parts))
