import json

import pytest

from gfmrag import InputError
from gfmrag.records import Table
from readers.samples import LAKES, summary


def test_json_lines(read, write):
    lines = [
        '\ufeff{"title": "Orin", "Text": "It is deep.", "metadata": {"year": 2024}}',
        "",
        '{"Lake": "Orin", "Depth": 40}',
    ]
    documents, _ = read(write("a.jsonl", "\r\n".join(lines)))
    assert summary(documents) == [
        ("text", "Orin", "line 1", "It is deep."),
        ("table", "a", "lines 3-3", Table("", LAKES[0], LAKES[1:2])),
    ]
    assert dict(documents[0].metadata)["year"] == "2024"
    with pytest.raises(InputError, match="line 2"):
        read(write("a.jsonl", '{"text": "a"}\n{"text": '))


def test_no_field_of_a_record_is_lost(index, write):
    summary, huge = "The walrus slept on the pontoon. " * 10, "x" * 10_001
    own = {"ID": "a", "id": "b", "source": "desk", "metadata": {"source": "crm"}, "raw": huge}
    lines = [{"text": "The crane is stuck. " * 60, "summary": summary} | own, {"text": "Second."}]
    index.add(write("a.jsonl", "\n".join(map(json.dumps, lines))))
    ids = (f"a.jsonl#{place}" for place in ("a#1", "a#2", "1", "a#3"))
    first, second, third, fourth = (index.document(id_).document for id_ in ids)
    kept = {"id": "a", "id 2": "b", "source": "desk", "metadata.source": "crm", "summary": summary}
    assert (first.metadata, second.metadata) == (kept | {"raw": huge}, kept)
    assert (third.text, fourth.title) == ("Second.", "a (summary)")
    assert index.search("walrus").hits[0].id == fourth.id
