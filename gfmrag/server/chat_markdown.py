"""Keep a document's words from acting as markup in a chat window.

A picture in a reply is fetched as soon as it is shown, and so could carry the chat to any host.
"""

import regex

_JOINT = regex.compile(r"(?<=<)(?=[A-Za-z/!?])|(?<=!)(?=\[)|(?<=\])(?=[(:])")
"""Inside the two characters that start a tag, an image, a link's target or its definition."""
_STYLE = regex.compile(
    r"[`*~|]|\\(?!\w)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|[#>](?<=^ *.)|[-=](?<=^ *.)(?=[-= ]*$)",  # a heading, a quotation or a rule
    regex.MULTILINE,
)


def defused(text: str, before: str = "") -> str:
    """Break tags, images and links with a space, and leave all other Markdown as it is.

    Unlike an escape, a space holds in code and out of it, so a stream needs no parser.

    Args:
        before: the text that this continues.
    """
    last = before[-1:]
    return _JOINT.sub(" ", last + text)[len(last) :]


def literal(text: str) -> str:
    """Return Markdown that shows a text with no styling."""
    return _STYLE.sub(r"\\\g<0>", defused("\n".join(text.splitlines())))


def inline(text: str) -> str:
    return literal(" ".join(text.split()))
