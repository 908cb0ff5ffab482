import pytest

from gfmrag import Hit
from gfmrag.retrieve.query.language import is_asked_in_english

HIT = Hit(
    "", 1, "text", "", "The axin in the kiln is turned over by a catenin.", "", None, None, ()
)


@pytest.mark.parametrize(
    ("question", "is_english"),
    [
        ("What is the fee?", True),
        ("boathouse capacity", True),
        ("axin β-catenin kiln turnover", True),
        ("Who is José Álvarez?", True),
        ("Quand Helena Marsh a-t-elle fondé la boulangerie ?", False),
        ("¿Cuál es el precio de la gasolina?", False),
        ("Was steht in dem Vertrag über die Miete?", False),
        ("Wanneer is de brug gebouwd?", False),
        ("Где Orin Pier?", False),
    ],
)
def test_the_language_of_a_question(question, is_english):
    assert is_asked_in_english(question, [HIT]) == is_english
