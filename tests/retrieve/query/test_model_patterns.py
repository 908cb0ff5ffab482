"""The replies have the faults of those that SmolLM2-1.7B gave."""

import json

from gfmrag.models.calls import Caller
from gfmrag.retrieve.query.model_patterns import names_task, parse_with_model, pattern_task
from gfmrag.store.caches import ReplyStore

COPIED = ["Kell Bridge", "lighthouse", "UNKNOWN lighthouse 1"]


def reply(*conditions):
    target = ["UNKNOWN lighthouse 1", "has a red tower", "UNKNOWN place 1"]
    return json.dumps({"condition_triples": conditions, "target_triples": [target]})


def test_a_copied_pattern_is_left_to_the_rules_after_one_call(model, server, tmp_path):
    server.reply = lambda _: reply(COPIED)
    caller = Caller(model, ReplyStore(tmp_path))
    for _ in range(2):
        pattern, (note,) = parse_with_model("Which lighthouse has a red tower?", caller)
        assert (pattern, "rules parsed" in note, len(server.requests)) == ((), True, 1)


def test_a_pattern_may_use_other_words_but_not_the_examples_name_or_a_new_year():
    own = ("UNKNOWN lighthouse 1", "colour", "crimson")
    given = reply(COPIED, ["UNKNOWN lighthouse 1", "lit in", "1986"], own)
    assert pattern_task("Which lighthouse has a red tower?").read(given) == (own,)
    assert pattern_task("Which lighthouse is by Kell Bridge?").read(given) == (tuple(COPIED), own)


def test_names_are_the_questions_and_come_once():
    given = json.dumps({"names": ["Big Brown", "1900", "Big Brown", "Ana Roe", ""]})
    assert names_task("When did Big Brown win?").read(given) == ("Big Brown",)
