"""The `openai` package talks to a real server, with and without a model behind it."""

import base64
import io
import json

import openai
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from gfmrag import Index
from gfmrag.records import Answer, Claim, Hit, Quotation, Table
from scripted import good_reply, pictures, said

pytest.importorskip("fastapi")
from gfmrag.server.chat_markdown import defused
from gfmrag.server.chat_replies import appendix, body
from gfmrag.server.chat_requests import Chat, question_in

MARKUP = (
    "![a](http://x.example/a) <img src=x> [b](javascript:c) <http://x.example> `d` **e** _f_\n"
    "\n[1]: http://x.example\n```\n# g\n<!-- h --> &lt;i&gt; \\![j][1] a|b\n==="
)


@pytest.fixture
def piers(tmp_path):
    with Index(tmp_path / "piers") as index:
        texts = ["Orin Pier was built by Halvek.", "Orin Pier is in Veldor.", "Tarn has a mill."]
        index.upsert({"id": f"T-{n}", "text": text} for n, text in enumerate(texts))
    return tmp_path / "piers"


def user(content):
    return {"role": "user", "content": content}


def connected(client, key="none"):
    return openai.OpenAI(base_url=f"{client.base_url}/v1", api_key=key, max_retries=0)


def reply(client, *messages, **more):
    return client.chat.completions.create(model="gfmrag", messages=messages, **more)


def text_of(chunks):
    return "".join(each.choices[0].delta.content or "" for each in chunks if each.choices)


def tags(markdown):
    blocks = MarkdownIt().enable("table").parse(markdown)
    return {token.type for block in blocks for token in [block, *(block.children or ())]}


def test_a_conversation_with_no_model(serve, example):
    client = connected(serve())
    assert [each.id for each in client.models.list()] == [client.models.retrieve("gfmrag").id]
    asked = [{"role": "system", "content": "Be brief."}, user("Who built Orin Pier?")]
    unused = {"temperature": 0.2, "max_tokens": 5, "tools": [], "extra_body": {"num_ctx": 9}}
    whole = reply(client, *asked, **unused)
    openai.types.chat.ChatCompletion.model_validate(whole.to_dict())
    text, cited = whole.choices[0].message.content, whole.gfmrag["citations"][0]
    assert "Halvek" in text.partition(" [1]")[0]
    assert f"**Sources**\n\n- [1] {cited['source']}" in text
    assert example.document(cited["reference"]).document.text == cited["text"]

    chunks = list(reply(client, *asked, stream=True, stream_options={"include_usage": True}))
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
    assert (text_of(chunks), chunks[-2].gfmrag) == (text, whole.gfmrag)
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 0)
    assert [each.event["data"] for each in chunks if hasattr(each, "event")] == whole.sources

    follow_up = user([{"type": "text", "text": "When was it built?"}])
    later = reply(client, *asked, {"role": "assistant", "content": text}, follow_up)
    assert 'follow-up about "Orin Pier"' in later.choices[0].message.content

    absent = reply(client, user("Who built Zanzibar Wharf?"))
    assert (absent.gfmrag["answered"], absent.gfmrag["citations"]) == (False, [])
    assert "which may not answer" in absent.choices[0].message.content
    assert not reply(client, *asked, extra_body={"source": []}).gfmrag["answered"]


def test_a_conversation_with_a_model(serve, piers, model, server):
    client = connected(serve(piers, model))
    written = f"Halvek did [2]. {MARKUP.replace('[1]', '[x]')}"
    server.reply = lambda r: written if "numbered evidence" in said(r) else good_reply(r)
    asked = [{"role": "system", "content": "Use French."}, user("Who built Orin Pier?")]
    chunks = list(reply(client, *asked, stream=True))
    assert "Use French.\nQuestion: Who built" in said(server.requests[-1])
    assert (len(chunks) > 20, text_of(chunks).startswith("Halvek did [2].")) == (True, True)
    assert not tags(text_of(chunks)) & {"image", "link_open", "html_inline", "html_block"}
    assert reply(client, *asked).choices[0].message.content == text_of(chunks)
    (cited,) = chunks[-1].gfmrag["citations"]
    shown = [each.event["data"]["metadata"][0] for each in chunks if hasattr(each, "event")]
    assert (cited["number"], len(shown), shown[1]["reference"]) == (2, 2, cited["reference"])

    written = "It was built by the<break>"
    assert "cut off" in text_of(reply(client, user("Who made Orin Pier?"), stream=True))
    written = [{"choices": [{"delta": {"content": "It was "}}]}, {"error": {"message": "Oh."}}]
    with pytest.raises(openai.APIError, match="gave no answer"):
        list(reply(client, user("Who designed Orin Pier?"), stream=True))
    written = 400
    with pytest.raises(openai.InternalServerError, match="gave no answer"):
        reply(client, user("Who owns Orin Pier?"), stream=True)

    written, file = "A kite.", io.BytesIO()
    Image.new("RGB", (32, 32), "red").save(file, "PNG")
    url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    reply(client, user([{"type": "image_url", "image_url": {"url": url}}]))
    assert [each.size for each in pictures(server.requests[-1])] == [(32, 32)]


def test_every_refusal_has_openais_shape(serve, piers, server):
    plain = serve(piers, key="right")
    client = connected(plain, "right")
    with pytest.raises(openai.AuthenticationError) as refused:
        connected(plain, "wrong").models.list()
    assert refused.value.code == "invalid_api_key"
    for call in (lambda: client.models.retrieve("a/b"), lambda: client.files.list()):
        with pytest.raises(openai.NotFoundError) as refused:
            call()
        assert refused.value.type == "invalid_request_error"
    for messages, more, cause in (
        ([], {}, "no question"),
        ([user(" ")], {"stream": True}, "empty"),
        ([user(5)], {}, "messages.0.content"),
        ([user("a")], {"extra_body": {"filter": {"team": "A"}}}, "source, kind or where"),
        ([user([{"type": "image_url", "image_url": {"url": server.url}}])], {}, "is fetched"),
        ([user([{"type": "image_url", "image_url": "data:;base64,é"}])], {}, "Base64"),
        ([user([{"type": "input_audio"}])], {}, "input_audio"),
        ([user("a" * 2**24)], {}, "(?i)large"),
    ):
        with pytest.raises(openai.APIStatusError, match=cause) as refused:
            reply(client, *messages, **more)
        assert refused.value.status_code in (400, 413)
        assert refused.value.type == "invalid_request_error"
    assert "error" not in plain.get("/api/info").json()


def test_open_webuis_own_prompts_are_not_searched_for(serve, piers, model, server):
    client = connected(serve(piers, model))
    history = f"<chat_history>\nUSER: Who built it?\nASSISTANT: {'word ' * 9_000}\n</chat_history>"
    for key, value in {"title": "Who built it?", "tags": [], "follow_ups": []}.items():
        prompt = user(f'### Task:\nSum it up.\nJSON format: {{ "{key}": "..." }}\n{history}')
        assert json.loads(reply(client, prompt).choices[0].message.content) == {key: value}
    assert server.requests == []


def test_a_long_conversation_is_cut_and_its_appendices_are_left_out():
    earlier = "**Ana**\n\n> Built by Ana\\_ [1]\n\n**Sources**\n\n- [1] Tarn Masons.md"
    messages = [{"role": "system", "content": "x\0" * 9_000}]
    messages += [user("Who?\ud83d"), {"role": "assistant", "content": earlier}] * 500
    messages += [{"role": "assistant"}, {"role": "tool", "content": "7"}, user("a" * 20_000 + "?")]
    asked, notes = question_in(Chat(messages=messages), has_model=True)
    assert (asked.history[-1].content, asked.question[-1]) == ("Ana\n\nBuilt by Ana_", "?")
    assert len(notes) == 2
    attached = user("### Task:\nUse this.\n<context>Tarn</context>\nWho built it?")
    assert question_in(Chat(messages=[attached]), False)[0].question == "Who built it?"


def test_a_documents_words_stay_text_wherever_they_are_shown():
    hit = Hit("a#1", 1, "text", MARKUP, "", MARKUP, 1, MARKUP, (), excerpts=(MARKUP,))
    claims, table = (Claim(MARKUP, (), False, MARKUP),), Table("", (MARKUP,), ((MARKUP, "b"),))
    given = {"confidence": 0.9, "notes": (MARKUP,), "context": MARKUP, "claims": claims}
    for cited, more in (
        (("a#1",), {"short_answer": MARKUP[:40]}),
        (("a#1",), {"sides": (Quotation(MARKUP, MARKUP, "a#1"),) * 2}),
        ((), {"answered": False, "table": table}),
    ):
        answer = Answer("?", (hit,), (), MARKUP, cited, True, **given, **more)
        found = tags(body(answer) + appendix(answer))
        assert not found & {"image", "link_open", "html_inline", "html_block"}
        assert not found & {"fence", "code_inline", "em_open", "heading_open"}
    assert "table_open" in found


def test_markup_is_defused_wherever_a_stream_is_cut():
    for at in range(len(MARKUP)):
        assert defused(MARKUP[:at]) + defused(MARKUP[at:], MARKUP[:at]) == defused(MARKUP)
