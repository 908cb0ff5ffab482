import logging
import os
import runpy
import socket
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest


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
