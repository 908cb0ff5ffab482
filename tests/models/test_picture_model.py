import json

import numpy as np
import pytest
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from gfmrag import Index, ModelUnavailableError
from gfmrag.models.pictures import labels as labelling
from gfmrag.models.pictures.model import PictureModel, picture_model
from gfmrag.settings import DEFAULT_PICTURES

WORDS = ["<unk>", "<pad>", "a", "red", "kite", "photo", "of", "</s>"]


def noise(seed, size=(50, 38)):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(*size, 3), dtype="u1"))


@pytest.fixture(params=["Siglip", "CLIP"])
def tiny(request, tmp_path):
    """A model with random weights in the folder tiny, with its network and its processor."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    kind, folder = request.param, tmp_path / "tiny"
    size = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    size["num_hidden_layers"] = 2
    text = {"vocab_size": 8, "max_position_embeddings": 6, "eos_token_id": 7, "bos_token_id": 0}
    config = getattr(transformers, f"{kind}Config")(
        text_config=size | text, vision_config=size | {"image_size": 24, "patch_size": 8}
    )
    torch.manual_seed(0)
    network = getattr(transformers, f"{kind}Model")(config).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter += 0.2 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    square = {"height": 24, "width": 24}
    sizes = (
        {"size": {"shortest_edge": 24}, "crop_size": square} if kind == "CLIP" else {"size": square}
    )
    processor = getattr(transformers, f"{kind}ImageProcessorPil")(**sizes)
    processor.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 7)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))
    return str(folder), network, processor


def test_both_towers_give_the_vectors_of_transformers(tiny):
    import torch

    folder, network, processor = tiny
    model, picture = PictureModel(folder, quantized=False), noise(0, (48, 72))

    def unit(output):
        return torch.nn.functional.normalize(output.pooler_output)[0].numpy()

    seen = network.get_image_features(**processor(images=picture, return_tensors="pt"))
    np.testing.assert_allclose(model.see(picture), unit(seen), atol=0.02)
    square = noise(1, (24, 24))
    seen = network.get_image_features(**processor(images=square, return_tensors="pt"))
    np.testing.assert_allclose(model.see(square), unit(seen), atol=1e-4)
    for text, ids in ("A red kite", [2, 3, 4, 7, 1, 1]), ("a " * 9, [2, 2, 2, 2, 2, 7]):
        said = network.get_text_features(input_ids=torch.tensor([ids]))
        np.testing.assert_allclose(model.read([text])[0], unit(said), atol=1e-4)


def test_an_index_keeps_to_the_model_that_was_named(tiny, index, write, pictures_extra):
    write("in/a.md", "A kite.")
    noise(0).save("in/one.png")
    index.add("in", pictures=tiny[0])
    noise(1).save("in/two.png")
    index.add("in")
    assert index.info().spaces["pictures"] == tiny[0]
    assert index.search(image="in/two.png").hits[0].source == "in/two.png"
    assert index.search("a photo of a red kite").notes == ()


def test_a_model_of_another_kind_is_refused_before_any_work(write, pictures_extra, encoder):
    write("bert/config.json", {"model_type": "bert"})
    with Index("index", encoder=encoder) as index, pytest.raises(ModelUnavailableError) as raised:
        index.add(write("a.md", "A kite."), pictures="bert")
    assert "it is a bert model. Name a SigLIP or CLIP" in str(raised.value)
    assert encoder.seen == []


def test_the_shipped_vectors_are_those_of_the_labels(monkeypatch):
    every, shipped = labelling.labels(), np.load(labelling.SHIPPED_VECTORS)
    assert len(shipped) == len(every) == len({label.name for label in every})
    monkeypatch.setattr(labelling, "labels", lambda: every[::165])
    fresh = labelling.embed_labels(picture_model(DEFAULT_PICTURES), lambda *_: None)
    assert (fresh * shipped[::165]).sum(1).min() > 0.99
