"""The tree-sitter grammar of each suffix, loaded on first use."""

import time
from functools import cache
from importlib import import_module

import regex
from tree_sitter import Language, Parser, Tree

_GRAMMARS = {
    ".py .pyi": "python.language",
    ".c": "c.language",
    ".h .cc .cpp .cxx .hh .hpp .hxx .cu": "cpp.language",
    ".java": "java.language",
    ".rs": "rust.language",
    ".go": "go.language",
    ".js .mjs .cjs .jsx": "javascript.language",
    ".ts .mts .cts": "typescript.language_typescript",
    ".tsx": "typescript.language_tsx",
    ".cs": "c_sharp.language",
    ".rb": "ruby.language",
    ".php": "php.language_php",
    ".sh .bash": "bash.language",
    ".kt .kts": "kotlin.language",
    ".swift": "swift.language",
    ".scala": "scala.language",
    ".lua": "lua.language",
}
_BY_SUFFIX = {suffix: name for keys, name in _GRAMMARS.items() for suffix in keys.split()}
MAX_PARSED_BYTES = 2 << 20
_MAX_SECONDS = 5
_CHUNK_BYTES = 256
_EXPORT_MACRO = regex.compile(
    rb"(?<=\b(?:class|struct) )[A-Z][A-Z\d_]++(?= (?!final\b)\w++\s*+(?:final\b|[:{]))"
)
"""As in `class API_EXPORT Pump {`, which the grammar of C++ takes for a function."""


def parse(data: bytes, suffix: str) -> Tree | None:
    """Return None if the code is too large, or takes too long, as recovery from errors can."""
    if len(data) > MAX_PARSED_BYTES:
        return None
    if _BY_SUFFIX[suffix] == "cpp.language":
        data = _EXPORT_MACRO.sub(lambda macro: b" " * len(macro[0]), data)
    parser, deadline = Parser(_language(_BY_SUFFIX[suffix])), time.thread_time() + _MAX_SECONDS

    def read(offset: int, _: object) -> bytes:
        return data[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    return tree if time.thread_time() < deadline else None


@cache
def _language(name: str) -> Language:
    module, function = name.split(".")
    return Language(getattr(import_module(f"tree_sitter_{module}"), function)())
