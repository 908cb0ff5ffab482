import pytest

from gfmrag.retrieve.query.time import read_time


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        ("Status: Accepted. Replaces D-007.", "0007-cdn.md"),
        ("This decision supersedes [the CDN](0007-cdn.md).", "0007-cdn.md"),
        ("**Supersedes:** [[0007-cdn]]", "0007-cdn.md"),
        ("---\nsupersedes: 0007\n---\nA new host.", "0007-cdn.md"),
        ("Superseded by [the CDN](0007-cdn.md).", "0008-new.md"),
        ("Status: superseded", "0008-new.md"),
        ("- Replaces the parser, see [CDN](0007-cdn.md).", None),
        ("Replaces grep. To install it, see [[0007-cdn]].", None),
        ("Supersedes: none\n\nRelated: [CDN](0007-cdn.md)", None),
        ("This replaces 7 cron jobs.", None),
        ("The pump failed. Replaced by [[0007-cdn]] the same day.", None),
        ("Superseded by: N/A", None),
        ("---\nsuperseded_by: null\n---\nA new host.", None),
        ("- Old VPN. Superseded by [CDN](0007-cdn.md)", None),
        ("- `/v1/orders`, status: deprecated", None),
        ("This partially supersedes [CDN](0007-cdn.md).", None),
        ("Status: Rejected\n\nSupersedes: [CDN](0007-cdn.md)", None),
    ],
)
def test_a_file_is_replaced_only_where_that_is_plainly_said(index, store, write, text, replaced):
    write("0007-cdn.md", "Static files come from Plover.")
    index.add("0007-cdn.md", write("0008-new.md", text))
    with store.read() as view:
        tree = view.graph.tree
        is_replaced = tree.replaced[tree.places["file"]]
        found = {name[-11:] for name, old in zip(view.sources(), is_replaced, strict=True) if old}
    assert found == {replaced} - {None}


@pytest.mark.parametrize(
    ("question", "is_of_the_past"),
    [
        ("What did we use before?", True),
        ("What was first agreed?", True),
        ("Where did we host in 2021?", True),
        ("Do migrations run before a deploy?", False),
        ("What do the first customers get?", False),
        ("What listens on port 2049?", False),
    ],
)
def test_only_a_question_about_the_past_asks_for_a_replaced_file(question, is_of_the_past):
    time = read_time(question)
    assert bool(time.earlier or time.period) == is_of_the_past
