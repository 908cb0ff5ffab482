"""Run the readers of binary formats in a process of their own.

A damaged or hostile file can crash such a reader, hang it, or make it ask for any amount of
memory. None of that may stop the other files.
"""

import json
import os
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter

from gfmrag.errors import InputError, WorkerError
from gfmrag.readers.source import Source
from gfmrag.records import Document
from gfmrag.settings import MAX_READER_BYTES, READER_SILENCE_SECONDS

DOCUMENT = TypeAdapter(Document)
_ENDED = f"The reader crashed on it, or needed over {MAX_READER_BYTES >> 30} GB of memory."


def child_environment() -> dict[str, str]:
    """Let another Python find this package, even where it is not installed."""
    package = str(Path(__file__).parents[2])
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), package]))
    return os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}


class ReaderProcess:
    """Starts on first need, and again after a file has ended it."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._is_ready = False

    def read(self, source: Source) -> list[Document]:
        """Read as the source's own reader does, filling in its notes."""
        request = [
            str(source.path),
            source.name,
            str(source.root),
            source.assets and str(source.assets),
            source.excluded.patterns,
        ]
        documents = []
        try:
            self._send(request)
            while line := self._lines.get(timeout=READER_SILENCE_SECONDS):
                kind, value = json.loads(line)
                if kind == "document":
                    documents.append(DOCUMENT.validate_python(value))
                elif kind == "ready":
                    self._is_ready = True
                elif kind == "tick":
                    source.tick(*value)
                elif kind == "done":
                    source.warnings += value["warnings"]
                    source.consulted += map(Path, value["consulted"])
                    source.lacks_ocr = value["lacks_ocr"]
                    source.watches_folder = value["watches_folder"]
                    return documents
                else:
                    raise InputError(value) if kind == "refused" else OSError(value)
            if not self._is_ready:
                raise WorkerError(
                    "The process that reads files cannot start, which is no fault of "
                    f"{source.name}. To see why, run: {sys.executable} -m gfmrag.readers.worker"
                )
            fault = _ENDED
        except queue.Empty:
            fault = f"Reading it made no progress for {READER_SILENCE_SECONDS} seconds."
        except json.JSONDecodeError:
            fault = _ENDED
        self.close()
        raise InputError(f"Cannot read {source.name}. {fault} Split it, or save it again.")

    def close(self) -> None:
        if process := self._process:
            process.kill()
            with suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]
            process.wait()
        self._process, self._is_ready = None, False

    def _send(self, request: Any) -> None:
        if not self._process or self._process.poll() is not None:
            self.close()
            # -P keeps the working directory, which may be the folder being read, off the path.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "gfmrag.readers.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=child_environment(),
            )
            self._lines = queue.SimpleQueue()
            threading.Thread(
                target=_relay, args=(self._process.stdout, self._lines), daemon=True
            ).start()
        if pipe := self._process.stdin:
            pipe.write(json.dumps(request).encode() + b"\n")
            pipe.flush()


def _relay(pipe: IO[bytes], lines: "queue.SimpleQueue[bytes]") -> None:
    with pipe:
        for line in pipe:
            lines.put(line)
    lines.put(b"")
