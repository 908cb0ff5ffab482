"""SubRip and WebVTT files."""

import html
from pathlib import Path

import regex

from gfmrag.errors import InputError
from gfmrag.readers.files import read_text
from gfmrag.readers.source import tidy

_CUE = regex.compile(
    r"^[ \t]*(?:(\d{1,3}):)?(\d\d?):(\d\d?)(?:[.,](\d+))?[ \t]*-->.*\n((?:.*\S.*\n)*)",
    regex.MULTILINE,
)
_MARKUP = regex.compile(r"</?[\w.:]+(?: [^<>\n]*)?>|\{\\[^{}\n]*\}")


def read_subtitles(path: Path) -> list[tuple[float, str]]:
    """Return each line with the second at which it starts. Rolling captions repeat theirs."""
    text = read_text(path)
    cues = _CUE.findall(text + "\n")
    if len(cues) < text.count("-->") or (not cues and text.strip() not in ("", "WEBVTT")):
        raise InputError(
            f"{path} is not in the SubRip or WebVTT format. Start each subtitle with a blank line "
            "and its times, as in 00:01:02,000 --> 00:01:05,000."
        )
    lines: list[tuple[float, str]] = []
    for hours, minutes, seconds, fraction, said in cues:
        start = 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        for line in map(tidy, html.unescape(_MARKUP.sub("", said)).split("\n")):
            if line and not (lines and lines[-1][1] == line):
                lines.append((start, line))
    return sorted(lines, key=lambda line: line[0])
