"""Find one's way in a query's text, and change it in place."""

import regex

_TOKEN = regex.compile(
    r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/|\w+|[<>!=]=|<>|\|\||\s+|.""", regex.DOTALL
)
_LIST_ENDS = frozenset(("", ")", ";", "from", "limit"))
_FRAMES = frozenset(("rows", "range", "groups"))
_FRAME_STARTS = regex.compile(r"between|unbounded|current|\d+")


class Tokens:
    """A query's tokens but for gaps and comments. Each may be rewritten in `written`."""

    def __init__(self, sql: str) -> None:
        self.written: list[str] = []
        self._gaps = [""]
        for token in _TOKEN.findall(sql.strip().rstrip("; \n")):
            if token.isspace() or token.startswith(("--", "/*")):
                self._gaps[-1] += token
            else:
                self.written.append(token)
                self._gaps.append("")
        self.words = [token.strip('"`').lower() for token in self.written]
        self._closings = [""] * len(self.words)

    def __getitem__(self, at: int) -> str:
        """Return a token as it first was, in lower case, or "" beyond either end."""
        return self.words[at] if 0 <= at < len(self.words) else ""

    def __str__(self) -> str:
        return "".join(map("".join, zip(self._gaps, self.written, self._closings, strict=False)))

    def text(self, at: int) -> str | None:
        """Return what a string says, or None for any other token."""
        token = self.written[at] if self[at] else ""
        return token[1:-1].replace("''", "'") if token[1:] and token[0] in "'\"" else None

    def wrap(self, first: int, last: int, before: str, after: str) -> None:
        self._gaps[first] += before
        self._closings[last] += after

    def end_of(self, at: int) -> int:
        """Return where the bracket that opens here closes. Any other token ends where it is."""
        depth = 0
        for end in range(at, len(self.words)):
            if (depth := depth + (self[end] == "(") - (self[end] == ")")) <= 0:
                return end
        return len(self.words) - 1

    def terms(self, at: int) -> list[range]:
        """Return the terms of the list that starts here, as after SELECT or ORDER BY."""
        terms, start = [], at
        while not (
            self[at] in _LIST_ENDS
            or (self[at] in _FRAMES and _FRAME_STARTS.fullmatch(self[at + 1]))
        ):
            if self[at] == ",":
                terms.append(range(start, at))
                start = at + 1
            at = self.end_of(at) + 1
        return list(filter(None, [*terms, range(start, at)]))

    def selected(self, at: int) -> list[range]:
        """Return the terms of the SELECT that a token belongs to."""
        depth = 0
        for start in range(at, -1, -1):
            depth += (self[start] == ")") - (self[start] == "(")
            if self[start] == "select" and depth <= 0:
                return self.terms(start + 1)
        return []
