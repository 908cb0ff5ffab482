"""Real kills and real failed writes, in processes of their own."""

import multiprocessing
import os
import resource
import signal
import time
from contextlib import suppress
from random import Random

import pytest

from gfmrag import Index, StoreError

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def write_version(write, version):
    for n in range(25):
        write(f"docs/{n}.md", f"# Pier {n}\n\nVersion{version} of it lies by Pier {n + version}.")


def state(index):
    hits = index.search("pier", 99).hits
    index.close()
    return [(hit.id, hit.text, hit.score) for hit in hits]


def fresh_state(encoder, version):
    with Index(f"fresh{version}", encoder=encoder) as fresh:
        fresh.add("docs")
        return state(fresh)


def in_child(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    return child


def test_killed_at_random_moments(index, encoder, write):
    write_version(write, 0)
    index.add("docs")
    old, random, seconds = state(index), Random(0), 0
    for version in range(1, 9):
        write_version(write, version)
        new, start = fresh_state(encoder, version), time.monotonic()
        child = in_child(lambda: index.add("docs"))
        child.join(random.random() * seconds if seconds else None)  # the first run sets the scale
        seconds = seconds or time.monotonic() - start
        child.kill()
        child.join()
        assert state(index) in (old, new)
        index.add("docs")
        assert (old := state(index)) == new


@pytest.mark.parametrize("room", [0, 33_000, 70_000, 150_000])
def test_writes_that_fail_for_lack_of_room(index, encoder, write, room):
    write_version(write, 0)
    index.add("docs")
    old = state(index)
    write_version(write, 1)

    def cramped():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with suppress(StoreError):
            index.add("docs")
            os._exit(3)

    child = in_child(cramped)
    child.join()
    assert (child.exitcode, state(index)) == (0, old)
    index.add("docs")
    assert state(index) == fresh_state(encoder, 1)
