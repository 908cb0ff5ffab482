"""The messages in a file. Its content tells its kind, since mail is often saved misnamed."""

from collections.abc import Iterator
from typing import IO

from gfmrag.readers.mail.letter import Letter
from gfmrag.readers.mail.mime import parse_mime, split_mailbox
from gfmrag.readers.mail.outlook import parse_outlook

_COMPOUND_FILE = bytes.fromhex("d0cf11e0")


def letters_in(file: IO[bytes], name: str, depth: int = 0) -> Iterator[Letter]:
    start = file.read(5)
    file.seek(0)
    if start.startswith(_COMPOUND_FILE):
        yield parse_outlook(file, depth)
    elif start == b"From " or name.lower().endswith(".mbox"):
        yield from (parse_mime(data, depth) for data in split_mailbox(file))
    elif start:
        yield parse_mime(file.read(), depth)
