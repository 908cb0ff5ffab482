def test_a_request_takes_a_history(serve):
    client = serve()
    history = [{"role": "user", "content": "Where is Orin Pier?"}]
    for route in ("/api/search", "/api/ask"):
        found = client.post(route, json={"question": "Who built it?", "history": history}).json()
        assert found["notes"] == ['Read as a follow-up about "Orin Pier".']
        assert found["hits"][0]["source"].endswith("orin-pier.md")
        assert client.post(route, json={"question": "Who?", "history": ["Hi"]}).status_code == 422


def test_a_request_takes_comparisons(serve, run, write):
    for year in (2022, 2023, 2024):
        write(f"docs/{year}.md", f"---\nyear: {year}\n---\nA pier.")
    run("index", "docs")
    client = serve(".gfmrag")

    def search(condition):
        return client.post("/api/search", json={"question": "pier", "where": {"year": condition}})

    hits = search({">=": 2023, "!=": [2024]}).json()["hits"]
    assert [hit["source"] for hit in hits] == ["docs/2023.md"]
    refused = search({">=": "soon"})
    assert (refused.is_client_error, "needs one number" in refused.text) == (True, True)
