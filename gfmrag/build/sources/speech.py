"""Put what is said in a clip into the text of its parts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from pathlib import Path

from gfmrag.errors import ModelUnavailableError
from gfmrag.models.calls import ReplyCache
from gfmrag.models.owners import content_key, made_for
from gfmrag.models.pretrained import has_media_extra
from gfmrag.models.speech import Transcriber
from gfmrag.readers.media.decoding import decode, remedy
from gfmrag.readers.source import Source
from gfmrag.records import Document
from gfmrag.settings import DEFAULT_SPEECH, NO_MODEL


class Listener:
    """`named` is the user's choice of model. Without one, a clip keeps the model that it had."""

    def __init__(self, named: str | None, transcripts: ReplyCache) -> None:
        self._named = named
        self._transcripts = transcripts
        self._transcriber: Callable[[str], Transcriber] = cache(Transcriber)

    def model(self, earlier: str) -> str:
        """Return the model for a clip that was last heard by `earlier`, or "" if there is none."""
        return self._named or earlier or DEFAULT_SPEECH * has_media_extra()

    def hear(self, source: Source, parts: list[Document], earlier: str) -> list[Document]:
        """Transcribe the parts, and note in `source` which model did."""
        if (name := self.model(earlier)) == NO_MODEL:
            source.heard = name
            return parts
        try:
            heard = self._transcribed(source, parts, name)
        except ModelUnavailableError as error:
            if self._named:
                raise
            source.warnings.append(f"Its speech was not transcribed. {error}")
            return parts
        source.heard = name
        return heard

    def _transcribed(self, source: Source, parts: list[Document], name: str) -> list[Document]:
        recording, heard = cache(decode), []
        for done, part in enumerate(parts):
            if (clip := part.clip) and clip.digest and not clip.subtitled:
                if not name:
                    raise ModelUnavailableError(remedy())
                key = blake2b(f"speech {name} {clip.digest}".encode()).digest()
                owners = made_for(content_key(clip.digest))
                if (said := self._transcripts.get(key, owners)) is None:
                    source.tick(done, len(parts))
                    samples = recording(Path(clip.path)).part(clip)
                    said = self._transcriber(name).transcribe(samples)
                    self._transcripts.put(key, said, owners)
                if said:
                    caption = "" if part.text == part.title else part.text
                    text = "\n\n".join(filter(None, [caption, said]))
                    part = replace(part, text=text, clip=replace(clip, caption_end=len(caption)))
                    part = part.with_metadata({"transcriber": name})
            heard.append(part)
        return heard
