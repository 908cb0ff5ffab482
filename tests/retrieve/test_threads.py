import threading
from concurrent.futures import ThreadPoolExecutor

from gfmrag import Filter, Index
from gfmrag.engine import core
from gfmrag.models.once import once

QUESTION = "Who signed the charter of Tern Point?"
SIGNERS = ("Ada Brook", "Zorvath Quill", "Mina Holt")
THREADS = 4


def test_threads_get_a_whole_states_results_during_writes(index, write):
    def publish(signer):
        write("docs/charter.txt", f"{signer} signed the charter of Tern Point.")
        write("docs/people.csv", f"name,born in\n{signer},Kell\nIvo Marsh,Veldor\n")
        write("docs/quay.txt", f"Wrack Quay was built by {signer}.")
        index.add("docs")

    ways = [
        lambda: index.search(QUESTION),
        lambda: index.search(QUESTION, where=Filter(kind="text")),
        lambda: index.ask(QUESTION, min_confidence=0),
        lambda: index.facts(QUESTION),
    ]
    whole = []
    for signer in SIGNERS:
        publish(signer)
        whole.append([way().to_dict() for way in ways])

    def read(number):
        found = [ways[number]().to_dict()]
        while not done.is_set():
            found.append(ways[number]().to_dict())
        return found

    done = threading.Event()
    with ThreadPoolExecutor(len(ways)) as pool:
        results = pool.map(read, range(len(ways)))
        try:
            for signer in SIGNERS:
                publish(signer)
        finally:
            done.set()
        for number, found in enumerate(results):
            assert all(each in [state[number] for state in whole] for each in found)


def slowly(model, loads):
    """Return a loader that gives the other threads time to come in too."""
    everyone = threading.Event()

    def load(*_):
        loads.append(model)
        if len(loads) == THREADS:
            everyone.set()
        everyone.wait(0.1)
        return model

    return load


def test_threads_that_come_at_once_load_one_encoder(index, encoder, write, monkeypatch):
    index.add(write("a.txt", "A quay."))
    monkeypatch.setattr(core, "load_encoder", slowly(encoder, loads := []))
    with Index("index") as opened, ThreadPoolExecutor(THREADS) as pool:
        assert all(each.hits for each in pool.map(opened.search, ["quay"] * THREADS))
    assert len(loads) == 1


def test_threads_that_come_at_once_load_one_model():
    load = once(slowly("model", loads := []))
    with ThreadPoolExecutor(THREADS) as pool:
        assert set(pool.map(load, ["name"] * THREADS)) == {"model"}
    assert len(loads) == 1
