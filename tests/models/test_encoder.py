import sqlite3
from contextlib import closing

import numpy as np
import onnxruntime
import pytest

from gfmrag import Filter, Index, ModelUnavailableError
from gfmrag.models.encoder import (
    DEFAULT_NETWORK,
    MAX_TOKENS,
    WINDOW_BYTES,
    OnnxEncoder,
    count_tokens,
    later_windows,
)
from gfmrag.models.hub import model_file
from gfmrag.models.word_table import word_table
from gfmrag.settings import DEFAULT_ENCODER
from gfmrag.text.words import split_words

TEXTS = ["A pier on a lake.", "A jetty by the water.", "Income tax rates. " * 200, "", "北京"]


@pytest.fixture(scope="module")
def real():
    return OnnxEncoder()


def test_a_vector_does_not_depend_on_its_batch(real):
    together = real.encode(TEXTS)
    np.testing.assert_array_equal(together, [real.encode([text])[0] for text in TEXTS])
    np.testing.assert_array_equal(together, real.encode(TEXTS[::-1])[::-1])


def test_vectors_have_unit_length_and_meaning(real):
    vectors = real.encode(TEXTS)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


@pytest.mark.parametrize("has_device", [True, False])
def test_a_gpu_takes_padded_batches_only_if_it_is_there(has_device, real, monkeypatch):
    """The CPU plays the GPU, on the float network."""
    batches = []

    class Session(onnxruntime.InferenceSession):
        def __init__(self, path, options, providers):
            super().__init__(path, options, providers=providers[-1:])
            self.given = providers if has_device else providers[-1:]

        def get_providers(self):
            return self.given

        def run(self, outputs, inputs):
            batches.append(len(inputs["input_ids"]))
            return super().run(outputs, inputs)

    expected = real.encode(TEXTS)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    encoder = OnnxEncoder()
    vectors = encoder.encode(TEXTS)
    assert batches == ([5] if has_device else [1] * 5)
    assert ((vectors * expected).sum(1) > 0.95).all()
    np.testing.assert_allclose(vectors[0], encoder.encode(TEXTS[:1])[0], atol=1e-5)


def test_word_vectors_know_related_words():
    born, birth, pier, unknown = (
        word_table().phrase([w]) for w in split_words("born birth pier xqzt")
    )
    assert born @ birth > born @ pier + 0.3
    assert not unknown.any()


def test_an_index_remembers_an_encoder_from_a_folder(write):
    write("model/tokenizer.json", model_file(DEFAULT_ENCODER, "tokenizer.json").read_bytes())
    network = write(
        "model/onnx/model.onnx", model_file(DEFAULT_ENCODER, DEFAULT_NETWORK).read_bytes()
    )
    with Index("index", encoder="model") as index:
        index.add(write("a.txt", TEXTS[0]), write("b.txt", TEXTS[2]))
    with Index("index") as index:
        assert index.info().spaces == {"passages": str(network.parents[1])}
        assert index.search("jetty").hits[0].source == "a.txt"


def test_an_incomplete_or_broken_model_folder_is_named(write):
    write("model/tokenizer.json", "{}")
    with pytest.raises(ModelUnavailableError, match=r"has no onnx/model\.onnx"):
        OnnxEncoder("model")
    write("model/onnx/model.onnx", "not a network")
    with pytest.raises(ModelUnavailableError, match="Cannot load the encoder 'model'"):
        OnnxEncoder("model")


@pytest.mark.parametrize(
    "word",
    [
        "harbour{} ",
        "港口{}",
        "x" * 150 + "{} ",
        "Пристань {}, ",
        "international development organization {} ",
    ],
)
@pytest.mark.parametrize("count", [5, 400])
def test_windows_reach_every_word_and_each_fits(word, count):
    words = [word.format(n) for n in range(count)]
    windows = later_windows("Log", "".join(words))
    reach = max(n for n in range(count + 1) if fits("Log\n" + "".join(words[:n])))
    assert bool(windows) == (reach < count)
    assert all(window.startswith("Log\n") and fits(window, slack=4) for window in windows)
    assert all(any(each.strip() in window for window in windows) for each in words[reach:])


def fits(text, slack=0):
    return len(text.encode()) <= WINDOW_BYTES and count_tokens(text) <= MAX_TOKENS - 2 + slack


def test_the_end_of_a_long_document_is_found_by_its_meaning(dataset):
    filler = "The committee approved the minutes of its last meeting. " * 80
    corpus = {f"d{n}": f"Notes {n}\n{filler[:200]} The boat needs paint." for n in range(5)}
    corpus["long"] = f"Notes\n{filler}A walrus climbed out of the sea and slept on the ice."
    with Index("index") as index:
        index.add(dataset(corpus))
        for where in (None, Filter(kind="text")):
            found = index.search("arctic marine mammal resting", scorer="flat", where=where)
            assert found.hits[0].id == "long"
        index.add(dataset({"long": "Notes\nShort."}))
    with closing(sqlite3.connect("index/gfmrag.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone() == (1,)
