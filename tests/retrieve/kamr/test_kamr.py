import json
import random
import subprocess
import sys
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest

from gfmrag import FactOptions, Filter, Index, StoreError, UsageError
from gfmrag.retrieve.kamr.expansion import anchor_hops, best_by_fact, expand_by_score, next_hops
from gfmrag.retrieve.kamr.graph import fact_graph
from gfmrag.retrieve.kamr.matching import Matcher
from gfmrag.retrieve.kamr.vectors import FactVectors, pair_texts
from gfmrag.retrieve.searcher import Request

FILMS = [
    ("Salt Road", "directed_by", "Ida Brandt"),
    ("Salt Road", "genre", "Drama"),
    ("Salt Road", "release_year", "1971"),
    ("Winter Orchard", "directed_by", "Ida Brandt"),
    ("Winter Orchard", "genre", "Comedy"),
    ("Winter Orchard", "release_year", "1984"),
    ("Salt Harbour", "directed_by", "Omar Quist"),
    ("Salt Harbour", "genre", "Drama"),
    ("Ida Brandt", "spouse", "Count Piet Noor of Aldmoor"),
    ("Omar Quist", "spouse", "Lena Falk"),
    ("Count Piet Noor of Aldmoor", "place_of_birth", "Tessaly"),
    ("Count Piet Noor of Aldmoor", "profession", "painter"),
    ("Lena Falk", "place_of_birth", "Quillon"),
]


def lines(triples):
    return "\n".join(map("\t".join, triples))


def triples_of(result):
    return [(fact.head, fact.relation, fact.tail) for fact in result.facts]


def random_graph(seed):
    """With loops, parallel facts and facts in both directions."""
    draw = random.Random(seed)
    names = [f"Node{letter}" for letter in "abcdefghij"]
    relations = ["owner", "maker", "rival", "home town"]
    triples = {(draw.choice(names), draw.choice(relations), draw.choice(names)) for _ in range(24)}
    start = min(triples)[0]
    return sorted(triples), f"Who is the {' of the '.join(draw.sample(relations, 2))} of {start}"


@contextmanager
def matching(index, question):
    with index._engine.searcher() as searcher:
        vectors = FactVectors(searcher.encoder, 64, index._engine.vectors)
        query = searcher.prepare(Request(question), activate=False)
        yield Matcher(query, fact_graph(searcher.view), vectors)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    """With the real encoder, and a genre that is a hub."""
    folder = tmp_path_factory.mktemp("films")
    crowd = [(f"Reel {number}", "genre", "Drama") for number in range(80)]
    (folder / "films.tsv").write_text(lines([*crowd, *FILMS, ("Drama", "muse", "Melpomene")]))
    with Index(folder / "index") as opened:
        opened.add(triples=folder / "films.tsv")
        yield opened


@pytest.mark.parametrize(
    ("question", "chain"),
    [
        ("Who directed Salt Road?", [0]),
        ("when did salt road come out", [2]),
        ("Who is married to the director of Salt Harbour?", [6, 9]),
        ("Where was the husband of the director of Salt Road born?", [0, 8, 10]),
        ("What genre is the film directed by Omar Quist?", [6, 7]),
        ("What is the job of Piet Noor?", [11]),
    ],
)
def test_the_path_is_the_chain_that_the_question_describes(films, question, chain):
    result = films.facts(question, 10)
    (path,) = result.paths
    told = [
        (s.to, s.relation, s.from_) if s.reverse else (s.from_, s.relation, s.to)
        for s in path.steps
    ]
    assert told == [FILMS[at] for at in chain]
    assert set(told) <= set(triples_of(result))
    assert all(one.to == other.from_ for one, other in pairwise(path.steps))


def test_a_hub_does_not_crowd_out_a_chain_and_can_be_crossed(films):
    found = triples_of(films.facts("Which genre has the other film by Salt Road's director?", 8))
    assert {FILMS[0], FILMS[3], FILMS[4]} <= set(found)
    assert not any(head.startswith("Reel") for head, _, _ in found)
    crossing = films.facts("Who is the muse of the genre of Salt Harbour?", 8)
    assert ("Drama", "muse", "Melpomene") in triples_of(crossing)


def test_a_chain_leaves_a_hub_by_the_one_fact_that_leads_on(index, write):
    reels = [f"Reel{number}" for number in range(300)]
    crowd = [
        (reel, *rest) for reel in reels for rest in (("genre", "Drama"), ("maker", f"{reel}x"))
    ]
    chain = [FILMS[1], ("Reel271", "genre", "Drama"), ("Reel271", "prize", "Golden Heron")]
    index.add(triples=write("films.tsv", lines([*FILMS, *crowd, chain[-1]])))
    result = index.facts("Which prize went to another of the genre of Salt Road?", 5)
    assert set(chain) <= set(triples_of(result))
    assert [step.to for step in result.paths[0].steps] == ["Drama", "Reel271", "Golden Heron"]


def test_each_name_in_a_comparison_gets_its_facts(films):
    found = triples_of(
        films.facts("Which has the earlier release year, Salt Road or Winter Orchard?", 3)
    )
    assert {FILMS[2], FILMS[5]} <= set(found)


@pytest.mark.parametrize("spread", ["score", "even"])
@pytest.mark.parametrize("k", [1, 7, 50, 500])
def test_facts_are_distinct_and_follow_a_parent_that_they_touch(films, spread, k):
    options = FactOptions(spread=spread, anchors=4)
    facts = films.facts("Who is the spouse of Salt Road's director?", k, retrieval=options).facts
    assert len({(f.head, f.relation, f.tail) for f in facts}) == len(facts) == min(k, 94)
    for place, fact in enumerate(facts):
        assert fact.quote == f"{fact.head} | {fact.relation} | {fact.tail}"
        if fact.parent is not None:
            parent = facts[fact.parent]
            assert fact.parent < place
            assert {fact.head, fact.tail} & {parent.head, parent.tail}


@pytest.mark.parametrize("question", ["???", "the of", "Солёная дорога", "Salt Road " * 900])
def test_any_question_gives_facts_with_scores(films, question):
    facts = films.facts(question, 5).facts
    assert len(facts) == 5
    assert all(0 < fact.score <= 1 for fact in facts)


@pytest.mark.parametrize("seed", range(6))
def test_pruned_expansion_matches_following_every_chain(index, write, seed):
    triples, question = random_graph(seed)
    index.add(triples=write("graph.tsv", lines(triples)))
    with matching(index, question) as matcher:
        targets = matcher.graph.targets.tolist()
        branches = matcher.branches(sorted(set(targets)))
        best = {}

        def follow(hop, rounds):
            best[hop.fact] = max(best.get(hop.fact, 0), hop.score)
            onward = list(next_hops(matcher, hop, branches[targets[hop.way]], 0)) if rounds else []
            assert sum(each.score for each in onward) < hop.score
            for each in onward:
                follow(each, rounds - 1)

        for anchor in anchor_hops(matcher, 100):
            follow(anchor, 2)
        for k in (1, 5, 12):
            found = best_by_fact(expand_by_score(matcher, k, FactOptions(anchors=100)))[:k]
            expected = sorted(best, key=lambda fact: (-best[fact], fact))[:k]
            assert [hop.fact for hop in found] == expected


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rounds", [0, 1, 2])
def test_the_even_spread_follows_the_published_steps(index, write, encoder, seed, rounds):
    triples, question = random_graph(seed)
    draw = np.random.default_rng(seed)
    table = {}  # unrelated vectors, so that only equal texts tie

    def vector(text):
        row = table.setdefault(text, draw.normal(size=64))
        return (row / np.linalg.norm(row)).astype("f4")

    encoder.encode = lambda texts: np.array([vector(text) for text in texts])
    index.add(triples=write("graph.tsv", lines(triples)))
    with matching(index, question) as matcher:
        triples = [matcher.graph.triple(fact) for fact in range(len(triples))]

    def best(*texts):
        return max(round(float(vector(question) @ vector(text)), 5) for text in texts)

    def beyond(triple, ends):
        head, relation, tail = triple
        return best(relation, *[tail] * (head in ends), *[head] * (tail in ends))

    ranked = sorted(
        triples, key=lambda t: -best(f"{t[0]} | {t[1]}", f"{t[1]} | {t[2]}", f"{t[0]} | {t[2]}")
    )
    chosen, frontier = ranked[:3], ranked[:3]
    for places in map(len, np.array_split(range(11), rounds) if rounds else []):
        before = len(chosen)
        for triple, quota in zip(
            frontier, np.array_split(range(places), len(frontier)), strict=True
        ):
            ends = set(triple[::2])
            near = [t for t in triples if t not in chosen and ends & set(t[::2])]
            chosen += sorted(near, key=lambda t: -beyond(t, ends))[: len(quota)]
        frontier = chosen[before:]
    chosen += [triple for triple in ranked if triple not in chosen]

    options = FactOptions(spread="even", anchors=3, rounds=rounds)
    assert triples_of(index.facts(question, 14, retrieval=options)) == chosen[:14]


def test_a_question_embeds_little_of_a_large_graph_and_nothing_twice(index, write, encoder):
    chain = [(f"Stop{n}", "next", f"Stop{n + 1}") for n in range(1_000)]
    index.add(triples=write("line.tsv", lines(chain)))
    encoder.seen.clear()
    assert set(chain[700:703]) <= set(triples_of(index.facts("next next next Stop700", 10)))
    assert len(encoder.seen) < 600
    encoder.seen.clear()
    index.facts("next next next Stop700", 10)
    assert encoder.seen == ["next next next Stop700"]


def test_after_a_sync_only_new_text_is_embedded_and_results_equal_a_fresh_build(
    index, write, encoder
):
    question, new = "Who directed Salt Road?", ("Salt Road", "directed_by", "Uma Reyes")
    index.add(triples=write("films.tsv", lines(FILMS)))
    index.facts(question)
    index.add(triples=write("films.tsv", lines([new, *FILMS[1:]])))
    encoder.seen.clear()
    result = index.facts(question)
    assert all("Uma Reyes" in text for text in set(encoder.seen) - {question})
    assert set(triples_of(result)) == {new, *FILMS[1:]}
    with Index("fresh", encoder=encoder) as fresh:
        fresh.add(triples="films.tsv")
        assert fresh.facts(question) == result


def test_a_filter_leaves_no_trace_of_other_documents(index, write):
    index.add(triples=[write("one.tsv", lines(FILMS[:8])), write("two.tsv", lines(FILMS[8:]))])
    question = "Who is the spouse of Ida Brandt?"
    assert set(triples_of(index.facts(question, where=Filter(source="one.tsv")))) == set(FILMS[:8])
    nothing = index.facts(question, where=Filter(kind="image"))
    assert not nothing.facts
    assert "filter" in nothing.notes[0]


def test_facts_from_documents_chain_and_cite_their_sentences(example):
    result = example.facts("Who founded the firm that built the Orin pier?", 3)
    assert triples_of(result)[0] == ("Orin Pier", "was built by", "Halvek & Daughters")
    assert (result.facts[1].head, result.facts[1].parent) == ("Marit Halvek", 0)
    assert result.facts[1].quote == "Marit Halvek started it in 1871 with a single forge."


def test_chains_pass_through_other_names_but_not_through_dates(index, write):
    write("notes/a.md", "# Kell Bridge\n\nKell Bridge stands in Corin since 1890.")
    write("notes/b.md", "# Corin, Veldor\n\nIt is governed by Ana Roe.")
    write("notes/c.md", "# Moss Mill\n\nMoss Mill burned in 1890.")
    index.add("notes")
    facts = index.facts("Who governed the place where Kell Bridge stands?").facts
    parents = {
        fact.tail: fact.parent is not None and facts[fact.parent].tail
        for fact in facts
        if fact.head != "Kell Bridge"
    }
    assert parents == {"Ana Roe": "Corin", "1890": False}


@pytest.mark.parametrize(
    ("triple", "pair"),
    [
        (("ada_roe", "people.person.place_of_birth", "x"), "ada roe | place of birth"),
        (("/m/01", "/film/actor/film./film/performance/film", "x"), "/m/01 | film"),
        (("<http://a.example/r/Ada_Roe>", "dbo:birthPlace", "x"), "Ada Roe | birth Place"),
        (("St. Ives", "approx. height", "x"), "St. Ives | approx. height"),
    ],
)
def test_identifiers_are_embedded_as_words(triple, pair):
    assert pair_texts(triple)[2] == pair


@pytest.mark.parametrize(
    "wrong", [{"anchors": 0}, {"shortlist": 0}, {"rounds": -1}, {"rounds": 11}, {"spread": "all"}]
)
def test_senseless_options_are_refused(wrong):
    with pytest.raises(UsageError):
        FactOptions(**wrong)


def test_no_index_and_no_facts_are_told_apart(index, write):
    with pytest.raises(StoreError, match="no index"):
        Index("index", must_exist=True).facts("Who?")
    index.add(write("note.txt", "nothing is named here."))
    assert "no facts" in index.facts("Who?").notes[0]
    assert not index.ask_facts("Who?").answered


def test_the_command_gives_an_object_for_each_question_without_pytorch(films, write):
    asked = ["Who directed Salt Road?", "Who is the spouse of Omar Quist?"]
    write("asked.json", [{"question": question} for question in asked])
    program = "import sys; sys.modules['torch'] = None; import gfmrag.cli.commands as c; c.main()"
    arguments = ["facts", "--questions", "asked.json", "--index", films._engine.folder, "--json"]
    out = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    rows = [json.loads(line) for line in out.splitlines()]
    assert [(row["question"], len(row["facts"])) for row in rows] == [(q, 50) for q in asked]
    assert [row["facts"][0]["tail"] for row in rows] == ["Ida Brandt", "Lena Falk"]


def test_the_commands_print_facts_and_quote_an_answer(films, run):
    where = "--index", films._engine.folder
    question = "Who is married to the director of Salt Harbour?"
    status, out, err = run("facts", question, "-k", 4, *where)
    assert (status, err) == (0, "")
    assert "Omar Quist | spouse | Lena Falk" in out
    answer = json.loads(run("ask", question, "--facts", "--json", *where)[1])
    assert (answer["answer"], answer["quotation"]) == ("Omar Quist | spouse | Lena Falk", True)
    assert len(answer["facts"]) == 50
    assert set(answer["citations"]) <= {hit["id"] for hit in answer["hits"]}
    for wrong in (
        ["facts", " "],
        ["facts", "Who?", "--rounds", 99],
        ["ask", "Who?", "--facts", "--scorer", "flat"],
        ["ask", "Who?", "--facts", "--tables", "pictures"],
    ):
        assert run(*wrong, *where)[0] == 2


def test_a_model_is_given_only_the_facts_that_were_found(films, server, model):
    server.reply = lambda request: "Ida Brandt [1]"
    answer = films.ask_facts("Who directed Salt Road?", 1, model=model)
    prompt = server.requests[0]["messages"][0]["content"]
    assert "Salt Road | directed_by | Ida Brandt" in prompt
    assert "1971" not in prompt
    assert (answer.answer, answer.citations) == ("Ida Brandt [1]", (answer.facts[0].document,))
