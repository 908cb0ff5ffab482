"""What Windows, macOS and other packages need of us, as far as any system can show it."""

import io
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest
from packaging.requirements import Requirement

from gfmrag.cli import printing
from gfmrag.graph import vectors as module
from gfmrag.store.database import sqlite_uri
from gfmrag.terminal import reporting_errors


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b#.sqlite"), "file:////server/share/a%20b%23.sqlite"),
        (PureWindowsPath(r"C:\a.sqlite"), "file:///C:/a.sqlite"),
        (PurePosixPath("/a?.sqlite"), "file:///a%3F.sqlite"),
    ],
)
def test_a_share_is_in_the_path_of_its_uri(path, uri):
    assert sqlite_uri(path) == uri


@pytest.mark.skipif(sys.platform == "win32", reason="there, it would be a real share")
def test_sqlite_opens_a_shares_uri(tmp_path):
    share = PureWindowsPath(f"/{tmp_path}/a.sqlite")  # POSIX reads // as /
    with pytest.raises(sqlite3.OperationalError, match="authority"):
        sqlite3.connect(share.as_uri(), uri=True)
    with closing(sqlite3.connect(sqlite_uri(share), uri=True)) as connection:
        connection.execute("CREATE TABLE t (a)")
    assert (tmp_path / "a.sqlite").is_file()


@pytest.mark.parametrize(("chosen", "written"), [("", "Łódź".encode()), ("cp1252", b"?\xf3d?")])
def test_a_pipe_gets_utf8_unless_another_encoding_is_chosen(chosen, written, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(pipe := io.BytesIO(), "cp1252"))
    with reporting_errors():
        printing.line("Łódź")
    assert pipe.getvalue().strip() == written


@pytest.mark.parametrize(
    ("platform", "has_torch", "is_used"),
    [("darwin", True, False), ("darwin", False, True), ("linux", True, True)],
)
def test_faiss_is_not_loaded_beside_torch_on_macos(platform, has_torch, is_used, monkeypatch):
    monkeypatch.setattr(module, "APPROXIMATE_FROM", 50)
    rows = np.random.default_rng(0).normal(size=(100, 8))
    vectors = module.Vectors.of([(rows, np.zeros(100, bool))])
    built_elsewhere = vectors.indexed()
    monkeypatch.setattr(module, "_is_faiss_safe", module._is_faiss_safe.__wrapped__)
    monkeypatch.setattr(module, "sys", type("Sys", (), {"platform": platform}))
    monkeypatch.setattr(module, "find_spec", lambda _: has_torch or None)
    assert built_elsewhere.is_indexed == bool(len(vectors.indexed().lists)) == is_used


@pytest.fixture
def project(root):
    return tomllib.loads((root / "pyproject.toml").read_text())["project"]


def test_the_pins_for_vllm_allow_the_core_and_the_server(project, root):
    lines = (root / "requirements-vllm.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    wanted = map(Requirement, project["dependencies"] + project["optional-dependencies"]["serve"])
    assert [r for r in wanted if r.name in pins and pins[r.name] not in r.specifier] == []


def test_no_extra_allows_a_torch_without_check_available(project):
    wanted = [Requirement(r) for extra in project["optional-dependencies"].values() for r in extra]
    assert not any("2.6.0" in r.specifier for r in wanted if r.name == "torch")
