"""The routes that look around a document, and those that give the file itself."""

import io

import pytest
from PIL import Image

from gfmrag import Filter, Index, Keys

FIRM = "Halvek Stoneworks"


@pytest.fixture
def folder(write, report_pdf, encoder, tmp_path):
    for n in range(5):
        rare = " with Ada Brook" * (n < 2)
        write(f"docs/{n}.md", f"# Voyage {n}\n\nThe ship left Cove{n} Bay{rare} for {FIRM}.")
    with Index("index", encoder=encoder) as index:
        index.add("docs", report_pdf, metadata={"team": "a"})
    return tmp_path / "index"


def test_names_that_lead_on_come_first_and_an_entity_comes_in_pages(serve, folder, encoder):
    client = serve(folder, encoder=encoder)
    names = [tuple(each.values()) for each in client.get("/api/names/docs/0.md%231").json()]
    assert names[:2] == [("Ada Brook", 3), (FIRM, 5)]  # the report has her too
    assert ("Cove0 Bay", 1) in names[2:]

    def entity(**more):
        return client.get("/api/entity", params={"name": FIRM, **more}).json()

    pages, whole = [entity(k=2, offset=offset) for offset in (0, 2, 4)], entity()
    assert [page["more"] for page in pages] == [True, True, False]
    for part in ("facts", "documents"):
        assert len(whole[part]) == 5
        assert [each for page in pages for each in page[part]] == whole[part]


def test_any_page_is_drawn_at_the_size_asked_for(serve, folder, encoder):
    def page(**asked):
        return client.get("/api/pages/report.pdf%231", params=asked)

    client = serve(folder, encoder=encoder)
    assert max(Image.open(io.BytesIO(page(page=2, side=300).content)).size) == 300
    assert page(page=2, side=300).content != page(side=300).content
    assert page(page=3).json()["detail"] == "report.pdf has 2 pages, so it has no page 3."
    assert page(side=3_201).status_code == 422


def test_an_original_takes_the_right_to_write_it(serve, folder, encoder, report_pdf):
    """It holds what was never indexed, such as hidden text or where a photo was taken."""
    client = serve(folder, encoder=encoder)
    assert client.get("/api/originals/report.pdf").status_code == 403
    assert not client.get("/api/documents/report.pdf%231").json()["downloadable"]
    keys = Keys(folder)
    team = keys.add("team", Filter(metadata={"team": "a"}), writable=True)
    owner, reader = keys.add("owner", writable=True), keys.add("reader")
    client = serve(folder, encoder=encoder, writable=True)

    def call(key, path, method="GET", **more):
        return client.request(method, path, headers={"Authorization": f"Bearer {key}"}, **more)

    own = call(team, "/api/sources/é.html", "PUT", content=b"<p>Ours.</p>").json()[0]["source"]
    for key, allowed in [(owner, {"report.pdf", own}), (team, {own}), (reader, set())]:
        listed = call(key, "/api/files").json()["files"]
        offered = {file["source"] for file in listed if file["downloadable"]}
        given = {n for n in ("report.pdf", own) if call(key, f"/api/originals/{n}").is_success}
        assert given == offered & {"report.pdf", own} == allowed
        cited = {n: call(key, f"/api/documents/{n}%231").json() for n in ("report.pdf", own)}
        assert {name for name, found in cited.items() if found["downloadable"]} == allowed
    reply = call(team, f"/api/originals/{own}")
    assert (reply.content, reply.headers["content-type"]) == (
        b"<p>Ours.</p>",
        "application/octet-stream",
    )
    assert reply.headers["content-disposition"] == "attachment; filename*=UTF-8''%C3%A9.html"
    report_pdf.write_bytes(b"Something else.")
    assert "has changed" in call(owner, "/api/originals/report.pdf").json()["detail"]


def test_a_key_for_some_files_is_listed_so(run, folder):
    Keys(folder).add("one", Filter(files=["docs/0.md"]))
    assert "reads where files=docs/0.md" in run("keys", "list", "--index", folder)[1]
