"""A command that a message suggests works as it is printed."""

import shlex
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from gfmrag.models.extras import how_to_install


def suggested(message):
    return shlex.split(message.strip().splitlines()[-1].rpartition(": gfmrag ")[2])


def test_an_install_hint_names_the_packages_of_its_extra_and_needs_no_checkout(root):
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    for extra, packages in project["optional-dependencies"].items():
        named = shlex.split(how_to_install(extra).partition("pip install ")[2])
        assert {*map(Requirement, named)} == {*map(Requirement, packages)}


def test_a_checkout_that_is_not_installed_is_told_to_install_itself(monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "requires", absent)
    assert how_to_install.__wrapped__("ocr").endswith('pip install ".[ocr]"')


@pytest.mark.parametrize("given", [["docs/firm.md"], ["docs/pier.md"]], ids=["notice", "error"])
def test_a_suggested_removal_leaves_the_default_index_alone(run, write, given):
    pier = write("docs/pier.md", "Orin Pier is long.")
    write("docs/firm.md", "Halvek Works is old.")
    for chosen in ([], ["--index", "my index"]):
        run("index", "docs", *chosen)
    pier.unlink()

    status, out, _ = run(*suggested(run("index", *given, "--index", "my index")[2]))
    assert (status, out.splitlines()[0]) == (0, "Removed docs/pier.md")
    assert "from 1 file" in run("info", "--index", "my index")[1]
    assert "from 2 files" in run("info")[1]
    assert "--index" not in run("index", *given)[2]


def test_a_suggested_key_is_added_to_the_index_in_use(run, write):
    write("docs/pier.md", "Orin Pier is long.")
    run(*suggested(run("info", "--index", "my index")[2].replace("SOURCE", "docs")))
    run(*suggested(run("keys", "list", "--index", "my index")[2]))
    assert "NAME" in run("keys", "list", "--index", "my index")[1]
