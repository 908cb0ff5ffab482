"""Parse reStructuredText with docutils, which knows none of Sphinx's directives and roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import regex
from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, roles, states
from docutils.parsers.rst.languages import en

LEFT_OUT = "left-out"
"""The attribute in which a comment names what stood in its place."""

_DIRECTIVE = regex.compile(r"\.\. +(?:\|[^|\n]+\| +)?(\w[\w.:+-]{0,80}?) ?::(?!\S)")
_ROLE = regex.compile(r":(\w[\w.:+-]{0,80}):`|`:(\w[\w.:+-]{0,80}):")
_OPTION = regex.compile(r":([\w -]+):(?: +(.*))?")
_TITLED = regex.compile(r"(?s)(.*\S)\s+<([^<>]+)>")
_VERBATIM = regex.compile(
    r"code|code-block|sourcecode|doctest|test(?:code|output|setup)|productionlist|math|ipython"
    r"|graphviz|mermaid|uml|plot|jupyter-execute"
)
_UNSHOWN = regex.compile(
    r"(?:\w+:)?(?:currentmodule|module|highlight|index|tabularcolumns|default-domain|program)"
    r"|contents|rst-class|cssclass|class|meta"
)
_OVERRIDDEN = ("raw", "include", "contents", "code", "code-block", "sourcecode", "math", "class")
_PHRASES = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also:",
}
_PROSE = (*_PHRASES, "todo", "centered", "sectionauthor", "moduleauthor")
_MERE_STYLE = regex.compile(
    r"file|samp|command|program|kbd|guilabel|menuselection|abbr|dfn|mimetype|regexp|manpage|index"
)
_FILES = "the files that it includes"
_MAX_PARAGRAPH, _MAX_WORD = 5_000, 500
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "syntax_highlight": "none",
    "line_length_limit": 10**6,
}


def parse_rst(text: str) -> nodes.document:
    """No transforms are applied, so substitutions are not expanded without bound."""
    settings = frontend.get_default_settings(Parser)
    vars(settings).update(_SETTINGS)
    document = utils.new_document("", settings)
    with _extended(text):
        Parser(inliner=_bounded_inliner()).parse(text, document)
    return document


def _bounded_inliner() -> Any:
    """Inline markup takes docutils quadratic time, so a huge paragraph stays as it is written."""
    inliner: Any = states.Inliner()
    parse = inliner.parse

    def bounded(text: str, *others: Any) -> Any:
        is_huge = len(text) > _MAX_PARAGRAPH or any(len(w) > _MAX_WORD for w in text.split())
        return ([nodes.Text(text)], []) if is_huge else parse(text, *others)

    inliner.parse = bounded
    return inliner


@contextmanager
def _extended(text: str) -> Iterator[None]:
    """docutils keeps its names in globals, and one file's roles must not reach the next."""
    tables = vars(directives)["_directives"], vars(roles)["_roles"]
    before = [dict(table) for table in tables]
    for name in {each.lower() for each in _DIRECTIVE.findall(text)}:
        if name in _OVERRIDDEN or name not in en.directives:
            directives.register_directive(name, _AnyDirective)
    for name in {"".join(each).lower() for each in _ROLE.findall(text)} - set(en.roles):
        roles.register_local_role(name, _any_role)
    try:
        yield
    finally:
        for table, old in zip(tables, before, strict=True):
            table.clear()
            table.update(old)


def _any_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    written = utils.unescape(text)
    if _MERE_STYLE.fullmatch(name) or name in ("strike", "del"):
        return [nodes.inline(raw, written, classes=[name])], []
    return [_reference(written)], []


def _reference(written: str) -> nodes.reference:
    titled = _TITLED.fullmatch(written)
    target = (titled[2] if titled else written).lstrip("~!")
    shown = target.rpartition(".")[2] if written.startswith("~") else target
    return nodes.reference(written, titled[1] if titled else shown, refuri=target)


class _AnyDirective(Directive):
    """It declares no arguments and no options, so that docutils passes all on as content."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name, lines = self.name.lower(), list(self.content)
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        start = int(has_argument and name not in _PROSE)
        options = {}
        while start < len(lines) and name not in _PROSE and (o := _OPTION.fullmatch(lines[start])):
            options[o[1]] = o[2] or ""
            start += 1
        argument = lines[0] if has_argument and lines else ""
        made = nodes.container()
        if caption := options.get("caption") or options.get("synopsis"):
            made += self._placed(nodes.paragraph("", caption))
        made += self._content(name, argument, start)
        return [made]

    def _content(self, name: str, argument: str, start: int) -> list[nodes.Element]:
        rest = self.content[start:]
        if name == "raw":
            is_html = argument.strip() == "html"
            html = nodes.raw("", "\n".join(rest), format="html")
            return [self._placed(html) if is_html else _left_out("raw markup")]
        if name in ("include", "literalinclude"):
            return [self._placed(nodes.paragraph("", "", _reference(argument))), _left_out(_FILES)]
        if _VERBATIM.fullmatch(name):
            text = "\n".join([argument] * (name == "math") + list(rest)).strip("\n")
            return [self._placed(nodes.literal_block(text, text))]
        if name in ("toctree", "autosummary"):
            entries = (_reference(each.strip()) for each in rest if each.strip())
            return [self._placed(nodes.paragraph("", "", entry)) for entry in entries]
        body = nodes.container()
        if name in _PHRASES and len(rest):
            rest[0] = f"{_PHRASES[name]} {rest[0]}"
        self.state.nested_parse(rest, self.content_offset + start, body, match_titles=False)
        is_bare = name == "class" and not len(body)  # Sphinx's describes a class
        if is_bare or name in (*_PROSE, "only") or (name != "class" and _UNSHOWN.fullmatch(name)):
            return [body]
        return [self._placed(nodes.paragraph("", argument)), body]

    def _placed(self, node: nodes.Element) -> nodes.Element:
        node.line = self.lineno
        return node


def _left_out(what: str) -> nodes.comment:
    comment = nodes.comment()
    comment[LEFT_OUT] = what
    return comment
