"""Through a restricted view, the rest of the index does not exist."""

import pickle
import shutil
from random import Random

import pytest

from gfmrag import Filter, ForbiddenError, Index, NotFoundError, Record, UsageError
from gfmrag.build import merging
from gfmrag.graph.segments import segment
from live import FILES, QUESTIONS, content, graph_of


def customer(index, name, writable=True):
    return index.restricted(Filter(metadata={"customer": name}), writable=writable)


def refusal(kind, call, *arguments):
    with pytest.raises(kind) as raised:
        call(*arguments)
    return str(raised.value)


def everything(index):
    ids = [hit.id for hit in index.search("pier", 99).hits]
    asked = (each for q in QUESTIONS for each in (index.search(q), index.facts(q)))
    own = (each for id_ in ids for each in (index.document(id_), index.facts_in(id_)))
    return [
        graph_of(index),
        index.info(),
        index.count(),
        index.sources(),
        index.map(),
        *asked,
        *own,
    ]


@pytest.mark.parametrize("seed", range(4))
def test_a_view_is_exactly_an_index_of_its_own_documents(seed, index, encoder, write, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(segment, "SMALL", [0, 0, 3, 256][seed])
    monkeypatch.setattr(merging, "due", lambda *_: [])
    owners = {write(path, content(path, random)): random.choice("ab") for path in FILES}
    for path, owner in owners.items():
        index.add(path, metadata={"customer": owner})
    for owner in "ab":
        with Index("alone", encoder=encoder) as alone:
            alone.add(*(p for p in owners if owners[p] == owner), metadata={"customer": owner})
            assert everything(customer(index, owner)) == everything(alone)
        shutil.rmtree("alone")


def test_what_is_hidden_is_missing_in_the_same_words(index):
    def errors(view, id_, reference):
        calls = [(view.get, "T"), (view.entity, "Zorvath Quill"), (view.document, reference)]
        calls += [(call, id_) for call in (view.document, view.facts_in, view.picture, view.page)]
        return [refusal(NotFoundError, call, given) for call, given in calls]

    index.upsert(Record("T", "It is owned by Zorvath Quill.", "Orin Pier", {"customer": "a"}))
    hit, view = index.search("pier").hits[0], customer(index, "b")
    hidden = errors(view, hit.id, hit.reference)
    assert (
        view.delete("T"),
        view.search("pier", where=Filter(metadata={"customer": "a"})).hits,
    ) == ([], ())
    index.delete("T")
    assert errors(view, hit.id, hit.reference) == hidden


def test_customers_may_use_one_id_and_change_only_their_own(index):
    index.upsert(Record("1", "Given for a.", metadata={"customer": "a"}))
    index.upsert(Record("both", "For both.", metadata={"customer": ["a", "b"]}))
    one, other = customer(index, "a"), customer(index, "b")
    assert [(r.source, r.status) for r in other.upsert(Record("1", "By b."))] == [
        ("customer=b/1", "added")
    ]
    assert [(r.source, r.status) for r in one.upsert(Record("1", "By a."))] == [("1", "updated")]
    assert [view.get("1").text for view in (one, other, index)] == ["By a.", "By b.", "By a."]
    assert (
        other.get("1") == index.get("customer=b/1") == Record("1", "By b.", "", {"customer": "b"})
    )
    assert one.delete("customer=b/1") == []
    assert one.upsert(Record("customer=b/1", "Text."))[0].source == "customer=a/customer=b/1"
    assert other.get("both").text == "For both."
    for change in (
        lambda: other.delete("both"),
        lambda: other.upsert(Record("both", "Mine.")),
        lambda: other.upsert(Record("2", "Text.", metadata={"Customer": "a"})),
        lambda: other.upsert(Record("2", "Text.", metadata={"customer": ["b", "a"]})),
    ):
        refusal(ForbiddenError, change)
    assert (len(other.delete("1")), one.get("1").text) == (1, "By a.")


@pytest.mark.parametrize(
    ("own", "other"), [("cus_aB", "cus_Ab"), ("2024", "2024-05"), ("1200", "1,200"), ("a", "[a]")]
)
def test_a_near_value_is_another_customer(own, other, index):
    for name in (own, other):
        customer(index, name).upsert(Record("1", f"Of {name}."))
    for name in (own, other):
        assert [hit.text for hit in customer(index, name).search("of").hits] == [f"Of {name}."]


def test_a_source_is_matched_from_its_start(index, write):
    index.add(
        *(write(path, "A crane.") for path in ("acme/a.txt", "ACME2/b.txt", "globex/acme/c.txt"))
    )
    assert list(index.restricted(Filter(source="acme")).sources()) == ["acme/a.txt"]
    assert index.restricted(Filter(source="acme2")).count() == 0


def test_a_view_cannot_reach_the_whole_index(index, write):
    index.upsert(Record("1", "Text.", metadata={"customer": "a"}))
    view, path = customer(index, "b"), write("a.txt", "Text.")
    calls = [view.merge, view.roots, view.watch, view.train, view.train_facts, view.reset_training]
    calls += [view.reset_fact_training, lambda: view.add(path), lambda: view.remove("1")]
    readers = customer(index, "a", writable=False), index.restricted(Filter())
    calls += [lambda r=r: r.upsert(Record("2", "Text.")) for r in readers]
    calls += [lambda: readers[0].delete("1"), lambda: customer(readers[0], "a")]
    for call in calls:
        refusal(ForbiddenError, call)
    assert (customer(view, "a", writable=False).count(), view.restricted(Filter()).count()) == (
        0,
        0,
    )
    with pytest.raises(UsageError, match="by metadata alone"):
        index.restricted(Filter(metadata={"customer": ["a", "b"]}), writable=True)
    sent = pickle.loads(pickle.dumps(customer(Index("index"), "b")))
    assert (sent.count(), sent.permission) == (0, view.permission)
