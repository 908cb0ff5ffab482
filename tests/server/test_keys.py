import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gfmrag import Filter, Keys, NotFoundError, StoreError, UsageError

TABLE = Path("index/.keys.jsonl")


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def key_of(customer):
    where = Filter(metadata={"customer": customer})
    return bearer(Keys("index").add(customer, where, writable=True))


@pytest.fixture
def start(serve, encoder):
    return lambda writable=True, **more: serve(
        Path("index"), writable=writable, encoder=encoder, **more
    )


def test_the_command_adds_lists_and_revokes(run):
    status, secret, _ = run("keys", "add", "acme", "--where", "customer=acme", "--write")
    added = json.loads(
        run("keys", "add", "docs", "--source", "./docs", "--kind", "text", "--json")[1]
    )
    assert (status, Keys().find(secret.strip()).permission.stamp) == (0, {"customer": "acme"})
    assert Keys().find(added["key"]).where == Filter(
        source=[str(Path.cwd() / "docs")], kind=["text"]
    )
    assert "acme reads and writes where customer=acme" in run("keys", "list")[1]
    assert json.loads(run("keys", "revoke", "acme", "--json")[1])["name"] == "acme"
    assert json.loads(run("keys", "list", "--json")[1]) | {"key": added["key"]} == added
    status, _, error = run("keys", "revoke", added["key"])
    assert (status != 0, added["key"] in error, "keys list" in error) == (True, False, True)


def test_only_a_digest_is_kept_and_only_for_its_owner(index):
    secret = Keys("index").add("first")
    assert not any(secret in path.read_text() for path in Path("index").iterdir())
    assert os.name != "posix" or TABLE.stat().st_mode & 0o777 == 0o600
    assert index.upsert({"id": 1, "text": "A key may come before the index."})


def test_bad_keys_are_refused_and_leave_no_trace(write):
    keys = Keys("index")
    for name, where, writable in [
        ("two words", None, False),
        ("a", {"customer": "a"}, False),
        ("a", Filter(metadata={"customer": ""}), False),
        ("a", Filter(kind="text"), True),
        ("a", None, "no"),
    ]:
        with pytest.raises(UsageError):
            keys.add(name, where, writable=writable)
    with pytest.raises(NotFoundError):
        keys.revoke("a")
    assert not Path("index").exists()
    keys.add("a")
    with pytest.raises(UsageError, match="There is a key named a"):
        keys.add("a")
    with pytest.raises(StoreError, match="not a gfmrag index"):
        Keys(write("docs/a.txt", "Text.").parent).add("a")


def test_changes_at_one_time_are_all_kept():
    with ThreadPoolExecutor(4) as pool:
        secrets = list(pool.map(lambda n: Keys("index").add(f"k{n}"), range(8)))
    assert [Keys("index").find(each).name for each in secrets] == [f"k{n}" for n in range(8)]


def test_a_running_server_follows_the_keys_and_never_opens_again(start):
    client, keys = start(), Keys("index")

    def statuses(*secrets):
        return [client.get("/api/info", headers=s and bearer(s)).status_code for s in secrets]

    assert statuses(None) == [200]
    first = keys.add("first")
    assert statuses(None, "wrong", first) == [401, 401, 200]
    keys.revoke("first")
    assert statuses(None, first) == [401, 401]
    second = keys.add("second", Filter(metadata={"customer": "a"}))
    assert statuses(first, second) == [401, 200]
    whole = TABLE.read_bytes()
    for damaged in (b"", whole[:-9], whole.replace(b'"customer": "a"', b"")):
        TABLE.write_bytes(damaged)
        assert statuses(None, second) == [401, 503]
        with pytest.raises(StoreError, match="is damaged"):
            keys.add("third")
    TABLE.unlink()
    assert (statuses(None, second), Keys("index").are_required) == ([401, 401], True)
    Path("index/.keys.required").unlink()
    assert statuses(None, second) == [401, 401]


def test_stored_keys_let_it_go_by_an_open_name_and_info_tells_each_its_rights(start):
    acme, reader = key_of("acme"), bearer(Keys("index").add("reader"))
    client = start(names=("search.example",))
    client.put("/api/records/1", json={"text": "A crane."}, headers=key_of("globex"))

    def about(client, key):
        told = client.get("/api/info", headers=key).json()
        return told["key"], told["writable"], told["restricted"], told["index"]["documents"]

    assert about(client, acme) == ("acme", True, True, 0)
    assert about(client, reader) == ("reader", False, False, 1)
    client = start(writable=False, key="main")
    assert about(client, bearer("main")) == ("(main)", False, False, 1)
    assert "--allow-write" in client.delete("/api/records/1", headers=acme).json()["detail"]


def test_records_are_put_got_and_deleted(start):
    client, url = start(), "/api/records/tickets/7"
    sent = {
        "text": "A crane.",
        "title": "Stuck",
        "metadata": {"tags": ["a"], "n": 2},
        "whole": True,
    }
    assert [client.put(url, json=sent).json()["status"] for _ in "12"] == ["added", "unchanged"]
    assert client.get(url).json() == sent | {"id": "tickets/7"}
    assert [client.delete(url).status_code for _ in "12"] == [200, 404]

    def upsert(*records):
        return client.post("/api/records/upsert", json={"records": records})

    good = {"id": 1, "text": "A quay."}
    assert upsert(good, {"id": 2, "text": " "}).status_code == 400
    for bad in ([good] * 1_001, [good | {"id": True}], [good | {"customer": "a"}]):
        assert upsert(*bad).status_code == 422
    assert client.put(url, content=b" " * (2**24 + 1)).status_code == 413
    assert client.get("/api/sources").json() == []
    assert len(upsert(good, good | {"id": "upsert"}, good | {"id": 3}).json()) == 3
    assert client.delete("/api/sources/3").json()[0]["status"] == "removed"
    gone = client.post("/api/records/delete", json={"ids": [1, 9]}).json()
    assert [each["source"] for each in gone] == ["1"]
    assert client.get("/api/records/upsert").json()["text"] == "A quay."


def test_a_customers_files_stay_its_own_through_moves_and_removals(start, index, write):
    from PIL import Image

    acme, globex, client = key_of("acme"), key_of("globex"), start(key="main")

    def sources(key):
        return [Path(name).name for name in client.get("/api/sources", headers=key).json()]

    def sent():
        return sorted(path.name for path in Path("index/uploads").glob("*/*"))

    index.add(gone := write("gone.txt", "A kite."))
    gone.unlink()
    Image.new("RGB", (64, 64)).save("kite.png")
    reports = client.put("/api/sources/kite.txt", content="A kite.", headers=acme).json()
    assert ([each["status"] for each in reports], "gone.txt" in index.sources()) == (
        ["added"],
        True,
    )
    client.put("/api/sources/kite.png", content=Path("kite.png").read_bytes(), headers=acme)
    client.put("/api/sources/empty.txt", content="", headers=acme)
    (picture,) = client.get("/api/sources", headers=acme).json()
    assert client.delete(f"/api/sources/{picture}", headers=bearer("main")).is_success
    assert client.delete("/api/sources/empty.txt", headers=acme).is_success
    assert (sources(acme), sent()) == (["kite.txt"], ["kite.txt"])

    client.put("/api/sources/kite.txt", content="Another kite.", headers=globex)
    (theirs,) = client.get("/api/sources", headers=globex).json()
    index.locate(theirs).rename("copy.txt")
    index.add("copy.txt")
    assert sources(globex) == ["kite.txt"]
    index.remove(*client.get("/api/sources", headers=acme).json())
    assert (sources(acme), sent()) == ([], [])


def test_the_log_holds_nothing_that_a_client_sent_unless_asked(start):
    from gfmrag.server.log import RequestLog

    lines, key = [], key_of("acme")
    for with_questions in (False, True):
        client = start(log=RequestLog(lines.append, with_questions))
        client.post("/api/search", json={"question": "Who\nis it?"}, headers=key)
        client.get("/api/documents/secret?name=secret", headers=key)
        client.get("/api/secret", headers=bearer("secret"))
        client.get("/health")  # the earlier lines are written once this is answered
    stamped = r"\d{4}-\S+Z (.*) \d+ms(.*)"
    told = ["".join(re.fullmatch(stamped, each).groups()) for each in lines if "health" not in each]
    search, rest = (
        "acme POST /api/search 200",
        ["acme GET /api/documents/{id:path} 422", "- GET - 401"],
    )
    assert told == [search, *rest, f'{search} "Who\\nis it?"', *rest]


def test_the_command_gives_the_server_its_keys_and_its_log(run, monkeypatch):
    pytest.importorskip("fastapi")
    given = []
    monkeypatch.setattr("gfmrag.server.app.run", lambda *each: given.append((each[1], each[-1])))
    run("keys", "add", "first")
    for options in (["--allow-host", "search.example"], ["--log-questions"], ["--no-log"]):
        assert run("serve", *options)[0] == 0
    assert all(access.needs_key for access, _ in given)
    assert [log and log.with_questions for _, log in given] == [False, True, None]
    assert run("serve", "--no-log", "--log-questions")[0] == 2


def test_health_alone_is_told_under_any_host(start):
    client, host = start(key="main"), {"Host": "pod_7.internal:8765"}
    assert client.get("/health", headers=host).json() == {"status": "ok"}
    assert client.head("/health", headers=host).status_code == 200
    for path in ("/", "/openapi.json", "/health/", "/api/info"):
        assert client.get(path, headers=host | bearer("main")).status_code == 400
