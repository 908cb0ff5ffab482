"""Zero the unused middle of a database's pages: gaps.py DATABASE, with page numbers as its input.

SQLite leaves copies of rows there when it rearranges a page, even with `secure_delete`, and they
outlast the rows. It never reads that space. See https://www.sqlite.org/fileformat2.html.

This runs as a process of its own, because closing a file gives up all of a process's locks on it,
and so those of its connections.
"""

import os
import sys

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of each kind of b-tree page. Any other kind starts with a page's number."""
_MOST_PAGES = 2**25
"""From here on, that number could be taken for a kind."""
_LOG_HEADER, _FRAME_HEADER = 32, 24
_LOCK_BYTE = 2**30


def gap(page: bytes) -> slice:
    """Return where a page may hold old rows, or nothing.

    Old pointers to rows do not count. Each has two bytes, and is less than the page's size.
    """
    if header := _HEADER_BYTES.get(page[0]):
        found = slice(header + 2 * int.from_bytes(page[3:5]), int.from_bytes(page[5:7]))
        if max(page[found][::2], default=0) >= len(page) // 256:
            return found
    return slice(0)


def in_log(log: bytes) -> set[int]:
    """Return the numbers of the pages in a write-ahead log that have such a gap."""
    size = _FRAME_HEADER + int.from_bytes(log[8:12])
    frames = (log[at : at + size] for at in range(_LOG_HEADER, len(log) - size + 1, size))
    return {int.from_bytes(each[:4]) for each in frames if gap(each[_FRAME_HEADER:]).stop}


def clear(path: str, numbers: list[int]) -> None:
    """With no numbers, clear all pages. Nothing else may write to the file meanwhile."""
    with open(path, "r+b", buffering=0) as file:  # noqa: PTH123
        header = file.read(56)
        size, has_maps = int.from_bytes(header[16:18]), any(header[52:])
        pages = file.seek(0, os.SEEK_END) // size
        for number in numbers or range(2, pages + 1):
            if 1 < number <= pages < _MOST_PAGES and not (has_maps and _is_map(number, size)):
                start = file.seek((number - 1) * size)
                if (found := gap(file.read(size))).stop:
                    file.seek(start + found.start)
                    file.write(bytes(found.stop - found.start))
        os.fsync(file.fileno())


def _is_map(number: int, size: int) -> bool:
    """With `auto_vacuum`, these pages are pointer maps, which can start as a b-tree page does.

    A map that would fall on the page of the lock bytes comes right after it.
    """
    usual = number - (number == _LOCK_BYTE // size + 2)
    return any((each - 2) % (size // 5 + 1) == 0 for each in (number, usual))


if __name__ == "__main__":
    clear(sys.argv[1], [*map(int, sys.stdin.read().split())])
