"""List what programs can rely on. To record a release, run it with that release installed:

PYTHONPATH=tests python tests/compatibility/surface.py > tests/compatibility/released.txt
"""

import asyncio
import dataclasses
import inspect
import json
import os
import re
import sys
from contextlib import chdir, redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args, get_type_hints

import typer
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

import gfmrag
from gfmrag.cli.commands import app
from gfmrag.server.app import create_app
from gfmrag.server.guard import Access
from gfmrag.server.tools import mcp_server

ROOT = Path(gfmrag.__file__).parents[1]
CLASSES = [
    *(f"gfmrag.{name}" for name in gfmrag.__all__),
    "gfmrag.kg_construction.KGConstructor",
    "gfmrag.kg_construction.QAConstructor",
    "gfmrag.integrations.langchain.GfmragRetriever",
    "gfmrag.integrations.llamaindex.GfmragRetriever",
]
UNDOCUMENTED = ("of", "start", "check", "model_post_init")
COMMANDS_WITH_JSON = [
    ["index", "docs"],
    ["info"],
    ["search", "Who built Wrack Quay?"],
    ["ask", "Who built Wrack Quay?"],
    ["ask", "--plan", "Who built Wrack Quay?"],
    ["facts", "Who built Wrack Quay?"],
    ["eval", "questions.json"],
    ["map"],
    ["index", "--dry-run", "--model", "any", "docs"],
]


def arguments(label, function):
    """An argument that can be given by position must keep its place, and a default must stay."""
    for at, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name in ("self", "args", "kwargs", "base"):
            continue
        yield f"{label}({each.name})"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{label}({each.name}) at {at}"
        if each.default is not each.empty:
            yield f"{label}({each.name}) optional"


RESULTS = re.compile(r"records$|\.browse\.")


def results(label, kind, depth=0):
    """Records are named by how a program reaches them, since most are not exported."""
    if dataclasses.is_dataclass(kind) and RESULTS.search(kind.__module__) and depth < 3:
        for name, part in get_type_hints(kind).items():
            yield f"{label}.{name}"
            yield from results(f"{label}.{name}", part, depth + 1)
    for part in get_args(kind):
        yield from results(label, part, depth)


def python():
    for name in CLASSES:
        module, _, attribute = name.rpartition(".")
        kind = getattr(import_module(module), attribute)
        yield name
        if issubclass(kind, Exception):
            yield from (f"{name} is a {base.__name__}" for base in kind.__mro__[1:-3])
            continue
        if kind.__module__.endswith(".records"):
            yield from results(name, kind, 2)
        elif "kg_construction" not in name:
            yield from arguments(name, kind)
        for member, value in inspect.getmembers(kind, inspect.isroutine):
            is_own = (getattr(value, "__module__", None) or "").startswith("gfmrag")
            if is_own and member[0] != "_" and member not in UNDOCUMENTED:
                yield f"{name}.{member}"
                yield from arguments(f"{name}.{member}", value)
                yield from results(f"{name}.{member}()", value.__annotations__.get("return"))


def commands(command=None, label="gfmrag"):
    command = command or typer.main.get_command(app)
    yield label
    for each in command.params:
        yield from (f"{label} {flag}" for flag in each.opts if flag[0] == "-")
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{label} {name}")


def keys(label, value):
    for item in value if isinstance(value, list) else ():
        yield from keys(label, item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"{label}.{key}"
        yield from keys(f"{label}.{key}", item)


def printed():
    with TemporaryDirectory() as folder, chdir(folder):
        Path("docs").mkdir()
        Path("docs/quay.md").write_text("# Wrack Quay\n\nIt was built by Tarn Masons.")
        asked = [{"question": "Who built it?", "supporting_facts": ["docs/quay.md"]}]
        Path("questions.json").write_text(json.dumps(asked))
        for given in COMMANDS_WITH_JSON:
            with redirect_stdout(StringIO()) as out:
                app([*given, "--json"], standalone_mode=False)
            label = " ".join(each for each in given if each == given[0] or each[0] == "-")
            yield from keys(f"gfmrag {label} --json ", json.loads(out.getvalue()))


def routes():
    described = create_app(None, Access()).openapi()

    def fields(label, schema, depth=0):
        if "$ref" in schema:
            schema = described["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        for part in [*schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
            yield from fields(label, part, depth)
        for name, part in schema.get("properties", {}).items() if depth < 2 else ():
            yield f"{label}.{name}"
            yield from fields(f"{label}.{name}", part, depth + 1)

    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield (label := f"{method.upper()} {path}")
            yield from (f"{label} ?{each['name']}" for each in route.get("parameters", ()))
            bodies = {"takes": route.get("requestBody", {}), "gives": route["responses"]["200"]}
            for verb, body in bodies.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                yield from fields(f"{label} {verb} ", schema)


def tools():
    for tool in asyncio.run(mcp_server(None).list_tools()):
        yield from (f"mcp {tool.name}({name})" for name in tool.input_schema["properties"])


def stages():
    folder = ROOT / "gfmrag/workflow/config"
    yield from (f"option {path.parent.name}={path.stem}" for path in folder.glob("*/*.yaml"))
    yield from (f"scripts/{path.name}" for path in (ROOT / "scripts").glob("*.*"))
    with initialize_config_module("gfmrag.workflow.config", version_base="1.3"):
        for path in folder.glob("stage?_*.yaml"):
            import_module(module := f"gfmrag.workflow.{path.stem}")
            yield from keys(f"{module} ", OmegaConf.to_container(compose(path.stem)))


def variables():
    return re.findall(r"(?m)^# ([A-Z_]+)=", (ROOT / ".env.example").read_text())


def surface():
    parts = python, commands, printed, routes, tools, stages, variables
    return {line for part in parts for line in part()}


if __name__ == "__main__":
    os.environ["GFMRAG_OCR"] = "off"
    sys.stdout.writelines(f"{line}\n" for line in sorted(surface()))
