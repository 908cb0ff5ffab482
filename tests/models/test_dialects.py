"""What OpenAI, Ollama, llama.cpp, vLLM and Gemini each do, as played by the scripted server."""

from time import monotonic

import pytest
from PIL import Image

from gfmrag import ChatModel, ModelUnavailableError, UsageError
from gfmrag.models.addresses import Address
from gfmrag.models.calls import Caller, Task
from gfmrag.models.chat import (
    CallError,
    ContentRefusedError,
    Picture,
    PictureRefusedError,
    Prompt,
    PromptCutError,
)
from gfmrag.models.other_encoders import load_encoder
from gfmrag.models.replies import read_text
from gfmrag.store.caches import ReplyStore
from gfmrag.workflow.common.model_keys import Llm, Models, Serving
from scripted import completion

HELLO = Prompt(("Hello",), 32)
NO_TOKENS = "Could not finish the message because max_tokens or model output limit was reached."
NO_PICTURES = "image input is not supported - hint: you may need to provide the mmproj"


@pytest.fixture
def caller(model, server, tmp_path):
    server.reply = lambda _: "Hi"
    return Caller(model, ReplyStore(tmp_path))


@pytest.fixture(params=["one", "stream"])
def ask(request, caller):
    """Return a reply's text or raise its error, by either of the interactive ways."""

    def call(prompt=HELLO):
        if request.param == "stream":
            text = caller.stream(prompt, (pieces := []).append).text
            assert "".join(pieces) == text
            return text
        if isinstance(outcome := caller.one(Task(prompt, read_text)), CallError):
            raise outcome
        return outcome

    return call


def limits(server):
    return [request["max_tokens"] for request in server.requests]


def thinker(style, tokens):
    """Play a model that reasons for so many tokens before it says anything."""

    def reply(request):
        is_done = request["max_tokens"] > tokens
        text, finish = ("Hi", "stop") if is_done else ("", "length")
        if style == "refusal" and not is_done:
            return 400, {}, NO_TOKENS
        if style == "tags":
            return completion(request, {"content": "<think>Hm" + "</think>Hi" * is_done}, finish)
        if style == "counted":
            usage = {"completion_tokens_details": {"reasoning_tokens": tokens}}
            return completion(request, {"content": text}, finish, usage=usage)
        return (
            completion(request, {style: "Hm", "content": text}, finish)
            if style != "refusal"
            else text
        )

    return reply


@pytest.mark.parametrize("style", ["reasoning", "reasoning_content", "counted", "tags", "refusal"])
def test_reasoning_is_given_room_from_the_first_sign_of_it(style, ask, server, model):
    server.reply = thinker(style, 3000)
    assert [ask(), ask(Prompt(("Again",), 200)), ask()] == ["Hi"] * 3
    assert limits(server) == [32, 32 + 8192, 200 + 8192]
    assert (model.usage.calls, model.usage.cached) == (3, 1)


@pytest.mark.parametrize("style", ["reasoning", "counted"])
def test_reasoning_that_fitted_gets_room_for_the_next_call(style, ask, server):
    server.reply = thinker(style, 10)
    assert ask() == ask(Prompt(("Again",), 32))
    assert limits(server) == [32, 32 + 8192]


def test_endless_reasoning_is_paid_for_once_and_names_the_remedy(ask, server):
    server.reply = thinker("reasoning", 10**6)
    with pytest.raises(CallError, match=r"8,224 tokens on reasoning.*reasoning_effort"):
        ask()
    assert limits(server) == [32, 8224]


def test_room_for_reasoning_stays_within_the_context(ask, server):
    server.pages["/v1/models"] = {"data": [{"id": "scripted", "max_model_len": 4096}]}
    server.reply = thinker("reasoning", 3000)
    assert (ask(), limits(server)) == ("Hi", [32, 4096 - 2])


def test_the_probe_passes_a_model_that_cannot_finish_in_one_token(model, server):
    server.reply = thinker("refusal", 3000)
    model.check()
    assert limits(server) == [1]


def test_options_are_sent_and_keep_their_replies_apart(run, write, server):
    command = ("index", write("a.txt", "Ana likes pole vault."), "--base-url", server.url)
    options = ("reasoning_effort=none", "temperature=1", 'chat_template_kwargs={"a": false}')
    assert run(*command, *(f"--model-option={option}" for option in options))[0] == 0
    assert run(*command, "--patient", "--reasoning-tokens", 5)[0] == 0
    names = ("reasoning_effort", "temperature", "chat_template_kwargs")
    assert [[*map(request.get, names)] for request in server.requests] == [
        ["none", 1, {"a": False}],
        [None, 0, None],
    ]


def test_a_stage_sends_a_hosted_models_options_and_is_patient(server, tmp_path):
    server.reply, server.faults = lambda _: "Hi", [500] * 5
    keys = Llm(model_name_or_path="m", base_url=server.url, options={"reasoning_effort": "low"})
    caller = Caller(Models(Serving(), 1).llm(keys), ReplyStore(tmp_path))
    assert caller.one(Task(HELLO, str)) == "Hi"
    assert server.requests[-1]["reasoning_effort"] == "low"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"options": {"stream": True}}, UsageError, "sets stream itself"),
        ({"options": {"max_tokens": 9}}, UsageError, "Use --answer-tokens"),
        ({"options": {"seed": {1}}}, UsageError, "Give it a JSON value"),
        ({"options": {"effort": 1}}, ModelUnavailableError, "refused the option effort"),
        ({"reasoning_tokens": -1}, UsageError, "cannot be negative"),
    ],
)
def test_a_bad_option_stops_at_once(arguments, error, message, server):
    server.reply = lambda _: (400, {}, "Unknown parameter: 'effort'.")
    with pytest.raises(error, match=message):
        ChatModel("m", base_url=server.url, **arguments).start().complete([HELLO])


def running(name, context):
    return {
        "models": [
            {"model": "other", "context_length": 9},
            {"model": name, "context_length": context},
        ]
    }


@pytest.mark.parametrize(
    ("pages", "window"),
    [
        ({"/api/ps": running("scripted:latest", 4096)}, 4096),
        ({"/api/ps": running("scripted", "many")}, None),
        ({"/v1/models": {"data": [{"id": "scripted", "max_model_len": 2048}]}}, 2048),
        (
            {
                "/v1/models": {"data": [{"id": "smol.gguf", "owned_by": "llamacpp"}]},
                "/props": {"default_generation_settings": {"n_ctx": 8192}},
            },
            8192,
        ),
        ({}, None),
        ({"/v1/models": 500, "/api/ps": 404}, None),
        ({"/v1/models": [], "/api/ps": "Hello"}, None),
    ],
)
def test_the_context_is_the_one_in_use(pages, window, caller, model, server):
    server.pages = pages
    assert model.context_window() == window
    assert model.prompt_room(1000) == (window and window - 1000)
    assert model.prompt_room(10**6) == (window and window // 2)


def test_ollama_is_made_to_load_the_model_before_it_is_asked(model, server):
    server.pages["/api/ps"] = {"models": []}
    server.reply = lambda _: server.pages.update({"/api/ps": running("scripted", 4096)}) or "Hi"
    assert [model.context_window(), model.context_window(), limits(server)] == [4096, 4096, [1]]


@pytest.mark.parametrize(
    ("characters", "read", "is_cut"),
    [
        (18_000, 4096, True),
        (18_000, 4095, True),
        (18_000, 2050, True),
        (10_500, 2050, True),  # figures, which take more tokens than are estimated
        (18_000, 900, True),  # earlier turns were dropped
        (18_000, 3900, False),
        (8_500, 2050, False),
        (18_000, 0, False),
    ],
)
def test_a_reply_to_a_prompt_that_ollama_cut_is_an_error(characters, read, is_cut, ask, server):
    server.pages["/api/ps"] = running("scripted", 4096)
    fields = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": read}}
    server.reply = lambda request: completion(request, {"content": "Hi"}, **fields)
    prompt = Prompt(("x" * characters,), 32)
    if not is_cut:
        assert ask(prompt) == "Hi"
        return
    for _ in range(2):  # so it was not cached
        with pytest.raises(PromptCutError, match=r"4,096 tokens.*OLLAMA_CONTEXT_LENGTH=16384"):
            ask(prompt)


@pytest.mark.parametrize(
    "refusal", [(500, {}, NO_PICTURES), (400, {}, "m is not a multimodal model")]
)
def test_a_refused_picture_is_not_retried_and_stops_no_text(refusal, caller, server):
    picture = Picture.of(Image.new("RGB", (8, 8)), 8)
    server.faults = [refusal] * 12
    tasks = [(n, Task(Prompt((picture, str(n)), 9), str)) for n in range(11)]
    assert {type(outcome) for _, outcome in caller.many(tasks)} == {PictureRefusedError}
    with pytest.raises(PictureRefusedError, match="--extract passages"):
        caller.stream(Prompt((picture,), 9), print)
    assert (caller.one(Task(HELLO, str)), len(server.requests)) == ("Hi", 13)


@pytest.mark.parametrize(
    "error",
    [
        {"code": "insufficient_quota"},
        {"code": "credit_balance_exhausted"},
        {"code": "organization_spend_limit_exceeded"},
        {"code": "organization_usage_limit_exceeded"},
        {"code": "project_spend_limit_exceeded"},
        {"code": "api_key_spend_limit_exceeded"},
        {"code": "a_new_one", "type": "insufficient_quota"},
    ],
)
def test_spent_credit_stops_at_once(error, ask, server):
    server.reply = lambda _: (429, {}, {"message": "No."} | error)
    with pytest.raises(ModelUnavailableError, match="no credit left"):
        ask()
    assert len(server.requests) == 1


def test_a_rate_limit_is_not_spent_credit(ask, server):
    server.faults = [(429, {}, {"message": "Slow down.", "code": "rate_limit_exceeded"})]
    assert ask() == "Hi"


@pytest.mark.parametrize(
    ("message", "finish", "reported"),
    [
        ({"content": None, "refusal": "I cannot."}, "stop", "the model refused: I cannot."),
        ({"content": None}, "content_filter", "content filter"),
        ({"content": "It is"}, "content_filter", "content filter"),
    ],
)
def test_a_refusal_is_named_and_not_asked_again(message, finish, reported, ask, server):
    server.reply = lambda request: completion(request, message, finish)
    with pytest.raises(ContentRefusedError, match=reported):
        ask()
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("error", "kind", "message", "requests"),
    [
        ({"message": "Overloaded."}, CallError, r"failed in its reply: Overloaded. \(3 tries", 3),
        ({"message": "Too long.", "code": 400}, CallError, "Too long", 1),
        ({"code": "credit_balance_exhausted"}, ModelUnavailableError, "no credit", 1),
    ],
)
def test_an_error_under_http_200_is_judged_as_any_other(
    error, kind, message, requests, ask, server
):
    server.reply = lambda request: [{"error": error}] if request.get("stream") else {"error": error}
    with pytest.raises(kind, match=message):
        ask()
    assert len(server.requests) == requests


def test_an_error_after_some_text_is_reported_and_nothing_is_shown_twice(caller, server):
    server.faults = [[{"choices": [{"delta": {"content": "It"}}]}, {"error": {"message": "Died."}}]]
    with pytest.raises(CallError, match="failed in its reply: Died"):
        caller.stream(HELLO, (pieces := []).append)
    assert (pieces, len(server.requests)) == (["It"], 1)


def test_questions_give_up_soon_and_leave_indexing_its_patience(ask, caller, server):
    server.faults = [500] * (3 + 9 + 6)
    for _ in range(10):
        with pytest.raises(CallError, match="HTTP 500"):
            ask()
    assert len(server.requests) == 3 + 9
    assert list(caller.many([(0, Task(Prompt(("Passage",), 9), str))])) == [(0, "Hi")]
    server.faults = [500] * 2
    assert ask() == "Hi"


def test_a_question_does_not_wait_out_a_long_pause(ask, server, model):
    server.faults = [(429, {"Retry-After": "30"}, "")]
    for _ in range(2):
        with pytest.raises(CallError, match=r"asks for a \d\d s wait"):
            ask()
    assert len(server.requests) == model.usage.calls == 1


def test_a_question_meets_silence_once(server, tmp_path):
    server.reply = lambda _: "hang"
    caller = Caller(ChatModel("m", base_url=server.url, timeout=0.2), ReplyStore(tmp_path))
    with pytest.raises(CallError, match=r"no reply within 0.2 s \(1 try"):
        caller.stream(HELLO, print)


def test_a_question_does_not_wait_for_the_list_of_models(server, tmp_path):
    server.pages["/v1/models"] = 503
    with pytest.raises(ModelUnavailableError, match=r"did not list its models.*\(3 tries"):
        Caller(ChatModel(base_url=server.url), ReplyStore(tmp_path)).one(Task(HELLO, str))


def test_the_calls_of_an_answer_fail_within_seconds_at_the_real_backoff(other_server, tmp_path):
    other_server.reply = lambda _: 503
    caller = Caller(ChatModel("m", base_url=other_server.url), ReplyStore(tmp_path))
    caller.model.start()
    began = monotonic()
    assert all(isinstance(caller.one(Task(HELLO, str)), CallError) for _ in range(2))
    with pytest.raises(CallError, match="HTTP 503"):
        caller.stream(HELLO, print)
    assert monotonic() - began < 6


def test_an_answer_may_quote_a_reasoning_tag(caller, server):
    server.reply = lambda _: "<think>"
    reply = caller.stream(Prompt(("Notes go in <think> tags.",), 9), (pieces := []).append)
    assert pieces == [reply.text] == ["<think>"]


@pytest.mark.parametrize(
    "rows",
    [
        [{"embedding": [1, 0]}, {"embedding": [0, 1], "index": 1}],
        [{"embedding": [0, 1], "index": 1}, {"embedding": [1, 0]}],
        [{"embedding": [1, 0]}, {"embedding": [0, 1]}],
    ],
)
def test_an_embedding_may_lack_its_index(rows, server):
    server.faults = [{"data": rows}]
    vectors = load_encoder("server:m", Address(server.url)).encode(["a", "b"])
    assert vectors.tolist() == [[1, 0], [0, 1]]
