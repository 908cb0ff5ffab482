"""Nothing of a document that a filter excludes shows, or tips a result."""

import re
from dataclasses import asdict
from pathlib import Path
from random import Random

import numpy as np
import pytest

from gfmrag import ChatModel, Filter, Index
from gfmrag.build import merging
from gfmrag.graph.ragged import find
from gfmrag.graph.segments import segment
from gfmrag.retrieve.filtering import narrowed
from gfmrag.text.words import key_of
from live import NAMES, QUESTIONS, content

OWN = [f"docs/own/{name}" for name in ("1-a.md", "c.md", "g.csv", "i.jsonl")]
WHERE = Filter(source="docs/own")
PROBES = [*QUESTIONS, "Who is Zorvth?", "Where is the Zorvah Pier?", "What of part ZQ77X?"]


def secret(name, random):
    """It shares a name with the others, gives it an alias, and links to one of their files."""
    return (
        f"---\naliases: [Zorvath Pier]\n---\n# {name}\n\nZorvath built {random.choice(NAMES)} "
        f"(Zorvath) in 1881 with part ZQ-77-X. It supersedes [Zorvath](../own/1-a.md)."
    )


@pytest.mark.parametrize("seed", range(4))
def test_nothing_excluded_shows(seed, index, write, server, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(segment, "SMALL", [0, 256][seed % 2])
    monkeypatch.setattr(merging, "due", lambda *_: [])
    files = {path: content(path, random) for path in OWN}
    files |= {f"docs/hidden/{n}.md": secret(name, random) for n, name in enumerate(NAMES[:6])}
    files["docs/hidden/t.csv"] = "Place,Zorvath builder\nOrin Pier,Zorvath\nVeldor,Zorvath"
    paths = random.sample(sorted(files), len(files))
    for part in range(seed // 2 + 1):
        index.add(*(write(path, files[path]) for path in paths[part :: seed // 2 + 1]))
    model, hidden = (
        ChatModel("scripted", base_url=server.url),
        re.compile(r"(?i)zorvath|hidden|77-X"),
    )
    for question in PROBES[-3:]:
        assert hidden.search(" ".join(index.search(question).notes))
    for question in PROBES:
        found = [
            index.search(question, 50, where=WHERE),
            index.search(question, 50, where=WHERE, scorer="flat"),
            index.facts(question, where=WHERE),
            index.ask(question, model=model, where=WHERE, rerank=False),
        ]
        assert all(each.hits or each.facts for each in found[:2])
        assert not hidden.search(repr([*map(asdict, found)]))
    assert server.requests
    assert not hidden.search(repr(server.requests))


@pytest.mark.parametrize("small", [0, 256])
def test_an_alias_link_or_name_goes_with_the_documents_that_supply_it(
    small, index, write, monkeypatch
):
    monkeypatch.setattr(segment, "SMALL", small)
    write("docs/own/a.md", "# Bureau of Piers\n\nIt guards the salt pans. See [them](../b.md).")
    write("docs/own/c.md", "# Notes\n\nThe BP is slow.")
    write("docs/b.md", "# Salt pans\n\nThey bind the Bureau of Piers (BP).")
    index.add("docs")

    def seen(view):
        graph, keys = view.graph, np.array([key_of("BP"), key_of("salt pans")], np.uint64)
        alias, spotted = find(graph.macro.keys, keys)
        mentions = graph.layout(view.numbers(["docs/own/a.md#1"])).mentions
        return (
            view.number("docs/own/a.md#1") in graph.macro.described_in[alias],
            spotted >= 0,
            len(mentions),
        )

    with index._engine.view() as view:
        assert (seen(view), seen(narrowed(view, WHERE))) == ((True, True, 3), (False, False, 1))


def test_the_statistics_are_those_of_the_chosen_documents(index, encoder, write):
    random = Random(0)
    for path in [*OWN, *(path.replace("own", "other") for path in OWN)]:
        write(path, content(path, random))
    index.add("docs")
    with Index("alone", encoder=encoder) as alone:
        alone.add(Path("docs/own"))
        for question in QUESTIONS:
            expected = alone.search(question, scorer="flat")
            assert index.search(question, scorer="flat", where=WHERE) == expected
