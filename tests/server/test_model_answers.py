import shutil

import pytest

from gfmrag import AnswerOptions, Index
from scripted import said

pytest.importorskip("fastapi")
from gfmrag.server.requests import Ask
from gfmrag.server.service import Service


def test_a_clients_instructions_follow_the_servers(example_folder, model, server, question):
    with Index(shutil.copytree(example_folder, "copy")) as index:
        service = Service(index, model, options=AnswerOptions(instructions="Be brief."))
        service.start()
        service.ask(Ask(question=question, instructions="Use French.")).result()
        service.close()
    assert "Be brief.\nUse French.\nQuestion:" in said(server.requests[-1])


def test_instructions_need_a_model(run, example_folder, serve, question):
    status, _, errors = run("serve", "--index", example_folder, "--instructions", "Be brief.")
    assert (status, "needs a model" in errors) == (2, True)
    sent = {"question": question, "instructions": "Be brief."}
    assert serve().post("/api/ask", json=sent).status_code == 400


@pytest.mark.parametrize("route", ["/api/ask", "/api/ask/stream"])
def test_a_failed_call_comes_with_the_evidence(route, serve, example_folder, model, server):
    server.reply = lambda request: 400
    client = serve(shutil.copytree(example_folder, "copy"), model)
    response = client.post(route, json={"question": "Who built Orin Pier?"})
    assert (response.status_code, len(response.json()["result"]["hits"])) == (502, 5)
