import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from threadpoolctl import threadpool_info, threadpool_limits

from gfmrag import Index, ModelUnavailableError
from gfmrag.models import cross_encoder as module
from gfmrag.models.bert import Bert
from gfmrag.models.blas import single_threaded_blas
from gfmrag.models.cross_encoder import CrossEncoder, cross_encoder
from gfmrag.models.hub import model_file
from gfmrag.models.onnx_graph import Graph
from gfmrag.settings import DEFAULT_READER

PAIRS = [
    ("Who built the pier?", "The pier was built by a firm of smiths."),
    ("Who built the pier?", "The lake freezes in most winters. " * 80),
]


@pytest.fixture
def copy(tmp_path):
    (folder := tmp_path / "reader").mkdir()
    for name in ("config.json", "tokenizer.json"):
        shutil.copyfile(model_file(DEFAULT_READER, name), folder / name)
    return folder


def test_the_default_model_scores_as_in_transformers():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    ours = cross_encoder(DEFAULT_READER)
    folder = model_file(DEFAULT_READER, "model.safetensors").parent
    theirs = transformers.BertForSequenceClassification.from_pretrained(folder)
    for pair, score in zip(PAIRS, ours.score(PAIRS), strict=True):
        tokens = ours._tokenizer.encode(*pair)
        given = {"input_ids": tokens.ids, "token_type_ids": tokens.type_ids}
        expected = theirs(**{name: torch.tensor([own]) for name, own in given.items()}).logits
        assert score == pytest.approx(expected.item(), abs=0.25)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta"])
def test_the_graph_equals_transformers(kind, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=30, num_hidden_layers=2, num_labels=1, initializer_range=0.5, **sizes
    )
    theirs = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    theirs.save_pretrained(tmp_path)
    ids, types = [5, 9, 2, 17, 29, 2], [0, 0, 0, 1, 1, 1]
    expected = theirs(torch.tensor([ids]), token_type_ids=torch.tensor([types])).logits.item()
    ours = Bert(config.to_dict(), tmp_path / "model.safetensors", quantized=False)
    assert ours(ids, types)[0] == pytest.approx(expected, abs=1e-4)


def test_another_reader_is_put_on_the_default_scale(copy, example_folder):
    weights = load_file(model_file(DEFAULT_READER, "model.safetensors"))
    weights["classifier.weight"] /= 7
    weights["classifier.bias"] += 3
    save_file(weights, copy / "model.safetensors")
    expected = cross_encoder(DEFAULT_READER).score(PAIRS)
    np.testing.assert_allclose(cross_encoder(str(copy)).score(PAIRS), expected, atol=0.3)
    with Index(example_folder, reader="reader") as index:
        assert index.ask("How tall is Skerrow Light?").answer == "31"


def test_a_model_that_is_no_reader_is_refused(copy):
    with pytest.raises(ModelUnavailableError, match=r"has no model\.safetensors"):
        CrossEncoder(str(copy))
    (copy / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(ModelUnavailableError, match="Name a cross-encoder"):
        CrossEncoder(str(copy))
    (copy / "config.json").write_text(json.dumps({"model_type": "other"}))
    (copy / "onnx").mkdir()
    (graph := Graph()).add("Tanh", Graph.INPUT)
    (copy / "onnx" / "model.onnx").write_bytes(graph.to_bytes())
    with pytest.raises(ModelUnavailableError, match="Name a cross-encoder"):
        CrossEncoder(str(copy))


def test_with_no_network_search_works_and_ask_says_what_to_download(
    run, example_folder, write, monkeypatch
):
    def offline(model, name):
        raise ModelUnavailableError(f"Cannot download {name}.")

    monkeypatch.setattr(module, "model_file", offline)
    monkeypatch.setattr("gfmrag.engine.core.cross_encoder", cross_encoder.__wrapped__)
    asked = "Who built Orin Pier?", "--index", example_folder
    assert run("search", *asked)[0] == 0
    status, _, errors = run("ask", *asked)
    assert (status, f"hf download {DEFAULT_READER}" in errors) == (1, True)
    gold = {"supporting_facts": ["data/example/places/orin-pier.md"], "answer": "Halvek"}
    status, out, errors = run("eval", write("q.json", [{"question": asked[0]} | gold]), *asked[1:])
    assert (status, "100.0" in out, "were not scored" in errors) == (0, True, True)


def test_overlapping_answers_put_the_blas_threads_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    with threadpool_limits(2, "blas"):
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_any_thread_can_limit_blas_after_another_has():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    limited = single_threaded_blas()(threads)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        assert [limited(), other.submit(limited).result(), limited()] == [{1}] * 3
        assert threads() == {2}
