"""The paper's protocol, with a list of two questions in place of its 1,000."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks import protocol
from benchmarks.protocol import Corpus, fill
from gfmrag import InputError

TABLE = {"tables": [{"schema": ["Lake", "Depth"], "rows": [["Orin", "40"]]}]}


def test_filling_takes_tables_up_to_their_cap_and_no_text_twice():
    texts = {f"t{n}": f"Table {n}" for n in range(5)} | {"a": "Gold", "b": "Other", "c": "Other"}
    fillers = {"more": Corpus(texts, {f"t{n}": TABLE for n in range(5)})}

    def filled(documents):
        corpus = Corpus({"a": "Gold", "own": "Own"}, {"own": TABLE, "photo": {"images": [{}]}})
        fill(corpus, fillers, documents, tables=3)
        return corpus

    corpus = filled(6)
    assert (len(corpus), len(corpus.tables)) == (6, 3)
    assert corpus.texts.keys() - corpus.tables == {"a", "more/b"}
    assert len(filled(4)) == 4
    with pytest.raises(InputError, match="only 3 of the 4 documents"):
        filled(7)


@pytest.mark.parametrize(("asked", "size"), [("ab", "2 (0 added)"), ("az", "5 (4 added)")])
def test_only_a_release_that_lacks_questions_is_filled_up(
    asked, size, write, dataset, monkeypatch, capsys
):
    def record(id_):
        snippet = {"snippet_id": id_, "title": f"Tower {id_}", "fact": "It is tall."}
        return {"Q": f"Is Tower {id_} tall?", "split": "val", "txt_posFacts": [snippet]}

    write("release/WebQA_train_val.json", {id_: record(id_) for id_ in asked})
    monkeypatch.setattr(protocol, "SELECTED", write("ids/webqa1000.txt", "a\nb\n").parent)
    for name in protocol.PROTOCOLS["webqa"].fillers:
        dataset({"hill": f"Hill\nIt is in {name}."}, name=f"sets/{name}")
    flags = "webqa --release release --data sets --cache cache --documents 5"
    monkeypatch.setattr(sys, "argv", ["protocol", *flags.split()])
    protocol.main()
    cells = capsys.readouterr().out.splitlines()[-1].split(" | ")
    kept = json.loads(Path("cache/sets/webqa_release/raw/test.json").read_text())
    assert [row["id"] for row in kept] == list(asked.strip("z"))
    assert cells[1:4] == [size, f"{len(kept)} of the paper's", "5"]
    assert cells[4].startswith("100.0 (")
