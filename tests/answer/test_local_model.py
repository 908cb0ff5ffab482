"""scripts/ask_local.py, with a stand-in for llama-server, which takes no pictures."""

import json
import os
import shutil
import subprocess
import sys

import pytest

STAND_IN = """#!{python}
import os, sys
from http.server import HTTPServer
sys.path.insert(0, {tests!r})
import scripted

if "broken" in sys.argv[2]:
    sys.exit("bad magic")
open("pid", "w").write(str(os.getpid()))
port = int(sys.argv[-1])
scripted.ScriptedServer.server_bind = lambda self: (
    setattr(self, "server_address", ("127.0.0.1", port)), HTTPServer.server_bind(self)
)
server, refusal = scripted.ScriptedServer(), (500, {{}}, "image input is not supported")
server.reply = lambda sent: refusal if scripted.pictures(sent) else scripted.good_reply(sent)
server.serve_forever()
"""


@pytest.fixture
def ask_local(root, write, tmp_path):
    text = STAND_IN.format(python=sys.executable, tests=str(root / "tests"))
    write("bin/llama-server", text).chmod(0o755)
    environment = os.environ | {"PATH": str(tmp_path / "bin"), "HF_HUB_OFFLINE": "1"}

    def run(*arguments):
        command = [sys.executable, root / "scripts/ask_local.py", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    return run


def test_it_starts_a_server_answers_and_stops_it(ask_local, write, example_folder, tmp_path):
    index, question = shutil.copytree(example_folder, "copy"), "-What colour is $(Skerrow) Light?"
    done = ask_local("--gguf", write("a.gguf", ""), "--index", index, "--json", "--", question)
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["question"], answer["answer"][:11]) == (
        0,
        question,
        "It is green",
    )
    assert "The model takes no pictures, so it answered without them." in answer["notes"]
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_model_that_is_absent_or_does_not_load_is_explained(ask_local, write):
    done = ask_local("--gguf", "absent.gguf", "Why?")
    assert (done.returncode, "neither a file nor" in done.stderr) == (2, True)
    done = ask_local("--gguf", write("broken.gguf", ""), "Why?")
    assert (done.returncode, "bad magic" in done.stderr) == (1, True)


def test_a_mistyped_path_is_not_blamed_on_the_hub_alone(ask_local):
    done = ask_local("--gguf", "models/small/missing.gguf", "Why?")
    assert (done.returncode, "There is no file" in done.stderr) == (1, True)
    done = ask_local("--gguf", "./small/missing.gguf", "Why?")
    assert (done.returncode, "neither a file nor" in done.stderr) == (2, True)
