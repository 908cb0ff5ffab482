import pytest
from pydantic import ValidationError

from gfmrag import Filter, Record, UsageError
from gfmrag.keys import Keys
from gfmrag.server.requests import Search


def sources(index, where=None):
    return {hit.source for hit in index.search("pier", 9, where=where).hits}


def test_files_are_named_exactly(index):
    names = ["report.pdf", "old/report.pdf", "older/x", "Report.pdf", "[1].pdf", "1.pdf"]
    index.upsert([Record(name, f"A pier, {at}.") for at, name in enumerate(names)])
    for files, wanted in [
        ("report.pdf", {"report.pdf"}),
        (["[1].pdf", "old/"], {"[1].pdf", "old/report.pdf"}),
        (["old", "*.pdf"], set()),
        ([], set()),
    ]:
        assert sources(index, Filter(files=files)) == wanted
        assert sources(index.restricted(Filter(files=files))) == wanted
    assert sources(index, Filter(files=["old/", "1.pdf"], source="report.pdf")) == {names[1]}
    assert not sources(index.restricted(Filter(files="1.pdf")), Filter(files="report.pdf"))


def test_a_key_keeps_its_files_and_refuses_a_group(index):
    keys = Keys("keys")
    assert keys.find(keys.add("a", Filter(files=["a.md"]))).permission.filters[0].files == ("a.md",)
    for restrict in (index.restricted, lambda where: keys.add("b", where)):
        with pytest.raises(UsageError, match="cannot be limited to a group"):
            restrict(Filter(group="d1"))
    with pytest.raises(UsageError, match="by metadata alone"):
        keys.add("c", Filter(files="a.md", metadata={"team": "A"}), writable=True)


def test_a_request_passes_on_its_files_and_group():
    asked = Search(question="q", files=["a.md"] * 200, group="d1-2_3")
    assert asked.filter == Filter(files=["a.md"] * 200, group="d1-2_3")
    for wrong in ({"files": ["a.md"] * 201}, {"files": [""]}, {"group": "a/b"}):
        with pytest.raises(ValidationError):
            Search(question="q", **wrong)


def test_a_date_without_dashes_is_a_date_and_another_number_is_refused(index):
    def dated(sign, bound):
        return sources(index, Filter(metadata={"date": {sign: bound}}))

    dates = {"feb": "2024-02-20", "mar": "5 March 2024", "next": "2025"}
    index.upsert([Record(id_, "A pier.", metadata={"date": own}) for id_, own in dates.items()])
    assert dated(">=", 20240301) == {"mar", "next"}
    assert dated("<=", "202402") == dated("=", 20240220) == {"feb"}
    for bound in (20241301, 5, 2024.5):
        with pytest.raises(UsageError, match="needs a date"):
            dated(">=", bound)
    index.upsert(Record("unix", "A pier.", metadata={"date": 1_700_000_000}))
    assert dated(">", 1_600_000_000) == {"unix"}
    with pytest.raises(UsageError, match="needs a date"):
        sources(index.restricted(Filter(files="feb")), Filter(metadata={"date": {">": 5}}))
