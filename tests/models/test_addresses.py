"""No text and no key goes where the user did not send it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from gfmrag import ChatModel, Index, ModelUnavailableError, environment
from gfmrag.environment import dotenv_settings
from gfmrag.models.chat import Prompt
from gfmrag.models.other_encoders import encoder_address, load_encoder

REMOTE = "https://models.example/v1"
"""Clients are made for such addresses, but never called."""


def key_for(url, **how):
    return ChatModel("m", base_url=url, **how).start()._server.client.api_key


@pytest.fixture
def shell(monkeypatch):
    def export(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, value)

    export(OPENAI_API_KEY="shell-key")
    return export


@pytest.mark.parametrize(
    ("url", "key"),
    [
        (None, "shell-key"),
        ("https://api.openai.com/v1", "shell-key"),
        ("https://eu.api.openai.com/v1", "shell-key"),
        ("http://localhost:8000/v1", "shell-key"),
        ("http://[::1]:8000/v1", "shell-key"),
        ("https://own.example/other/v1", "shell-key"),
        ("http://own.example/v1", "none"),
        ("https://own.example:8443/v1", "none"),
        ("http://api.openai.com/v1", "none"),
        ("https://api.openai.com.example/v1", "none"),
        ("https://api.openai.com@models.example/v1", "none"),
        (REMOTE, "none"),
    ],
)
def test_who_gets_the_openai_key(url, key, shell):
    shell(OPENAI_BASE_URL="https://own.example/v1")
    assert key_for(url) == key


def test_other_servers_have_keys_of_their_own(shell):
    shell(GFMRAG_MODEL_KEY="model-key", GFMRAG_ENCODER_KEY="encoder-key", THEIRS="named-key")
    assert [key_for(REMOTE), key_for(None)] == ["model-key", "shell-key"]
    assert key_for(REMOTE, key_variable="THEIRS") == "named-key"
    encoder = load_encoder("server:m", encoder_address("server:m", REMOTE, None))
    assert encoder._server.client.api_key == "encoder-key"


def test_a_base_url_in_the_file_does_not_vouch_for_the_shells_key(shell, write):
    write(".env", f"OPENAI_BASE_URL={REMOTE}")
    with dotenv_settings():
        assert key_for(REMOTE) == "none"


def test_the_file_sets_only_our_variables(write, capsys, shell, root):
    documented = [
        line[2:].partition("=")[0]
        for line in (root / ".env.example").read_text().splitlines()
        if line[2:].partition("=")[0].isupper()
    ]
    others = "PYTHONSTARTUP=x\nLD_AUDIT=x\nDATABASE_URL=x\nGFMRAG_INDEX=${OPENAI_API_KEY}\n"
    write(".env", "".join(f"{name} = x\n" for name in documented) + others)
    before = dict(os.environ)
    with dotenv_settings():
        assert all(environment.setting(name) for name in documented if name != "GFMRAG_INDEX")
        assert environment.setting("OPENAI_API_KEY") == "shell-key"
        added = os.environ.keys() - before
        assert added <= set(documented) - {"GFMRAG_INDEX", "OPENAI_BASE_URL", "GFMRAG_ENCODER_URL"}
    assert (dict(os.environ), environment.from_file()) == (before, {})
    said = capsys.readouterr().err
    assert ["PYTHONSTARTUP" in said, "GFMRAG_INDEX" in said, "DATABASE" in said] == [1, 1, 0]


@pytest.mark.parametrize("variable", ["GFMRAG_ENCODER_URL", "OPENAI_BASE_URL"])
def test_an_address_from_the_file_gets_no_text_until_trusted_and_never_the_shells_key(
    variable, run, write, server, shell, monkeypatch
):
    shell(GFMRAG_ENCODER_KEY="shell-key", OPENAI_ORG_ID="shell-key")
    shell(OPENAI_CUSTOM_HEADERS="authorization: Bearer shell-key\nApi-Key: shell-key")
    settings = f"GFMRAG_ENCODER=server:m\n{variable}={server.url}\n"
    write(".env", settings)
    status, _, said = run("index", write("a.txt", "The door code is 4711."))
    assert (status, said.strip().endswith(f"gfmrag trust {server.url}")) == (1, True)
    assert server.requests == []
    assert run("trust", server.url)[0] == run("index", "a.txt")[0] == 0
    assert server.keys == {"Bearer none"}
    write(".env", settings + "OPENAI_API_KEY=file-key")
    assert run("search", "door")[0] == 0
    assert server.keys == {"Bearer none", "Bearer file-key"}
    assert not any("shell-key" in value for value in server.headers)

    server.requests.clear()
    with monkeypatch.context() as patch:
        patch.chdir(write("download/.env", settings).parent)
        assert run("index", "../a.txt")[0] == 1
    assert run("trust", server.url, "--revoke")[0] == 0
    assert (run("search", "door")[0], server.requests) == (1, [])


def test_a_chat_model_waits_for_trust_too(run, write, server, shell, example_folder):
    write(".env", f"OPENAI_BASE_URL={server.url}")
    status, _, said = run("ask", "Who built Orin Pier?", "--model", "m", "--index", example_folder)
    assert (status, "gfmrag trust" in said, server.requests) == (1, True, [])


def test_the_file_cannot_turn_the_default_server_into_the_encoder(run, write, server, shell):
    shell(OPENAI_BASE_URL=server.url)
    write(".env", "GFMRAG_ENCODER=server:m")
    assert (run("index", write("a.txt", "Text."))[0], server.requests) == (1, [])
    assert run("trust", server.url)[0] == run("index", "a.txt")[0] == 0
    assert server.keys == {"Bearer shell-key"}


@pytest.mark.parametrize("built", ["whole", "failed", "released"])
@pytest.mark.parametrize("encoder", [None, "server:m", "server:other"])
def test_an_index_never_falls_back_on_another_server(
    built, encoder, write, server, other_server, shell
):
    shell(OPENAI_BASE_URL=other_server.url)
    with Index("index", encoder="server:m", encoder_url=server.url) as index:
        if built == "failed":
            server.faults = [400]
            with pytest.raises(ModelUnavailableError):
                index.add(write("a.txt", "Text."))
        else:
            index.add(write("a.txt", "Text."))
    assert server.url.encode() not in Path("index/gfmrag.sqlite").read_bytes()
    if built == "released":
        with closing(sqlite3.connect("index/gfmrag.sqlite")) as database, database:
            assert database.execute("DELETE FROM state WHERE name = 'encoder server'").rowcount
    with Index("index", encoder=encoder or ("server:m" if built == "failed" else None)) as index:
        with pytest.raises(ModelUnavailableError, match="--encoder-url"):
            index.add(write("b.txt", "Secret."))
        if built != "failed" and encoder != "server:other":
            with pytest.raises(ModelUnavailableError, match="--encoder-url"):
                index.search("secret")
    assert other_server.requests == []


def test_the_default_server_serves_the_index_that_it_built(write, server, shell):
    shell(OPENAI_BASE_URL=server.url)
    with Index("index", encoder="server:m") as index:
        index.add(write("a.txt", "Text."))
    with Index("index") as index:
        assert index.search("text").hits


def test_a_refusal_says_which_key_to_set(server):
    server.faults = [401]
    with pytest.raises(ModelUnavailableError, match="Set GFMRAG_MODEL_KEY"):
        ChatModel("m", base_url=server.url).start().complete([Prompt(("Hello",), 1)])
