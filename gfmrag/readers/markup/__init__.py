"""Markdown, HTML, reStructuredText, AsciiDoc, LaTeX and EPUB."""
