"""Real models and servers, on loopback. Run with: make test-models"""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest

from gfmrag.evaluate.sets import data_folder

DATA = data_folder().resolve()
SEARCH_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


@contextmanager
def serving(command, log):
    program = shutil.which(command[0], path=SEARCH_PATH)
    if not program:
        pytest.skip(f"{command[0]} is not installed; see docs/models.md")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port)]
    with log.open("w") as output:
        process = subprocess.Popen([program, *command[1:], *address], stdout=output, stderr=output)
    try:
        for _ in range(180):
            try:
                urlopen(f"http://127.0.0.1:{port}/health", timeout=1).close()
                break
            except OSError:
                assert process.poll() is None, log.read_text()
                time.sleep(1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def transformers_server(tmp_path):
    command = ["transformers", "serve", "--device", "cpu", "--dtype", "float32"]
    with serving(command, tmp_path / "server.log") as url:
        yield url


@pytest.fixture
def llama_server(tmp_path, root):
    weights = Path(os.environ.get("GFMRAG_GGUF", root / ".cache/smol.gguf"))
    if not weights.exists():
        if not (converter := DATA.parent / "tools/smollm_to_gguf.py").exists():
            pytest.skip("set GFMRAG_GGUF to a small chat model's GGUF file")
        weights.parent.mkdir(exist_ok=True)
        subprocess.run([sys.executable, converter, weights], check=True)
    with serving(
        ["llama-server", "-m", weights, "--api-key", "right"], tmp_path / "server.log"
    ) as url:
        yield url
