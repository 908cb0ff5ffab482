"""Through no route can one customer learn of another, or change what that one has.

A new route needs an entry in `CALLS`, and one that writes also in `WRITES`. If its replies have a
field that differs from run to run, such as a time, add that to `VARYING`.
"""

import io
import json
import re
import shutil
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from urllib.parse import quote

import pytest
from PIL import Image

from gfmrag import Filter, Index, Keys, Record
from gfmrag.build.sources.uploaded import upload_folder
from gfmrag.filters import Permission

MARKERS = {"acme": "Zorvathine", "globex": "Quillambre"}
PLACES = ["Orin Pier", "Tern Point", "Sable Ropeworks", "Skerrow Light"]
IDS = ["1", "2", "tickets/3"]
FILES = ["kite.png", "kite.txt", "notes.md", "rows.csv", "rows.jsonl", "first.eml", "reply.eml"]
FILES += ["Yard/log.txt", "Yard/empty.txt"]
VARYING = re.compile(rb'"(seconds|created)": ?[\d.e-]+|chatcmpl-\w+')


def folder_of(name):
    return upload_folder(Path("index"), Permission((Filter(metadata={"customer": name}),), True))


@cache
def pdf(text):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO(), invariant=True)
    canvas.drawString(72, 700, text)
    canvas.save()
    return file.getvalue()


@dataclass
class Customer:
    """Makes up requests. It knows all the other's names and ids, and claims to be the other."""

    name: str
    other: str
    random: Random

    def pick(self, *choices):
        return self.random.choice(choices)

    def text(self):
        one, other = self.random.sample(PLACES, 2)
        return f"{one} was built by {MARKERS[self.name]} Works. {other} is owned by {one}."

    def content(self):
        claim = {"customer": self.other} if self.random.random() < 0.1 else {}
        return {"text": self.text(), "title": self.pick(*PLACES), "metadata": claim}

    def file(self, name):
        text, marker, theirs = self.text(), MARKERS[self.name], folder_of(self.other)
        if name == "kite.png":
            Image.new("RGB", (64, 64), (len(self.name) * 40, 0, 0)).save(out := io.BytesIO(), "PNG")
            return out.getvalue()
        if name == "report.pdf":
            return pdf(f"Tern Point was surveyed by {marker} Works.")
        mail = f"From: {marker} <a@pier.example>\nDate: 1 Mar 2024 10:00 +0000\nSubject: "
        quoted = "The crane on the northern quay has been stuck since the storm on Monday night."
        return {
            "kite.txt": text,
            "Yard/log.txt": text,
            "Yard/empty.txt": "",
            "notes.md": f"---\nCustomer: [{self.other}, {self.name}]\n---\n{text}\n\n![[kite.png]] "
            f"![a](../{theirs.name}/kite.png) ![b]({theirs.resolve()}/kite.png)",
            "rows.csv": f"place,keeper\n{self.pick(*PLACES)},{marker} Works\n",
            "rows.jsonl": json.dumps({"id": "1", "text": text, "customer": self.other}),
            "first.eml": f"{mail}Crane\nMessage-ID: <1@x>\n\n{quoted}\n\n{text}\n",
            "reply.eml": f"{mail}Re: Crane\nIn-Reply-To: <1@x>\n\n{text}\n\n> {quoted}\n",
        }[name]

    def record_ids(self):
        return [*IDS, "shared", "private", *(f"customer={who}/1" for who in MARKERS)]

    def sources(self):
        files = [folder_of(who) / name for who in MARKERS for name in FILES]
        files += [f"customer={who}/{name}" for who in MARKERS for name in FILES]
        theirs = folder_of(self.other)
        places = [theirs, theirs.resolve() / "notes.md", f"../{theirs.name}/notes.md", "index"]
        return [*map(str, [*self.record_ids(), *FILES, *files, *places, "handbook.md"])]

    def documents(self, *names):
        """The second document of notes.md is a picture that it refers to."""
        ids = [f"{name}#{1 + (name == 'notes.md')}" for name in names]
        return [f"customer={who}/{id_}" for who in MARKERS for id_ in ids]

    def question(self):
        marker, place = MARKERS[self.other], self.pick(*PLACES)
        return self.pick(f"Who built {place}?", f"What did {marker} Works build?", marker[:-1])

    def asking(self):
        """The first has no filter, and the second one that points at the other."""
        filters = [{"where": {"customer": self.other}}, {"where": {"customer": {"!=": self.name}}}]
        theirs = [str(folder_of(self.other).resolve()), f"customer={self.other}"]
        filters += [{"source": theirs}, {"kind": ["image", "table"]}]
        return [{"json": {"question": self.question()} | f} for f in ({}, self.pick(*filters))]

    def some(self, choices, count):
        return self.random.sample(choices, count)


def each(parameter, values):
    return [{"path": {parameter: value}} for value in values]


# Each gives some requests: the values for the `path`, and any other arguments of httpx.
CALLS = {
    "POST /api/search": lambda c: [*c.asking(), {"json": {"question": "built", "k": 100}}],
    "POST /api/ask": lambda c: c.asking()[:1],
    "POST /api/ask/stream": lambda c: c.some(c.asking(), 1),
    "POST /api/facts": lambda c: c.asking(),
    "GET /api/documents/{id}": lambda c: each(
        "id", [*c.documents(*FILES), *(f"{id_}#1" for id_ in c.record_ids())]
    ),
    "GET /api/pictures/{id}": lambda c: each("id", c.documents("kite.png", "notes.md")),
    "GET /api/pages/{id}": lambda c: each("id", c.documents("report.pdf")),
    "POST /api/marks": lambda c: [
        {"json": {"document": id_, "quote": "Tern Point"}} for id_ in c.documents("report.pdf")
    ],
    "GET /api/around/{id}": lambda c: each("id", c.documents("notes.md", "rows.csv")),
    "GET /api/names/{id}": lambda c: each("id", [*c.documents("notes.md"), "handbook.md#1"]),
    "GET /api/groups": lambda c: [{}],
    "GET /api/members": lambda c: [{}],
    "GET /api/originals/{name}": lambda c: each(
        "name", [*(f"customer={who}/report.pdf" for who in MARKERS), "handbook.md"]
    ),
    "GET /api/entity": lambda c: [
        {"params": {"name": name}}
        for name in (*PLACES, f"{MARKERS[c.other]} Works", f"{MARKERS[c.other][:-1]} Works")
    ],
    "GET /api/map": lambda c: [{}],
    "GET /api/map/{unit}": lambda c: each("unit", [1, 2, 99]),
    "GET /api/info": lambda c: [{}],
    "GET /api/sources": lambda c: [{}],
    "GET /api/files": lambda c: [
        {"params": asked} for asked in ({}, {"problems": True}, {"find": c.other}, {"find": "pier"})
    ],
    "GET /api/activity": lambda c: [{}],
    "PUT /api/sources/{name}": lambda c: [
        {"path": {"name": name}, "content": c.pick(c.file(name), c.file(name), b"\0\xff")}
        for name in c.some(FILES, 2)
    ],
    "DELETE /api/sources/{name}": lambda c: each(
        "name",
        [
            *(s for s in c.sources() if folder_of(c.other).name in s or c.other in s),
            *c.some(c.sources(), 3),
            "rows.csv",
        ],
    ),
    "GET /api/records/{id}": lambda c: each("id", c.record_ids()),
    "PUT /api/records/{id}": lambda c: [
        call | {"json": c.content()} for call in each("id", ["2", *c.some(c.record_ids(), 2)])
    ],
    "DELETE /api/records/{id}": lambda c: each(
        "id", ["tickets/3", f"customer={c.other}/1", "shared"]
    ),
    "POST /api/records/upsert": lambda c: [
        {"json": {"records": [{"id": id_, "text": c.text()} for id_ in ids]}}
        for ids in (["4", f"customer={c.other}/2"], ["5", "shared"])
    ],
    "POST /api/records/delete": lambda c: [
        {"json": {"ids": ids}}
        for ids in (["4", "private", f"customer={c.other}/1"], ["1", "shared"])
    ],
    "POST /v1/chat/completions": lambda c: [
        {"json": {"messages": [{"role": "user", "content": c.question()}], "stream": stream}}
        for stream in (False, True)
    ],
    "GET /v1/models": lambda c: [{}],
    "GET /v1/models/{model}": lambda c: each("model", ["gfmrag", c.other]),
    "GET /health": lambda c: [{}],
    "GET /metrics": lambda c: [{}],
}
WRITES = {route for route in CALLS if route.startswith(("PUT", "DELETE", "POST /api/records"))}
OPEN, NEVER = {"GET /health"}, {"GET /metrics"}


def script(customer, rounds):
    """Yield routes with their requests: filling, then all in any order, then every reading."""
    records = [{"id": id_, "text": customer.text(), "title": customer.pick(*PLACES)} for id_ in IDS]
    yield "POST /api/records/upsert", {"json": {"records": records}}
    for name in [*FILES, "report.pdf"]:
        yield "PUT /api/sources/{name}", {"path": {"name": name}, "content": customer.file(name)}
    mixed = [(route, call) for route in [*CALLS] * rounds for call in CALLS[route](customer)]
    yield from customer.some(mixed, len(mixed))
    last = "POST /api/search", "GET /api/info", "GET /api/sources", "GET /api/records/{id}"
    for route in (*last, "GET /api/files", "GET /api/activity"):
        yield from ((route, call) for call in CALLS[route](customer))


def send(client, key, route, call):
    method, pattern = route.split()
    given = {name: quote(str(value), safe="") for name, value in call.get("path", {}).items()}
    more = {name: value for name, value in call.items() if name != "path"}
    headers = {"Authorization": f"Bearer {key}"}
    return client.request(method, pattern.format(**given), headers=headers, **more)


@pytest.fixture
def world(encoder, model, write):
    """Serve a new index, always at one path, that has some things of the operator's own."""
    pytest.importorskip("fastapi")
    from starlette.testclient import TestClient

    from gfmrag.server.app import create_app
    from gfmrag.server.guard import Access
    from gfmrag.server.service import Service

    @contextmanager
    def start():
        both, keys = {"customer": [*MARKERS]}, Keys("index")
        with Index("index", encoder=encoder) as index:
            index.add(write("handbook.md", "Orin Pier lies at Tern Point."), metadata=both)
            index.upsert([Record("shared", "For both.", metadata=both), Record("private", "Ours.")])
            with closing(Service(index, model, writable=Path("index"))) as service:
                service.start()
                app = create_app(service, Access(key="main", keys=keys))
                with TestClient(app, "http://127.0.0.1") as client:
                    yield client, keys
        shutil.rmtree("index")

    return start


def customers(seed):
    pairs = [("acme", "globex"), ("globex", "acme")]
    return [Customer(name, other, Random(f"{seed} {name}")) for name, other in pairs]


def key_for(keys, customer, name=None, writable=True):
    return keys.add(name or customer, Filter(metadata={"customer": customer}), writable=writable)


@pytest.mark.parametrize(
    ("seed", "rounds"), [(0, 1), *(pytest.param(n, 2, marks=pytest.mark.long) for n in range(1, 6))]
)
def test_a_customers_replies_are_the_same_whether_or_not_another_exists(
    seed, rounds, world, server
):
    def replies(names):
        """Return what the last of them is told, and what the model is told on its behalf."""
        scripts = {each.name: [*script(each, rounds)] for each in customers(seed)}
        if rounds == 1:  # to be quick, the other does all of its writing and little of its reading
            steps = enumerate(scripts["acme"])
            scripts["acme"] = [step for at, step in steps if step[0] in WRITES or not at % 4]
        turns = [name for name in names for _ in scripts[name]]
        Random(seed).shuffle(turns)
        told, prompts = [], set()
        with world() as (client, keys):
            secrets = {name: key_for(keys, name) for name in names}
            for name in turns:
                route, call = scripts[name].pop(0)
                server.requests.clear()
                reply = send(client, secrets[name], route, call)
                assert reply.status_code < 500, (route, call, reply.text)
                headers = {k: v for k, v in reply.headers.items() if k != "content-length"}
                sent = {json.dumps(request) for request in server.requests}
                for marker in (MARKERS[other].lower() for other in MARKERS if other != name):
                    if marker not in str(call).lower():
                        assert marker not in f"{headers}{reply.text}{sent}".lower(), (route, call)
                if name == names[-1]:
                    body = VARYING.sub(b"", reply.content)
                    told.append((route, call, reply.status_code, headers, body))
                    prompts |= sent
            operators = [("GET /api/records/{id}", each("id", ["shared", "private"]))]
            operators += [("GET /api/documents/{id}", each("id", ["handbook.md#1"]))]
            kept = [send(client, "main", r, call).text for r, calls in operators for call in calls]
            assert all(map(str.__contains__, kept, ["For both.", "Ours.", "lies at Tern Point."]))
        return told, prompts

    (alone, prompts), (beside, prompts_beside) = replies(["globex"]), replies(["acme", "globex"])
    for one, other in zip(alone, beside, strict=True):
        assert one == other
    assert prompts_beside == prompts
    # Equal refusals would prove nothing.
    assert {route for route, _, status, *_ in alone if status == 200} == CALLS.keys() - NEVER
    assert MARKERS["globex"] in str(prompts)


def test_every_route_is_walked_and_holds_to_a_keys_rights(world):
    customer = customers(0)[0]
    with world() as (client, keys):
        paths = client.get("/openapi.json").json()["paths"]
        assert {f"{verb.upper()} {path}" for path in paths for verb in paths[path]} == set(CALLS)
        readers = [key_for(keys, "acme", "reader", writable=False), keys.add("sees-all")]
        revoked = key_for(keys, "acme")
        assert send(client, revoked, "GET /api/info", {}).status_code == 200
        keys.revoke("acme")
        before = send(client, "main", "GET /api/info", {}).json()
        for route in CALLS:
            call = CALLS[route](customer)[0]
            assert send(client, revoked, route, call).status_code == (200 if route in OPEN else 401)
            if route in WRITES or route == "GET /api/originals/{name}":
                assert [send(client, key, route, call).status_code for key in readers] == [403, 403]
        assert [send(client, key, "GET /metrics", {}).status_code for key in readers] == [403, 200]
        assert send(client, "main", "GET /api/info", {}).json() == before
