"""A conversation in OpenAI's format, and the question that it puts."""

import base64
from collections.abc import Sequence
from typing import Any, Literal

import regex
from pydantic import BaseModel, Field, model_validator

from gfmrag.errors import UsageError
from gfmrag.server.chat_replies import as_said
from gfmrag.server.chat_tasks import without_attachments
from gfmrag.server.requests import Ask, Confidence, Count, Kinds, Names, Turn, Where
from gfmrag.settings import MAX_QUESTION_CHARACTERS

_MOST_TURNS, _MOST_CHARACTERS = 20, 2_000
"""Of the history; and of each of its turns, and of the instructions."""
_DATA_URL = regex.compile(r"(?i)data:[^,]{0,200};base64,")
_PICTURE_ALONE = "What does this picture show?"


class ImageUrl(BaseModel):
    url: str


class ContentPart(BaseModel):
    type: str
    text: str = ""
    image_url: ImageUrl | str = ""


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ContentPart] | None = None

    @property
    def parts(self) -> list[ContentPart]:
        if isinstance(self.content, list):
            return self.content
        return [ContentPart.model_construct(type="text", text=self.content or "")]

    @property
    def text(self) -> str:
        """A client that cuts text by UTF-16 units can leave half of a character."""
        text = "\n".join(part.text for part in self.parts if part.type == "text")
        return text.encode(errors="replace").decode().replace("\0", " ").strip()


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    """Other parameters, such as `model`, `temperature` and `tools`, are taken and do nothing."""

    messages: list[ChatMessage] = Field(
        examples=[[{"role": "user", "content": "Who built Orin Pier?"}]]
    )
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    k: Count = 5
    source: Names | None = None
    kind: Kinds | None = None
    where: Where = {}
    min_confidence: Confidence | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_filters(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("filter") or given.get("filters")):
            raise ValueError("A filter is given as source, kind or where")
        return given

    def split(self) -> tuple[list[ChatMessage], ChatMessage]:
        """Return what comes before the user's last message, and that message."""
        for at in reversed(range(len(self.messages))):
            if self.messages[at].role == "user":
                return self.messages[:at], self.messages[at]
        raise UsageError('There is no question. Send a message whose role is "user".')


def question_in(chat: Chat, has_model: bool) -> tuple[Ask, list[str]]:
    """Return what to ask, and a note on each thing that had to be left out of it."""
    (earlier, last), notes = chat.split(), list[str]()
    picture = _picture(last.parts, notes)
    question = without_attachments(last.text, notes) or _PICTURE_ALONE * (picture is not None)
    if not question:
        raise UsageError("The question is empty. Give a question or a few keywords.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        half = MAX_QUESTION_CHARACTERS // 2 - 1
        question = f"{question[:half]}\n{question[-half:]}"
        notes.append("The message is too long, so only its start and its end were read.")
    system = (each.text for each in chat.messages if each.role in ("system", "developer"))
    instructions = "\n".join(system).strip() if has_model else ""
    if len(instructions) > _MOST_CHARACTERS:
        notes.append(f"The system prompt was cut to {_MOST_CHARACTERS:,} characters.")
    own = {name: getattr(chat, name) for name in ("k", "source", "kind", "where", "min_confidence")}
    asked = Ask(
        question=question,
        history=_history(earlier),
        instructions=instructions[:_MOST_CHARACTERS] or None,
        **own,
    )
    return asked.model_copy(update={"image": picture}), notes


def _history(messages: Sequence[ChatMessage]) -> list[Turn]:
    spoken = [each for each in messages if each.role in ("user", "assistant")][-_MOST_TURNS:]
    texts = (
        without_attachments(each.text, []) if each.role == "user" else as_said(each.text)
        for each in spoken
    )
    return [
        Turn(role=message.role, content=text[:_MOST_CHARACTERS])
        for message, text in zip(spoken, texts, strict=True)
        if text
    ]


def _picture(parts: Sequence[ContentPart], notes: list[str]) -> bytes | None:
    if other := next((part.type for part in parts if part.type not in ("text", "image_url")), None):
        raise UsageError(f"A part of type {other[:50]!a} cannot be read. Send text or image_url.")
    if not (given := [part.image_url for part in parts if part.type == "image_url"]):
        return None
    if len(given) > 1:
        notes.append("Only the first picture was used.")
    url = given[0] if isinstance(given[0], str) else given[0].url
    if not (start := _DATA_URL.match(url)):
        raise UsageError("No picture is fetched. Send it as a URL like data:image/png;base64,...")
    try:
        return base64.b64decode(url[start.end() :])
    except ValueError as error:
        raise UsageError("The picture's URL is not valid Base64. Encode it again.") from error
