import pytest

from gfmrag.models.word_table import word_table
from gfmrag.retrieve.query.activation import Activator, anchor_weight
from gfmrag.retrieve.query.parsing import parse_question
from gfmrag.retrieve.query.patterns import parse_patterns
from gfmrag.settings import ActivationSettings


@pytest.fixture
def graph(index, store, write):
    write("docs/0.csv", "Lake,Depth,Warden\nLake Orin,40,Ilse Varn\nEttrey Water,12,Osk Dunmere\n")
    write("docs/1.csv", "Person,Birthplace\nIlse Varn,Quillon\n")
    write("docs/2.md", "# Lake Orin\n\nIt is cold.")
    index.add("docs")
    with store.read() as view:
        yield view.graph


def activate(graph, triples, anchors=()):
    return Activator(graph, word_table(), ActivationSettings()).activate([triples], anchors)


def test_names_and_the_phrases_beside_them_become_patterns(graph):
    question = parse_question("What depth has lake orin, of Ilse Varn?", graph, word_table())
    patterns = [[tuple(t) for t in pattern] for pattern in parse_patterns(question)]
    assert [("lake orin", "depth", "UNKNOWN")] in patterns
    assert any({*p[0]} == {"lake orin", "UNKNOWN", "Ilse Varn"} for p in patterns)


def test_an_exact_match_scores_one_and_seeds_its_entities(graph):
    activation = activate(graph, [("Lake Orin", "warden", "UNKNOWN")])
    assert activation.matched == {0: 1.0}
    assert list(activation.entities.values()).count(1.0) == 2  # the lake and its warden


def test_a_chain_of_facts_is_followed_across_tables(graph):
    chain = [("Lake Orin", "warden", "UNKNOWN x"), ("UNKNOWN x", "birthplace", "UNKNOWN y")]
    assert activate(graph, chain).matched == {0: 1.0, 1: 1.0}


def test_a_backward_step_costs_a_quarter(graph):
    assert activate(graph, [("Quillon", "birthplace", "UNKNOWN")]).matched == {1: 1 / 1.25}


def test_part_of_a_name_matches_at_a_cost_and_another_name_not_at_all(graph):
    assert 0.5 < activate(graph, [("Ettrey", "depth", "UNKNOWN")]).matched[0] < 1
    assert activate(graph, [("Tessaly", "depth", "UNKNOWN")]).micro_scores() == {}


def test_the_node_boost_sums_over_anchors(graph):
    activation = activate(graph, [], ["Ilse Varn", "Quillon", "40"])
    assert activation.boosted == pytest.approx({0: 0.9, 1: 0.9 + 0.25})


def test_longer_anchors_weigh_more():
    anchors = ["Orin", "Birthplace", "Lake Orin", "Old Maren Light"]
    assert [anchor_weight(anchor) for anchor in anchors] == [0.25, 0.6, 0.9, 1.0]
