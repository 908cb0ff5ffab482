import runpy

import pytest


def test_each_customer_is_answered_from_its_own_present_tickets(root, capsys):
    for module in ("fastapi", "mcp"):
        pytest.importorskip(module)
    runpy.run_path(str(root / "examples/help_desk.py"), run_name="__main__")
    said = capsys.readouterr().out
    acme, globex = said.removeprefix("== acme\n").split("== globex\n")
    for told, ticket, own, other in (
        (acme, 1, "Ada Brook", "Piet"),
        (globex, 3, "Piet Sund", "Ada"),
    ):
        assert own in told.partition("\n")[0]
        assert told.endswith(f"\nTicket {ticket}: The harbour crane will be repaired by {own}.\n")
        assert other not in told
    assert "Ilse" not in said
    assert "4471" not in said
