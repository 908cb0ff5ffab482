import pytest

from gfmrag.models.hub import model_file
from gfmrag.models.span_model import Passage, SpanModel, span_model
from gfmrag.settings import SPAN_MODEL

TEXT = "It was founded by Ilse Varn in 1895, and made rope for sixty years."


def test_the_best_span_is_that_of_transformers_by_trying_all():
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer

    question, before = "When was the firm founded?", "Sable Ropeworks: "
    folder = model_file(SPAN_MODEL, "model.safetensors").parent
    tokens = Tokenizer.from_file(str(model_file(SPAN_MODEL, "tokenizer.json"))).encode(
        question, before + TEXT
    )
    model_file(SPAN_MODEL, "config.json")
    with torch.no_grad():
        network = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
        starts, ends = (each[0].tolist() for each in network(torch.tensor([tokens.ids]))[:2])
    own = [
        n
        for n, part in enumerate(tokens.sequence_ids)
        if part and tokens.offsets[n][1] > len(before)
    ]
    odds, first, last = max((starts[a] + ends[b], a, b) for a in own for b in own if a <= b)
    (span,) = SpanModel(quantized=False).mark([Passage(question, before, TEXT)])
    assert span.odds == pytest.approx(odds - starts[0] - ends[0], abs=1e-2)
    marked = (before + TEXT)[tokens.offsets[first][0] : tokens.offsets[last][1]]
    assert TEXT[span.start : span.end] == marked == "1895"


def test_a_near_miss_has_low_odds_and_context_is_not_marked():
    asked = "Who founded the firm?", "Who sold the firm?", "Which firm made rope?"
    found, near, named = span_model().mark([Passage(q, "Sable Ropeworks: ", TEXT) for q in asked])
    assert (TEXT[found.start : found.end], found.odds > 0 > near.odds) == ("Ilse Varn", True)
    assert named.odds_before > named.odds
    assert span_model().mark([Passage("Who?", "", "")])[0][:2] == (0, 0)
