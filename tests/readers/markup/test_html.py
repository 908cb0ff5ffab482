import base64

import pytest

from gfmrag import InputError
from gfmrag.records import Table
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
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(write("b.html", "<p>Zürich".encode("cp1252")))


def test_html_keeps_folded_headings_powers_and_pictures_in_tables(read, write):
    page = "<title>Help</title><h2><button>Refunds</button></h2><p>Up to 10<sup>6</sup>."
    table = "<table><tr><td>A<td>B<tr><td>C<td>D<img alt='A red pier'></table>"
    documents, _ = read(write("a.html", page + table))
    assert summary(documents)[0] == ("text", "Help (Refunds)", None, "Up to 10^6.")
    assert documents[-1].text == "A red pier"
