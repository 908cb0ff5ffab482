from contextlib import closing

import numpy as np
import pytest

from gfmrag.engine.core import Engine
from gfmrag.gnn.compact.network import shipped_scorer
from gfmrag.retrieve.compact.candidates import choose_documents
from gfmrag.retrieve.compact.features import describe, describe_whole
from gfmrag.retrieve.compact.local_graph import build_local_graph
from gfmrag.retrieve.excerpts import with_excerpts
from gfmrag.retrieve.searcher import Request
from gfmrag.settings import SearchSettings

QUESTIONS = ["Who built the bridge, and when?", "Which river is the longest?", "the"]


@pytest.fixture
def searcher(example_folder):
    with closing(Engine(example_folder)) as engine, engine.searcher() as opened:
        yield opened


@pytest.mark.parametrize("question", QUESTIONS)
def test_search_scores_what_training_sees(searcher, question):
    graph, settings = searcher.view.graph, SearchSettings()
    query = searcher.prepare(Request(question))
    local = build_local_graph(choose_documents(query, graph, settings), query, graph, settings)
    spare, whole = describe(local, query, graph), describe_whole(local, query, graph)

    chosen = np.random.default_rng(0).permutation(len(local.documents))[:5]
    apart, some = ~np.eye(len(chosen), dtype=bool), spare.among(chosen)
    for name, values in whole.among(chosen).items():
        np.testing.assert_allclose(some[name][apart], values[apart], atol=1e-5, err_msg=name)
    for one, other in zip(*map(shipped_scorer().score, (spare, whole)), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("question", QUESTIONS)
def test_reading_the_hits_again_or_wanting_no_paths_changes_nothing_else(searcher, question):
    found = searcher.find(Request(question), 5, "compact")
    assert with_excerpts(found, searcher.view) == found
    bare = searcher.find(Request(question, paths=False), 5, "compact")
    assert [(h.id, h.score) for h in bare.hits] == [(h.id, h.score) for h in found.hits]
    assert bare.paths == ()
