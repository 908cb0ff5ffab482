"""LaTeX as a tree of tokens, and the stream from which commands take their arguments."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import regex

_MATH = r"(?:equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math)\*?"
_TOKEN = regex.compile(
    rf"""(?sx)(?P<comment>%[^\n]*(?:\n[ \t]*+(?!\n))?
        |\\begin\{{comment\}}.*?(?:\\end\{{comment\}}|\Z))
    |\\begin\{{(?P<name>[vV]erbatim\*?|lstlisting|minted|alltt)\}}
        (?:\[[^\]\n]*\])?(?:\{{\w+\}})?(?P<verbatim>.*?)(?:\\end\{{(?P=name)\}}|\Z)
    |\\(?:verb\*?|lstinline)(?P<mark>[^\w\s{{\[])(?P<literal>[^\n]{{0,500}}?)(?P=mark)
    |(?<=\\(?:url|href|path)\{{)(?P<literal>[^{{}}\n]+)
    |(?P<math>\\begin\{{(?P<name>{_MATH})\}}.*?(?:\\end\{{(?P=name)\}}|\Z)
        |\$\$(?:[^$\\]|\\.)++\$\$|\$(?:[^$\\\n%]|\\.|%[^\n]*|\n(?!\n))++\$
        |\\\[(?:[^\\]|\\[^\[\]])*+\\\]|\\\((?:[^\\]|\\[^()])*+\\\))
    |\\(?P<environment>(?:begin|end)\ ?\{{[^{{}}\\\#]*\}})
    |\\(?P<command>[a-zA-Z@]++|.)(?:(?<=[a-zA-Z\\])\*)?
    |(?P<par>[ \t]*+\n\s*\n[ \t]*)|(?P<space>\s+)|(?P<parameter>\#\d)
    |(?P<text>[^\\%${{}}\[\]&\#\s]+|.)"""
)
_KINDS = ["text", "space", "command", "par", "math", "environment", "comment", "parameter"]
_KINDS += ["verbatim", "literal"]
_COMMENT = regex.compile(r"(?<!\\)%[^\n]*|\\(?:label\{[^{}]*\}|nonumber\b)")


class Token(NamedTuple):
    """Its `kind` is a group's name in the pattern, "begin", "end", or "group", with `inner`."""

    kind: str
    text: str
    line: int
    inner: tuple["Token", ...] = ()

    @property
    def written(self) -> str:
        if self.kind == "group":
            return f"{{{written(self.inner)}}}"
        if self.kind in ("begin", "end"):
            return f"\\{self.kind}{{{self.text}}}"
        return self.text


def written(tokens: Iterable[Token]) -> str:
    return "".join(token.written for token in tokens)


def tokenize(text: str) -> list[Token]:
    groups: list[list[Token]] = [[]]
    for token in _tokens(text):
        if token[:2] == ("text", "{"):
            groups.append([])
        elif token[:2] != ("text", "}"):
            groups[-1].append(token)
        elif len(groups) > 1:
            inner = tuple(groups.pop())
            groups[-1].append(Token("group", "", inner[0].line if inner else token.line, inner))
    return [token for group in groups for token in group]


def _tokens(text: str) -> Iterator[Token]:
    line = 1
    for found in _TOKEN.finditer(text):
        kind = next(each for each in _KINDS if found[each] is not None)
        if kind == "environment":
            word, _, name = found[kind].partition("{")
            yield Token(word.strip(), name.rstrip("*}"), line)
        elif kind == "math":
            yield Token(kind, _COMMENT.sub("", found[0]), line)
        elif kind != "comment":
            yield Token(kind, found[0] if kind == "command" else found[kind], line)
        line += found[0].count("\n")


class Stream:
    def __init__(self, tokens: Iterable[Token]) -> None:
        self._waiting = list(tokens)[::-1]

    def __iter__(self) -> Iterator[Token]:
        while self._waiting:
            yield self._waiting.pop()

    def push(self, tokens: Iterable[Token]) -> None:
        self._waiting += list(tokens)[::-1]

    def has(self, kind: str) -> bool:
        return bool(self._waiting) and self._waiting[-1].kind == kind

    def skip_space(self) -> None:
        while self.has("space"):
            self._waiting.pop()

    def argument(self) -> tuple[Token, ...]:
        """Take a group, or else one command or character."""
        self.skip_space()
        if not self._waiting:
            return ()
        token = self._waiting.pop()
        if token.kind == "text" and token.text[1:]:
            self._waiting.append(token._replace(text=token.text[1:]))
            return (token._replace(text=token.text[0]),)
        return token.inner if token.kind == "group" else (token,)

    def option(self, reach: int = 100) -> tuple[Token, ...] | None:
        """Take an argument in square brackets, if one comes next."""
        if self.has("text") and self._waiting[-1].text == "[":
            ahead = self._waiting[:-reach:-1]
            if end := next((n for n, each in enumerate(ahead) if each[:2] == ("text", "]")), 0):
                del self._waiting[-end - 1 :]
                return tuple(ahead[1:end])
        return None

    def environment(self, name: str) -> list[Token]:
        """Take all up to the end of an environment that has begun."""
        taken, depth = [], 1
        for token in self:
            depth += (token[:2] == ("begin", name)) - (token[:2] == ("end", name))
            if not depth:
                break
            taken.append(token)
        return taken
