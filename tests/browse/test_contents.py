import pickle
import random
import re
from pathlib import Path

import pytest

from gfmrag import ChangedError, Filter, Index, Record, UsageError
from gfmrag.browse.contents.groups import group_of, members
from gfmrag.browse.contents.headings import _cleaned
from gfmrag.browse.contents.phrases import classes, shared_phrase, without

TOPICS = ["pump valve seal", "choir hymn organ", "ledger invoice tax", "glacier ice moraine"]


def opened(index, id_=""):
    with index._engine.view() as view:
        return group_of(view, id_)


def held(index, id_):
    with index._engine.view() as view:
        return members(view, id_, 0, 10_000)


def walk(index, id_=""):
    yield (group := opened(index, id_))
    for each in group.groups:
        yield from walk(index, each.id)


def titles(group):
    return [each.title for each in group.groups]


def note(rng, sections):
    def section(n):
        inner = (f"### Detail {n}{c}\n\n{text()}" for c in "abc"[: rng.choice([0, 0, 3])])
        return "\n\n".join([f"## Matter of {n}", text(), *inner])

    def text():
        return f"The {rng.choice(TOPICS)} number {rng.randrange(10**6)}."

    return "\n\n".join(map(section, rng.sample(range(40), sections)))


def fill(rng, write):
    for n in range(32):
        folder = rng.choice(["", "", "", "a/", "a/b/", f"one{n}/deep/"])
        write(f"docs/{folder}note {n}.md", note(rng, rng.choice([1, 1, 1, 2, 16])))
    rows = (f'{{"title": "Thing {n}", "text": "{rng.choice(TOPICS)} {n}"}}' for n in range(40))
    write("docs/things.jsonl", "\n".join(rows))


@pytest.mark.parametrize("seed", range(2))
def test_children_partition_their_parent(index, write, seed):
    fill(random.Random(seed), write)
    index.add("docs")
    groups = list(walk(index))
    assert {group.kind for group in groups} == {"folder", "files", "file", "section"}
    assert groups[0].documents == index.count()
    for group in groups:
        ids = [hit.id for hit in held(index, group.id)]
        assert len(ids) == len(set(ids)) == group.documents
        assert re.fullmatch(r"[\w-]{0,100}", group.id, re.ASCII)
        assert group.parts == len(set(titles(group))) in (0, *range(2, 13))
        inside = [hit.id for each in group.groups for hit in held(index, each.id)]
        assert sorted(inside) == (sorted(ids) if group.groups else [])
        for each in group.groups:
            child = opened(index, each.id)
            assert (child.title, child.parts) == (each.title, each.parts)
            assert [crumb.id for crumb in child.above] == [*(c.id for c in group.above), group.id]


@pytest.mark.parametrize("seed", range(2))
def test_after_changes_an_id_opens_the_same_group_or_none(index, write, seed):
    fill(rng := random.Random(seed), write)
    index.add("docs")
    before = [(group, held(index, group.id)) for group in walk(index)][1:]
    paths = rng.sample(sorted(Path("docs").rglob("*.md")), 8)
    for path in paths[:2]:
        path.unlink()
    for path in paths[2:]:
        kept = [part for part in re.split(r"(?m)^(?=## )", path.read_text()) if part][1:]
        path.write_text("\n\n".join([f"## News\n\nThe {rng.choice(TOPICS)}.", *kept]))
    write("docs/things.jsonl", Path("docs/things.jsonl").read_text().partition("\n")[2])
    write("docs/a/late.md", note(rng, 2))
    index.add("docs")
    every, outcomes = held(index, ""), set()
    for group, hits in before:
        if group.kind == "folder":
            folder = max(set.intersection(*({*Path(h.source).parents} for h in hits)))
            wanted = [hit for hit in every if folder in Path(hit.source).parents]
        elif group.kind in ("file", "files"):
            wanted = [hit for hit in every if hit.source in {each.source for each in hits}]
        else:
            texts = {(hit.source, hit.text) for hit in hits}
            wanted = [hit for hit in every if (hit.source, hit.text) in texts]
        is_authored = "_" not in group.id
        try:
            found = held(index, group.id)
        except ChangedError:
            assert not (is_authored and wanted)
            outcomes.add((is_authored, "gone"))
        else:
            # A folder among similar files may have gained one.
            late = [hit for hit in found if hit.source == "docs/a/late.md" and hit not in wanted]
            assert [hit for hit in found if is_authored or hit not in late] == wanted
            outcomes.add((is_authored, "kept"))
    assert len(outcomes) == 4


def test_similar_files_are_named_by_their_shared_words_and_outlast_other_changes(index, write):
    names = ["Pump manual", "Choir rota", "Ledger of", "Glacier survey"]
    for name, topic in zip(names, TOPICS, strict=True):
        for place in ("Orin", "Kelom", "Varn", "Sable"):
            write(f"docs/{name} {place}.txt", f"The {topic} and the {topic}.")
    write("docs/Pump manual Quill.txt", f"The {TOPICS[0]} and the {TOPICS[0]}.")
    index.add("docs")
    rota = next(each for each in opened(index).groups if each.title.startswith("Choir rota: "))
    assert rota.kind == "files"
    assert all("Choir rota" in name for name in rota.names)
    index.add(write("other/a.txt", "A pier.").parent)
    assert opened(index, rota.id).names == rota.names


def test_titles_are_those_that_a_person_would_say(index, write):
    write("docs/3f9a01c2be774d10.md", "## Harbour dues\n\nThey rise in May.")
    write("docs/0c1d2e3f4a5b6c7d.txt", "How to moor a barge.")
    write("docs/hr/leave.md", "# Leave\n\nTen days.")
    write("docs/x.md", "# Minutes\n\nOne.")
    write("docs/y.md", "# Minutes\n\nTwo.")
    for day in range(1, 14):
        write(f"docs/log/2024-03-{day:02}.md", f"# Night watch, {day} March 2024\n\nCalm.")
    index.add("docs")
    top = opened(index)
    assert set(titles(top)) == {
        "hr / Leave",
        "log",
        "Harbour dues",
        "How to moor a barge.",
        "Minutes (x.md)",
        "Minutes (y.md)",
    }
    log = opened(index, top.groups[titles(top).index("log")].id)
    assert log.description == "Night watch, 1 March to 13 March 2024"
    assert re.fullmatch(r"1 March to \d March 2024", log.groups[0].title)


def test_running_heads_go_on_with_the_section_before_them():
    stated = [("Rates",), ("Table of Contents",), ("Rates (continued)",), ("Contents", "Dues")]
    assert _cleaned(stated) == [("Rates", "")] * 3 + [("Dues", "")]
    stated = [(heading,) for own in "ABCD" for heading in (own, "Orin Pier Ltd")]
    assert _cleaned(stated) == [(own, "") for own in "AABBCCDD"]


def test_phrases_are_whole():
    assert shared_phrase(["Port of Orin 2021", "port of Orin, 2022", "Dues"]) == "Port of Orin"
    assert not shared_phrase(["Map of the bay 2021", "Song of the sea 2021"])
    assert without("Orin", "Orin: dues") == "dues"
    assert without("Orin", "Dues at Orin") == "Dues at Orin"
    texts = ["Orin is a small city in Varn.", "Sable was a city."] * 2
    assert classes([*texts, *["Kelom is a rowing club based there."] * 2]) == (
        "Cities and rowing clubs"
    )
    assert not classes([*texts, *["Turn the valve."] * 20])


def test_a_restricted_view_has_the_tree_of_its_documents_alone(index, encoder):
    rng = random.Random(0)
    records = [
        Record(f"r{n}", note(rng, 1), f"{TOPICS[n % 4]} {n}", {"team": "AB"[n % 3 == 0]})
        for n in range(45)
    ]
    index.upsert(records)
    whole = list(walk(index))
    view = index.restricted(Filter(metadata={"team": "A"}))
    with Index("alone", encoder=encoder) as alone:
        alone.upsert([each for each in records if each.metadata["team"] == "A"])
        assert list(walk(view)) == list(walk(alone))
    group = opened(view).groups[0]
    found = view.search("pump", 99, where=Filter(group=group.id)).hits
    assert {hit.id for hit in found} == {hit.id for hit in held(view, group.id)}
    hidden = next(each for each in whole if each.names == ("r0",))
    with pytest.raises(ChangedError, match="Choose a group again"):
        view.search("pump", where=Filter(group=hidden.id))


def test_a_search_within_a_group_follows_the_index(index, write):
    write("docs/a/one.md", "A pier.")
    write("docs/a/two.csv", "Pier,Length\nOrin,9\n")
    write("docs/b.md", "Another pier.")
    index.add("docs")
    where = pickle.loads(pickle.dumps(Filter(group=opened(index).groups[0].id)))

    def sources(where):
        return {hit.source for hit in index.search("pier", 9, where=where).hits}

    assert sources(where) == {"docs/a/one.md", "docs/a/two.csv"}
    assert sources(Filter(group=where.group, kind="table")) == {"docs/a/two.csv"}
    assert sources(Filter(group=where.group, files="docs/b.md")) == set()
    assert len(sources(Filter(group=""))) == 3
    write("docs/a/two.csv", "").unlink()
    write("docs/a/new.md", "A third pier.")
    index.add("docs")
    assert sources(where) == {"docs/a/one.md", "docs/a/new.md"}


def test_an_empty_index_and_bad_input(index, write):
    assert (opened(index).documents, opened(index).groups, held(index, "")) == (0, (), ())
    index.add(write("a.md", "A pier."))
    own = "f" + "0" * 16
    for id_ in ("x", "_", "-", own, f"{own}-1_2", "\ud800"):
        with pytest.raises(ChangedError):
            opened(index, id_)
    with index._engine.view() as view, pytest.raises(UsageError, match="offset is -1"):
        members(view, "", -1, 5)
