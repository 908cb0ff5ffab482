def test_sql_is_cut_between_lines_and_cited_by_them(read, write):
    lines = [f"INSERT INTO parts VALUES ('{n:05}', 1.10); -- Part {n}." for n in range(60)]
    passages, _ = read(write("parts.sql", "\n".join(lines)))
    assert len(passages) > 2
    for each in passages:
        first, last = map(int, each.place.removeprefix("lines ").split("-"))
        assert each.text == "\n".join(lines[first - 1 : last])


def test_sections_are_headings_and_keep_their_comments(read, write):
    body = "".join(f"setting_{n} = 'a value of some length'\n" for n in range(10))
    text = f'[server]\n{body}note = """\n[no]\n"""\n\n# Storage\n[[tool.db]] # main\n{body}'
    server, database = read(write("app.toml", text))[0]
    assert (server.title, database.title) == ("app.toml (server)", "app.toml (tool.db)")
    assert database.text.startswith("# Storage\n[[tool.db]]")


def test_a_log_has_its_dates_and_no_colour_codes(read, write):
    lines = [
        "starting",
        "2024-03-01T23:59:01Z \x1b[1;31mERROR\x1b[0m 5 pumps failed",
        "    due since 2019-01-01",
        '10.0.0.1 - - [02/Mar/2024:00:00:07 +0000] "GET /"',
        "[Sun Mar  3 04:47:44 2024] \x1b]0;title\x07done",
    ]
    passages, _ = read(write("app.log", "\n".join(lines)))
    assert [(each.date, each.place) for each in passages] == [
        ("2024-03-01", "lines 1-3"),
        ("2024-03-02", "line 4"),
        ("2024-03-03", "line 5"),
    ]
    assert "Z ERROR 5 pumps" in passages[0].text
    assert passages[2].text.endswith("] done")
