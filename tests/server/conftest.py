import threading
import time
from contextlib import ExitStack

import pytest

from gfmrag import Index, Keys

QUESTION = "What colour is the tower of the lighthouse kept by the founder of Sable Ropeworks?"


@pytest.fixture
def question():
    return QUESTION


@pytest.fixture
def serve(example_folder):
    """Start a real server on loopback, and return a client of it."""
    uvicorn, httpx = pytest.importorskip("uvicorn"), pytest.importorskip("httpx")
    from gfmrag.server.app import create_app
    from gfmrag.server.guard import Access
    from gfmrag.server.service import Service

    def start(
        folder=example_folder,
        model=None,
        writable=False,
        workers=0,
        queue=64,
        encoder=None,
        log=None,
        **access,
    ):
        index = stack.enter_context(Index(folder, encoder=encoder, must_exist=True))
        service = Service(
            index, model, writable=folder if writable else None, workers=workers, queue=queue
        )
        stack.callback(service.close)
        service.start()
        app = create_app(service, Access(keys=Keys(folder), **access), log)
        server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, ws="none"))
        (thread := threading.Thread(target=server.run)).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def report_pdf(tmp_path):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(tmp_path / "report.pdf"))
    for text in ("The harbour was dredged in spring.", "Tern Point was surveyed by Ada Brook."):
        canvas.drawString(72, 700, text)
        canvas.showPage()
    canvas.save()
    return tmp_path / "report.pdf"
