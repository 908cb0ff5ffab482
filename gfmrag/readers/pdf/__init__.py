"""PDF files: from the words on each page, by their places, to blocks in reading order."""
