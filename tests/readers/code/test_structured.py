import json

import pytest

FIGURES = ["1.10", "1e6", "12345678901234567890123", "-0", "0.30000000000000004000"]
PROSE = "The north pump was replaced in spring, after its bearing had failed twice."


def text_of(documents):
    return "\n".join(each.text for each in documents)


def test_json_keeps_figures_and_repeated_keys_and_writes_out_escapes(read, write):
    pairs = ",".join(f'"n":{figure}' for figure in FIGURES)
    more = r'"dose":"5 \u00b5g","ok":false,"sizes":["1,200",3],"odd":"\ud800"'
    (passage,), warnings = read(write("a.json", f"{{{pairs},{more}}}"))
    assert passage.text.split("\n") == [
        *(f"n: {figure}" for figure in FIGURES),
        *("dose: 5 µg", "ok: false", 'sizes: ["1,200", 3]', "odd: \ufffd"),
    ]
    assert not warnings


@pytest.mark.parametrize("indent", [None, 2])
def test_json_is_cut_by_key(read, write, indent):
    site = {f"note{n}": PROSE for n in range(7)}
    value = {"sites": {"north": site, "far south": site}}
    north, south = read(write("a.json", json.dumps(value, indent=indent)))[0]
    assert (north.headings, south.headings) == (("sites", "north"), ("sites", "far south"))
    assert south.place == '$.sites["far south"]'


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.json", '[{"id":"00731","p":{"net":1.10}},{"p":{"net":1e6},"id":"no"}]', "$[0:2]"),
        ("a.json", '{"k":[{"id":"00731","p":{"net":1.10}},{"id":"no","p.net":1e6}]}', "$.k[0:2]"),
        ("a.json", '{"id":"00731","p":{"net":1.10}}\n\n{"id":"no","p":{"net":1e6}}', "lines 1-3"),
        ("a.yml", "k:\n- id: 00731\n  p: {net: 1.10}\n- id: no\n  p: {net: 1e6}\n", "lines 2-5"),
        ("a.yml", "---\n- id: 00731\n  p: {net: 1.10}\n- id: no\n  p: {net: 1e6}\n", "lines 2-5"),
    ],
)
def test_like_records_make_a_table(read, write, name, text, place):
    (document,), _ = read(write(name, text))
    assert document.tables[0].columns == ("id", "p.net")
    assert document.tables[0].rows == (("00731", "1.10"), ("no", "1e6"))
    assert document.place == place


def test_records_with_a_text_make_passages(read, write):
    records = [{"title": t, "body": PROSE, "date": "2024-03-01", "tags": ["a", "b"]} for t in "XY"]
    _, second = read(write("a.json", records))[0]
    assert (second.title, second.text, second.place) == ("Y", PROSE, "$[1]")
    assert (second.date, dict(second.lists)) == ("2024-03-01", {"tags": ("a", "b")})


def test_unlike_values_on_lines_of_their_own_are_all_read(read, write):
    documents, _ = read(write("a.json", '{"a": [{"b": 1}]}\n2.50\n"c"'))
    assert text_of(documents).replace("-", "").split() == ["a:", "b:", "1", "2.50", "c"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{\n  // why\n  "a": 1.10,\n}'),
        ("a.json", '{"a": [1.10, 2'),
        ("a.json", "[ " * 3000 + "] " * 3000),
        ("a.yaml", "{{- if .Values.on }}\na: 1.10\n{{- end }}"),
        ("a.yaml", "[ " * 3000 + "] " * 3000),
    ],
    ids=["comments", "cut short", "deep json", "template", "deep yaml"],
)
def test_what_does_not_parse_is_read_as_text(read, write, name, text):
    documents, (warning,) = read(write(name, text))
    assert text_of(documents).split() == text.split()
    assert "read as text" in warning


@pytest.mark.parametrize(
    "text",
    [
        "v: 1.10\nzip: 00731\nland: no # Norway\nday: 2024-03-01\ntime: 12:30\nref: !Ref pump",
        "k:\n- a: 1 # low\n  b: 2\n- a: 3\n  b: 4",
        "k:\n- a: !cm 1\n  b: 2\n- a: 3\n  b: 4",
        "{k: [{a: 1, b: 2}, {a: 3, b: 4}], z: 5}",
        "{z: 5,\n k: [{a: 1, b: 2},\n {a: 3, b: 4}]}",
        "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
    ],
    ids=["figures", "comment", "tag", "flow", "flow on lines", "aliases"],
)
def test_yaml_stays_as_written(read, write, text):
    documents, warnings = read(write("a.yaml", text))
    assert (text_of(documents).split(), warnings) == (text.split(), [])


def test_yaml_documents_are_cut_apart_and_named(read, write):
    form = "kind: Pump\nmetadata:\n  name: NAME\nnote: |\n" + f"  {PROSE}\n" * 4
    text = "---\n".join(form.replace("NAME", name) for name in ("north", "south"))
    north, south = read(write("a.yaml", text))[0]
    assert (north.title, south.title) == ("a.yaml (north)", "a.yaml (south)")
    assert south.place == "lines 10-17"


def test_yaml_letters_given_by_number_are_written_out(read, write):
    (passage,), _ = read(write("a.yaml", 'dose: "5 \\xB5g"\npath: C:\\xB5'))
    assert passage.text == 'dose: "5 µg"\npath: C:\\xB5'


def test_a_long_key_is_not_copied_into_every_passage(read, write):
    text = json.dumps({"key " * 2000: {f"k{n}": {"a": PROSE} for n in range(200)}})
    documents, _ = read(write("a.json", text))
    assert sum(len(each.title + each.text + each.place) for each in documents) < 2 * len(text)


def test_many_tiny_lists_do_not_each_make_a_document(read, write):
    documents, _ = read(write("a.json", {f"k{n}": [{"a": 1, "b": 2}] * 2 for n in range(100)}))
    assert len(documents) < 20
