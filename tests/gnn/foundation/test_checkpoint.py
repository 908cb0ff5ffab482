import json
import os
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from gfmrag import InputError, ModelUnavailableError
from gfmrag.gnn.foundation.checkpoint import load_checkpoint, save_checkpoint
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.models.embedder import EmbedderSettings

EMBEDDER = EmbedderSettings("some/model", normalize=True, query_instruct="Ask: ", dtype="bfloat16")


@pytest.fixture
def saved():
    network = FoundationNetwork(Shape(5, 4, 2))
    save_checkpoint(network, EMBEDDER, Path("run/pretrained"))
    return network


def change_config(change):
    path = Path("run/pretrained/config.json")
    config = json.loads(path.read_text())
    change(config)
    path.write_text(json.dumps(config))


@pytest.mark.parametrize("name", ["run", "run/pretrained", "run/pretrained/model.pth"])
def test_what_is_saved_loads(saved, name):
    loaded = load_checkpoint(name)
    assert (loaded.embedder, loaded.network.shape) == (EMBEDDER, saved.shape)
    torch.testing.assert_close(loaded.network.state_dict(), saved.state_dict())


def test_feat_dim_stands_for_rel_emb_dim(saved):
    change_config(lambda config: config["model_config"].pop("rel_emb_dim"))
    with pytest.raises(InputError, match=r"model_config\.rel_emb_dim: Field required"):
        load_checkpoint("run")
    change_config(lambda config: config["model_config"].update(feat_dim=5))
    torch.testing.assert_close(load_checkpoint("run").network.state_dict(), saved.state_dict())
    change_config(lambda config: config["model_config"].update(feat_dim=6))
    with pytest.raises(InputError, match=r"is \[4, 5\], where \[4, 6\] is needed"):
        load_checkpoint("run")


def test_a_checkpoint_is_written_as_gfm_rag_writes_it(shared):
    golden = shared("nbfnet_golden") / "checkpoint"
    loaded = load_checkpoint(str(golden))
    save_checkpoint(loaded.network, loaded.embedder, ours := Path("ours"))
    configs = [json.loads((folder / "config.json").read_text()) for folder in (golden, ours)]
    assert configs[0] == configs[1]
    torch.testing.assert_close(*(torch.load(folder / "model.pth") for folder in (golden, ours)))


def test_a_hub_id_is_fetched_from_the_hub_cache(saved, monkeypatch, tmp_path):
    snapshot = tmp_path / "hub/models--lab--net/snapshots/abc"
    save_checkpoint(saved, EMBEDDER, snapshot)
    (snapshot.parents[1] / "refs").mkdir()
    (snapshot.parents[1] / "refs/main").write_text("abc")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert load_checkpoint("lab/net").network.shape == saved.shape
    with pytest.raises(ModelUnavailableError, match=r"Cannot download config.json .*'lab/other'"):
        load_checkpoint("lab/other")


def test_a_missing_folder_is_not_taken_for_a_hub_id():
    with pytest.raises(ModelUnavailableError, match="no checkpoint at outputs/a/pretrained"):
        load_checkpoint("outputs/a/pretrained")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (
            {"input_dim": 60_000, "hidden_dims": [60_000] * 2},
            r"is \[4\], where \[60000\] is needed",
        ),
        ({"hidden_dims": [4, 4, 4]}, "lacks entity_model.layers.2"),
        ({"hidden_dims": [4]}, "unexpected entity_model.layers.1"),
        ({"hidden_dims": [4, 8]}, "must all be 4"),
        ({"aggregate_func": "pna"}, "aggregate_func"),
    ],
)
def test_the_wrong_shape_is_named(saved, values, message):
    change_config(lambda config: config["model_config"]["entity_model"].update(values))
    with pytest.raises(InputError, match=message):
        load_checkpoint("run")


def test_a_checkpoint_cannot_have_code_run(saved):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    remote = {
        "trust_remote_code": True,
        "model_kwargs": {"trust_remote_code": True, "torch_dtype": "bfloat16"},
    }
    change_config(lambda config: config["text_emb_model_config"].update(remote))
    assert load_checkpoint("run").embedder == EMBEDDER
    torch.save({"model": Trap()}, "run/pretrained/model.pth")
    with pytest.raises(InputError, match="objects other than weights"):
        load_checkpoint("run")
    assert not Path("sprung").exists()


@pytest.mark.parametrize("contents", [[1], {"model": {"a": 1}}, {"model": {}}, b"", b"PK\3\4cut"])
def test_other_files_are_refused(contents):
    if isinstance(contents, bytes):
        Path("other.pth").write_bytes(contents)
    else:
        torch.save(contents, "other.pth")
    with pytest.raises(InputError, match=r"other\.pth"):
        load_checkpoint("other.pth")
