"""The parameters of the MCP tools. Their descriptions are what a model is told of them."""

from typing import Annotated

from pydantic import Field

from gfmrag.records import Kind
from gfmrag.server import requests
from gfmrag.server.requests import MAX_K, Kinds, Name, Names

_MAX_NEIGHBOURS = 20


class Turn(requests.Turn):
    role: Name = Field(description='"user" or "assistant".')
    content: str = Field(description="What was said.")


Question = Annotated[
    requests.Question,
    Field(description="The whole question in plain words, even if it takes several steps."),
]
Count = Annotated[requests.Count, Field(description=f"How many to give, at most {MAX_K}.")]
Confidence = Annotated[
    requests.Confidence | None,
    Field(description="Decline to answer below this. 0 always gives the best guess."),
]
History = Annotated[
    Annotated[list[Turn], Field(max_length=200)] | None,
    Field(description='The earlier turns, oldest first, for a follow-up such as "Who built it?".'),
]
Sources = Annotated[
    Names | None,
    Field(description='Only these files, folders or patterns, such as ["hr", "reports/*.pdf"].'),
]
OfKind = Annotated[
    Kind | Kinds | None, Field(description="Only documents of this kind, or of these kinds.")
]
Where = Annotated[
    requests.Where | None,
    Field(
        description="Only documents whose `metadata` passes for every key. Give a key a value, a "
        "list of which any will do, or operators from =, !=, >, >=, <, <=. The last four take a "
        'number or a date. For example {"team": ["Sales", "Yard"], "date": {">=": "2024-03"}}.'
    ),
]
Id = Annotated[
    Name,
    Field(description="A document's id, as any tool gives it, or a `reference` that was saved."),
]
Source = Annotated[
    Name,
    Field(description="A `source` as a hit or `files` gives it, or the id of a document in it."),
]
EntityName = Annotated[
    Name, Field(description="A name as a fact or a path has it. Case does not count.")
]
Offset = Annotated[
    int,
    Field(
        ge=0,
        le=2**31,
        description="How many to skip. To go on, repeat the call with the reply's `next_offset`.",
    ),
]
TextOffset = Annotated[
    int, Field(ge=0, le=2**31, description="The character of the text to start at, from 0.")
]
Before = Annotated[
    int, Field(ge=0, le=_MAX_NEIGHBOURS, description="How many documents before it to give.")
]
After = Annotated[
    int, Field(ge=0, le=_MAX_NEIGHBOURS, description="How many documents after it to give.")
]
PictureNumber = Annotated[
    int, Field(ge=0, le=2**31, description="Which of the document's `pictures`, from 0.")
]
