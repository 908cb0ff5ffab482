"""What clients may send, and its limits."""

from typing import Annotated, Literal

from pydantic import Base64Bytes, BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from gfmrag.filters import Filter
from gfmrag.records import Kind
from gfmrag.settings import DEFAULT_FACTS, MAX_QUESTION_CHARACTERS

MAX_K = 100
MAX_BATCH = 1_000
MAX_FILES = 200
MAX_BODY_BYTES = 16 * 2**20
MAX_UPLOAD_BYTES = 200 * 2**20


def _as_values(where: object) -> object:
    """`Filter` makes text of numbers, and explains operators better than a list of types would."""
    return Filter(metadata=where).metadata if isinstance(where, dict) else where


Name = Annotated[str, StringConstraints(min_length=1, max_length=2_000, pattern=r"^[^\x00]*$")]
Names = Annotated[list[Name], Field(max_length=50)]
Files = Annotated[list[Name], Field(max_length=MAX_FILES)]
GroupId = Annotated[str, StringConstraints(max_length=100, pattern=r"^[A-Za-z0-9_-]*$")]
Kinds = Annotated[list[Kind], Field(max_length=50)]
Where = Annotated[
    dict[Name, Name | Names | dict[Name, Name | Names]],
    Field(max_length=50),
    BeforeValidator(_as_values),
]
Question = Annotated[str, StringConstraints(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]
Quotation = Annotated[str, StringConstraints(max_length=20_000)]
Confidence = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=MAX_K)]


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question: Question = Field(examples=["Who founded the firm that built Orin Pier?"])
    source: Names | None = Field(None, description="Only these files, folders or patterns.")
    kind: Kinds | None = None
    where: Where = Field(
        {}, description='Metadata, and the values that will do, or as {">=": 2020}.'
    )
    files: Files | None = Field(
        None, description='Only these sources, named as hits name them. A folder ends in "/".'
    )
    group: GroupId | None = Field(None, description="Only this group of the table of contents.")

    @property
    def filter(self) -> Filter:
        return Filter(
            source=self.source,
            kind=self.kind,
            metadata=self.where,
            files=self.files,
            group=self.group,
        )


class FactSearch(Asking):
    k: Count = DEFAULT_FACTS


class Turn(BaseModel):
    role: Name
    content: str


class Search(Asking):
    k: Count = 5
    scorer: Literal["compact", "flat"] | None = Field(None, description="By default the server's.")
    history: list[Turn] = Field([], max_length=200, description="The earlier turns, oldest first.")
    image: Base64Bytes | None = Field(None, description="A picture file, in Base64.")
    rerank: bool = Field(False, description="Have the reader's model order the best hits again.")


class Ask(Search):
    rerank: bool = Field(True, description=Search.model_fields["rerank"].description)
    min_confidence: Confidence | None = Field(None, description="Below this, it declines.")
    instructions: Name | None = Field(None, description="For the model, after the server's own.")


class Marking(BaseModel):
    model_config = ConfigDict(extra="forbid")

    document: Name = Field(description="Its id or its reference.")
    quote: Quotation = Field("", description="A step's.")
    words: Quotation = Field("", description="The part of it that answers.")
    context: Quotation = Field("", description="The answer's, which ends with a cell's column.")
