import json
import os
import socket
import subprocess
import sys
import tomllib

import pytest

from gfmrag import terminal

PIER = "Who founded the firm that built Orin Pier?"


def python(*arguments, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_index_search_info_and_remove(run, write):
    write("docs/pier.md", "# Orin Pier\n\nIt was built by Halvek Works.")
    write("docs/firms.csv", "Firm,Founder\nHalvek Works,Marit Halvek\n")
    assert run("index", "docs") == (
        0,
        "Sources: 2 added.\nIndex: 2 documents from 2 files, 4 entities, 2 facts.\n",
        "",
    )

    status, out, _ = run("ask", "Who is the founder of the builder of Orin Pier?", "--json")
    answer = json.loads(out)
    assert (status, answer["answer"]) == (0, "Marit Halvek")
    assert answer["citations"] == ["docs/firms.csv#1", "docs/pier.md#1"]
    assert {"id", "score", "kind", "title", "text", "source", "page"} <= answer["hits"][0].keys()
    keys = ("from", "relation", "to", "document", "origin", "quote")
    assert [[step[key] for key in keys] for step in answer["paths"][0]["steps"]] == [
        [
            "Orin Pier",
            "was built by",
            "Halvek Works",
            "docs/pier.md#1",
            "text",
            "It was built by Halvek Works.",
        ],
        [
            "Halvek Works",
            "Founder",
            "Marit Halvek",
            "docs/firms.csv#1",
            "cell",
            "Row: Halvek Works | Marit Halvek",
        ],
    ]

    assert run("remove", "docs/pier.md")[0] == 0
    totals = json.loads(run("info", "--json")[1])
    assert (totals["documents"], totals["entities"], totals["facts"]) == (1, 3, 1)
    assert "1 (1 table)" in run("info")[1]


def test_a_path_reads_as_a_chain_with_quotations_and_sources(run, example_folder):
    out = run("ask", PIER, "--index", example_folder)[1]
    assert "Answer (a quotation; confidence 0." in out
    assert "  Orin Pier\n    ↓ was built by\n      “It was built by Halvek & Daughters" in out
    assert "      data/example/places/orin-pier.md, line 3\n  Halvek & Daughters\n" in out


def test_a_file_of_questions_gives_one_object_a_line_in_order(run, example_folder, write):
    questions = write("q.jsonl", '{"question": "pier"}\n{"question": "lake"}\n')
    out = run("search", "--questions", questions, "--index", example_folder, "-k", 2, "--json")[1]
    results = [json.loads(line) for line in out.splitlines()]
    assert [(r["question"], len(r["hits"])) for r in results] == [("pier", 2), ("lake", 2)]


def test_eval_puts_flat_search_beside_ours(run, example_folder, root):
    out = run("eval", root / "data/example_questions.json", "--index", example_folder, "--json")[1]
    figures = json.loads(out)
    assert figures["recall@5"] == 100 > figures["flat"]["recall@5"]


def test_an_unreadable_file_fails_the_run_but_not_the_rest(run, write):
    write("docs/good.txt", "Good text.")
    write("docs/bad.txt", b"\0\xff")
    status, out, err = run("index", "docs", "--json")
    assert (status, json.loads(out)["documents"]) == (1, 1)
    assert "Failed docs/bad.txt" in err


def test_a_missing_picture_is_a_warning(run, dataset):
    media = [{"doc_id": "p", "images": [{"path": "gone.jpg", "caption": "A red pier"}]}]
    status, _, err = run("index", dataset({}, media))
    assert (status, "gone.jpg" in err) == (0, True)
    assert json.loads(run("search", "pier", "--json")[1])["hits"][0]["id"] == "p"


def test_text_from_documents_cannot_steer_the_terminal(run, write):
    run("index", write("a.txt", "The [bold]pier[/] \x1b]0;title\x07 is long."))
    out = run("ask", "pier")[1]
    assert "[bold]pier[/]" in out
    assert not {"\x1b", "\x07"} & set(out)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["search", ""], 2, "question is empty"),
        (["search"], 2, "Give either a question"),
        (["search", "x", "-k", "0"], 2, "-k"),
        (["search", "x"], 1, "There is no index"),
        (["search", "--questions", "absent.json"], 1, "Cannot read absent.json"),
        (["info", "--index", "docs"], 1, "is not a gfmrag index"),
        (["index", "absent"], 1, "absent does not exist"),
        (["index", "docs"], 1, "Found no documents"),
    ],
)
def test_mistakes_get_a_message_and_a_status(arguments, status, message, run, write):
    write("docs/empty.txt", "")
    code, _, err = run(*arguments)
    assert (code, message in err) == (status, True)


def test_settings_come_from_a_dotenv_file(write, example_folder):
    write(".env", f"GFMRAG_INDEX = {example_folder}\n")
    assert json.loads(python("-m", "gfmrag", "info", "--json").stdout)["kinds"]["table"] == 1


def test_help_imports_nothing_heavy():
    done = python("-X", "importtime", "-m", "gfmrag", "--help")
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "search" in done.stdout
    assert "typer" in imported
    heavy = {
        "numpy",
        "onnx",
        "openai",
        "onnxruntime",
        "torch",
        "tokenizers",
        "huggingface_hub",
        "pydantic",
        "PIL",
    }
    assert not imported & heavy


def test_search_needs_neither_pytorch_nor_the_network(example_folder):
    done = python(
        "-X",
        "importtime",
        "-m",
        "gfmrag",
        "search",
        PIER,
        "--index",
        example_folder,
        HF_HUB_OFFLINE="1",
    )
    assert (done.returncode, "Marit Halvek" in done.stdout) == (0, True)
    assert "torch" not in {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_no_network_on_first_use(write, tmp_path):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        done = python(
            *("-m", "gfmrag", "index", write("a.txt", "Text.")),
            HF_HUB_CACHE=str(tmp_path / "models"),
            HF_ENDPOINT=f"http://127.0.0.1:{unlistening.getsockname()[1]}",
        )
    assert done.returncode == 1
    assert "Cannot download" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("is_terminal", "shown"), [(True, "Embedding:   0%"), (False, "Embedding: 1 of 4")]
)
def test_long_work_shows_progress_on_standard_error(is_terminal, shown, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(terminal, "_LOG_SECONDS", -1)
    bars = terminal.ProgressBars()
    bars("Embedding", 1, 4)
    bars.close()
    out, err = capsys.readouterr()
    assert (out, shown in err) == ("", True)


def test_the_version(run, root):
    stated = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert run("--version") == (0, f"gfmrag {stated}\n", "")


def test_metadata_is_given_to_a_folder_and_forgotten(run, write):
    write("docs/a.txt", "The crane is stuck.")

    def metadata(*options):
        assert run("index", "docs", *options)[0] == 0
        return json.loads(run("search", "crane", "--json")[1])["hits"][0]["metadata"]

    given = ("--metadata", "team=a=b", "--metadata", "tag=x", "--metadata", "tag=y")
    assert metadata(*given) == metadata() == {"team": "a=b", "tag": "x, y"}
    assert metadata("--metadata", "none") == {}
    assert "KEY=VALUE" in run("index", "docs", "--metadata", "team")[2]
