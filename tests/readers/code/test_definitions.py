import pytest

from gfmrag.readers.code import grammars
from gfmrag.readers.formats import read_here
from gfmrag.readers.source import Source

WORDS = "The valve opens when the pressure in the tank has fallen below the limit that was set"
LANGUAGES = {
    "py": ("import os.path", "os.path", "#", "@cached\ndef NAME():\n    return 1"),
    "c": ('#include "tank.h"', "tank.h", "//", "static char *NAME(void) {\n  return 0;\n}"),
    "cpp": ("#include <map>", "map", "//", "template <class T>\nT &NAME(T &x) {\n  return x;\n}"),
    "java": ("import static a.B.c;", "a.B.c", "//", "@Deprecated\nclass NAME {\n}"),
    "rs": ("pub use a::b::{C, D};", "a::b", "///", "#[inline]\nfn NAME() {\n}"),
    "go": ('package p\nimport (\n h "net/http"\n)', "net/http", "//", "func NAME() {\n}"),
    "js": ("const t = require('./tank');", "./tank", "//", "export const NAME = () => {\n};"),
    "ts": ("import { A } from './a';", "./a", "//", "export interface NAME {\n  a: number;\n}"),
    "tsx": ("export * from './a';", "./a", "//", "function NAME() {\n  return <a />;\n}"),
    "cs": ("using System.IO;", "System.IO", "//", "[Obsolete]\nclass NAME {\n}"),
    "rb": ("require 'json'", "json", "#", "def NAME\n  1\nend"),
    "php": ("<?php\nuse App\\Tank;", "App\\Tank", "//", "function NAME() {\n}"),
    "sh": ("source ./tank.sh", "./tank.sh", "#", "NAME() {\n  true\n}"),
    "kt": ("import a.b.C", "a.b.C", "//", "fun NAME() {\n}"),
    "swift": ("import Foundation", "Foundation", "//", "func NAME() {\n}"),
    "scala": ("import a.b.C", "a.b.C", "//", "object NAME {\n}"),
    "lua": ('local t = require("tank")', "tank", "--", "function NAME()\nend"),
}


def lines_of(passages):
    return [line for each in passages for line in each.text.split("\n") if line.strip()]


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_each_definition_has_its_comment_its_name_and_its_lines(read, write, suffix):
    head, target, mark, form = LANGUAGES[suffix]
    parts = [f"{mark} {WORDS}\n" * 4 + form.replace("NAME", name) for name in ("fill", "drain")]
    text = "\n\n".join([head, *parts]) + "\n"
    passages, warnings = read(write(f"project/src/pump.{suffix}", text).parents[1])

    assert [each.title for each in passages[-2:]] == [
        f"src/pump.{suffix} (fill)",
        f"src/pump.{suffix} (drain)",
    ]
    assert passages[-1].text == parts[1]
    last = text.count("\n")
    assert passages[-1].place == f"lines {last - parts[1].count(chr(10))}-{last}"
    assert [link.target for each in passages for link in each.links] == [target]
    assert lines_of(passages) == list(filter(None, text.split("\n")))
    assert not warnings


def test_a_large_class_is_cut_at_its_members_and_tiny_ones_are_joined(read, write):
    methods = [f'    def {name}(self):\n        """{WORDS * 8}"""\n' for name in ("fill", "drain")]
    tiny = [f"    def {name}(self):\n        return {len(name)}\n" for name in ("low", "high")]
    passages, _ = read(write("pump.py", "\n".join(["class Pump:", *methods, *tiny])))
    assert [each.headings for each in passages] == [
        ("Pump", "fill"),
        ("Pump", "drain"),
        ("Pump", "low, high"),
    ]


@pytest.mark.parametrize(
    ("name", "code", "headings"),
    [
        ("a.go", "package a\nfunc (p *Pump) Fill() {}", ("Pump.Fill",)),
        ("a.rs", "impl Drop for Pump {}", ("Drop for Pump",)),
        ("a.c", "typedef struct { int a; } pump_t;", ("pump_t",)),
        ("a.cc", "TEST(Pump, Fills) { fill(); }", ("TEST(Pump, Fills)",)),
        ("a.cc", "void Pump::fill() {}", ("Pump::fill",)),
        ("a.h", "namespace n {\nclass API_EXPORT Pump : public B {\n};\n}", ("n", "Pump")),
        ("a.js", "it('fills the tank', () => {});", ("fills the tank",)),
    ],
)
def test_symbols_are_named_as_their_authors_would(read, write, name, code, headings):
    assert [each.headings for each in read(write(name, code))[0]] == [headings]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", "def broken(:\n  x = (1,\nclass\n\x0c\nprint 'µ 1.10'\n"),
        ("a.c", "#if A\nint f() {\n#else\nint f(int a) {\n#endif\n  return 1; } int g() {\n}\n"),
        ("a.js", "".join(f"function f{n}() {{\n" for n in range(900)) + "}\n" * 900),
        ("a.py", "".join(" " * n + f"def f{n}():\n" for n in range(700))),
        ("a.cc", "".join(f"namespace n{n} {{\n" for n in range(9)) + "int f() {}\n" + "}\n" * 9),
        ("a.py", f"def {'long' * 40}():\n    pass\n"),
    ],
    ids=["errors", "macros", "nested", "indented", "namespaces", "long name"],
)
def test_odd_code_has_each_line_once(read, write, name, code):
    passages, _ = read(write(name, code))
    assert " ".join(lines_of(passages)).split() == code.split()


def test_one_long_line_is_not_cut_inside_a_number(read, write):
    numbers = [f"{n * 7919}.25" for n in range(600)]
    passages, _ = read(write("a.js", f"x=[{','.join(numbers)}]"))
    assert [n for each in passages for n in each.text.strip("x=[],").split(",")] == numbers


@pytest.mark.parametrize("limit", ["MAX_PARSED_BYTES", "_MAX_SECONDS"])
def test_code_past_a_limit_of_the_parser_is_read_by_line(write, monkeypatch, limit):
    monkeypatch.setattr(grammars, limit, 0)
    path = write("a.py", "def f():\n    return 1\n")
    (passage,) = read_here(source := Source(path, path.name, path.parent))
    assert (passage.text, passage.place) == ("def f():\n    return 1", "lines 1-2")
    assert "cut between lines" in source.warnings[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_keep_their_lines(read, write, encoding):
    (passage,), _ = read(write("a.py", "\r\ndef dose():\r\n    return '5 µg'\r\n".encode(encoding)))
    assert (passage.title, passage.place) == ("a.py (dose)", "lines 2-3")
    assert passage.text == "def dose():\n    return '5 µg'"


def test_a_long_path_is_titled_by_its_end(read, write):
    path = write(f"all/{'folder/' * 20}Pump.java", "class Pump {}")
    (passage,), _ = read(path.parents[20])
    assert passage.title.endswith("/folder/Pump.java (Pump)")
    assert passage.text == "class Pump {}"
