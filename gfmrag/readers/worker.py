"""The process of `isolated`: it takes a source on each line, and answers in lines of JSON."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from gfmrag.errors import InputError
from gfmrag.readers.exclusions import Exclusions
from gfmrag.readers.formats import read_here
from gfmrag.readers.isolated import DOCUMENT
from gfmrag.readers.source import AssetError, Source
from gfmrag.settings import MAX_READER_BYTES

_PARSERS = ("zipfile", "zlib", "lxml", "pypdfium2", "python_calamine", "xlrd", "olefile", "PIL")


def _explained(error: Exception, source: Source) -> str:
    """Only a parser's own kind of error is evidence against a file. Any other may be our fault."""
    cause, suffix = " ".join(f"{type(error).__name__}: {error}".split())[:200], source.path.suffix
    if type(error).__module__.partition(".")[0] in _PARSERS:
        return (
            f"{source.name} is damaged, or is not a {suffix.lower()} file ({cause}). "
            "Open it, and save it again."
        )
    return (
        f"gfmrag failed to read {source.name} ({cause}). If it opens as a {suffix.lower()} file in "
        "another program, the fault is gfmrag's: please report it. Saving it again may help."
    )


def main() -> None:
    with suppress(ImportError, ValueError, OSError):  # not every system can limit memory
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_READER_BYTES, MAX_READER_BYTES))
    Image.MAX_IMAGE_PIXELS = None  # the readers hold pictures to a limit of their own
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints must not get among the replies

    def reply(kind: str, value: Any) -> None:
        print(json.dumps([kind, value]), file=replies, flush=True)

    reply("ready", None)
    for line in sys.stdin:
        path, name, root, assets, patterns = json.loads(line)
        source = Source(
            Path(path), name, Path(root), assets and Path(assets), lambda *t: reply("tick", t)
        )
        source.excluded = Exclusions(patterns)
        try:
            for document in read_here(source):
                reply("document", DOCUMENT.dump_python(document))
        except InputError as error:
            reply("refused", str(error))
        except AssetError as error:
            reply("unwritable", str(error))
        except MemoryError:
            return  # the silence says so, and the next file gets a fresh process
        except Exception as error:
            reply("refused", _explained(error, source))
        else:
            notes = {"warnings": source.warnings, "lacks_ocr": source.lacks_ocr}
            notes["watches_folder"] = source.watches_folder
            reply("done", notes | {"consulted": [*map(str, source.consulted)]})


if __name__ == "__main__":
    main()
