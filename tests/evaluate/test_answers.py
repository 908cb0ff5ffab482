import pytest

from gfmrag.answer.choices import read_letter
from gfmrag.evaluate.answers import answer_scores, list_scores


@pytest.mark.parametrize(
    ("predicted", "gold", "em", "f1"),
    [
        ("The  Salt-Road!", "saltroad", 1, 1),
        ("red red door", "a red gate", 0, 0.4),
        ("no", "no idea", 0, 0),
        ("", "red", 0, 0),
    ],
)
def test_em_and_f1(predicted, gold, em, f1):
    scores = answer_scores(predicted, [gold, predicted])
    assert (scores["em"], scores["f1"]) == (em, pytest.approx(f1))


@pytest.mark.parametrize(
    ("predicted", "gold", "em", "f1"),
    [
        (["2001", "The Hill"], ["hill", "2,001"], 1, 1),
        (["Three", "1.50"], ["3", "1.5"], 1, 1),
        (["a", "red"], ["red"], 0, 0.5),
        (["7 furlongs"], ["6 furlongs"], 0, 0),
        (["6 furlongs"], ["furlongs"], 0, 0.67),
        (["red door", "red"], ["red", "door"], 0, 0.83),  # pairing the first greedily would lose
    ],
)
def test_list_metrics(predicted, gold, em, f1):
    assert list_scores(predicted, gold) == {"list_em": em, "list_f1": f1}


@pytest.mark.parametrize(
    ("reply", "index"),
    [
        ("B", 1),
        ("c.", 2),
        ("(B) a magnet", 1),
        ("A magnet pulls, so C.", 2),
        ("A is right", 0),
        ("Answer: A magnet. (B)", 1),
        ("The answer is a magnet, B", 1),
        ("Not A.\nFinal Decision: **C**", 2),
        ("I think it is a solid", -1),
        ("At 5 °C it melts", -1),
        ("E", -1),
    ],
)
def test_a_letter_is_read_and_an_article_is_not(reply, index):
    assert read_letter(reply, 3) == index


@pytest.mark.long
def test_rouge_and_bertscore_take_the_best_reference(tmp_path):
    pytest.importorskip("bert_score")
    pytest.importorskip("rouge_score")
    from transformers import BertConfig, BertModel, BertTokenizer

    from gfmrag.evaluate.similarity import SimilarityScorer

    words = "[PAD] [UNK] [CLS] [SEP] [MASK] the door is red blue gate".split()  # noqa: SIM905
    BertTokenizer({word: n for n, word in enumerate(words)}, model_max_length=64).save_pretrained(
        "tiny"
    )
    BertModel(
        BertConfig(vocab_size=11, hidden_size=24, num_hidden_layers=1, intermediate_size=8)
    ).save_pretrained("tiny")
    answers = [
        ("the door is red", ["blue gate", "the door is red"]),
        ("door red", ["the door is red"]),
        ("", ["red"]),
    ]
    same, part, empty = SimilarityScorer("tiny", 1, "cpu", 2).scores(answers)
    assert list(same.values()) == pytest.approx([1] * 6, abs=1e-5)
    assert (part["rougeL_precision"], part["rougeL_recall"]) == (1, 0.5)
    assert 0 < part["bertscore_f1"] < 0.99
    assert set(empty.values()) == {0}
