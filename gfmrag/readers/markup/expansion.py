"""A bound on what a file's own macros, attributes and substitutions may add to it."""

from gfmrag.errors import InputError

_TIMES, _LEAST = 4, 20_000


class Allowance:
    def __init__(self, name: str, text: str) -> None:
        self._name, self._left = name, _LEAST + _TIMES * len(text)

    def spend(self, characters: int) -> None:
        self._left -= characters + 1
        if self._left < 0:
            raise InputError(
                f"The definitions in {self._name} expand to over {_TIMES} times its size. "
                "Remove any that refers to itself, or export the file as PDF."
            )
