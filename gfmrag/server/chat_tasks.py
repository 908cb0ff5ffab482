"""The prompts that Open WebUI writes itself, by its default templates. They are no questions."""

import json

import regex

_OPENING = "### Task:"
_WANTED = regex.compile(r'"(title|tags|follow_ups|queries|text)"\s*:')
_FIRST_QUESTION = regex.compile(r"(?m)^USER: *(\S.*)")
_TITLE_WORDS, _TITLE_CHARACTERS = 8, 80


def background_reply(message: str) -> str | None:
    """Return the JSON that a prompt for a title, tags or the like wants, or None for any other."""
    task, found, history = message.partition("<chat_history>")
    if not (found and task.startswith(_OPENING)) or "<context>" in task:
        return None
    asked = _FIRST_QUESTION.search(history)
    title = " ".join(asked[1][:_TITLE_CHARACTERS].split()[:_TITLE_WORDS]) if asked else "New chat"
    replies = {"title": title, "tags": [], "follow_ups": [], "queries": [], "text": ""}
    wanted = _WANTED.search(task)
    return json.dumps({wanted[1]: replies[wanted[1]]} if wanted else {}, ensure_ascii=False)


def without_attachments(message: str, notes: list[str]) -> str:
    """Return the user's own words, which follow the passages that Open WebUI has retrieved."""
    _, found, own = message.rpartition("</context>")
    if not (found and message.startswith(_OPENING)):
        return message
    notes.append("What was attached to the chat was not read. Add it to the index to ask about it.")
    return own.rpartition("<user_query>")[2].partition("</user_query>")[0].strip()
