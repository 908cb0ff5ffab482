"""What Office calls a single file web page (MHTML)."""

import email
import email.policy

from gfmrag.readers.blocks import Block
from gfmrag.readers.markup.html import HtmlReader
from gfmrag.readers.source import Source


def web_archive(source: Source, data: bytes) -> list[Block]:
    parts = email.message_from_bytes(data, policy=email.policy.default).walk()
    pages = (part.get_content() for part in parts if part.get_content_type() == "text/html")
    return [block for page in pages for block in HtmlReader(source).fragment(page)]
