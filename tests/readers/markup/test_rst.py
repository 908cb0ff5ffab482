import pytest

from gfmrag import InputError
from gfmrag.records import Link


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("10\\ :sup:`6` in H\\ :sub:`2`\\ O", "10^6 in H2O"),
        (":math:`\\frac{3}{4}` cup", "\\frac{3}{4} cup"),
        ("3. Pay\n#. Leave", "3. Pay\n\n4. Leave"),
        ("It is |rate|.\n\n.. |rate| replace:: 4.5%", "It is 4.5%."),
        ("Pay 90\\ [1]_\n\n.. [1] Net.", "Pay 90 [1]\n\n[1] Net."),
        (".. role:: strike\n\nPay :strike:`90`\\ 80", "Pay 80"),
        (".. versionadded:: 2.0\n   The *new* way.", "Added in version 2.0\nThe new way."),
        (".. py:function:: go(a, *b)\n   :async:\n\n   Runs it.", "go(a, *b)\n\nRuns it."),
        (".. class:: Pier\n\n   Holds boats.", "Pier\n\nHolds boats."),
        (".. code-block:: c\n   :caption: Sum\n\n   a = 1;", "Sum\n\na = 1;"),
        (".. a comment\n\n.. note:: Mind *it", "Note: Mind *it"),
        (".. raw:: html\n\n   <b>Bold</b><script>x</script>", "Bold"),
        ("Call :meth:`~a.B.go` or :ref:`this <there>`.", "Call go or this."),
        ("=== ===\na   b\n123456\n=== ===", "=== ===\na   b\n123456\n=== ==="),
    ],
)
def test_markup_reads_as_it_is_shown(read, write, written, shown):
    assert [each.text for each in read(write("a.rst", written))[0]] == [shown]


def test_sections_links_and_lines(read, write):
    text = "Piers\n=====\n\nIron\n----\n\nSee Kell_.\n\n.. _Kell: k.html\n.. toctree::\n\n   tides"
    (document,), _ = read(write("a.rst", text))
    assert (document.title, document.place) == ("Piers (Iron)", "line 7")
    assert document.links == (Link("Kell", "k.html"), Link("tides", "tides"))


def test_sections_have_their_automatic_numbers(read, write):
    text = ".. sectnum::\n\nPiers\n=====\n\nIron\n----\n\nRust\n~~~~\n\nIt is red."
    assert read(write("a.rst", text))[0][0].headings == ("Piers", "1 Iron", "1.1 Rust")


def test_a_merged_header_names_each_column(read, write):
    text = """\
+------+---------+
| Lake | Depth   |
|      +----+----+
|      | lo | hi |
+======+====+====+
| Orin | 4  | 40 |
+------+----+----+"""
    (table,) = read(write("a.rst", text))[0][0].tables
    assert (table.columns, table.rows) == (("Lake", "Depth lo", "Depth hi"), (("Orin", "4", "40"),))


def test_no_other_file_is_read(read, write):
    write("b.txt", "hunter2")
    text = ".. include:: b.txt\n\n.. csv-table::\n   :file: b.txt\n\n.. raw:: html\n   :file: b.txt"
    documents, warnings = read(write("a.rst", text))
    assert not any("hunter2" in each.text for each in documents)
    assert "Left out: the files that it includes." in warnings


def test_substitutions_are_bounded(read, write):
    lines = (f".. |a{n}| replace:: " + f"|a{n + 1}| " * 9 for n in range(9))
    with pytest.raises(InputError, match="expand to over 4 times"):
        read(write("a.rst", "|a0|\n\n" + "\n".join(lines)))
