import pytest

from gfmrag import Filter
from gfmrag.retrieve.comparing import holds


@pytest.mark.parametrize(
    ("text", "sign", "value", "passes"),
    [
        ("9", "<", "10", True),
        ("999", ">=", "1000", False),
        ("10000", ">", "2024", True),
        ("-2.5", "<=", "-2.5", True),
        ("$1,200.50", ">", "1200", True),
        ("15%", "<", "20", True),
        ("soon", "<", "20", False),
        ("2024-05-31", "<=", "2024-05", True),
        ("2024-05-31", ">", "2024-05", False),
        ("5 march 2024", ">=", "2024", True),
        ("01/02/2024", ">=", "2020-01", False),
        ("2024-05-31t09:30:00z", "=", "2024-05-31", True),
        ("2024-05-31", "=", "2024-05", True),
        ("2024", "=", "2024-05", False),
        ("minutes of 2024-05-31", "=", "2024-05-31", False),
        ("$1,200.00", "=", "1200", True),
        ("1.10", "=", "1.1", False),
        ("007", "=", "7", False),
    ],
)
def test_numbers_and_dates_are_compared_by_value(text, sign, value, passes):
    assert holds("key", text, sign, [value]) == passes


def test_a_missing_key_is_unequal_and_a_list_is_judged_by_any_item(index, write):
    index.add(write("a.jsonl", '{"text": "A pier."}\n{"text": "Two piers.", "n": [1, 3]}'))
    filters = (Filter(metadata={"n": {sign: 3}}) for sign in (">=", "<", "=", "!="))
    found = [[hit.id for hit in index.search("pier", where=each).hits] for each in filters]
    assert found == [["a.jsonl#2"]] * 3 + [["a.jsonl#1"]]
