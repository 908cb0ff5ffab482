import pytest

from gfmrag.text.values import typed


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,200", "35", "", "—"], [1200, 35, None, None], ""),
        (
            ["$3.5", "-$2", "($1,000.25)", "$1.2m", "$2 billion"],
            [3.5, -2, -1000.25, 12e5, 2e9],
            "$",
        ),
        (["12%", "−0.5 %", "+3%"], [12, -0.5, 3], "%"),
        (["1.200 €", "3,50 €"], [1200, 3.5], "€"),
        (["1.200", "3.5", ".25", "1e3"], [1.2, 3.5, 0.25, 1000], ""),
        (["553 633", "1'000", "1,00,000"], [553633, 1000, 100000], ""),
        (["3 m", "7.5 m (25 ft)", "12m[2]"], [3, 7.5, 12], "m"),
        (["1st", "2nd", "10", "Retired"], [1, 2, 10, None], ""),
    ],
)
def test_figures_become_numbers(cells, values, unit):
    column = typed(cells)
    assert (column.kind, list(column.values), column.unit) == ("number", values, unit)


@pytest.mark.parametrize(
    ("cells", "values", "is_guess"),
    [
        (["3 March 2020", "Jan 5, 2021"], ["2020-03-03", "2021-01-05"], False),
        (["Monday, 2 March 2020", "May 1999"], ["2020-03-02", "1999-05"], False),
        (["2020-03-01T09:30", "2020/03/02"], ["2020-03-01 09:30", "2020-03-02"], False),
        (["01/02/2024", "25/02/2024"], ["2024-02-01", "2024-02-25"], False),
        (["01/02/2024", "2/25/2024"], ["2024-01-02", "2024-02-25"], False),
        (["01.02.2024"], ["2024-02-01"], False),
        (["01/02/2024"], ["2024-01-02"], True),
    ],
)
def test_dates_sort_as_dates(cells, values, is_guess):
    column = typed(cells)
    assert (column.kind, list(column.values), column.is_guess) == ("date", values, is_guess)


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012"],
        ["12345678901234567890"],
        ["$5", "€5"],
        ["3 kg", "500 g"],
        ["12", "12A"],
        ["3-1", "2-2"],
        ["1.2.3", "10.0.0.1"],
        ["Sold March 2020"],
        ["1 July", "2 July"],
        ["Ada", "Bo", "3"],
        ["1" * 5000],
    ],
)
def test_codes_and_mixed_units_stay_text(cells):
    column = typed(cells)
    assert (column.kind, list(column.values)) == ("text", cells)
