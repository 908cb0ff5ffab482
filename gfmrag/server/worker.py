"""A process that opens the server's index for itself, and runs one job at a time on it.

Jobs and outcomes are pickled through its standard input and output, which only the server has.
It ends when its input closes, so it cannot outlive a server that is killed.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, TypeVar, cast

from gfmrag import environment
from gfmrag.errors import GfmragError
from gfmrag.index import Index
from gfmrag.readers.isolated import child_environment

T = TypeVar("T")

Job = Callable[[Index], T]


class EndedError(Exception):
    """The process ended before it replied."""


class Worker:
    """The server's side of one process. Between jobs it holds no state of the index open."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P keeps the working directory off the path
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(),
            start_new_session=True,  # Ctrl-C is for the server, which lets requests finish
        )
        self.pid = self._process.pid
        self._jobs = cast(IO[bytes], self._process.stdin)
        self._outcomes = cast(IO[bytes], self._process.stdout)

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def open(self, index: Index) -> None:
        self._exchange((index, dict(environment.from_file())))

    def run(self, job: Job[T]) -> T:
        """Return what the job returns there, or raise what it raises."""
        return cast(T, self._exchange(job))

    def kill(self) -> None:
        """Any thread may call this."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        self._outcomes.close()
        with suppress(OSError):
            self._jobs.close()

    def _exchange(self, message: object) -> object:
        sent = pickle.dumps(message)
        try:
            _send(self._jobs, sent)
            received = pickle.load(self._outcomes)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            self.kill()
            raise EndedError(f"it ended with status {self._process.returncode}") from error
        result, failure = pickle.loads(received)
        if failure:
            raise failure
        return result


def _send(pipe: IO[bytes], pickled: bytes) -> None:
    """It is wrapped once more, so that one that cannot be unpickled leaves the pipe in step."""
    pickle.dump(pickled, pipe)
    pipe.flush()


def _outcome(job: bytes, index: Index) -> bytes:
    try:
        return pickle.dumps((pickle.loads(job)(index), None))
    except GfmragError as error:
        return pickle.dumps((None, error))
    except Exception:  # a bug, of which the server's log needs the whole story
        return pickle.dumps((None, RuntimeError(f"In a worker:\n{traceback.format_exc()}")))


def _listen(pipe: IO[bytes], messages: "SimpleQueue[Any]") -> None:
    try:
        while True:
            messages.put(pickle.load(pipe))
    finally:
        os._exit(0)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    outcomes = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing which a library prints gets among them
    messages: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(sys.stdin.buffer, messages), daemon=True).start()
    try:
        index, settings = pickle.loads(messages.get())
        environment.inherit(settings)
        _send(outcomes, pickle.dumps((None, None)))
        while True:
            _send(outcomes, _outcome(messages.get(), index))
    except BrokenPipeError:
        os._exit(0)


if __name__ == "__main__":
    main()
