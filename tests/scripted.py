"""An OpenAI-compatible server on loopback whose replies and faults a test chooses."""

import base64
import io
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


def said(request):
    content = request["messages"][0]["content"]
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def pictures(request):
    content = request["messages"][0]["content"]
    urls = [p["image_url"]["url"] for p in content if isinstance(p, dict) and "image_url" in p]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def is_rewording(request):
    return said(request).startswith("Documents often hold an answer")


def good_reply(request):
    """Play a model that reads "X likes Y" in passages and a picture's main colour."""
    text = said(request)
    if text.startswith("List the named entities"):
        pairs = re.findall(r"(\w+) likes (\w+ \w+)", text.rpartition("Passage:")[2])
        return json.dumps({"entities": [], "triples": [[a, "is fond of", b] for a, b in pairs]})
    if text.startswith("Rewrite the question"):
        return '{"condition_triples": [["Skerrow Light", "keeper", "UNKNOWN 1"]]}'
    if is_rewording(request):
        return '{"wordings": []}'
    if "numbered evidence" in text:
        return "It is green [2], as [1] shows."
    pixel = pictures(request)[0].getpixel((0, 0))
    colour = ("red", "green", "blue")[pixel.index(max(pixel))]
    if "triples" in text:
        return json.dumps({"triples": [["kite", "has colour", colour]]})
    return f"A {colour} kite."


def completion(request, message, finish="stop", **fields):
    """Return a reply with any fields, as a body or as events, whichever the request asks for."""
    if not request.get("stream"):
        return {"choices": [{"message": message, "finish_reason": finish}], **fields}
    deltas = [{"choices": [{"delta": {name: value}}]} for name, value in message.items()]
    return [*deltas, {"choices": [{"delta": {}, "finish_reason": finish}], **fields}]


class ScriptedServer(ThreadingHTTPServer):
    """`faults` are used up one a request; None in it, or an empty list, lets `reply` answer.

    A fault is a status, (status, headers, message), "hang", "drop", "cut", "html", or a reply.
    A message may be the error's whole object. A dict is the body of a reply, and a list has the
    events of a stream. `pages` holds what a GET of each path gives, if not the list of models.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = good_reply
        self.faults = []
        self.pages = {}
        self.requests = []
        self.times = []
        self.keys = set()
        self.headers = []
        self.delay = 0
        self.busy = self.most_busy = 0
        self.lock = threading.Lock()

    def handle_error(self, request, client_address):
        """A client that has timed out is gone when the reply comes."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        page = self.server.pages.get(self.path, {"data": [{"id": "scripted"}]})
        self._send(*((page, "{}") if isinstance(page, int) else (200, json.dumps(page))))

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.times.append(time.monotonic())
            server.headers += self.headers.values()
            server.keys.add(self.headers["Authorization"])
            fault = server.faults.pop(0) if server.faults else None
            server.busy += 1
            server.most_busy = max(server.most_busy, server.busy)
        time.sleep(server.delay)
        with server.lock:
            server.busy -= 1
        outcome = fault or (None if "input" in request else server.reply(request))
        if isinstance(outcome, int):
            outcome = outcome, {}, "scripted fault"
        if isinstance(outcome, tuple):
            error = outcome[2] if isinstance(outcome[2], dict) else {"message": outcome[2]}
            self._send(outcome[0], json.dumps({"error": error}), outcome[1])
        elif isinstance(outcome, dict):
            self._send(200, json.dumps(outcome))
        elif isinstance(outcome, list):
            self._stream(outcome)
        elif outcome in ("hang", "drop"):
            time.sleep(3 * (outcome == "hang"))
        elif outcome == "html":
            self._send(200, "<html>Proxy</html>", {"Content-Type": "text/html"})
        elif "input" in request:
            rows = [[text.count(letter) + 0.1 for letter in "aeioq"] for text in request["input"]]
            data = [{"index": n, "embedding": row} for n, row in enumerate(rows)]
            self._send(200, json.dumps({"data": data[::-1]}))
        elif outcome == "cut":
            self._answer(request, good_reply(request)[:-8], "length")
        else:
            self._answer(request, outcome, "stop")

    def _answer(self, request, text, finish):
        usage = {"prompt_tokens": 100, "completion_tokens": 10}
        if not request.get("stream"):
            choice = {"message": {"content": text}, "finish_reason": finish}
            return self._send(200, json.dumps({"choices": [choice], "usage": usage}))
        text, broken, _ = text.partition("<break>")
        chunks = [
            {"choices": [{"delta": {"content": text[n : n + 3]}}]} for n in range(0, len(text), 3)
        ]
        if not broken:
            chunks += [
                {"choices": [{"delta": {}, "finish_reason": finish}]},
                {"choices": [], "usage": usage},
            ]
        self._stream(chunks, bool(broken))

    def _stream(self, chunks, broken=False):
        events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
        self._send(
            200, events + "data: [DONE]\n\n" * (not broken), {"Content-Type": "text/event-stream"}
        )

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())
