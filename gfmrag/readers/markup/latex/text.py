"""The words that a run of LaTeX prints. Mathematics stays as it is written."""

from collections.abc import Iterable, Iterator

import regex

from gfmrag.readers.inline import STRUCK, Runs, fraction
from gfmrag.readers.markup.expansion import Allowance
from gfmrag.readers.markup.latex import words
from gfmrag.readers.markup.latex.tokens import Stream, Token, written
from gfmrag.readers.source import Source, tidy
from gfmrag.records import Link

_DEFINING = ("newcommand", "renewcommand", "providecommand", "DeclareRobustCommand", "def")
_REFERRING = regex.compile(r"(?:[cC]|eq|auto|page|name|v)?ref|\w*[cC]ite\w*|bibitem")
_QUANTITIES = {"SI": "{} {}", "qty": "{} {}", "num": "{}", "si": "{}", "unit": "{}", "ang": "{}°"}
_QUANTITIES |= {"SIrange": "{} to {} {}", "qtyrange": "{} to {} {}", "numrange": "{} to {}"}
_STYLES = {"textsuperscript": "super", "textsubscript": "sub"}
_STRIKING = ("sout", "st", "xout", "deleted", "cancel")
_BORING = regex.compile(r"text(?:bf|it|tt|rm|sf|sc|sl|up|normal)?|emph|underline|[mf]box")


def name_of(token: Token) -> str:
    return token.text[1:].removesuffix("*") if token.kind == "command" else ""


class Typesetter:
    """`links` gathers those of all the text so far, until it is cleared."""

    def __init__(self, source: Source, allowance: Allowance) -> None:
        self.links: list[Link] = []
        self._source, self._allowance = source, allowance
        self._macros: dict[str, tuple[int, tuple[Token, ...] | None, tuple[Token, ...]]] = {}

    def text(self, tokens: Iterable[Token]) -> str:
        runs, stream = Runs(), Stream(tokens)
        for token in stream:
            if not self.expands(token, stream):
                self.add(token, stream, runs)
        return runs.text

    def expands(self, token: Token, stream: Stream) -> bool:
        """Take a definition, or put the body of one of the file's own macros in its place."""
        if (name := name_of(token)) in _DEFINING:
            self._define(stream)
        elif name == "iffalse":
            next((each for each in stream if name_of(each) in ("fi", "else")), None)
        elif name in self._macros:
            count, default, body = self._macros[name]
            given = [] if default is None else [stream.option() or default]
            given += (stream.argument() for _ in range(count - len(given)))
            stream.push(self._filled(body, given, token.line))
        else:
            return False
        return True

    def _define(self, stream: Stream) -> None:
        name = written(stream.argument()).strip()[1:]
        stated, default = written(stream.option() or ()), stream.option()
        count = int(stated) if regex.fullmatch("[0-9]", stated) else 0
        while stream.has("parameter"):
            count += len(stream.argument())
        body = stream.argument()
        is_plumbing = regex.search(r"@|\\(?:if|expandafter|csname)", written(body))
        if not (is_plumbing or regex.search(rf"\\{regex.escape(name)}\b", written(body))):
            self._macros[name] = count, default, body

    def _filled(
        self, body: Iterable[Token], given: list[tuple[Token, ...]], line: int
    ) -> Iterator[Token]:
        def argument(found: regex.Match[str]) -> str:
            text = written(given[at]) if 0 <= (at := int(found[1]) - 1) < len(given) else ""
            self._allowance.spend(len(text))
            return text

        for token in body:
            self._allowance.spend(len(token.text))
            if token.kind == "parameter" and 0 < int(token.text[1]) <= len(given):
                yield from self._filled(given[int(token.text[1]) - 1], [], line)
            else:
                text = regex.sub(r"#(\d)", argument, token.text) if given else token.text
                yield Token(token.kind, text, line, tuple(self._filled(token.inner, given, line)))

    def add(self, token: Token, stream: Stream, runs: Runs) -> None:
        if token.kind == "command":
            self._command(name_of(token), stream, runs)
        elif token.kind == "group":
            stream.push(token.inner)
        elif token.kind == "math":
            runs.add(regex.sub(r"\\([a-zA-Z]+)", self._in_math, tidy(token.text)))
        elif token.kind in ("space", "par", "begin", "end"):
            if token[:2] == ("begin", "tabular"):
                stream.option(), stream.argument()
            runs.add("\n" if "\n" in token.text else " ")
        else:
            runs.add(words.typeset(token.text) if token.kind == "text" else token.text)

    def _in_math(self, found: regex.Match[str]) -> str:
        """A figure that a macro stands for is written out."""
        count, _, body = self._macros.get(found[1], (1, None, ()))
        self._allowance.spend(0 if count else len(text := written(body)))
        return f"{{{text}}}" if not count and regex.match(r"[-+]?\.?\d", text) else found[0]

    def _command(self, name: str, stream: Stream, runs: Runs) -> None:
        if name in words.SILENT:
            _swallow(stream, words.SILENT[name])
            runs.skip() if name in ("hspace", "hfill", "phantom") else None
        elif name in words.ACCENTS:
            runs.add(words.accented(name, self.text(stream.argument())))
        elif name in _STYLES:
            runs.add(self.text(stream.argument()), _STYLES[name])
        elif name in (*_STRIKING, "replaced"):
            runs.add(self.text(stream.argument()) if name == "replaced" else "")
            stream.argument()
            self._source.omit(STRUCK)
            runs.skip()
        elif name in ("frac", "nicefrac", "sfrac"):
            over, under = self.text(stream.argument()), self.text(stream.argument())
            runs.add(fraction(over, under, runs.last))
        elif name in _QUANTITIES:
            stream.option()
            parts = (stream.argument() for _ in range(_QUANTITIES[name].count("{}")))
            runs.add(_QUANTITIES[name].format(*(words.unit(written(each)) for each in parts)))
        elif name in ("footnote", "thanks", "footnotetext", "marginpar"):
            stream.option()
            runs.add(f" ({tidy(self.text(stream.argument()))})")
        elif name in ("url", "href", "input", "include") or _REFERRING.fullmatch(name):
            runs.add(self._link(name, stream))
        elif (sign := words.sign(name)) is not None:
            stream.option() if name == "\\" else None
            stream.skip_space() if sign.isalpha() and len(sign) == 1 else None
            runs.add(" " * (sign in "½¼¾" and runs.last.isdecimal()) + sign)
        else:
            self._unknown(name, stream, runs)

    def _link(self, name: str, stream: Stream) -> str:
        notes = [self.text(note) for note in (stream.option(), stream.option()) if note]
        target = tidy(written(stream.argument()))
        label = self.text(stream.argument()) if name == "href" else target
        targets = target.split(",") if "cite" in name.lower() else [target]
        self.links += (Link(label, each.strip()) for each in targets)
        if name in ("input", "include"):
            self._source.omit("the files that it includes")
        return label if name in ("url", "href") else f"[{', '.join([label, *notes])}]"

    def _unknown(self, name: str, stream: Stream, runs: Runs) -> None:
        """Its arguments are kept apart, lest two figures become one. With none, it stays."""
        option = stream.option()
        if not stream.has("group"):
            runs.add(f"\\{name}" + (f"[{self.text(option)}]" if option else ""))
        elif _BORING.fullmatch(name):
            stream.push(stream.argument())
        else:
            parts = []
            while stream.has("group"):
                parts.append(self.text(stream.argument()))
            runs.skip()
            runs.add(" ".join(parts))
            runs.skip()


def _swallow(stream: Stream, count: int) -> None:
    for _ in range(count):
        stream.option()
        stream.argument()
