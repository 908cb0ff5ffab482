import base64
import io

import pytest
from PIL import Image

from gfmrag import InputError


def picture(colour):
    Image.new("RGB", (64, 64), colour).save(data := io.BytesIO(), "PNG")
    return base64.b64encode(data.getvalue()).decode()


def code(source, *outputs):
    return {"cell_type": "code", "source": source, "outputs": outputs}


def shown(**forms):
    data = {kind.replace("_", "/"): value for kind, value in forms.items()}
    return {"output_type": "display_data", "data": data}


def printed(text):
    return {"output_type": "stream", "text": text}


def test_cells_and_outputs_are_cited_by_cell(read, write):
    table = "<table><tr><th>site<th>flow<tr><td>north<td>1.10</table>"
    error = {"output_type": "error", "ename": "E", "traceback": ["\x1b[31mKeyError\x1b[0m: 7"]}
    cells = [
        {"cell_type": "markdown", "source": ["# Pumps\n", "Flow is 10<sup>6</sup> l."]},
        code(["x = 1\n", "run()"], printed("10%\r50%"), printed("\r100%\r\ndone\n"), error),
        code("flows", shown(text_html=table, text_plain="site flow")),
        code("plot(flows)", shown(image_png=picture("red"), text_plain="<Figure size 64x64>")),
    ]
    documents, warnings = read(write("a.ipynb", {"cells": cells}))
    assert [(each.place, each.text) for each in documents if each.kind == "text"] == [
        ("cells 1-3", "Flow is 10^6 l.\n\nx = 1\nrun()\n\n100%\ndone\n\n\nKeyError: 7\n\nflows"),
        ("cell 4", "plot(flows)"),
    ]
    grid, plot = (each for each in documents if each.kind != "text")
    assert (grid.place, grid.tables[0].rows) == ("cell 3", (("north", "1.10"),))
    assert (plot.place, plot.text, len(plot.pictures)) == ("cell 4", "plot(flows)", 1)
    assert ({each.title for each in documents}, warnings) == ({"Pumps"}, [])


def test_an_attachment_is_kept_once(read, write):
    cell = {"cell_type": "markdown", "source": "![The pier](attachment:a%20b.png) " * 2}
    cell["attachments"] = {"a b.png": {"image/png": picture("blue")}}
    (figure,), warnings = read(write("a.ipynb", {"cells": [cell]}))
    assert (figure.text, len(figure.pictures), warnings) == ("The pier", 1, [])


def test_json_outputs_keep_their_figures(read, write):
    text = '{"cells": [{"outputs": [{"data": {"application/json": {"rate": 1.10}}}]}]}'
    assert read(write("a.ipynb", text))[0][0].text == "rate: 1.10"


def test_version_3_is_read(read, write):
    output = {"output_type": "pyout", "text": ["42"]}
    cells = [
        {"cell_type": "heading", "level": 1, "source": ["Pumps"]},
        {"cell_type": "code", "input": ["6 * 7"], "outputs": [output, {"png": picture("red")}]},
    ]
    passage, plot = read(write("a.ipynb", {"worksheets": [{"cells": cells}]}))[0]
    assert (passage.title, passage.text, plot.kind) == ("Pumps", "6 * 7\n\n42", "image")


def test_what_is_left_out_of_outputs_is_reported(read, write):
    steps = [f"loss={n * 7919}" for n in range(9000)]
    cell = code("", printed("\n".join(steps)), shown(application_javascript="draw()"))
    documents, warnings = read(write("a.ipynb", {"cells": [cell]}))
    kept = " ".join(each.text for each in documents).split()
    assert set(kept) - set(steps) == {"…"}
    assert (kept[0], kept[-1]) == (steps[0], steps[-1])
    assert warnings == [
        "Left out: the middle of outputs of over 50,000 characters.",
        "Left out: outputs that are interactive or drawn as vectors.",
    ]


def test_a_private_key_is_blanked(read, write):
    key = ["-----BEGIN PRIVATE KEY-----\n", "c2VjcmV0\n", "-----END PRIVATE KEY-----\n"]
    (passage,), warnings = read(write("a.ipynb", {"cells": [code(["key = '''", *key, "'''"])]}))
    assert "c2VjcmV0" not in passage.text
    assert warnings == ["Left out: private keys."]


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", "{}", '{"cells": [1]}'])
def test_what_is_no_notebook_is_refused(read, write, text):
    with pytest.raises(InputError, match="Jupyter"):
        read(write("a.ipynb", text))
