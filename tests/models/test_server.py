import socket
from email.utils import formatdate
from time import time

import numpy as np
import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from PIL import Image
from pydantic import TypeAdapter

from gfmrag import ChatModel, Index, ModelUnavailableError, UsageError
from gfmrag.models.addresses import Address
from gfmrag.models.chat import CallError, Picture, Prompt
from gfmrag.models.other_encoders import load_encoder
from scripted import pictures

HELLO = Prompt(("Hello",), 10, {"type": "object"})
KEY = "sk-secret-1234"


@pytest.fixture
def backend(model, server):
    server.reply = lambda _: "Hi"
    return model.start()


def test_the_request_has_the_documented_shape(backend, server):
    clear = Picture.of(Image.new("RGBA", (3000, 1500), (0, 0, 0, 0)), 512)
    (reply,) = backend.complete([Prompt((clear, "What?"), 10, {"type": "object"})])
    (request,) = server.requests
    assert (reply.text, reply.whole, reply.prompt_tokens, reply.reply_tokens) == (
        "Hi",
        True,
        100,
        10,
    )
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("scripted", 0, 10)
    assert request["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "reply", "schema": {"type": "object"}, "strict": True},
    }
    documented = TypeAdapter(CompletionCreateParamsNonStreaming)
    typed = documented.validate_python(request)
    assert typed.keys() == request.keys()
    (message,) = typed["messages"]
    assert [part["type"] for part in message["content"]] == ["image_url", "text"]
    (sent,) = pictures(request)
    assert (sent.size, sent.getpixel((0, 0))) == ((512, 256), (255, 255, 255))


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(as_date, backend, server):
    server.faults = [
        (429, {"Retry-After": formatdate(time() + 2, usegmt=True) if as_date else "0.5"}, "")
    ]
    assert backend.complete([HELLO])[0].text == "Hi"
    assert server.times[1] - server.times[0] >= 0.5


def test_a_wait_of_an_hour_is_reported_not_taken(backend, server):
    server.faults = [(429, {"Retry-After": "3600"}, "")]
    for message in ("asks for a 3600 s wait", "not tried"):
        with pytest.raises(CallError, match=message):
            backend.complete([HELLO])


@pytest.mark.parametrize(
    ("refusal", "gone", "instead"),
    [
        ("response_format json_schema is unavailable", "response_format", "max_tokens"),
        ("Use 'max_completion_tokens' instead.", "max_tokens", "max_completion_tokens"),
        ("'temperature' does not support 0", "temperature", "max_tokens"),
    ],
)
def test_a_field_that_the_server_refuses_is_left_out_from_then_on(
    refusal, gone, instead, backend, server
):
    server.faults = [(400, {}, refusal)]
    backend.complete([HELLO, HELLO])
    assert [gone in request for request in server.requests] == [True, False, False]
    assert server.requests[-1][instead] == 10


def test_another_refusal_is_not_retried_and_hides_the_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.faults = [(400, {}, f"too long for {KEY}")]
    with pytest.raises(CallError, match=r"too long for \[hidden\]"):
        ChatModel(base_url=server.url).start().complete([HELLO])
    assert (len(server.requests), server.keys) == (1, {f"Bearer {KEY}"})


def test_a_wrong_address_fails_at_once_without_its_password():
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unlistening.getsockname()[1]}/v1"
        with pytest.raises(ModelUnavailableError, match=f"Cannot connect to http://{address}"):
            ChatModel("m", base_url=f"http://me:{KEY}@{address}").start().complete([HELLO])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"name": "org/model"}, ModelUnavailableError, "nothing to run 'org/model' on"),
        ({"name": "m", "backend": "vllm"}, ModelUnavailableError, "requirements-vllm.txt"),
        ({"name": "m", "backend": "server"}, ModelUnavailableError, "No server is named"),
        ({"name": "m", "backend": "other"}, UsageError, "no back end 'other'"),
        ({"name": "m", "base_url": "localhost:8000"}, UsageError, "base URL is not valid"),
        ({"name": "m", "concurrency": 0}, UsageError, "above 0"),
        ({}, UsageError, "Name a model"),
    ],
)
def test_a_model_that_cannot_be_had_is_never_swapped(arguments, error, message):
    with pytest.raises(error, match=message):
        ChatModel(**arguments).start()


def test_an_endpoint_encoder_keeps_the_order_through_faults(server):
    server.faults = [500, "html"]
    vectors = load_encoder("server:m", Address(server.url)).encode(["aaa", "qq"] * 20)
    assert vectors.argmax(1).tolist() == [0, 4] * 20
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)


def test_paid_vectors_survive_a_failed_run(server, dataset):
    corpus = dataset({str(n): f"Text {n}." for n in range(100)})
    server.faults = [None, None, None, 400]
    with Index("index", encoder="server:m", encoder_url=server.url) as index:
        with pytest.raises(ModelUnavailableError, match="finished vectors are kept"):
            index.add(corpus)
        index.add(corpus)
    assert [len(request["input"]) for request in server.requests] == [32, 32, 32, 4, 4]


def test_an_index_remembers_its_endpoint_model_but_not_the_address(server, write):
    with Index("index", encoder="server:m", encoder_url=server.url) as index:
        index.add(write("1.txt", "aaaa"), write("2.txt", "qqqq"))
    with Index("index", encoder_url=server.url) as index:
        assert index.search("q", scorer="flat").hits[0].text == "qqqq"
    with Index("index") as index, pytest.raises(ModelUnavailableError, match="No server is named"):
        index.search("q")


def test_retry_after_takes_the_place_of_the_backoff(backend, server, monkeypatch):
    monkeypatch.setattr("gfmrag.models.server._FIRST_WAIT", 100)
    monkeypatch.setattr(backend._server._stopping, "wait", (waits := []).append)
    server.faults = [(429, {"Retry-After": "60"}, "")]
    assert backend.complete([HELLO])[0].text == "Hi"
    assert 0 < sum(waits) <= 60
