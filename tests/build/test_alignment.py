import zlib
from itertools import combinations
from random import Random

import numpy as np
import pytest

from gfmrag import Index
from gfmrag.build import alignment
from gfmrag.models.colbert import TokenEncoder


def letter_triples(names):
    """Stand in for ColBERT with a random unit vector for each three letters."""

    def vector(gram):
        values = np.random.default_rng(zlib.crc32(gram.encode())).normal(size=96)
        return values / np.linalg.norm(values)

    return [np.array([vector(name[at : at + 3]) for at in range(len(name) - 2)]) for name in names]


def invented(count, seed):
    random = Random(seed)
    names = [f"{''.join(random.choices('abcdefghjklmnopqrstu', k=16))} mill" for _ in range(count)]
    return sorted(names + [name + "s" for name in names[: count // 4]])


def test_late_interaction_takes_the_weaker_direction():
    assert alignment.late_interaction(np.eye(3)[:1], np.eye(3)[:2]) == 0.5


@pytest.mark.parametrize("seed", range(3))
def test_the_shortlist_finds_what_comparing_every_pair_does(seed):
    names = invented(100, seed)
    every = combinations(range(len(names)), 2)
    expected = [(a, b) for a, b in every if alignment.may_be_variant(names[a], names[b])]
    assert len(expected) >= 25
    assert alignment.candidate_pairs(names) == expected


def test_the_pairs_that_are_compared_grow_only_in_step_with_the_names(monkeypatch):
    compared = []
    monkeypatch.setattr(alignment, "may_be_variant", lambda *pair: compared.append(pair))
    names = [f"{name} institute" for name in invented(1600, 0)]
    alignment.candidate_pairs(names)
    assert len(names) < len(compared) <= 4 * len(names)


def test_other_numerals_and_values_are_rejected():
    names = ["the long line of king henry v", "the long line of king henry vi"]
    assert alignment.late_interaction(*letter_triples(names)) > alignment.THRESHOLD
    assert alignment.candidate_pairs(names) == []
    assert list(alignment.alignable(["20 March 1887", "47,850", "Orin  PIER", "ab"])) == [
        "orin pier"
    ]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("st. petersburg", "saint petersburg", True),
        ("mohammed ali", "muhammad ali", True),
        ("penticton airport", "penticton regional airport", True),
        ("treaty of orin", "orin treaty", True),
        ("halvek", "halvek ltd", True),
        ("kim jong-nam", "kim jong-hyun", False),
        ("european council", "european commission", False),
        ("chile", "chilean", False),
        ("senate", "senator", False),
        ("harbor", "harbour", True),
        ("iran", "iranian", False),
        ("run", "run run", False),
        ("an education", "education", False),
        ("university of orin", "orin state university", False),
        ("super bowl xlvi", "super bowl xlvii", False),
        ("orin state university", "orin university", False),
        ("orin islands", "orin islanders", False),
        ("marit halvek", "marit j. halvek", True),
        ("best screenplay", "best adapted screenplay", False),
        ("queen", "queens", False),
        ("orin county", "orin", False),
        ("church of australia", "church of eastern australia", False),
    ],
)
def test_spelling_rules_out_what_is_another_name(one, other, same):
    assert alignment.may_be_variant(one, other) == alignment.may_be_variant(other, one) == same


def test_a_weak_score_makes_no_link(index, dataset, monkeypatch):
    monkeypatch.setattr(TokenEncoder, "load", lambda _: None)
    monkeypatch.setattr(TokenEncoder, "encode", lambda _, names: letter_triples(names))
    assert alignment.candidate_pairs(["orin treaty", "treaty of orin"]) == [(0, 1)]
    index.add(dataset({"a": "Orin Treaty\nold.", "b": "Treaty of Orin\nnew."}), linker="stand-in")
    assert index.info().equivalences == 0


def test_a_title_that_is_in_no_fact_is_linked_too(index, dataset, monkeypatch):
    monkeypatch.setattr(TokenEncoder, "load", lambda _: None)
    monkeypatch.setattr(TokenEncoder, "encode", lambda _, names: letter_triples(names))
    corpus = {"a": "Halvek Iron Foundries\nold.", "b": "Halvek Iron Foundrie\nnew."}
    index.add(dataset(corpus), linker="stand-in")
    assert index.info().equivalences == 2


def test_links_follow_the_corpus_and_the_choice_of_linker(
    index, encoder, write, store, monkeypatch
):
    encoded = []
    monkeypatch.setattr(TokenEncoder, "load", lambda _: None)
    monkeypatch.setattr(
        TokenEncoder, "encode", lambda _, names: encoded.extend(names) or letter_triples(names)
    )
    index.add(write("d/pier.csv", "Pier,Builder\nOrin,Halvek Iron Foundries\n"), linker="stand-in")
    assert index.info().equivalences == 0
    encoded.clear()

    index.add(write("d/firm.md", "# Halvek Iron Foundrie\n\nIt was founded by Marit Osk."))
    assert sorted(encoded) == ["halvek iron foundrie", "halvek iron foundries"]  # not Marit Osk
    assert (index.info().equivalences, index.info().cross_tier_links) == (2, 3)
    result = index.search("Who founded the builder of Orin?")
    assert [step.relation for step in result.paths[0].steps] == [
        "Builder",
        "equivalent",
        "was founded by",
    ]
    with Index("fresh", encoder=encoder) as fresh:
        fresh.add("d", linker="stand-in")
        assert fresh.search(result.question) == result

    index.add("d", linker="none")
    assert (index.info().equivalences, list(index.info().spaces)) == (0, ["passages"])
