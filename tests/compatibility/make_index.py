"""Make the fixture of a released index format. Run it with that release installed, and PyTorch:

    PYTHONPATH=tests python tests/compatibility/make_index.py NEW_FOLDER ARCHIVE.tar.xz

The archive holds the sources, their index in `.gfmrag`, and in `expected.json` what the release
itself says of that index. An archive is never made again by a later version.
"""

import base64
import io
import json
import os
import shutil
import sys
import tarfile
import threading
from dataclasses import asdict
from itertools import product
from pathlib import Path

from PIL import Image

from gfmrag import ChatModel, Index
from scripted import ScriptedServer

PUMPS = [a + b for a, b in product(("bar", "kel", "mon", "rut"), ("an", "ex", "ip", "om", "ul"))]
QUESTIONS = [
    "Who founded the firm that built Wrack Quay?",
    "What is the flow of pump kelom?",
    "What is Oda fond of?",
]
TEXTS = {
    "docs/quay.md": "---\ntags: [harbour, stone]\n---\n# Wrack Quay\n\n"
    "It was built by Tarn Masons in 1902. Oda likes salted plums.\n\n"
    "Boats moor along its north side. Piet likes smoked eel.\n",
    "docs/firms.csv": "Firm,Founder\nTarn Masons,Oda Brekke\nLoam Works,Piet Sund\n",
    "docs/tickets.jsonl": '{"title": "Crane", "text": "The crane is stuck.", '
    '"team": "Sales, EMEA"}\n',
    "docs/ferry.txt": "The ferry leaves from the slip behind the chandlery.\n",
    "films.tsv": "".join(f"Film {name}\tdirected_by\tDirector {name}\n" for name in PUMPS),
}
LOG = "Harbour log\n" + "The tide came in and the tide went out again. " * 40
LOG += "At dusk a walrus climbed onto the pontoon and fell asleep."


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return name


def write_sources():
    for name, text in TEXTS.items():
        write(name, text)
    Image.new("RGB", (64, 64), "red").save("docs/IMG_0001.png")
    Image.new("RGB", (64, 64), "blue").save(picture := io.BytesIO(), "PNG")
    data = base64.b64encode(picture.getvalue()).decode()
    write("docs/fair.html", f'<h1>Fair</h1><img alt="The fair" src="data:image/png;base64,{data}">')
    corpus = {f"p{name}": f"Pump {name}\nThe flow of pump {name} is high." for name in PUMPS}
    write("pumps/raw/dataset_corpus.json", corpus | {"log": LOG})
    tables = [
        {"doc_id": f"t{name}", "tables": [{"schema": ["part", "rate"], "rows": [[name, "4"]]}]}
        for name in PUMPS
    ]
    write("pumps/raw/dataset_multimodal.json", tables)


def build(index, server):
    imported = {"docs/ferry.txt#1": {"triples": [["Night Ferry", "leaves from", "Old Slip"]]}}
    index.add("docs", model=ChatModel("scripted", base_url=server.url))
    index.add("docs/ferry.txt", openie=write("openie.json", imported))
    index.add("pumps", triples="films.tsv")
    forms = ("What is the flow of pump {}?", "Is the flow of pump {} high?", "Flow of pump {}")
    labelled = [
        {"question": form.format(name), "supporting_facts": [f"t{name}"]}
        for name, form in product(PUMPS, forms)
    ]
    assert index.train(write("labelled.json", labelled)).kept
    assert index.train_facts().kept


def describe(index):
    ids = sorted(id_ for unit in index.map().units for id_ in unit.members)
    return {
        "info": asdict(index.info()),
        "texts": {id_: index.document(id_).document.text for id_ in ids},
        "given facts": [
            [id_, fact.head, fact.relation, fact.tail, fact.origin]
            for id_ in ids
            for fact in index.facts_in(id_)
            if fact.origin in ("model", "imported")
        ],
        "best hits": {question: index.search(question).hits[0].id for question in QUESTIONS},
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(folder, archive):
    os.environ["GFMRAG_OCR"] = "off"
    folder.mkdir(parents=True)
    os.chdir(folder)
    write_sources()
    with ScriptedServer() as server, Index() as index:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        build(index, server)
        digest = ChatModel("scripted", base_url=server.url).server_digest
        write("expected.json", describe(index) | {"server": digest})
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(folder, "project", filter=anonymous)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(*(Path(given).resolve() for given in sys.argv[1:]))
