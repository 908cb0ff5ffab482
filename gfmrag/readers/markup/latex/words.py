"""What LaTeX's commands for letters, signs and units print, and which commands print nothing."""

import unicodedata
from functools import cache
from typing import Any

import regex

ACCENTS = dict(
    zip(
        "`'^\"~=.uvHcdbkr",
        "\u0300\u0301\u0302\u0308\u0303\u0304\u0307\u0306\u030c\u030b\u0327\u0323\u0331\u0328\u030a",
        strict=True,
    )
)
_SILENT = {
    0: """maketitle tableofcontents listoffigures listoftables centering raggedright raggedleft
        noindent indent newpage clearpage cleardoublepage pagebreak smallskip medskip bigskip
        hfill vfill tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge bf
        it em rm sf tt sc sl bfseries itshape ttfamily rmfamily sffamily scshape normalfont hline
        toprule midrule bottomrule addlinespace endhead endfirsthead endfoot endlastfoot relax
        protect appendix frontmatter mainmatter backmatter makeatletter makeatother sloppy today
        tightlist printbibliography titlepage pause newblock selectfont strut arraybackslash fi
        else xspace - / @""",
    1: """label index vspace hspace documentclass usepackage RequirePackage pagestyle cline color
        thispagestyle bibliographystyle bibliography addbibresource hypersetup geometry rowcolor
        cellcolor graphicspath textcolor colorbox scalebox rotatebox raisebox parbox phantom
        noalign usetheme usetikzlibrary lstset sisetup captionsetup nocite pagenumbering fancyhf
        hypertarget hyperlink foreignlanguage selectlanguage linespread theoremstyle urlstyle""",
    2: """setlength addtolength setcounter addtocounter resizebox rule fontsize newtheorem
        DeclareMathOperator newcolumntype let""",
    3: "definecolor newenvironment renewenvironment addcontentsline",
}
SILENT = {name: count for count, names in _SILENT.items() for name in names.split()}
"""How many arguments each swallows. Any further one, as of \\textcolor, is text."""

_SIGNS = {"LaTeX": "LaTeX", "TeX": "TeX", "euro": "€", "pounds": "£", "and": ", ", "!": ""}
_SIGNS |= {"\\": "\n", "newline": "\n", "linebreak": "\n", ",": "\u202f", "textmu": "µ"}
_SIGNS |= dict.fromkeys((" ", "\n", ";", ":", "quad", "qquad"), " ")
_SIGNS |= {sign: sign for sign in "%$&#_{}"}
_SIGNS |= {"textonehalf": "½", "textonequarter": "¼", "textthreequarters": "¾"}
_UNITS = dict(
    each.split("=")
    for each in """nano=n micro=µ milli=m centi=c kilo=k mega=M giga=G gram=g kilogram=kg metre=m
    meter=m second=s litre=L liter=L mole=mol kelvin=K hertz=Hz watt=W volt=V ampere=A joule=J
    newton=N pascal=Pa ohm=Ω percent=% celsius=°C degreeCelsius=°C degree=° per=/ squared=^2
    cubed=^3 hour=h minute=min byte=B""".split()  # noqa: SIM905
)
_LIGATURES = {"---": "—", "--": "–", "``": "“", "''": "”", "~": " "}


@cache
def _symbols() -> Any:
    from pylatexenc.latex2text import get_default_latex_context_db

    return get_default_latex_context_db()


def sign(name: str) -> str | None:
    """Return what a command without arguments prints, if that is known."""
    if name in _SIGNS:
        return _SIGNS[name]
    shown = getattr(_symbols().get_macro_spec(name), "simplify_repl", None)
    return shown if isinstance(shown, str) and shown and "%" not in shown else None


def accented(accent: str, letters: str) -> str:
    first = letters[:1].replace("ı", "i")
    return unicodedata.normalize("NFC", first + ACCENTS[accent] + letters[1:]) if first else accent


def unit(written: str) -> str:
    """Write siunitx's \\micro\\gram as µg."""
    return regex.sub(r"\\([a-zA-Z]+|%) *", lambda found: _UNITS.get(found[1], found[1]), written)


def typeset(text: str) -> str:
    return regex.sub("---?|``|''|~", lambda found: _LIGATURES[found[0]], text)
