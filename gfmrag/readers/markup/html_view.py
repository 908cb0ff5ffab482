"""Change an HTML tree so that its text is what a browser shows."""

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode

from gfmrag.readers.inline import HIDDEN, STRUCK, fraction, grouped, list_number
from gfmrag.readers.markup.html_styles import apply_sheets, is_hidden, style_of
from gfmrag.readers.source import Source, tidy

_UNSEEN = "script, style, template, noscript, datalist, svg title, svg desc, a.headerlink"
_MENUS = "nav, [role=navigation]"
_ANCHOR_MARK = regex.compile(r"[#¶§🔗\u200b]")
_MAX_MATH_DEPTH = 30
_NOT_TYPED = ("hidden", "password", "submit", "reset", "button", "image", "file", "search")
_LIST_KINDS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_LIST_KINDS |= {"lower-alpha": "lowerLetter", "lower-latin": "lowerLetter"}
_LIST_KINDS |= {"upper-alpha": "upperLetter", "upper-latin": "upperLetter"}
_LIST_KINDS |= {"lower-roman": "lowerRoman", "upper-roman": "upperRoman"}
_LIST_STYLE = regex.compile(r"(?:^|;)list-style(?:-type)?:([a-z-]+)")


def as_seen(tree: LexborHTMLParser, source: Source) -> None:
    """Drop what is hidden or struck out, and write out formulas, fields and items' numbers."""
    apply_sheets(tree)
    for node in tree.css("math"):
        node.replace_with(f" {_math(node)} ")
    for node in tree.css("script[type^='math/tex']"):
        node.replace_with(f" {node.text()} ")
    for node in tree.css(".katex-html"):  # the same formula again, drawn
        node.remove()
    anchors = (node for node in tree.css("a[href^='#']") if _is_anchor_mark(node))
    _drop([*anchors, *tree.css(_UNSEEN)])
    styled = tree.css("[style]")
    hidden = [*filter(is_hidden, styled), *tree.css("[hidden], dialog:not([open])")]
    struck = [node for node in styled if "line-through" in style_of(node)]
    struck += tree.css("s, del, strike")
    filled = [row for row in tree.css("tr") if row.text().strip()] if struck or hidden else []
    for what, nodes in ((HIDDEN, hidden), (STRUCK, struck), ("menus", tree.css(_MENUS))):
        # A page that hides all of itself does so until its scripts have run.
        if _drop([node for node in nodes if node.tag not in ("html", "body")], " "):
            source.omit(what)
    for node in tree.css("input, select"):
        node.replace_with(f" {_value(node)} ")
    # A blank row would end its table, and take the header from the rows below.
    if not tree.css_first("[rowspan]"):
        _drop([row for row in filled if not (row.text().strip() or row.css_first("img"))])
    for listing in tree.css("ol"):
        _number(listing)
    if tree.css_first("iframe, frame, embed, object, canvas"):
        source.omit("embedded frames and objects")


def _is_anchor_mark(link: LexborNode) -> bool:
    """Site generators put a sign beside each heading, which shows under the pointer."""
    is_in_heading = link.parent and regex.fullmatch("h[1-6]", link.parent.tag or "")
    return bool(is_in_heading and _ANCHOR_MARK.fullmatch(link.text().strip()))


def _keeps_its_place(node: LexborNode) -> bool:
    """Without it, the cells after it would move under other headers, or the items renumber."""
    is_gone = "display:none" in style_of(node) or "hidden" in node.attributes
    return node.tag in ("td", "th", "li") and not is_gone


def _drop(nodes: list[LexborNode], gap: str = "") -> bool:
    """Return whether any had text. They are only unlinked, since one may be inside another."""
    had_text = any(node.text().strip() for node in nodes)
    for node in {node.mem_id: node for node in nodes}.values():
        if _keeps_its_place(node):
            for child in list(node.iter(include_text=True)):
                child.decompose(recursive=False)
        elif node.parent:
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
    styled = _LIST_STYLE.search(style_of(listing))
    kind = styled[1] if styled else listing.attributes.get("type") or ""
    for item in items if kind != "none" else ():
        number = _integer(item, "value", number)
        if item.first_child:
            written = list_number(number, _LIST_KINDS.get(kind, "decimal"))
            item.first_child.insert_before(f"{written}. ")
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
