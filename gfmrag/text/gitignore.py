"""Match names against patterns that are written as in .gitignore."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any


class Patterns:
    """The lines of one .gitignore. Each is matched against a name itself, as git does.

    The library's own filter takes "build/*" to match the folder, so "!build/a.py" would be void.
    """

    def __init__(self, lines: Iterable[bytes]) -> None:
        from dulwich.ignore import Pattern

        self._rules: list[tuple[Any, bool]] = []
        for line in lines:
            with suppress(Exception):  # a malformed line, whose error varies with the version
                if line.strip(b"!/"):
                    self._rules.append((Pattern(line.removesuffix(b"/")), line.endswith(b"/")))

    def verdict(self, name: str, is_folder: bool) -> bool | None:
        """Tell whether the last line that matches leaves it out; None if none does."""
        encoded = os.fsencode(name)
        for pattern, is_for_folders in reversed(self._rules):
            if (is_folder or not is_for_folders) and pattern.match(encoded):
                return bool(pattern.is_exclude)
        return None
