"""Hydra's keys as typed records. A key is honoured, or ignored aloud, or refused by name."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, ClassVar, TypeVar, get_args

from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from gfmrag.errors import InputError, UsageError
from gfmrag.models.embedder import EmbedderSettings
from gfmrag.readers.files import read_text
from gfmrag.settings import RANKERS

S = TypeVar("S", bound="Section")

CONFIGS = Path(__file__).parents[1] / "config"

Count = Annotated[int, Field(ge=1, strict=True)]
Natural = Annotated[int, Field(ge=0, strict=True)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


Fixed = Mapping[str, tuple[Any, str]]


class Section(BaseModel):
    """A part of a configuration.

    Attributes:
        IGNORED: keys that only place caches, name classes or tune logging, and have no effect.
        FIXED: keys for which the engine has no setting: the one value that is accepted, and what
            to do in place of changing it.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, protected_namespaces=()
    )

    IGNORED: ClassVar[tuple[str, ...]] = ()
    FIXED: ClassVar[Fixed] = {}

    @classmethod
    def sections(cls, prefix: str = "") -> Iterator[tuple[str, type["Section"]]]:
        """Yield this section and those below it, each with the prefix of its dotted keys."""
        yield prefix, cls
        for name, field in cls.model_fields.items():
            given = field.annotation
            for kind in get_args(given) if isinstance(given, UnionType) else [given]:
                if isinstance(kind, type) and issubclass(kind, Section):
                    yield from kind.sections(f"{prefix}{name}.")

    @model_validator(mode="before")
    @classmethod
    def _sort_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key, (value, instead) in cls.FIXED.items():
            if given.get(key, value) != value:
                raise ValueError(f"{key} cannot be changed from {value}. {instead}")
        aliases = {field.alias for field in cls.model_fields.values()}
        dropped = {"_target_", *cls.IGNORED, *cls.FIXED} - aliases
        target = str(given.get("_target_", "gfmrag."))
        if "_target_" in dropped and not target.startswith("gfmrag."):
            raise ValueError(
                f"{target} is not provided, and is never imported. Leave _target_ out."
            )
        return {key: value for key, value in given.items() if key not in dropped}


def parse(keys: type[S], config: DictConfig | Mapping[str, Any]) -> S:
    if isinstance(config, DictConfig):
        values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    else:
        values = dict(config)
    try:
        return keys.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise UsageError(f"There is no key {key}. --help lists the keys.") from error
        if first["type"] == "value_error":
            raise UsageError(f"In {key or 'the keys'}, {first['ctx']['error']}") from error
        given = "missing" if first["type"] == "missing" else repr(first["input"])
        raise UsageError(f"{key} is {given}. {first['msg']}.") from error


def read_section(keys: type[S], path: Path) -> S:
    """Read one YAML file, taking all its text literally."""
    text = read_text(path)
    try:
        values: Any = OmegaConf.to_container(OmegaConf.create(text))
        return parse(keys, values)
    except Exception as error:  # the YAML parser has errors of its own
        raise InputError(f"{path} cannot be used: {' '.join(str(error).split())}") from error


def named(target: str, table: Mapping[str, Any]) -> Any:
    """Look a `_target_` up by its last part. What a file names is never imported."""
    if (name := target.rpartition(".")[2]) not in table:
        raise UsageError(f"The _target_ {target} is not provided. Choose {', '.join(table)}.")
    return table[name]


class DatasetKeys(Section):
    IGNORED = ("force_rebuild",)  # whatever is cached is keyed by its content

    root: Path
    data_name: str
    split_name: str | None = None
    """What reports call the questions of test.json, if not what their preparation noted."""


class _ModelArguments(Section):
    torch_dtype: str | None = None


class TextModel(Section):
    """With no name: the checkpoint's text model, or failing that the default encoder."""

    IGNORED = ("local_files_only",)

    text_emb_model_name: str | None = None
    normalize: bool = False
    batch_size: Count = 32
    query_instruct: str | None = None
    passage_instruct: str | None = None
    model_kwargs: _ModelArguments | None = None
    trust_remote_code: bool = False

    @model_validator(mode="after")
    def _needs_name(self) -> "TextModel":
        changed = self.normalize or self.query_instruct or self.passage_instruct
        if (changed or self.model_kwargs) and not self.text_emb_model_name:
            raise ValueError("its settings need text_emb_model_name. Name the model too.")
        return self

    def settings(self) -> EmbedderSettings | None:
        if not self.text_emb_model_name:
            return None
        return EmbedderSettings(
            self.text_emb_model_name,
            self.normalize,
            self.query_instruct,
            self.passage_instruct,
            self.batch_size,
            self.model_kwargs.torch_dtype if self.model_kwargs else None,
            self.trust_remote_code,
        )


class DocRanker(Section):
    target: str = Field(default="IDFWeightedTopKRanker", alias="_target_")
    top_k: Count | None = None

    @property
    def is_default(self) -> bool:
        return self.name == "idf_topk" and self.top_k in (None, RANKERS[self.name])

    @property
    def name(self) -> str:
        table = {
            "IDFWeightedTopKRanker": "idf_topk",
            "TopKRanker": "topk",
            "IDFWeightedRanker": "idf",
            "SimpleRanker": "simple",
        }
        return str(named(self.target, table))
