"""Keep secrets and machine-made files out of the formats that programs write."""

import io
import os
from dataclasses import dataclass
from pathlib import Path

import regex

from gfmrag.text.gitignore import Patterns

_DATA = r"\.(?:json|ya?ml|toml|ini|cfg|conf|config|properties|xml|plist)"
_KEYS = regex.compile(
    rf"(?i).*\.(?:env|pem|key|p12|pfx|jks|keystore|ppk|tfvars|tfstate)(?:{_DATA}|\.bak|\.sh)?"
    r"|id_(?:[rd]sa|ecdsa|ed25519)\w*"
)
_SECRET_DATA = regex.compile(
    r"(?i)(?:.*[._-])?(?:secrets?|credentials?|creds|passwords|kubeconfig"
    rf"|(?:api|access|private|service[_-]?account)[_-]?keys?)(?:\.\w+)?{_DATA}"
    r"|client_secret.*\.json"
)
_DOUBTFUL = regex.compile(
    r"(?i)(?:.*[._-])?(?:secrets?|credentials?|service[_-]?account|keys?|tokens?|o?auth|env"
    rf"|passwords?|vault|adminsdk)(?:[._-].*)?(?:{_DATA}|\.sh)"
)
"""As often the name of design tokens or of a service, so what the file holds decides."""
_SECRET_VALUE = regex.compile(
    r"""(?im)(?:pass(?:wor)?d|secret|token|(?:api|access|private|secret)[_-]?key)["']?"""
    r"""(?: *[:=] *|>)["']?(?!true|false|null)[^\s"'$<{\[]{4,}+["']?(?:[,}<]| *$)"""
    r"""|[:=>] *["']?(?=[\w+-]{0,99}\d)(?=[\w+-]{0,99}[a-z])(?:\w{1,8}-){0,2}[a-z\d+_]{20}"""
)
_LOOKED_AT_BYTES = 100_000
_LOCKS = regex.compile(
    r"(?i).*\.lock(?:\.(?:json|ya?ml|toml|hcl))?|.*shrinkwrap\.(?:json|yaml)|go\.sum"
    r"|(?:package|pnpm|conda|yarn|bun|deno)-lock\.(?:json|ya?ml)|pylock(?:\..+)?\.toml"
)
_MINIFIED = regex.compile(r"(?i).*[.-](?:min|bundle)\.(?:[cm]?js|css)")
_PACKAGES = ("node_modules", "bower_components", "site-packages", "__pycache__")
_MARKS = {"pyvenv.cfg": "a virtual environment", "gfmrag.sqlite": "another index"}
_PRIVATE_KEY = regex.compile(
    r"(?s)-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY[A-Z ]{0,9}-----"
    r"(?:.{0,20000}?-----END [A-Z\d ]{0,40}-----|[\s\w+/=\\]{40,})"
)
_ACCESS_TOKEN = regex.compile(
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[rs]k_live_|sk-(?:proj|ant)-|pypi-AgE|AIza)"
    r"[\w-]{20,}|\b(?:sk-|hf_|npm_)[A-Za-z\d]{32,}"
)
_MAY_HOLD_KEYS = "Its name says that it may hold keys or passwords."
_IGNORED = "A .gitignore file leaves it out."


def by_name(name: str) -> str:
    """Return why a file of this name stays out, or ""."""
    if _is_key_file(name) or _DOUBTFUL.fullmatch(name):
        return _MAY_HOLD_KEYS
    if _LOCKS.fullmatch(name):
        return "It is a lock file."
    return "It is minified code." if _MINIFIED.fullmatch(name) else ""


def by_content(file: Path) -> str:
    """As `by_name`, but a file with a doubtful name is read if nothing in it looks secret."""
    if _is_key_file(file.name) or not (_DOUBTFUL.fullmatch(file.name) and file.is_file()):
        return by_name(file.name)
    with file.open("rb") as opened:
        text = opened.read(_LOOKED_AT_BYTES).replace(b"\0", b"").decode("latin-1")
    return _MAY_HOLD_KEYS if _SECRET_VALUE.search(text.replace("\r", "")) else ""


def _is_key_file(name: str) -> bool:
    return bool(_KEYS.fullmatch(name) or _SECRET_DATA.fullmatch(name))


def without_tokens(text: str) -> str:
    """Blank the access tokens whose issuers mark them with a prefix."""
    return _ACCESS_TOKEN.sub("token left out", text)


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
    ignores: tuple[tuple[Path, Patterns], ...] = ()

    @classmethod
    def above(cls, root: Path) -> "Surroundings":
        """Take the .gitignore files of the repository around a folder, unless they ignore it."""
        is_top = [os.path.lexists(each / ".git") for each in (root, *root.parents)]
        found = cls()
        for folder in reversed(root.parents[: is_top.index(True) if any(is_top) else 0]):
            found = cls(found._ignoring(folder, True), found.ignores + _gitignore(folder))
            if found.reason:
                break
        return cls() if found.reason or found._ignoring(root, True) else found

    def inside(self, folder: Path, is_given: bool) -> "Surroundings":
        if self.reason:
            return self
        reason = "" if is_given else _kind_of(folder) or self._ignoring(folder, True)
        return Surroundings(reason, self.ignores + _gitignore(folder))

    def against(self, file: Path) -> str:
        """Return why a file here stays out, or ""."""
        return self.reason or self._ignoring(file) or by_content(file)

    def _ignoring(self, path: Path, is_folder: bool = False) -> str:
        for folder, patterns in reversed(self.ignores):
            verdict = patterns.verdict(path.relative_to(folder).as_posix(), is_folder)
            if verdict is not None:
                return _IGNORED if verdict else ""
        return ""


def _kind_of(folder: Path) -> str:
    if folder.name in _PACKAGES:
        return f"It is in {folder.name}."
    return next((f"It is in {kind}." for n, kind in _MARKS.items() if (folder / n).exists()), "")


def _gitignore(folder: Path) -> tuple[tuple[Path, Patterns], ...]:
    if not (path := folder / ".gitignore").is_file():
        return ()
    from dulwich.ignore import read_ignore_patterns

    lines = io.BytesIO(path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    return ((folder, Patterns(read_ignore_patterns(lines))),)
