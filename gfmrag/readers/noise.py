"""Keep secrets and machine-made files out of the formats that programs write."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

_KEYS = regex.compile(
    r"(?i).*\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|tfvars|tfstate)(?:\.\w+)?|id_[a-z\d]+"
)
_SECRET_DATA = regex.compile(
    r"(?i)(?:.*[._-])?(?:secrets?|credentials?|service[_-]?account(?:[_-]?key)?|keys?|tokens?|auth"
    r"|kubeconfig|passwords?|vault)(?:[._-].*)?\.(?:json|ya?ml|toml|ini|cfg|conf|properties|xml)"
)
_LOCKS = regex.compile(r"(?i).*(?:\.lock|[.-]lock\.(?:json|ya?ml)|shrinkwrap\.json)|go\.sum")
_MINIFIED = regex.compile(r"(?i).*[.-](?:min|bundle)\.(?:[cm]?js|css)")
_PACKAGES = ("node_modules", "bower_components", "site-packages", "__pycache__")
_MARKS = {"pyvenv.cfg": "a virtual environment", "gfmrag.sqlite": "another index"}
_PRIVATE_KEY = regex.compile(
    r"(?s)-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----"
    r"(?:.{0,20000}?-----END [A-Z\d ]{0,40}-----|[\s\w+/=\\]{40,})"
)
_IGNORED = "A .gitignore file leaves it out."


def by_name(name: str) -> str:
    """Return why a file of this name stays out, or ""."""
    if _KEYS.fullmatch(name) or _SECRET_DATA.fullmatch(name):
        return "Its name says that it may hold keys or passwords."
    if _LOCKS.fullmatch(name):
        return "It is a lock file."
    return "It is minified code." if _MINIFIED.fullmatch(name) else ""


def without_keys(text: str) -> str:
    """Blank each private key, and keep the number of lines."""
    return _PRIVATE_KEY.sub(lambda key: "private key left out" + "\n" * key[0].count("\n"), text)


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the folders above a file say of it.

    Attributes:
        reason: why all of it stays out, if it does.
        ignores: each .gitignore that holds here with its folder, outermost first.
    """

    reason: str = ""
    ignores: tuple[tuple[Path, Any], ...] = ()

    @classmethod
    def above(cls, root: Path) -> "Surroundings":
        """Take the .gitignore files of the repository around a folder, unless they ignore it."""
        is_top = [os.path.lexists(each / ".git") for each in (root, *root.parents)]
        found = cls()
        for folder in reversed(root.parents[: is_top.index(True) if any(is_top) else 0]):
            found = cls(found._ignoring(folder, "/"), found.ignores + _gitignore(folder))
            if found.reason:
                break
        return cls() if found.reason or found._ignoring(root, "/") else found

    def inside(self, folder: Path, is_given: bool) -> "Surroundings":
        if self.reason:
            return self
        reason = "" if is_given else _kind_of(folder) or self._ignoring(folder, "/")
        return Surroundings(reason, self.ignores + _gitignore(folder))

    def against(self, file: Path) -> str:
        """Return why a file here stays out, or ""."""
        return self.reason or by_name(file.name) or self._ignoring(file)

    def _ignoring(self, path: Path, mark: str = "") -> str:
        for folder, patterns in reversed(self.ignores):
            verdict = patterns.is_ignored(os.fsencode(path.relative_to(folder).as_posix() + mark))
            if verdict is not None:
                return _IGNORED if verdict else ""
        return ""


def _kind_of(folder: Path) -> str:
    if folder.name in _PACKAGES:
        return f"It is in {folder.name}."
    return next((f"It is in {kind}." for n, kind in _MARKS.items() if (folder / n).exists()), "")


def _gitignore(folder: Path) -> tuple[tuple[Path, Any], ...]:
    if not (path := folder / ".gitignore").is_file():
        return ()
    from dulwich.ignore import IgnoreFilter, read_ignore_patterns

    lines = io.BytesIO(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    return ((folder, IgnoreFilter(read_ignore_patterns(lines))),)
