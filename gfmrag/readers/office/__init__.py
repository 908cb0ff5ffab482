"""Word, PowerPoint, ODT and RTF."""
