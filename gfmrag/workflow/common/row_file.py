"""A JSON Lines file with one row for each question, written as a run goes and resumable."""

import json
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from pathlib import Path
from typing import Any

from gfmrag.errors import InputError, UsageError
from gfmrag.readers.files import read_json, write_json, write_text

Row = dict[str, Any]


class RowFile:
    """`rows` holds what is in the file, by id.

    `settings` are all that the rows depend on. They are kept beside the file, so that rows of
    different runs are never mixed. With `adopt`, rows from another program are taken on trust.
    """

    def __init__(
        self, path: Path, settings: Any = None, key: str = "id", adopt: bool = False
    ) -> None:
        self.path = path
        self.rows: dict[str, Row] = {}
        self._key = key
        data = path.read_bytes() if path.exists() else b""
        for number, line in enumerate(data.split(b"\n"), 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    self.rows[str(row[key])] = row
            except (ValueError, KeyError, TypeError) as error:
                if number <= data.count(b"\n"):  # else a killed run left its last line unfinished
                    raise InputError(
                        f"Line {number} of {path} is not a row with {key!r}. Move the file away."
                    ) from error
        if settings is not None:
            if not adopt:
                check_own(path)
            self._check(json.loads(json.dumps(settings, default=str)))
        self.arrange(())

    def add(self, rows: Iterable[Row]) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            for row in rows:
                self.rows[str(row[self._key])] = row
                file.write(_line(row))
                file.flush()

    def arrange(self, ids: Iterable[str]) -> list[Row]:
        """Write the file again with these rows first, and return those of them that it has."""
        chosen = {id_: self.rows[id_] for id_ in ids if id_ in self.rows}
        write_rows(self.path, (chosen | self.rows).values())
        return list(chosen.values())

    def _check(self, settings: Mapping[str, Any]) -> None:
        if self.rows and (earlier := settings_of(self.path)):
            changed = [name for name in settings if earlier.get(name) != settings[name]]
            if changed:
                raise UsageError(
                    f"{self.path} holds rows that were made with another {changed[0]}. Give the "
                    "same to resume; or to start anew, delete the file or write to another place."
                )
        write_json(_note(self.path), settings)


def check_own(path: Path) -> None:
    if path.is_dir() or (path.exists() and path.stat().st_size and not settings_of(path)):
        raise UsageError(f"{path} exists, and is not a file that this stage began. Name another.")


def digest(value: Any) -> str:
    return blake2b(json.dumps(value, default=str).encode(), digest_size=16).hexdigest()


def settings_of(path: Path) -> dict[str, Any]:
    """Return what a file's rows were made with, if that is known."""
    note = _note(path)
    return read_json(dict[str, Any], note, "a run's settings") if note.exists() else {}


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.settings")


def write_rows(path: Path, rows: Iterable[Row]) -> None:
    write_text(path, "".join(map(_line, rows)))


def _line(row: Row) -> str:
    return json.dumps(row) + "\n"
