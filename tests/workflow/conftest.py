import json
import logging
import os
import runpy
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from PIL import Image

from workflow.isles import QUESTIONS, S1, reply


@pytest.fixture
def stage(monkeypatch, capsys):
    """Run a stage's module in this process, and return its status, log and errors."""

    def run_stage(name, *overrides):
        monkeypatch.setattr(sys, "argv", [name, *overrides])
        monkeypatch.setenv("HYDRA_FULL_ERROR", "")
        monkeypatch.delitem(sys.modules, f"gfmrag.workflow.{name}", raising=False)
        # Hydra closes all log handlers, and that of absl would close pytest's captured stream.
        monkeypatch.setattr(logging, "_handlerList", [])
        status, handlers, logging.root.handlers = 0, logging.root.handlers, []
        try:
            runpy.run_module(f"gfmrag.workflow.{name}", run_name="__main__")
        except SystemExit as stopped:
            status = stopped.code
        finally:
            logging.root.handlers = handlers
        return status, *capsys.readouterr()

    return run_stage


@pytest.fixture
def script(root, monkeypatch, capsys):
    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        try:
            runpy.run_path(str(root / "scripts" / f"{name}.py"), run_name="__main__")
        except SystemExit:
            return capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run_script


@pytest.fixture
def spawn(root):
    """Start a stage as a user does: alone, or under torchrun with these options."""
    started = []

    def start(name, *overrides, torchrun=()):
        launcher = ["-m", "torch.distributed.run", *torchrun] if torchrun else []
        command = [sys.executable, *launcher, "-m", f"gfmrag.workflow.{name}", *overrides]
        settings = {"PYTHONPATH": str(root), "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}
        started.append(subprocess.Popen(command, env=os.environ | settings))
        return started[-1]

    yield start
    for process in (each for each in started if each.poll() is None):
        with suppress(psutil.NoSuchProcess):  # torchrun outwaits a mere signal in its last barrier
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()
        process.wait()


@pytest.fixture
def ranks():
    """Return the options of torchrun for so many nodes and ranks, on a free loopback port."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        place = ["--master_addr=127.0.0.1", f"--master_port={probe.getsockname()[1]}"]
    return lambda each, nodes=1, node=0: [
        *place,
        f"--nproc_per_node={each}",
        f"--nnodes={nodes}",
        f"--node_rank={node}",
    ]


@pytest.fixture
def isles(dataset, write):
    corpus = {
        "firm": "Sable Works\nIt was founded by Ilse Varn, who wrote {question} in C++ and C#.",
        "person": "Ilse Varn\nShe was born in Port Corin, near St. Anne's and Zürich.",
        "other": "Orin Market\nFish is sold here. Bob likes Old Maren.",
        "table": "Lighthouses\nTable: Keepers\nColumns: Lighthouse | Keeper\n"
        "Row: Skerrow Light | Ilse Varn",
    }
    table = {"table_id": "t1", "name": "Keepers", "schema": ["Lighthouse", "Keeper"]}
    media = [
        {"doc_id": "table", "tables": [table | {"rows": [["Skerrow Light", "Ilse Varn"]]}]},
        {
            "doc_id": "photo",
            "title": "Skerrow Light",
            "images": [{"path": "/far/p.png", "caption": "A tower on Gannet Rock"}],
        },
    ]
    folder = dataset(corpus, media, "data/isles")
    for name, colour in (("pictures/p.png", "green"), ("tables/t1.png", "blue")):
        (folder / name).parent.mkdir()
        Image.new("RGB", (32, 32), colour).save(folder / name)
    asked = [
        {"id": f"q{n}", "question": text, "answer": answer, "supporting_facts": gold, "own": n}
        for n, (text, answer, gold) in enumerate(QUESTIONS)
    ]
    write("data/isles/raw/test.json", asked)


@pytest.fixture
def checkpoint():
    torch = pytest.importorskip("torch")
    from gfmrag.gnn.foundation.checkpoint import save_checkpoint
    from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
    from gfmrag.models.embedder import EmbedderSettings

    torch.manual_seed(0)
    save_checkpoint(FoundationNetwork(Shape(384, 8, 3)), EmbedderSettings(), Path("net"))
    return "graph_retriever.model_path=net"


@pytest.fixture
def original(isles, write):
    """A stage-1 folder in DualG-MRAG's form, with a link and a fact that no rule would find."""
    kg = [
        "sable works,founded by,ilse varn",
        "ilse varn,born near,st  anne s",
        "st  anne s,lies by,orin market",
        "st anne,equivalent,st  anne s",
        "skerrow light,keeper,ilse varn",
    ]
    held = {
        "firm": ["ilse varn", "sable works"],
        "person": ["ilse varn", "st  anne s"],
        "other": ["orin market", "st  anne s"],
        "table": ["ilse varn", "skerrow light"],
    }
    seen = {"head": "skerrow light", "relation": "has", "tail": "copper dome", "modality": "image"}
    write(S1 / "kg.txt", "\n".join(kg) + "\n")
    write(S1 / "document2entities.json", held)
    write(S1 / "mm_document2entities.json", {"photo": ["skerrow light"]})
    write(S1 / "micro_kg.jsonl", seen | {"triple_id": "9f", "doc_id": "photo", "confidence": 0.7})
    write(S1 / "cross_tier_index.json", {"9f": ["skerrow light"]})
    row = {
        "id": 7,
        "question": "What lies by the saint's?",
        "answer": "x",
        "supporting_facts": ["other"],
    }
    write(
        S1 / "test.json", [row | {"question_entities": ["st  anne s"], "supporting_entities": []}]
    )
    return {path: path.read_bytes() for path in S1.iterdir()}


@pytest.fixture
def vision(server):
    server.reply = reply
    return [f"serving.base_url={server.url}", "final_generation.qwen_vl.model_name_or_path=eye"]
