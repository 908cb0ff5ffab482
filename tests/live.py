"""Files that depend on each other in every way that linking knows, and a graph's every list."""

from pathlib import Path

import numpy as np

from gfmrag.store.arrays import named_arrays

NAMES = ["Salt Pans", "Orin Pier", "Orin Pier Trust", "The Quay", "Marit Halvek", "Veldor", "Amber"]
NAMES += ["WHO", "北京大学", "京", "Tarn, Veldor", "Bureau of Piers"]
FILES = [f"docs/{name}" for name in ("1-a.md", "2-b.md", "c.md", "d.md", "sub/e.md", "sub/f.md")]
FILES += ["docs/g.csv", "docs/sub/h.csv", "docs/i.jsonl"]
QUESTIONS = [
    "Who built Orin Pier?",
    "What is the year of the salt pans near Veldor?",
    "Which builder does the BP inspect?",
    "who kept amber at the quai",
    "北京大学",
]


def any_name(random):
    name = random.choice([*NAMES, "BP", "M. Halvek", "Tarn"])
    return random.choice([name, name, name.lower()])


def sentence(random):
    one, other, file = any_name(random), any_name(random), Path(random.choice(FILES)).name
    return random.choice(
        [
            f"It was built by {one} near {other} in {random.randrange(1880, 1884)}.",
            f"{one[0].upper()}{one[1:]} is kept by {other}.",
            "It binds the Bureau of Piers (BP).",
            f"See [{one}]({file}) for the rest.",
            f"This is superseded by [{one}]({file}).",
            f"It is known as {one}.",
        ]
    )


def content(path, random):
    if path.endswith(".csv"):
        rows = [f'"{any_name(random)}","{any_name(random)}",{1880 + n}' for n in range(3)]
        return "\n".join(
            [f"Place,{random.choice(['Builder', 'The builder', 'Keeper'])},Year", *rows]
        )
    if path.endswith(".jsonl"):
        record = '{{"title": "{}", "text": "{}", "team": "{}"}}'
        teams = random.choices("ab", k=random.randint(1, 4))
        return "\n".join(record.format(random.choice(NAMES), sentence(random), t) for t in teams)
    front = random.choice(["", f"---\naliases: [{any_name(random)}]\nteam: a\n---\n"])
    sections = [
        f"{'#' * level} {random.choice(NAMES)}\n\n{' '.join(sentence(random) for _ in range(size))}"
        for level, size in [(1, 2), (2, 20), (2, 1)][: random.randint(1, 3)]
    ]
    return front + "\n\n".join(sections)


def changed_at_random(index, write, random, turns):
    """Index some of the files. Yield then, and after each turn of adding, editing or removing."""
    write("docs/sub/stays.txt", "Orin Pier stands by the salt pans. Amber is sold there.")
    for turn in range(turns + 1):
        for path in random.sample(FILES, random.choice([1, 1, 2]) if turn else 6):
            if Path(path).exists() and random.random() < 0.4:
                index.remove(path)
                Path(path).unlink()
            else:
                write(path, content(path, random))
        index.add("docs")
        if random.random() < 0.15:
            index.merge()
        yield


def whole_graph(view):
    """Return all that search can read of a graph, by name. Rows are the database's own affair."""
    graph = view.graph
    macro, micro, keywords = graph.macro, graph.micro, graph.keywords
    documents, entities, terms = (
        np.arange(len(each)) for each in (graph.rows, macro.keys, keywords.terms)
    )
    facts = graph.micro_facts()
    found = {
        "ids": view.ids(),
        "documents": graph.documents,
        "vectors": graph.vectors[:] if len(documents) else [],
        "keys": (keywords.terms, macro.keys, micro.relation_keys, micro.relation_vectors),
        "counts": (
            keywords.idf,
            keywords.frequency,
            macro.named,
            macro.spread,
            [graph.facts, micro.size, micro.links],
        ),
        "postings": keywords.postings.take(terms),
        "nodes": micro.nodes_with.take(terms),
        "subjects": macro.subjects.take(documents),
        "facts": (facts, *micro.incoming.take(entities)),
        "links": graph.cross_tier_links(facts).take(np.arange(len(facts))),
        **dict(named_arrays(graph.layout(documents), "layout.")),
        **dict(named_arrays(graph.tree, "tree.")),
        **dict(named_arrays(graph.pixels, "pixels.")),
    }
    for name in ("entity_terms", "mentioned_in", "described_in", "equivalents"):
        found[name] = getattr(macro, name).take(entities)
    return {
        name: [np.asarray(each).tolist() for each in (own if isinstance(own, tuple) else [own])]
        for name, own in found.items()
    }


def graph_of(index):
    with index._engine.view() as view:
        return whole_graph(view)


def segments(index):
    """Return each published segment's numbers of documents: all, and those that are live."""
    with index._engine.building() as build:
        selection = build.publisher.manifest().selection
    return [
        (len(s), len(live)) for s, live in zip(selection.segments, selection.shown, strict=True)
    ]
