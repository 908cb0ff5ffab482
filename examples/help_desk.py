"""A help desk for two customers, who share one index and cannot see each other's tickets.

pip install ".[serve,mcp]" && python examples/help_desk.py
"""

import asyncio
import re
import sqlite3
import subprocess
import sys
from tempfile import TemporaryDirectory

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from openai import OpenAI

from gfmrag import Filter, Index, Keys, Record

TICKETS = """
CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer TEXT, subject TEXT, body TEXT);
INSERT INTO tickets VALUES
    (1, 'acme', 'Harbour crane', 'The harbour crane will be repaired by Ilse Varn.'),
    (2, 'acme', 'Gate code', 'The code of the north gate is 4471.'),
    (3, 'globex', 'Harbour crane', 'The harbour crane will be repaired by Piet Sund.');
"""
QUESTIONS = ["Who will repair the harbour crane?", "What is the code of the north gate?"]


def records(database: sqlite3.Connection, where: str = "true") -> list[Record]:
    rows = database.execute(f"SELECT id, customer, subject, body FROM tickets WHERE {where}")
    return [Record(id_, body, subject, {"customer": whose}) for id_, whose, subject, body in rows]


def fill(folder: str) -> dict[str, str]:
    """Index the tickets, follow an edit and a deletion, and return each customer's key."""
    (database := sqlite3.connect(":memory:")).executescript(TICKETS)
    with Index(folder) as index:
        index.upsert(records(database))
        database.execute("UPDATE tickets SET body = replace(body, 'Ilse Varn', 'Ada Brook')")
        index.upsert(records(database, "id = 1"))
        database.execute("DELETE FROM tickets WHERE id = 2")
        index.delete(2)
    keys = Keys(folder)
    return {
        name: keys.add(name, Filter(metadata={"customer": name})) for name in ("acme", "globex")
    }


def chat(url: str, key: str, question: str) -> str:
    reply = OpenAI(base_url=f"{url}v1", api_key=key).chat.completions.create(
        model="gfmrag", messages=[{"role": "user", "content": question}]
    )
    return str(reply.choices[0].message.content)


async def search_as_an_agent(url: str, key: str, question: str) -> list[str]:
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60) as http,
        Client(streamable_http_client(f"{url}mcp", http_client=http)) as client,
    ):
        found = (await client.call_tool("search", {"question": question})).structured_content
    return [f"Ticket {hit['record']}: {hit['text']}" for hit in found["hits"]]


def main() -> None:
    with TemporaryDirectory() as folder:
        keys = fill(folder)
        serve = [sys.executable, "-m", "gfmrag", "serve", "--index", folder, "--port", "0"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            try:
                said = (re.search(r"http://\S+", line) for line in server.stderr or ())
                url = next(filter(None, said))[0]
                for customer, key in keys.items():
                    print(f"== {customer}", *(chat(url, key, q) for q in QUESTIONS), sep="\n")
                    print(*asyncio.run(search_as_an_agent(url, key, QUESTIONS[0])), sep="\n")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
