"""Read and write GFM-RAG's checkpoints. Only tensors and plain values are ever loaded."""

import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import AliasChoices, BaseModel, Field, ValidationError
from torch import Tensor

from gfmrag.atomic import replacing
from gfmrag.errors import InputError, ModelUnavailableError
from gfmrag.gnn.foundation.network import FoundationNetwork, Shape
from gfmrag.models.embedder import EmbedderSettings
from gfmrag.models.hub import model_file

CONFIG, WEIGHTS, PRETRAINED = "config.json", "model.pth", "pretrained"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


class _EntityModel(BaseModel):
    input_dim: int = Field(gt=0, le=2**16)
    hidden_dims: list[int] = Field(min_length=1, max_length=64)
    message_func: Literal["distmult"] = "distmult"
    aggregate_func: Literal["sum"] = "sum"
    short_cut: Literal[True] = True
    layer_norm: Literal[True] = True


class _Model(BaseModel):
    entity_model: _EntityModel
    # GFM-RAG's later checkpoints call it feat_dim.
    rel_emb_dim: int = Field(
        gt=0, le=2**16, validation_alias=AliasChoices("rel_emb_dim", "feat_dim")
    )


class _Arguments(BaseModel):
    torch_dtype: str | None = None


class _Embedder(BaseModel):
    """Other keys are passed over, so that a checkpoint cannot have a model's own code run."""

    text_emb_model_name: str
    normalize: bool = False
    query_instruct: str | None = None
    passage_instruct: str | None = None
    batch_size: int = Field(32, gt=0)
    model_kwargs: _Arguments | None = None


class _Config(BaseModel):
    text_emb_model_config: _Embedder
    network: _Model = Field(alias="model_config")


@dataclass(frozen=True, slots=True)
class Loaded:
    """A network, with the text model that it was trained on if the checkpoint names it."""

    network: FoundationNetwork
    embedder: EmbedderSettings | None
    digest: str


def load_checkpoint(name: str) -> Loaded:
    """Load a hub id, a folder with config.json and model.pth, or a .pth file from training."""
    path = Path(name).expanduser()
    if (path / PRETRAINED).is_dir():
        path /= PRETRAINED
    if not path.exists() and (name.endswith(".pth") or not _HUB_ID.fullmatch(name)):
        raise ModelUnavailableError(
            f"There is no checkpoint at {name}. Give a folder with {CONFIG} and {WEIGHTS}, a .pth "
            "file from training, or a hub id such as rmanluo/GFM-RAG-8M."
        )
    if path.is_file():
        weights, described = path, path.with_name(CONFIG) if path.name == WEIGHTS else None
    else:
        place = str(path) if path.is_dir() else name
        described, weights = model_file(place, CONFIG), model_file(place, WEIGHTS)
    data = read_bytes(weights)
    saved = unpack(data, name)
    text = read_bytes(described) if described and described.exists() else saved.get("config")
    config = _parse_config(text, name) if text is not None else None

    network = _network(saved["model"], config, name)
    embedder = None
    if config:
        text_model = config.text_emb_model_config
        embedder = EmbedderSettings(
            text_model.text_emb_model_name,
            normalize=text_model.normalize,
            query_instruct=text_model.query_instruct,
            passage_instruct=text_model.passage_instruct,
            batch_size=text_model.batch_size,
            dtype=text_model.model_kwargs.torch_dtype if text_model.model_kwargs else None,
        )
    return Loaded(network.eval(), embedder, blake2b(data, digest_size=12).hexdigest())


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def unpack(data: bytes, name: str) -> dict[str, Any]:
    """Return the contents of a .pth file, whose "model" maps names to tensors."""
    try:
        saved = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can raise nearly anything
        raise InputError(
            f"The checkpoint {name} is damaged, or holds objects other than weights, which are "
            f"never loaded ({type(error).__name__}). Fetch it again, or save only its tensors."
        ) from error
    weights = saved.get("model") if isinstance(saved, dict) else None
    if not (isinstance(weights, dict) and all(isinstance(w, Tensor) for w in weights.values())):
        raise InputError(
            f'{name} is not a GFM-RAG checkpoint: it has no tensors under "model". '
            "Give one that stage 2 wrote."
        )
    return dict(saved)


def _parse_config(text: Any, name: str) -> _Config:
    try:
        return _Config.model_validate_json(
            text.removeprefix(b"\xef\xbb\xbf") if isinstance(text, bytes) else str(text)
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The configuration of the checkpoint {name} cannot be used, at "
            f"{'.'.join(map(str, first['loc'])) or 'its top level'}: {first['msg']}. Give a "
            "GFM-RAG network with DistMult messages, sums, short cuts and layer norm."
        ) from error


def _network(weights: Mapping[str, Tensor], config: _Config | None, name: str) -> FoundationNetwork:
    def refusal(fault: str) -> InputError:
        return InputError(
            f"The checkpoint {name} has the wrong shape: {fault}. Give a GFM-RAG checkpoint "
            f"whose {CONFIG} and {WEIGHTS} were saved together."
        )

    if config:
        model = config.network.entity_model
        size, width, layers = config.network.rel_emb_dim, model.input_dim, len(model.hidden_dims)
        if set(model.hidden_dims) != {width}:
            raise refusal(f"hidden_dims are {model.hidden_dims}, and must all be {width}")
    elif "rel_mlp.weight" in weights and weights["rel_mlp.weight"].ndim == 2:
        width, size = weights["rel_mlp.weight"].shape
        layers = sum(str(key).endswith(".linear.weight") for key in weights)
    else:
        raise refusal("it lacks the matrix rel_mlp.weight")
    with torch.device("meta"):  # nothing is allocated until the shapes are known to agree
        network = FoundationNetwork(Shape(size, width, layers, "question_mlp.weight" in weights))
    expected = network.state_dict()
    for key in {**expected, **weights}:
        if key not in weights or key not in expected:
            raise refusal(f"it {'lacks' if key in expected else 'has an unexpected'} {key}")
        if weights[key].shape != expected[key].shape:
            found, wanted = (list(each[key].shape) for each in (weights, expected))
            raise refusal(f"{key} is {found}, where {wanted} is needed")
        if not weights[key].isfinite().all():
            raise InputError(f"{key} of the checkpoint {name} is not finite. Give an earlier one.")
    network.load_state_dict({key: value.float() for key, value in weights.items()}, assign=True)
    return network


def describe(shape: Shape, embedder: EmbedderSettings) -> str:
    """Return the text of config.json. The class names are those that GFM-RAG's readers expect."""
    outer, inner = ("GNNRetriever", "Query") if shape.reads_questions else ("QueryGNN", "Entity")
    model = _EntityModel(input_dim=shape.width, hidden_dims=[shape.width] * shape.layers)
    config = {
        "text_emb_model_config": {
            "_target_": "gfmrag.text_emb_models.BaseTextEmbModel",
            "text_emb_model_name": embedder.name,
            "normalize": embedder.normalize,
            "batch_size": embedder.batch_size,
            "query_instruct": embedder.query_instruct,
            "passage_instruct": embedder.passage_instruct,
            "model_kwargs": {"torch_dtype": embedder.dtype} if embedder.dtype else None,
        },
        "model_config": {
            "_target_": f"gfmrag.models.{outer}",
            "entity_model": {"_target_": f"gfmrag.ultra.models.{inner}NBFNet", **dict(model)},
            "rel_emb_dim": shape.vector_size,
        },
    }
    return json.dumps(config, indent=1)


def save_checkpoint(network: FoundationNetwork, embedder: EmbedderSettings, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_tensors({"model": weights_of(network)}, folder / WEIGHTS)
    (folder / CONFIG).write_text(describe(network.shape, embedder))


def weights_of(network: FoundationNetwork) -> dict[str, Tensor]:
    return {key: value.cpu().clone() for key, value in network.state_dict().items()}


def save_tensors(contents: Mapping[str, Any], path: Path) -> None:
    buffer = io.BytesIO()
    torch.save(contents, buffer)
    with replacing(path) as partial:
        partial.write_bytes(buffer.getbuffer())
