"""Answer with a language model on this machine: get llama-server and a model, then run gfmrag ask.

Any other arguments go to gfmrag ask, as in: ask_local.py "Who signed the lease?" --index my-index
"""

import argparse
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from gfmrag.environment import MODEL_KEY
from gfmrag.errors import ModelUnavailableError, UsageError
from gfmrag.models.hub import model_file
from gfmrag.terminal import reporting_errors

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf"
TOOLS = Path(__file__).resolve().parents[1] / ".tools" / "llama"
HOST = "127.0.0.1"
USUAL_PORT = 8766
"""Replies are cached by the server's address, so it is the same whenever it can be."""
CONTEXT_TOKENS = 8_192
LOADING_SECONDS = SILENT_SECONDS = 600


def server_program() -> str:
    """Return the llama-server that is installed, or install conda-forge's in .tools."""
    folders = os.pathsep.join([*os.get_exec_path(), f"{TOOLS}/bin", f"{TOOLS}/Library/bin"])
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if installer and not shutil.which("llama-server", path=folders):
        print(f"Installing llama.cpp in {TOOLS}.", file=sys.stderr)
        create = [installer, "create", "--yes", "--quiet", "--prefix", str(TOOLS)]
        wanted = ["--override-channels", "--channel", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run([*create, *wanted], stdout=sys.stderr, check=False)
    if not (program := shutil.which("llama-server", path=folders)):
        raise ModelUnavailableError(
            "llama-server is not installed. Install llama.cpp (brew install llama.cpp, or winget "
            "install llama.cpp), or install micromamba and run this again."
        )
    return program


def weights(model: str) -> Path:
    if (path := Path(os.path.expanduser(model))).is_file():  # noqa: PTH111 (never raises)
        return path
    if len(parts := model.split("/", 2)) < 3 or not all(parts) or model.startswith((".", "~")):
        raise UsageError(f"{model!r} is neither a file nor OWNER/REPOSITORY/FILE on the hub.")
    try:
        return model_file("/".join(parts[:2]), parts[2])
    except ModelUnavailableError as error:
        said = f"There is no file {path.absolute()}. {error}"
        if model == MODEL:
            said = f"{error} Or name another model, or a file, with --gguf or GFMRAG_GGUF."
        raise ModelUnavailableError(said) from error


def free_port() -> int:
    with suppress(OSError), socket.create_server((HOST, USUAL_PORT)):
        return USUAL_PORT
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def is_ready(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=5)) as line:
        line.request("GET", "/health")
        return line.getresponse().status == 200
    return False


@contextmanager
def serving(program: str, model: Path, key: str) -> Iterator[str]:
    """Yield the server's base URL, and stop it afterwards."""
    port = free_port()
    command = [program, "--model", str(model), "--ctx-size", str(CONTEXT_TOKENS)]
    command += ["--host", HOST, "--port", str(port)]
    with tempfile.TemporaryFile() as log:
        environment = os.environ | {"LLAMA_API_KEY": key}
        server = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        try:
            deadline = time.monotonic() + LOADING_SECONDS
            while not is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    said = log.read()[-1_000:].decode(errors="replace")
                    raise ModelUnavailableError(f"llama-server did not load {model}: {said}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}/v1"
        finally:
            server.kill()
            server.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--gguf",
        default=os.environ.get("GFMRAG_GGUF") or MODEL,
        help="a GGUF file, or OWNER/REPOSITORY/FILE on the Hugging Face hub",
    )
    own, others = parser.parse_known_args()
    if not others:
        parser.error("give a question")
    program, model, key = server_program(), weights(own.gguf), secrets.token_hex()
    with serving(program, model, key) as url:
        chosen = ["--base-url", url, "--model", model.name, "--timeout", str(SILENT_SECONDS)]
        command = [sys.executable, "-m", "gfmrag", "ask", *chosen, *others]
        return subprocess.run(command, env=os.environ | {MODEL_KEY: key}, check=False).returncode


if __name__ == "__main__":
    with reporting_errors(), suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
