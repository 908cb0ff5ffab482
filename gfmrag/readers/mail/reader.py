"""Make documents of each message in a file, and of what is attached to it."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from gfmrag.errors import InputError
from gfmrag.readers.blocks import Block, Paragraph
from gfmrag.readers.chunker.compose import compose
from gfmrag.readers.formats import is_mail
from gfmrag.readers.mail.attachments import file_name, read_attachment
from gfmrag.readers.mail.body import BodyReader
from gfmrag.readers.mail.folder import folder_at
from gfmrag.readers.mail.letter import MAX_DEPTH, TOO_DEEP, Attachment, Letter
from gfmrag.readers.mail.mailbox import letters_in
from gfmrag.readers.mail.quotes import Voice, voiced
from gfmrag.readers.mail.threads import Entry, Threads, words_of
from gfmrag.readers.source import Source, opening
from gfmrag.records import Document, Link

Said = tuple[Voice, Block]
_MAX_TURNS = 12
"""With more changes of writer, as in answers between quotations, a passage may have several."""
_THREAD_CHARACTERS = 250


def read_mail(source: Source) -> list[Document]:
    documents: list[Document] = []
    size = source.path.stat().st_size
    with source.path.open("rb") as file:
        for number, letter in enumerate(letters_in(file, source.path.name), 1):
            source.tick(size if file.closed else file.tell(), size)
            if number == 1:
                _check(source, letter)
            is_numbered = number > 1 or source.path.suffix.lower() == ".mbox"
            documents += _documents(source, letter, f"message {number}" * is_numbered, number)
    return documents


def _check(source: Source, letter: Letter) -> None:
    """Programs keep other things in files named .msg."""
    has_headers = letter.subject or letter.date or letter.id or any(letter.people.values())
    is_bare = not (has_headers or letter.attachments or letter.enclosed or letter.omitted)
    is_binary = any("\0" in body.text or "\ufffd" in body.text for body in letter.bodies)
    if is_bare and (is_binary or source.path.suffix.lower() == ".msg"):
        raise InputError(f"{source.name} is not mail: it has no headers. Give it its true suffix.")


def _documents(
    source: Source, letter: Letter, place: str, number: int = 0, depth: int = 0
) -> list[Document]:
    """An attached message has no `number`, and keeps all that it quotes."""
    for what in letter.omitted:
        source.omit(what)
    if any("\ufffd" in each.text for each in letter.bodies):
        source.omit("letters in an encoding that cannot be told")
    own, body = Voice(letter.speaker, letter.date, is_own=True), BodyReader(source, letter)
    said = voiced(body.lines(), own, letter.is_forward)
    thread = next(iter(letter.references), letter.parent or letter.id or letter.topic.casefold())
    if number and (letter.is_reply or any(not voice.is_own for voice, _ in said)):
        said, thread = _in_thread(source, number, said, thread)
    files = [each for each in letter.attachments if each.content_id not in body.shown]
    title = letter.topic or source.title
    runs = _runs([(own, _heading(letter, files)), *said])
    documents = [_at(each, place) for run in runs for each in compose(source, title, run)]
    enclosed = list(letter.enclosed)
    for file in files:
        if is_mail(file.name):
            enclosed += _attached_mail(source, file, depth + 1)
        else:
            cited = ", ".join(filter(None, [place, file_name(file)]))
            documents += (
                _attached(d, source, letter, cited) for d in read_attachment(source, file)
            )
    documents = _described(source, letter, thread, documents)
    for count, inner in enumerate(enclosed, 1):
        cited = ", ".join(filter(None, [place, f"attached message {count}"]))
        documents += _documents(source, inner, cited, depth=depth + 1)
    return documents


def _in_thread(
    source: Source, number: int, said: list[Said], thread: str
) -> tuple[list[Said], str]:
    """Return a message without what others hold already, and its thread's name."""
    folder = folder_at(source.path.parent)
    for is_last_try in (False, True):
        threads = folder.threads(source)
        if not (entry := threads.entries.get((source.path, number))):
            return said, thread
        kept, holders = _unheld(threads, entry, said)
        first = threads.first(entry)
        relied = {each.path for each in (*holders, first, threads.above(entry) or first)}
        if is_last_try or folder.is_current(relied):
            break
        folder.refresh(source)
    source.consulted += sorted(relied - {source.path})
    if any(each.path != source.path for each in holders):
        source.omit("quotations of other mail in its folder")
    source.watches_folder |= first.is_reply or any(not voice.is_own for voice, _ in kept)
    return kept, first.root or first.parent or first.id or first.topic


def _unheld(threads: Threads, entry: Entry, said: list[Said]) -> tuple[list[Said], set[Entry]]:
    """What has no words, such as a picture, goes if all else that its writer said does."""
    kept, holders, quoted = [], set[Entry](), set[Voice]()
    for voice, block in said:
        is_quoted = not (voice.is_own or voice.is_forwarded) and words_of(block).strip()
        if is_quoted and (found := threads.holders(entry, block)):
            holders |= found
            quoted.add(voice)
        else:
            kept.append((voice, block))
    gone = quoted - {voice for voice, block in kept if words_of(block).strip()}
    return [each for each in kept if each[0] not in gone], holders


def _heading(letter: Letter, files: Sequence[Attachment]) -> Paragraph:
    fields = {key.title(): ", ".join(map(str, people)) for key, people in letter.people.items()}
    fields |= {"Date": letter.date, "Attachments": ", ".join(map(file_name, files))}
    text = "\n".join(f"{key}: {value}" for key, value in fields.items() if value)
    links = (Link(letter.subject, letter.parent),) if letter.parent else ()
    return Paragraph(text or letter.subject, links=links, is_verbatim=True)


def _runs(said: Sequence[Said]) -> list[list[Block]]:
    """Group blocks by their writers, so that each passage has one speaker and one date."""
    runs, introduced = [], set[Voice]()
    for voice, group in groupby(said, lambda each: each[0]):
        blocks = [Paragraph(voice.heading)] * (bool(voice.heading) and voice not in introduced)
        introduced.add(voice)
        whose = [*blocks, *(block for _, block in group)]
        runs.append([replace(b, speaker=voice.speaker, date=voice.date) for b in whose])
    return runs if len(runs) <= _MAX_TURNS else [[block for run in runs for block in run]]


def _attached_mail(source: Source, file: Attachment, depth: int) -> Iterator[Letter]:
    if depth > MAX_DEPTH:
        source.omit(TOO_DEEP)
        return
    try:
        yield from letters_in(io.BytesIO(file.data), file.name, depth)
    except (OSError, ValueError):
        source.warn(f"Left out: the attachment {file_name(file)}. It seems to be damaged.")


def _at(document: Document, place: str) -> Document:
    return replace(document, place=place or None)


def _attached(document: Document, source: Source, letter: Letter, cited: str) -> Document:
    """What the message says of its sender, subject and date counts, and not what the file says."""
    taken = ("subject", "date", "thread", *letter.people)
    return replace(
        document,
        source=source.name,
        place=", ".join(filter(None, [cited, document.place])),
        date=document.date or letter.date,
        metadata=tuple(each for each in document.metadata if each[0] not in taken),
        lists=tuple(each for each in document.lists if each[0] not in taken),
    )


def _described(
    source: Source, letter: Letter, thread: str, documents: list[Document]
) -> list[Document]:
    own = replace(source, metadata={}, lists={})
    own.describe(subject=letter.topic, date=letter.date, thread=opening(thread, _THREAD_CHARACTERS))
    own.describe(message_id=letter.id)
    if letter.subject != letter.topic:
        own.lists["subject"] = letter.topic, letter.subject
    for key, people in letter.people.items():
        own.describe(**{key: ", ".join(map(str, people))})
        forms = (form for each in people for form in (*each, str(each)) if form)
        own.lists[key] = tuple(dict.fromkeys(forms))
    return own.described(documents)
