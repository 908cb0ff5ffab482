"""The shipped weights must keep finding chains, in an invented world of crafts and towns."""

import json
from itertools import product
from random import Random

import numpy as np
import pytest

from benchmarks.ablation import Silenced
from gfmrag import Index
from gfmrag.gnn.compact.weights import shipped_weights

SIZE = 14
CRAFTS = ["bells", "sails", "lanterns", "barrels", "clocks", "maps", "nets"]
RIVERS = ["floods each spring", "freezes in winter", "is rich in trout", "turns three mills"]
QUESTIONS = {
    "firm, founder": ("Where did the person who started {firm} grow up?", "firm founder"),
    "ship, firm": ("What does the yard that launched the {ship} make today?", "ship firm"),
    "town, mayor": ("What did the mayor of {town} study?", "towns mayor"),
    "founder, town": ("Which river runs through the home town of {founder}?", "founder town"),
    "three hops": (
        "Where did the founder of the builder of the {ship} grow up?",
        "ship firm founder",
    ),
    "comparison": ("Which is older, {firm} or the {ship}?", "firm ship"),
}
LEAST = 0.9
"""Of a question's n gold documents, the share that must be among the first n hits."""


def world(random):
    """Return the passages by id, the table of towns, and each chain's names."""
    parts = ("br", "k", "dr", "t", "v", "gr"), ("al", "en", "or", "um", "is"), "bdgmt", "aeo"
    names = iter(random.sample(["".join(each).title() for each in product(*parts)], 9 * SIZE))
    corpus, rows, chains = {}, [], []
    for n in range(SIZE):
        firm, ship, town = f"{next(names)} Works", f"{next(names)} Star", next(names)
        founder, mayor = (f"{next(names)} {next(names)}" for _ in range(2))
        year, craft = random.randrange(1820, 1930), random.choice(CRAFTS)
        subject, river = random.choice(["law", "botany"]), random.choice(RIVERS)
        started = random.choice(["was founded by", "was set up by", "was established by"])
        built = random.choice(["was built by", "came from the slips of", "was launched by"])
        corpus |= {
            f"firm{n}": f"{firm}\nThe company {started} {founder} in {year}. It now makes {craft}.",
            f"ship{n}": f"{ship}\nA coastal steamer of {year + 30}. She {built} {firm}.",
            f"founder{n}": f"{founder}\nAn engineer and trader, who was raised in {town}.",
            f"mayor{n}": f"{mayor}\nA teacher, with a degree in {subject}.",
            f"town{n}": f"{town}\nA market town on the {next(names)}, which {river}.",
            f"essay{n}": f"On {craft} ({n})\nMany a person who started a yard to make {craft} did "
            "grow up in a river town, where the mayor would study each launch.",
        }
        rows.append([town, mayor, str(random.randrange(900, 9_000))])
        chains.append({"firm": firm, "ship": ship, "town": town, "founder": founder})
    return corpus, {"schema": ["Town", "Mayor", "People"], "rows": rows}, chains


@pytest.fixture(scope="module")
def recall(tmp_path_factory):
    corpus, table, chains = world(Random(0))
    (raw := tmp_path_factory.mktemp("world") / "raw").mkdir()
    (raw / "dataset_corpus.json").write_text(json.dumps(corpus))
    media = [{"doc_id": "towns", "title": "Councils", "tables": [table]}]
    (raw / "dataset_multimodal.json").write_text(json.dumps(media))

    def measure(kind, network=None):
        (form, gold), shares = QUESTIONS[kind], []
        with index._engine.searcher() as shipped:
            searcher = shipped.using(network) if network else shipped
            for n, names in enumerate(chains):
                wanted = {id_ if id_ == "towns" else f"{id_}{n}" for id_ in gold.split()}
                (found,) = searcher.search([form.format(**names)], len(wanted), "compact")
                shares.append(np.mean([hit.id in wanted for hit in found.hits]))
        return np.mean(shares)

    with Index(raw.with_name(".index")) as index:
        index.add(raw)
        yield measure


@pytest.mark.parametrize("kind", QUESTIONS)
def test_chains_are_ranked_first(recall, kind):
    assert recall(kind) >= LEAST


def test_the_bar_is_too_high_for_a_network_that_passes_no_messages(recall):
    assert recall("three hops", Silenced(shipped_weights())) < LEAST
