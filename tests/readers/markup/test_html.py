import base64

import pytest

from gfmrag.records import Link, Table
from readers.samples import png, summary


def test_html_fetches_nothing_and_leaves_its_folder_alone(read, write, server):
    write("secret.png", png().read())
    page = f"""<meta charset=windows-1252><title>Zürich lakes</title>
        <script>var x</script><nav>Home</nav>
        <h2 id=d>Depths</h2><p>They are <b>de</b>ep.<!-- no --><br>And cold.
        <table><caption>Soundings</caption><tr><th rowspan=2>Lake<th colspan=2>Depth
        <tr><th>May<th>June<tr><td>Orin<td>40<td>41</table>
        <figure><img src="data:image/png;base64,{base64.b64encode(png().read()).decode()}">
        <figcaption>The pier</figcaption></figure>
        <img src="{server.url}/a.png" alt="A far map"><img src="../secret.png" alt="Not ours">"""
    server.verify_request = lambda *_: server.requests.append("fetched")
    documents, _ = read(write("site/a.html", page.encode("cp1252")))
    assert [(title, place) for _, title, place, _ in summary(documents)] == [
        ("Zürich lakes (Depths)", "#d")
    ] * 5
    table = Table("Soundings", ("Lake", "Depth May", "Depth June"), (("Orin", "40", "41"),))
    assert [each[3] for each in summary(documents)] == [
        "They are deep.\nAnd cold.",
        table,
        "The pier",
        "A far map",
        "Not ours",
    ]
    assert ([len(d.pictures) for d in documents[2:]], server.requests) == ([1, 0, 0], [])
    assert read(write("b.html", "<p>Zürich".encode("cp1252")))[0][0].text == "Zürich"


def test_html_keeps_folded_headings_powers_and_pictures_in_tables(read, write):
    page = "<title>Help</title><h2><button>Refunds</button></h2><p>Up to 10<sup>6</sup>."
    table = "<table><tr><td>A<td>B<tr><td>C<td>D<img alt='A red pier'></table>"
    documents, _ = read(write("a.html", page + table))
    assert summary(documents)[0] == ("text", "Help (Refunds)", None, "Up to 10^6.")
    assert documents[-1].text == "A red pier"


@pytest.mark.parametrize(
    ("written", "seen", "left_out"),
    [
        ("<s>90</s>80 crowns", "80 crowns", "struck-out text"),
        (
            "<style>.x{text-decoration: line-through}</style>5<i class=x>90</i>8",
            "5 8",
            "struck-out text",
        ),
        ("A<p hidden>B</p><p style='DISPLAY : none'>C<b hidden>D</b></p>", "A", "hidden text"),
        ("<style>@media print{.x{display:none}}</style><p class=x>A", "A", ""),
        ("<nav>Home</nav>A<footer>Firm 77</footer>", "A\n\nFirm 77", "menus"),
        ("10<span style='vertical-align: super'>-3</span>5", "10^-3 5", ""),
        ("5 <font face=Symbol>m</font>g", "5 µg", ""),
        ("<math><mn>1</mn><mfrac><mn>3</mn><mn>4</mn></mfrac></math>", "1 3/4", ""),
        ("<math><msup><mn>10</mn><mn>6</mn></msup><annotation>x</annotation></math>", "10^6", ""),
        ("<ol start=4 type=i><li>Rent<li><p>Keys</ol>", "iv. Rent\n\nv. Keys", ""),
        ("Port: <input value=Tolvern><input type=hidden value=x>", "Port: Tolvern", ""),
        ("<select><option>A<option selected>B</select><input type=checkbox checked>", "B ☑", ""),
    ],
)
def test_html_reads_as_a_browser_shows_it(written, seen, left_out, read, write):
    (document,), warnings = read(write("a.html", written))
    assert (document.text, warnings) == (seen, [f"Left out: {left_out}."] * bool(left_out))


def test_a_nested_table_keeps_both_shapes(read, write):
    inner = "<table><tr><th>Part<th>Cost<tr><td>Rope<td>5<tr><td>Tar<td>7</table>"
    page = f"<table><tr><th>Boat<th>Parts<tr><td><a href=t.html>Tern</a><td>{inner}</table>"
    outer, nested = read(write("a.html", page))[0]
    assert outer.tables[0].rows == (("Tern", "Part Cost; Rope 5; Tar 7"),)
    assert nested.tables == (Table("Tern", ("Part", "Cost"), (("Rope", "5"), ("Tar", "7"))),)
    assert outer.links == (Link("Tern", "t.html"),)


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("In <st1:place>Rome</st1:place>, <output>4</output> tons", "In Rome, 4 tons"),
        ("<span style='font-family:Symbol'>·&nbsp;&nbsp;</span>Rent", "• Rent"),
        ("<span style='mso-bidi-font-family:Symbol'>5 mg</span>", "5 mg"),
        ("A<span style='mso-hide:all'>B</span><dialog>C</dialog>", "A"),
        ("<style><!-- p .a.b{display:none} --></style><p>A<i class='a b'>B</i>", "A"),
        ("<style>.t.on{display:block} .t{display:none}</style><p class='t on'>A<p class=t>B", "A"),
        ("<div style='font-size:0'><p style='font-size:9pt'>A</div>", "A"),
        ("1<sup>3</sup>/<sub>4</sub> of 10<sup>2<sup>3</sup></sup>", "1 3/4 of 10^(2^3)"),
        ("<pre>10<sup>6</sup><br>5<div>1</div><div>2</div></pre>", "10^6\n5\n1\n2"),
        ("1<span style='display:block'>2</span>3<img src=x>4", "1\n\n2\n\n3 4"),
        ("<ol style='list-style-type: lower-alpha'><li>Re&shy;nt</ol>", "a. Rent"),
        ("<ol><li style='text-decoration: line-through'>Rent<li>Keys</ol>", "2. Keys"),
        ("<h2>Quay<a class=hash-link href=#q>#</a></h2>", "Quay"),
        ("<p><script type=math/tex>a^2</script>", "a^2"),
        ("<?xml version='1.0'?><html><head><title/></head><body>A</body></html>", "A"),
    ],
)
def test_html_as_programs_save_it(written, seen, read, write):
    assert [each.text for each in read(write("a.html", written))[0]] == [seen]


def test_cells_stay_under_their_headers(read, write):
    page = """<table><tr><th>Boat<th>Old<th>New
        <tr><td><s>Auk</s><td><s>1</s><td><s>2</s>
        <tr><td>Tern<td style='text-decoration:line-through'>90<td><div>8</div>5</table>"""
    (document,), _ = read(write("a.html", page))
    assert document.tables == (Table("", ("Boat", "Old", "New"), (("Tern", "", "8 5"),)),)


def test_a_declared_encoding_is_taken_as_browsers_take_it(read, write):
    (document,), warnings = read(write("a.html", "<meta charset=iso-8859-1>5 €".encode("cp1252")))
    assert (document.text, warnings) == ("5 €", [])
    _, warnings = read(write("a.html", "<meta charset=utf-8>5 µg".encode("cp1252")))
    assert "encoding" in warnings[0]


@pytest.mark.parametrize("level", ["<div>x ", "<table><tr><td>x ", "<p><b id={}>x "])
def test_no_word_of_a_very_deep_page_is_lost(level, read, write):
    documents, _ = read(write("a.html", "".join(map(level.format, range(1_000)))))
    assert sum(each.text.count("x") for each in documents) == 1_000


def test_a_page_that_only_scripts_fill_says_so(read, write):
    assert read(write("a.html", "<div id=app></div><script src=a.js></script>")) == (
        [],
        ["Left out: what its scripts would show."],
    )
