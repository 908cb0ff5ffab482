import pytest

from gfmrag import InputError
from gfmrag.records import Link


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (r"Caf\'e \c{c}a Stra\ss e, 5\% % no", "Café ça Straße, 5%"),
        (r"$10^{6}$ and \[\frac{3}{4}\] cost \$5", r"$10^{6}$ and \[\frac{3}{4}\] cost $5"),
        (r"10\textsuperscript{6}, \SI{5}{\micro\gram}, 1\nicefrac{3}{4}", "10^6, 5 µg, 1 3/4"),
        (r"Pay \sout{90}\textbf{80}\footnote{Net.}", "Pay 80 (Net.)"),
        (r"\newcommand{\rate}[1]{#1.5\%}It is \rate{4}.", "It is 4.5%."),
        (r"\def\n{12}So $k=\n$", "So $k={12}$"),
        (r"\unknown{9}{0} and \textcolor{red}{7}\label{x}", "9 0 and 7"),
        (r"\begin{enumerate}\item Pay \item Go\end{enumerate}", "1. Pay\n\n2. Go"),
        (r"\begin{enumerate}\setcounter{enumi}{2}\item Pay\end{enumerate}", "3. Pay"),
        ("\\begin{verbatim}\n5 % 2\n\\end{verbatim}", "5 % 2"),
        (r"\iffalse no \fi\url{a.example/b%20c~d}", "a.example/b%20c~d"),
    ],
)
def test_markup_reads_as_it_is_shown(read, write, written, shown):
    assert [each.text for each in read(write("a.tex", written))[0]] == [shown]


def test_the_preamble_gives_only_the_title(read, write):
    lines = [r"\documentclass[a4]{article}\foo{bar}\title{Old piers}", r"\begin{document}"]
    lines += [r"\section*{Iron}", "", r"See \cite{kell}.", r"\end{document}", "Notes"]
    (document,), _ = read(write("a.tex", "\n".join(lines)))
    assert (document.title, document.text) == ("Old piers (Iron)", "See [kell].")
    assert (document.place, document.links) == ("line 5", (Link("kell", "kell"),))


def test_a_merged_header_names_each_column(read, write):
    text = r"""\begin{table}[h]\caption{Lakes}\resizebox{5cm}{!}{\begin{tabular}{l|rr}\toprule
        \multirow{2}{*}{Lake} & \multicolumn{2}{c}{Depth} \\ \cmidrule(lr){2-3}
        & lo & hi \\ \midrule Orin \& Kell & 4 & 40 \\[2pt] \bottomrule\end{tabular}}\end{table}"""
    (table,) = read(write("a.tex", text))[0][0].tables
    assert (table.name, table.columns) == ("Lakes", ("Lake", "Depth lo", "Depth hi"))
    assert table.rows == (("Orin & Kell", "4", "40"),)


def test_macros_are_bounded(read, write):
    with pytest.raises(InputError, match="expand to over 4 times"):
        read(write("a.tex", r"\def\a{\b\b}\def\b{\a\a}\a"))
