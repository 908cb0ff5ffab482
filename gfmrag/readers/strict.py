"""Strict Open XML, which differs from the usual, Transitional kind chiefly in its namespaces."""

import io
import zipfile
from pathlib import Path
from typing import IO

import regex

_STRICT = b"http://purl.oclc.org/ooxml/"
_ROOT_RELATIONSHIPS = "_rels/.rels"
_NAME = regex.compile(rb"""(?<==\s?["'])http://purl\.oclc\.org/ooxml/(\w+)/([\w/]+)""")
_RENAMED = {
    b"extendedProperties": b"extended-properties",
    b"customProperties": b"custom-properties",
}


def transitional(path: Path) -> IO[bytes]:
    """Open a Word, PowerPoint or Excel file. A Strict one is converted, in memory."""
    if not _is_strict(path):
        return path.open("rb")
    converted = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(converted, "w") as new:
        for name in dict.fromkeys(old.namelist()):
            data = old.read(name)
            is_xml = name.lower().endswith((".xml", ".rels"))
            new.writestr(name, _NAME.sub(_transitional_name, data) if is_xml else data)
    converted.seek(0)
    return converted


def _is_strict(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as package:
            return _STRICT in package.read(_ROOT_RELATIONSHIPS)
    except (zipfile.BadZipFile, KeyError):  # what else it is, is for its reader to say
        return False


def _transitional_name(found: regex.Match[bytes]) -> bytes:
    rest = b"/".join(_RENAMED.get(part, part) for part in found[2].split(b"/"))
    return b"http://schemas.openxmlformats.org/%s/2006/%s" % (found[1], rest)
