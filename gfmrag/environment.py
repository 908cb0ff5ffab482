"""Settings from the environment, and from a .env file, which may have come with a download.

The file can set only the variables listed here. Its addresses and keys never enter the process's
environment, so nothing can mistake them for the user's own.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from dotenv import dotenv_values

FILE = ".env"
OPENAI_URL, OPENAI_KEY = "OPENAI_BASE_URL", "OPENAI_API_KEY"
ENCODER, ENCODER_URL, ENCODER_KEY = "GFMRAG_ENCODER", "GFMRAG_ENCODER_URL", "GFMRAG_ENCODER_KEY"
MODEL_KEY = "GFMRAG_MODEL_KEY"

_KEPT_APART = (
    *(OPENAI_URL, ENCODER_URL),
    *(OPENAI_KEY, ENCODER_KEY, MODEL_KEY, "NVIDIA_API_KEY", "TOGETHER_API_KEY"),
)
_EXPORTED = (
    *("GFMRAG_INDEX", ENCODER, "GFMRAG_OCR", "GFMRAG_SPEECH", "GFMRAG_PICTURES"),
    *("GFMRAG_API_KEY", "GFMRAG_SHARED"),
    *("GFMRAG_READER", "HF_HOME", "HF_TOKEN", "LOKY_MAX_CPU_COUNT", "RAY_AUTH_TOKEN"),
)
_WOULD_MATTER = re.compile(r"(?i)(GFMRAG|OPENAI|HF|CUDA|RAY|VLLM|SSL)_\w+|PYTHON\w+|\w+_PROXY")
"""Any other variable is taken to be another program's, and is passed over without a word."""

_from_file: dict[str, str] = {}


def from_file() -> Mapping[str, str]:
    """Return the values that .env supplies. There are none outside a command."""
    return _from_file


def inherit(values: Mapping[str, str]) -> None:
    """In a process that a command has started, take on the command's `from_file()`."""
    _from_file.update(values)


def setting(name: str) -> str:
    return os.environ.get(name) or _from_file.get(name, "")


@contextmanager
def dotenv_settings() -> Iterator[None]:
    """Apply the working directory's .env file, where the environment leaves a variable unset."""
    values = _read()
    exported = {name: values[name] for name in _EXPORTED if name in values.keys() - os.environ}
    _from_file.update(exported | {name: values[name] for name in _KEPT_APART if name in values})
    os.environ.update(exported)
    try:
        yield
    finally:
        _from_file.clear()
        for name in exported:
            os.environ.pop(name, None)


def _read() -> dict[str, str]:
    try:  # with ${NAME} expanded, the file could copy any secret into an address
        values = dotenv_values(FILE, encoding="utf-8-sig", interpolate=False)
        if "\0" in "".join(filter(None, values.values())):
            raise ValueError("not text")
    except (OSError, ValueError):
        _warn("cannot be read as UTF-8 text, so it was not used.")
        return {}
    others = values.keys() - {*_EXPORTED, *_KEPT_APART} - os.environ.keys()
    if refused := sorted(filter(_WOULD_MATTER.fullmatch, others)):
        _warn(f"may not set {', '.join(refused)}. If you want that, set it in the shell.")
    own = {name: value for name, value in values.items() if value and name not in others}
    if unexpanded := sorted(n for n in (*_EXPORTED, *_KEPT_APART) if "${" in own.get(n, "")):
        _warn(f"may not use ${{...}}, so it does not set {', '.join(unexpanded)}. Write it out.")
    return {name: value for name, value in own.items() if name not in unexpanded}


def _warn(fault: str) -> None:
    print(f"Warning: {FILE} {fault}", file=sys.stderr)
