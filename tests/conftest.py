import json
import os
import sys
import threading
import zlib
from contextlib import closing, contextmanager
from math import inf
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from gfmrag import ChatModel, Index, InputError
from gfmrag.build import executor
from gfmrag.build.pipeline import derivation
from gfmrag.build.sources import reading
from gfmrag.cli.commands import main
from gfmrag.engine import batches
from gfmrag.evaluate.sets import data_folder, find_set
from gfmrag.models import addresses
from gfmrag.models import server as client
from gfmrag.models.pictures import extra
from gfmrag.models.speech import Transcriber
from gfmrag.readers.formats import read_source
from gfmrag.readers.isolated import ReaderProcess
from gfmrag.readers.source import Source
from gfmrag.readers.walk import find_sources
from gfmrag.store import turns
from gfmrag.store.store import Store
from scripted import ScriptedServer

# Tests run on the CPU. Triton reads this as it is imported, which PyTorch Geometric may do first.
os.environ["TRITON_INTERPRET"] = "1"

ROOT = Path(__file__).parents[1]
os.environ["GFMRAG_OCR"] = "off"  # it takes seconds a picture, so only its own tests use it
os.environ["GFMRAG_PICTURES"] = "none"  # the same for the commands that run in other processes


class WordCounter:
    """A quick stand-in encoder: a bag of hashed words. It remembers what it was asked."""

    name = "word-counter"

    def __init__(self):
        self.seen = []

    def encode(self, texts):
        self.seen += texts
        vectors = np.full((len(texts), 64), 0.01, np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().split():
                vectors[row, zlib.crc32(word.strip(".,?").encode()) % 64] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executor, "PATIENCE_SECONDS", inf)  # so that patches always apply
    monkeypatch.setattr(batches, "SECONDS_PER_HELPER", inf)
    monkeypatch.setattr(turns, "PATIENCE_SECONDS", 0.1)
    monkeypatch.delenv("GFMRAG_API_KEY", raising=False)
    for name in (
        "GFMRAG_INDEX",
        "GFMRAG_ENCODER",
        "GFMRAG_ENCODER_URL",
        "GFMRAG_SPEECH",
        "GFMRAG_READER",
    ):
        monkeypatch.delenv(name, raising=False)
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "GFMRAG_MODEL_KEY", "GFMRAG_ENCODER_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(addresses, "user_config_path", lambda name: tmp_path / ".config" / name)


@pytest.fixture(autouse=True, scope="session")
def _without_pictures_extra():
    """Only the tests that ask for `pictures_extra` have it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(extra, "has_pictures_extra", lambda: False)
        yield


@pytest.fixture
def pictures_extra(monkeypatch):
    pytest.importorskip("pillow_heif")
    monkeypatch.setattr(extra, "has_pictures_extra", lambda: True)
    monkeypatch.delenv("GFMRAG_PICTURES")


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """Return a public data set's folder, or skip the test where the set is absent."""

    def find(name):
        try:
            return find_set(name, ROOT / data_folder(), ROOT / ".cache" / "sets")
        except InputError as error:
            pytest.skip(str(error))

    return find


@pytest.fixture
def encoder():
    return WordCounter()


@pytest.fixture
def index(tmp_path, encoder):
    """An index at ./index with nothing in it yet, on the stand-in encoder."""
    with Index(tmp_path / "index", encoder=encoder) as opened:
        yield opened


@pytest.fixture
def store(tmp_path):
    """The store under `index`."""
    opened = Store(tmp_path / "index", derivation())
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def example_folder(tmp_path_factory):
    """The example corpus, indexed with the real encoder."""
    folder = tmp_path_factory.mktemp("example")
    with pytest.MonkeyPatch.context() as patch, Index(folder) as opened:
        patch.chdir(ROOT)
        opened.add("data/example")
    return folder


@pytest.fixture(scope="session")
def example(example_folder):
    with Index(example_folder) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or anything else as JSON."""

    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def dataset(write):
    """Write a dataset in the raw layout."""

    def write_dataset(corpus, media=None, name="set"):
        if media is not None:
            write(f"{name}/raw/dataset_multimodal.json", media)
        return write(f"{name}/raw/dataset_corpus.json", corpus).parents[1]

    return write_dataset


@pytest.fixture(scope="session")
def reader_process():
    with closing(ReaderProcess()) as process:
        yield process


@pytest.fixture(autouse=True)
def _shared_reader(request, reader_process, monkeypatch):
    """Starting a process for each `add` would take longer than most tests do."""
    if not request.node.get_closest_marker("own_reader"):
        shared = SimpleNamespace(read=reader_process.read, close=lambda: None)
        monkeypatch.setattr(reading, "ReaderProcess", lambda: shared)


@pytest.fixture
def read(tmp_path, reader_process):
    """Return the documents and the warnings of the one source at a path."""

    def read_path(path):
        ((found, root),) = find_sources([path], ignore=tmp_path / "index").sources.items()
        source = Source(found, found.name, root, tmp_path)
        return read_source(source, reader_process), source.warnings

    return read_path


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process, and return its status, output and errors."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["gfmrag", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run_command


@contextmanager
def _serving():
    with ScriptedServer() as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_WAIT", 0.002)
    with _serving() as running:
        yield running


@pytest.fixture
def other_server():
    with _serving() as running:
        yield running


@pytest.fixture
def model(server):
    return ChatModel("scripted", base_url=server.url, timeout=2)


@pytest.fixture
def tone():
    pytest.importorskip("av")

    def make(pitch, seconds):
        return 8000 * np.sin(2 * np.pi * pitch * np.arange(int(seconds * 16000)) / 16000)

    return make


@pytest.fixture
def heard(monkeypatch):
    """Stand in for Whisper, which then says a tone's pitch. The list has the models it was."""
    models = []

    def transcribe(self, samples):
        models.append(self.name)
        pitch = np.abs(np.fft.rfft(samples)).argmax() * 16000 / len(samples)
        return f"Ana Roe sings {'high' if pitch > 500 else 'low'} at Kell Bridge."

    monkeypatch.setattr(Transcriber, "transcribe", transcribe)
    monkeypatch.setattr("gfmrag.build.sources.speech.has_media_extra", lambda: True)
    return models
