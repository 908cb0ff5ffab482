"""Read an attachment as the file that it is."""

from dataclasses import replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import regex

from gfmrag.errors import InputError
from gfmrag.readers import noise
from gfmrag.readers.formats import read_here, reader_for
from gfmrag.readers.mail.letter import Attachment
from gfmrag.readers.media.sidecars import CLIP_SUFFIXES
from gfmrag.readers.source import AssetError, Source
from gfmrag.records import Document

_NAME_CHARACTERS = 60
"""So many fit a file system's 255 bytes in any script."""


def file_name(attachment: Attachment) -> str:
    """Return its name without any folder, and fit for any file system."""
    path = PureWindowsPath(regex.sub(r'[\p{C}<>:"|?*]', "_", attachment.name))
    return path.stem[: _NAME_CHARACTERS - len(path.suffix[:12])] + path.suffix[:12] or "attachment"


def read_attachment(source: Source, attachment: Attachment) -> list[Document]:
    """One that cannot be read is reported, and does not fail its message."""
    name = file_name(attachment)
    suffix, reader = Path(name).suffix.lower(), reader_for(Path(name))
    if reason := noise.by_name(name):
        source.warn(f"Left out: the attachment {name}. {reason}")
    elif not reader or suffix in CLIP_SUFFIXES:  # a clip is played from its file
        source.omit(f"attached {suffix or 'unnamed'} files")
    elif len(attachment.data) > reader.max_bytes:
        source.omit(f"the attachment {name}, which is over {reader.max_bytes >> 20:,} MB")
    else:
        try:
            return _read_copy(source, name, attachment.data)
        except (AssetError, MemoryError):
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else "It seems to be damaged."
            source.warn(f"Left out: the attachment {name}. {cause}")
    return []


def _read_copy(source: Source, name: str, data: bytes) -> list[Document]:
    with TemporaryDirectory() as folder:
        (path := Path(folder).resolve() / name).write_bytes(data)
        copy = Source(path, name, path.parent, source.assets, source.tick, hides_keys=True)
        try:
            documents = read_here(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
    for warning in copy.warnings:
        source.warn(f"In an attachment: {warning}")
    source.consulted += (each for each in copy.consulted if not each.is_relative_to(path.parent))
    source.lacks_ocr |= copy.lacks_ocr
    for at, document in enumerate(documents):
        if str(path) in document.pictures:
            kept = source.keep_picture(data)
            documents[at] = replace(document, pictures=(kept,) if kept else ())
    return [each for each in documents if each.kind != "image" or each.pictures or documents[1:]]
